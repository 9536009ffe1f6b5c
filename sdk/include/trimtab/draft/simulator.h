/* What `trimtab simulate` offers through the host's `extension`. A draft: it may change or go in any release, and its
 * id changes with it. Call it only from within a call by the host. */
#ifndef TRIMTAB_DRAFT_SIMULATOR_H
#define TRIMTAB_DRAFT_SIMULATOR_H

#include "trimtab/abi/cluster.h"
#include "trimtab/abi/provider.h"

#define TRIMTAB_SIMULATOR_EXTENSION "trimtab.simulator/draft-2"

/* Times are on the host's clock. What is passed in is copied. */
typedef struct trimtab_simulator {
    uint32_t struct_size;
    uint32_t padding;
    double start; /* when the scenario began */
    void* context;
    /* Like the host's `wake`, at a time to come. */
    void (*wake_at)(void* context, double time);
    /* The machine is paid for from now on. Its node joins the cluster at `time`, unless it has gone down by then. */
    void (*machine_up)(void* context, const trimtab_machine* machine, const trimtab_node_type* node_type, double time);
    /* The machine is gone at `time`, with any work that is on it. */
    void (*machine_down)(void* context, trimtab_str machine_id, double time);
    /* The cloud has given notice, and the machine goes down at `time`. */
    void (*machine_interrupted)(void* context, const trimtab_machine* machine, double time);
    /* The simulated cluster, and the instance that its functions take. */
    const trimtab_cluster* cluster;
    void* cluster_instance;
} trimtab_simulator;
#define TRIMTAB_SIMULATOR_SIZE TRIMTAB_SIZE_THROUGH(trimtab_simulator, cluster_instance)

#endif
