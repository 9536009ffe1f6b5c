/* Placement policies: which node takes a request. */
#ifndef TRIMTAB_ABI_POLICY_H
#define TRIMTAB_ABI_POLICY_H

#include "trimtab/abi/model.h"

#define TRIMTAB_POLICY_TABLE "trimtab.policy/1"

#define TRIMTAB_NO_INDEX UINT32_MAX

/* These columns always come first. Any other resource has a column once a request has asked for it. */
enum { TRIMTAB_COLUMN_CPU = 0, TRIMTAB_COLUMN_MEMORY = 1, TRIMTAB_COLUMN_OBJECT_STORE = 2, TRIMTAB_COLUMN_GPU = 3 };

/* The cluster as columns. Nodes are sorted by id, so a tie by index is a tie by id. */
typedef struct trimtab_nodes {
    uint32_t struct_size;
    uint32_t count;
    /* Never 0. While it stays the same, so does everything here but `available` and `gpu_free`, and those differ from
     * the previous call only on the nodes in `changed`. A policy may keep an index on the strength of that. */
    uint64_t generation;
    trimtab_strs resources;
    const trimtab_str* ids;
    const trimtab_labels* labels;
    const trimtab_amount* const* total;     /* [column][node] */
    const trimtab_amount* const* available; /* [column][node] */
    const uint32_t* gpu_offsets;            /* node n has the devices from gpu_offsets[n] to gpu_offsets[n + 1] */
    const trimtab_amount* gpu_free;         /* of each device, up to TRIMTAB_ONE */
    const uint32_t* changed;
    uint64_t changed_count;
    /* Since ABI 2. If not 0, this generation continues that one, and a policy whose previous call was in it may keep
     * its index: columns and shapes keep their numbers, and a node with a previous index differs from what it was there
     * only as `changed` says. The other nodes are new, though they may have a known id. */
    uint64_t previous_generation;
    const uint32_t* previous_index; /* per node, or TRIMTAB_NO_INDEX */
} trimtab_nodes;
#define TRIMTAB_NODES_SIZE TRIMTAB_SIZE_THROUGH(trimtab_nodes, previous_index)

/* Above zero. A GPU need is either a share of one device or a number of untouched ones. */
typedef struct trimtab_need {
    uint32_t column;
    uint32_t padding;
    trimtab_amount amount;
} trimtab_need;

typedef struct trimtab_pick {
    uint32_t node;
    uint32_t gpu;  /* the node's device for a share, or TRIMTAB_NO_INDEX for the fullest that fits */
    int64_t count; /* 0 in a lone pick: nothing has room, and this is the node to wait for */
} trimtab_pick;

enum {
    TRIMTAB_PLACE_HYPOTHETICAL = 1, /* the planner is asking; no work will run because of the answer */
    TRIMTAB_PLACE_REPEAT = 2        /* the policy has seen these requests before, so they are no new arrivals */
};

typedef struct trimtab_place_call {
    uint32_t struct_size;
    uint32_t flags;
    const trimtab_nodes* nodes;
    const trimtab_need* needs;
    uint64_t need_count;
    const uint8_t* eligible; /* per node: 1 if it may take the request once it has room. At least one is */
    /* Within a generation, calls with the same shape have the same `needs` and `eligible`. Shapes count up from 0;
     * TRIMTAB_NO_INDEX marks a call that is not worth remembering. */
    uint32_t shape;
    uint32_t preferred; /* a node, or TRIMTAB_NO_INDEX */
    int64_t count;
    int64_t max_per_node;
    trimtab_pick* picks;    /* the host's buffer */
    uint64_t pick_capacity; /* at least the number of nodes */
    uint64_t* pick_count;
} trimtab_place_call;
#define TRIMTAB_PLACE_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_place_call, pick_count)

typedef struct trimtab_policy {
    uint32_t struct_size;
    uint32_t padding;
    /* Proposes distinct nodes for up to `count` equal requests. The host checks the picks, takes the resources and asks
     * again for the rest, until a call places nothing. */
    trimtab_status (*place)(void* instance, const trimtab_place_call* call, const trimtab_error* error);
} trimtab_policy;
#define TRIMTAB_POLICY_SIZE TRIMTAB_SIZE_THROUGH(trimtab_policy, place)

#endif
