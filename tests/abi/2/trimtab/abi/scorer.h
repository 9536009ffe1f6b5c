/* Scorers: which node type to buy. */
#ifndef TRIMTAB_ABI_SCORER_H
#define TRIMTAB_ABI_SCORER_H

#include "trimtab/abi/fleet.h"

#define TRIMTAB_SCORER_TABLE "trimtab.scorer/1"

/* What is on sale and what is wanted. A shape is one kind of request, under one of its selectors. */
typedef struct trimtab_market {
    uint32_t struct_size;
    uint32_t type_count;
    uint64_t generation; /* never 0; while it stays the same, so does everything here */
    uint32_t shape_count;
    uint32_t failure_count;
    const trimtab_node_type* const* types;
    const trimtab_failure* const* failures; /* recent launch failures, of all types */
    trimtab_strs resources;
    const trimtab_amount* sizes; /* [type * resources.count + resource]: the real size of the type's first host */
    const trimtab_amount* needs; /* [shape * resources.count + resource] */
    const uint8_t* fits;         /* [shape * type_count + type]: 1 if an empty node could hold it, limits aside */
    /* Since ABI 2. */
    double now; /* since the Unix epoch */
    void* context;
    /* The nodes before this plan, with types in step with `types`. It is built on request, and is null if that fails.
     */
    const trimtab_fleet* (*fleet)(void* context);
} trimtab_market;
#define TRIMTAB_MARKET_SIZE TRIMTAB_SIZE_THROUGH(trimtab_market, fleet)

typedef struct trimtab_hold {
    uint32_t shape;
    uint32_t padding;
    int64_t count;
} trimtab_hold;

enum {
    TRIMTAB_VERDICT_VETO = 1,       /* never bought */
    TRIMTAB_VERDICT_COSTED = 2,     /* `cost` is set */
    TRIMTAB_VERDICT_DOUBTFUL = 4,   /* probably sold out, so a request's later selectors are tried before it */
    TRIMTAB_VERDICT_LAST_RESORT = 8 /* since ABI 2: like a doubtful one, it is never bought just to keep a share */
};

#define TRIMTAB_RANK_LEVELS 4

/* Every number must be finite. */
typedef struct trimtab_verdict {
    uint64_t flags;
    double rank[TRIMTAB_RANK_LEVELS]; /* higher is better; a later level breaks ties in the earlier ones */
    /* Per host and hour, at least 0. The costs from all scorers add up, and the planner minimises their total after
     * the ranks of the last scorer that sets one, and before those of the next. */
    double cost;
} trimtab_verdict;

/* A candidate is a new host with the requests that it would hold; for a slice, its first host. One that holds nothing
 * is being bought for the type's `min_workers`. */
typedef struct trimtab_score_call {
    uint32_t struct_size;
    uint32_t count;
    const trimtab_market* market;
    const uint32_t* types;             /* [candidate] */
    const trimtab_amount* const* used; /* [resource][candidate] */
    const uint32_t* hold_offsets;      /* candidate c has the holds from hold_offsets[c] to hold_offsets[c + 1] */
    const trimtab_hold* holds;
    trimtab_verdict* verdicts; /* [candidate]: the host's buffer, zeroed */
    void* context;
    /* Takes the reason for a verdict, in words for an operator, and copies it. Null when nobody is asking. */
    void (*explain)(void* context, uint32_t candidate, trimtab_str reason);
    /* Since ABI 2. Each is the host's buffer by candidate, zeroed, and 0 says nothing. */
    int64_t* at_most;    /* a cap on this plan's new hosts of the candidate's type; the lowest holds */
    double* until;       /* when the veto or doubt ends, on the clock of `now`; the host plans again then */
    double* doubt_until; /* for a doubt that outlasts a veto */
} trimtab_score_call;
#define TRIMTAB_SCORE_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_score_call, doubt_until)

/* Since ABI 2. The highest price that any scorer states becomes the type's `price` in the markets that follow for this
 * plan. The limit on cost counts that or the configured price, whichever is higher. */
typedef struct trimtab_price_call {
    uint32_t struct_size;
    uint32_t padding;
    const trimtab_market* market;
    double* prices; /* [type]: per host and hour, at least 0; each starts as TRIMTAB_NO_PRICE */
} trimtab_price_call;
#define TRIMTAB_PRICE_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_price_call, prices)
#define TRIMTAB_NO_PRICE (-1)

/* Since ABI 2. Each new host goes to the group that is furthest below its share, counting the hosts that exist and
 * those bought so far. This outranks later scorers. A type with no share is bought when no group can take the work. */
typedef struct trimtab_share {
    uint32_t group; /* below the market's `type_count` */
    uint32_t padding;
    double weight; /* the group's, relative to the others; 0 for no share. If its types differ, the highest counts */
    double amount; /* what one host of the type counts for; 0 for no share */
} trimtab_share;

typedef struct trimtab_share_call {
    uint32_t struct_size;
    uint32_t padding;
    const trimtab_market* market;
    trimtab_share* shares; /* [type]: the host's buffer, zeroed */
} trimtab_share_call;
#define TRIMTAB_SHARE_CALL_SIZE TRIMTAB_SIZE_THROUGH(trimtab_share_call, shares)

typedef struct trimtab_scorer {
    uint32_t struct_size;
    uint32_t padding;
    /* Called many times for one plan. A verdict must depend on the market and its own candidate alone. */
    trimtab_status (*score)(void* instance, const trimtab_score_call* call, const trimtab_error* error);
    /* Since ABI 2. Either may be null. Their answers must depend on the market alone. */
    trimtab_status (*price)(void* instance, const trimtab_price_call* call, const trimtab_error* error);
    trimtab_status (*share)(void* instance, const trimtab_share_call* call, const trimtab_error* error);
} trimtab_scorer;
#define TRIMTAB_SCORER_SIZE TRIMTAB_SIZE_THROUGH(trimtab_scorer, share)

#endif
