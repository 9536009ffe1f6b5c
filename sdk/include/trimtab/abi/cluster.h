/* Cluster connectors: where demand comes from, and how nodes are drained. */
#ifndef TRIMTAB_ABI_CLUSTER_H
#define TRIMTAB_ABI_CLUSTER_H

#include "trimtab/abi/model.h"

#define TRIMTAB_CLUSTER_TABLE "trimtab.cluster/1"

/* An unknown state is TRIMTAB_MEMBER_RUNNING. */
enum { TRIMTAB_MEMBER_RUNNING = 0, TRIMTAB_MEMBER_DRAINING = 1, TRIMTAB_MEMBER_DEAD = 2 };
enum {
    TRIMTAB_MEMBER_HEAD = 1,
    /* Since ABI 2. */
    TRIMTAB_MEMBER_HOLDS_BUNDLE = 2, /* of a gang, whose work would stall if the node were drained */
    TRIMTAB_MEMBER_HOLDS_ACTOR = 4,  /* work that may never end by itself */
    TRIMTAB_MEMBER_CAN_CORDON = 8,
    TRIMTAB_MEMBER_CORDONED = 16 /* its `total` and `available` are still given as if it were not */
};

/* A node that has joined. A machine whose node restarted shows twice, once as dead. */
typedef struct trimtab_member {
    uint32_t struct_size;
    uint32_t state;
    uint64_t flags;
    trimtab_str id;
    trimtab_str machine_id; /* empty if no provider started it */
    trimtab_str node_type;
    trimtab_str address;
    double idle; /* 0 while it has any work */
    trimtab_resources total;
    trimtab_resources available; /* a name of `total` that is missing here is used up */
    trimtab_labels labels;
    const trimtab_amount* gpu_free; /* of each device, where the cluster knows it */
    uint64_t gpu_count;
    /* Since ABI 2. As much of what runs on it as the connector knows. */
    const trimtab_work* const* work;
    uint64_t work_count;
} trimtab_member;
#define TRIMTAB_MEMBER_SIZE TRIMTAB_SIZE_THROUGH(trimtab_member, work_count)

/* An unknown strategy is TRIMTAB_GANG_PACK. */
enum { TRIMTAB_GANG_PACK = 0, TRIMTAB_GANG_SPREAD = 1, TRIMTAB_GANG_STRICT_PACK = 2, TRIMTAB_GANG_STRICT_SPREAD = 3 };

/* Requests that are served together or not at all. */
typedef struct trimtab_gang {
    uint32_t struct_size;
    uint32_t strategy;
    trimtab_str id;
    const trimtab_demand* const* bundles; /* those still waiting */
    uint64_t bundle_count;
    trimtab_strs placed_on; /* ids of the nodes that hold its other bundles */
} trimtab_gang;
#define TRIMTAB_GANG_SIZE TRIMTAB_SIZE_THROUGH(trimtab_gang, placed_on)

/* The answer to a drain. One that never comes is timed out by the host. */
typedef struct trimtab_drain_reply {
    uint32_t struct_size;
    uint32_t accepted;
    trimtab_str node_id;
    trimtab_str message;
} trimtab_drain_reply;
#define TRIMTAB_DRAIN_REPLY_SIZE TRIMTAB_SIZE_THROUGH(trimtab_drain_reply, message)

/* Whether another autoscaler is at work on the cluster. An unknown value is TRIMTAB_RIVAL_UNSURE. */
enum { TRIMTAB_RIVAL_NONE = 0, TRIMTAB_RIVAL_UNSURE = 1 /* the host waits */, TRIMTAB_RIVAL_PRESENT = 2 };

typedef struct trimtab_observation {
    uint32_t struct_size;
    uint32_t rival;
    trimtab_str cluster_id; /* a new one voids every node id */
    trimtab_str session_name;
    double report_period; /* how old demand and usage may be */
    const trimtab_join* join;
    const trimtab_member* const* members;
    uint64_t member_count;
    const trimtab_demand* const* demand;
    uint64_t demand_count;
    const trimtab_gang* const* gangs;
    uint64_t gang_count;
    const trimtab_demand* const* minimum; /* a floor on the cluster's total size, busy or not */
    uint64_t minimum_count;
    const trimtab_drain_reply* const* drain_replies; /* those that came since the last observation */
    uint64_t drain_reply_count;
    /* Since ABI 2. [demand]: how many of each row are known to be tasks, which end by themselves. May be null. */
    const int64_t* tasks;
} trimtab_observation;
#define TRIMTAB_OBSERVATION_SIZE TRIMTAB_SIZE_THROUGH(trimtab_observation, tasks)

typedef struct trimtab_observe_call {
    uint32_t struct_size;
    uint32_t padding;
    double timeout;
    void* context;
    void (*deliver)(void* context, const trimtab_observation* observation); /* copies it */
} trimtab_observe_call;
#define TRIMTAB_OBSERVE_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_observe_call, deliver)

/* An unknown reason is TRIMTAB_DRAIN_IF_IDLE. */
enum {
    TRIMTAB_DRAIN_IF_IDLE = 0,   /* to be refused if the node has work */
    TRIMTAB_DRAIN_WHEN_DONE = 1, /* the node takes no new work, and leaves once its own has ended */
    /* Since ABI 2. The same, and its restartable work is started again elsewhere. Only for a node that lists work. */
    TRIMTAB_DRAIN_MOVE = 2,
    /* Since ABI 2. The node takes no new work until it is uncordoned, and stays. Only for a node that has
     * TRIMTAB_MEMBER_CAN_CORDON. Neither gets a reply: the node's flags show the outcome. */
    TRIMTAB_DRAIN_CORDON = 3,
    TRIMTAB_DRAIN_UNCORDON = 4
};

typedef struct trimtab_drain {
    uint32_t struct_size;
    uint32_t reason;
    trimtab_str node_id;
    trimtab_str message;
    double deadline; /* when the machine goes even if busy, on the host's clock; 0 for never */
} trimtab_drain;
#define TRIMTAB_DRAIN_SIZE TRIMTAB_SIZE_THROUGH(trimtab_drain, deadline)

/* A host that has been decided on and has not joined. */
typedef struct trimtab_pending_host {
    uint32_t struct_size;
    uint32_t padding;
    trimtab_str node_type;
    trimtab_str machine_id; /* empty until the provider has granted it */
    trimtab_str address;
    trimtab_str details;
    double age;
} trimtab_pending_host;
#define TRIMTAB_PENDING_HOST_SIZE TRIMTAB_SIZE_THROUGH(trimtab_pending_host, age)

/* A line for the cluster's users. */
typedef struct trimtab_event {
    uint32_t struct_size;
    uint32_t level; /* a TRIMTAB_LOG_ level */
    trimtab_str message;
} trimtab_event;
#define TRIMTAB_EVENT_SIZE TRIMTAB_SIZE_THROUGH(trimtab_event, message)

/* Replaces the previous report, except for `events`, which are each sent once. */
typedef struct trimtab_report {
    uint32_t struct_size;
    uint32_t padding;
    double timeout;
    const trimtab_node_type* const* node_types;
    uint64_t node_type_count;
    int64_t max_workers;
    const trimtab_pending_host* const* pending;
    uint64_t pending_count;
    const trimtab_failure* const* failures;
    uint64_t failure_count;
    /* What no node and no declared node type could ever hold. A limit, a stock-out or a veto never puts it here. */
    const trimtab_demand* const* infeasible;
    uint64_t infeasible_count;
    trimtab_strs infeasible_gangs; /* ids */
    const trimtab_demand* const* infeasible_minimum;
    uint64_t infeasible_minimum_count;
    const trimtab_event* const* events;
    uint64_t event_count;
    trimtab_str alarm;           /* a standing problem; empty once it is over */
    trimtab_str metrics_address; /* may be empty */
} trimtab_report;
#define TRIMTAB_REPORT_SIZE TRIMTAB_SIZE_THROUGH(trimtab_report, metrics_address)

typedef struct trimtab_predict_call {
    uint32_t struct_size;
    uint32_t padding;
    const trimtab_node_type* node_type;
    void* context;
    void (*deliver)(void* context, const trimtab_node_type* node_type); /* copies it */
} trimtab_predict_call;
#define TRIMTAB_PREDICT_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_predict_call, deliver)

typedef struct trimtab_token_call {
    uint32_t struct_size;
    uint32_t padding;
    void* context;
    void (*deliver)(void* context, const trimtab_str* token); /* copies it */
} trimtab_token_call;
#define TRIMTAB_TOKEN_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_token_call, deliver)

/* How the next observation would differ from the last. An unknown value is TRIMTAB_CHECK_NODES. */
enum {
    TRIMTAB_CHECK_NODES = 0, /* it may differ in any way, and can wait a second or two if the cluster is large */
    TRIMTAB_CHECK_SAME = 1,  /* only in times, such as `idle` */
    TRIMTAB_CHECK_URGENT = 2 /* in its demand, gangs, minimum, drain replies, rival or cluster id */
};

typedef struct trimtab_check_call {
    uint32_t struct_size;
    uint32_t padding;
    double timeout;
    uint32_t* difference; /* starts as TRIMTAB_CHECK_NODES */
} trimtab_check_call;
#define TRIMTAB_CHECK_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_check_call, difference)

typedef struct trimtab_cluster {
    uint32_t struct_size;
    uint32_t padding;
    /* Delivers the cluster's state once, or gives TRIMTAB_UNAVAILABLE. It changes nothing in the cluster. */
    trimtab_status (*observe)(void* instance, const trimtab_observe_call* call, const trimtab_error* error);
    /* Returns at once; the reply comes with a later observation. Repeating it is harmless. */
    trimtab_status (*drain)(void* instance, const trimtab_drain* drain, const trimtab_error* error);
    /* May be null. */
    trimtab_status (*report)(void* instance, const trimtab_report* report, const trimtab_error* error);
    /* Delivers the type with the labels and resources that the cluster adds to its nodes. Contacts nothing; may be
     * null. */
    trimtab_status (*predict)(void* instance, const trimtab_predict_call* call, const trimtab_error* error);
    /* Since ABI 2. Delivers the secret that guards the cluster, or empty text if none does. The host then guards its
     * own API with it. Contacts nothing; may be null. */
    trimtab_status (*token)(void* instance, const trimtab_token_call* call, const trimtab_error* error);
    /* Since ABI 2. Looks at the cluster more cheaply than `observe`, and fails as that would. While nothing differs
     * the host observes only now and then, though it goes on reporting. May be null. */
    trimtab_status (*check)(void* instance, const trimtab_check_call* call, const trimtab_error* error);
} trimtab_cluster;
#define TRIMTAB_CLUSTER_SIZE TRIMTAB_SIZE_THROUGH(trimtab_cluster, check)

#endif
