/* A policy in plain C: requests fill the nodes in order of id. */
#include <string.h>
#include <trimtab/abi.h>

static int64_t lesser(int64_t left, int64_t right) {
    return left < right ? left : right;
}

/* A share lives on one device, and a whole GPU needs an untouched one. */
static int64_t gpu_room(const trimtab_nodes* nodes, uint32_t node, trimtab_amount need) {
    int64_t pieces = 0;
    for (uint32_t gpu = nodes->gpu_offsets[node]; gpu < nodes->gpu_offsets[node + 1]; ++gpu) {
        pieces += nodes->gpu_free[gpu] / lesser(need, TRIMTAB_ONE);
    }
    return need > TRIMTAB_ONE ? pieces / (need / TRIMTAB_ONE) : pieces;
}

static trimtab_status place(void* instance, const trimtab_place_call* call, const trimtab_error* error) {
    (void)instance, (void)error;
    int64_t left = call->count;
    for (uint32_t node = 0; node < call->nodes->count && left > 0; ++node) {
        int64_t room = call->eligible[node] ? lesser(left, call->max_per_node) : 0;
        for (uint64_t index = 0; index < call->need_count; ++index) {
            const trimtab_need need = call->needs[index];
            room = lesser(room, call->nodes->available[need.column][node] / need.amount);
            if (need.column == TRIMTAB_COLUMN_GPU) room = lesser(room, gpu_room(call->nodes, node, need.amount));
        }
        if (room == 0) continue;
        call->picks[(*call->pick_count)++] = (trimtab_pick){.node = node, .gpu = TRIMTAB_NO_INDEX, .count = room};
        left -= room;
    }
    return TRIMTAB_OK;
}

static trimtab_status create(const trimtab_create_call* call, void** instance, const trimtab_error* error) {
    (void)call, (void)error;
    *instance = NULL;
    return TRIMTAB_OK;
}

static void destroy(void* instance) {
    (void)instance;
}

static const void* table(trimtab_str id) {
    static const trimtab_policy policy = {.struct_size = TRIMTAB_POLICY_SIZE, .place = place};
    static const trimtab_str own = TRIMTAB_STR(TRIMTAB_POLICY_TABLE);
    return id.size == own.size && memcmp(id.data, own.data, own.size) == 0 ? &policy : NULL;
}

static const trimtab_component* component_at(uint32_t index) {
    static const trimtab_component component = {
        .struct_size = TRIMTAB_COMPONENT_SIZE,
        .kind = TRIMTAB_STR("policy"),
        .name = TRIMTAB_STR("first_fit"),
        .description = TRIMTAB_STR("Fills the nodes in order of id"),
        .create = create,
        .destroy = destroy,
        .table = table,
    };
    return index == 0 ? &component : NULL;
}

TRIMTAB_LIBRARY("first_fit", "1.0.0", "policy:first_fit", component_at);
