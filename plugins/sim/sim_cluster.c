/* Connects the loop to the cluster that `trimtab simulate` models. It is written against the bare ABI, so that an
 * observation passes through without being copied. */
#include <string.h>

#include "trimtab/abi/entry.h"
#include "trimtab/draft/simulator.h"

/* The instance is the simulator's table, or this outside a simulation, where `trimtab check` still creates one. */
static const trimtab_simulator no_simulator;

static trimtab_status create(const trimtab_create_call* call, void** instance, const trimtab_error* error) {
    (void)error;
    const void* simulator =
        call->host->extension(call->host->context, (trimtab_str)TRIMTAB_STR(TRIMTAB_SIMULATOR_EXTENSION));
    *instance = (void*)(simulator != NULL ? simulator : &no_simulator);
    return TRIMTAB_OK;
}

static void destroy(void* instance) {
    (void)instance;
}

static trimtab_status refuse(const trimtab_error* error) {
    error->set(error->context, (trimtab_str)TRIMTAB_STR("the sim cluster exists only under `trimtab simulate`"),
               (trimtab_str)TRIMTAB_STR("plugin"));
    return TRIMTAB_INVALID;
}

static trimtab_status observe(void* instance, const trimtab_observe_call* call, const trimtab_error* error) {
    const trimtab_simulator* simulator = instance;
    return simulator->cluster ? simulator->cluster->observe(simulator->cluster_instance, call, error) : refuse(error);
}

static trimtab_status drain(void* instance, const trimtab_drain* call, const trimtab_error* error) {
    const trimtab_simulator* simulator = instance;
    return simulator->cluster ? simulator->cluster->drain(simulator->cluster_instance, call, error) : refuse(error);
}

static trimtab_status report(void* instance, const trimtab_report* call, const trimtab_error* error) {
    const trimtab_simulator* simulator = instance;
    return simulator->cluster ? simulator->cluster->report(simulator->cluster_instance, call, error) : refuse(error);
}

static const void* table(trimtab_str id) {
    static const trimtab_cluster cluster = {
        .struct_size = TRIMTAB_CLUSTER_SIZE, .observe = observe, .drain = drain, .report = report};
    const int known = id.size == strlen(TRIMTAB_CLUSTER_TABLE) && memcmp(id.data, TRIMTAB_CLUSTER_TABLE, id.size) == 0;
    return known ? &cluster : NULL;
}

static const trimtab_component* component_at(uint32_t index) {
    static const trimtab_component component = {
        .struct_size = TRIMTAB_COMPONENT_SIZE,
        .kind = TRIMTAB_STR("cluster"),
        .name = TRIMTAB_STR("sim"),
        .description = TRIMTAB_STR("The cluster that `trimtab simulate` models"),
        .create = create,
        .destroy = destroy,
        .table = table,
    };
    return index == 0 ? &component : NULL;
}

TRIMTAB_LIBRARY("sim_cluster", TRIMTAB_PLUGIN_VERSION, "cluster:sim", component_at);
