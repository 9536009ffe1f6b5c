/* One plugin of each kind, as a stranger might have written it for the first release. It is built against the frozen
 * headers, and never uses anything newer. The setting `flaw`, or defining CARELESS, makes it break a rule. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <trimtab/abi.h>
#include <unistd.h>

#define STR(literal) ((trimtab_str)TRIMTAB_STR(literal))
#define TEXT(str) (int)(str).size, (str).size ? (str).data : ""

typedef struct {
    char flaw[32];
    char cluster[160];
    uint64_t calls;
    uint64_t first_market;
    int answer_due;
    uint64_t operation;
    char launch_key[40];
    char drained[64];
} state;

static int flawed(const void* instance, const char* flaw) {
    return strcmp(((const state*)instance)->flaw, flaw) == 0;
}

static int says(trimtab_str text, const char* words) {
    return text.size == strlen(words) && (text.size == 0 || memcmp(text.data, words, text.size) == 0);
}

static trimtab_str str(const char* text) {
    return (trimtab_str){text, strlen(text)};
}

static trimtab_status create(const trimtab_create_call* call, void** instance, const trimtab_error* error) {
    const trimtab_str flaw = call->settings->items[0].text;
    if (says(flaw, "unwelcome")) {
        error->set(error->context, STR("is not welcome here"), STR("flaw"));
        return TRIMTAB_INVALID;
    }
    state* made = *instance = calloc(1, sizeof(state));
    snprintf(made->flaw, sizeof made->flaw, "%.*s", TEXT(flaw));
    snprintf(made->cluster, sizeof made->cluster, "%.*s", TEXT(call->cluster_name));
    if (flawed(made, "writes")) {
        char folder[4096];
        snprintf(folder, sizeof folder, "%.*s", TEXT(call->state_dir));
        mkdir(folder, 0700);
    }
    call->host->log(call->host->context, TRIMTAB_LOG_DEBUG, STR("created"));
    return TRIMTAB_OK;
}

/* Takes the last node with room. */
static trimtab_status place(void* instance, const trimtab_place_call* call, const trimtab_error* error) {
    (void)error;
    const trimtab_nodes* nodes = call->nodes;
    if (flawed(instance, "crashes")) raise(SIGSEGV);
    if (flawed(instance, "exits")) exit(0);
    if (flawed(instance, "hangs")) pause();
    if (flawed(instance, "chatters")) puts("placing");
    if (flawed(instance, "declines")) return TRIMTAB_OK;
    const uint32_t start = flawed(instance, "gambles") ? (uint32_t)rand() : 0;
    for (uint32_t turn = nodes->count; turn-- > 0;) {
        const uint32_t node = (start + turn) % nodes->count;
        int fits = call->eligible[node] || flawed(instance, "trespasses");
        for (const trimtab_need* need = call->needs; need != call->needs + call->need_count; ++need) {
            trimtab_amount free = nodes->available[need->column][node];
            if (need->column == TRIMTAB_COLUMN_GPU) {
                const trimtab_amount piece = need->amount < TRIMTAB_ONE ? need->amount : TRIMTAB_ONE;
                free = 0;
                for (uint32_t gpu = nodes->gpu_offsets[node]; gpu < nodes->gpu_offsets[node + 1]; ++gpu) {
                    if (nodes->gpu_free[gpu] >= piece) free += piece;
                }
            }
            fits &= free >= need->amount;
        }
        if (!fits) continue;
        call->picks[0] = (trimtab_pick){node, TRIMTAB_NO_INDEX, flawed(instance, "overfills") ? call->count : 1};
        *call->pick_count = 1;
        break;
    }
    return TRIMTAB_OK;
}

/* Prefers the dearest type. */
static trimtab_status score(void* instance, const trimtab_score_call* call, const trimtab_error* error) {
    (void)error;
    state* self = instance;
    if (self->first_market == 0) self->first_market = call->market->generation;
    for (uint32_t index = 0; index < call->count; ++index) {
        double* rank = call->verdicts[index].rank;
        rank[0] = call->market->types[call->types[index]]->price;
        if (flawed(self, "divides")) rank[0] = 1 / rank[0];
        if (flawed(self, "counts")) rank[1] = index;
        if (flawed(self, "shows off")) rank[1] = call->explain != NULL;
        if (flawed(self, "remembers")) rank[1] = self->first_market == call->market->generation;
        if (call->explain) call->explain(call->context, index, STR("dearer is better"));
    }
    return TRIMTAB_OK;
}

/* A cloud of two machines, which lasts as long as the process. A launch gives one, named after its key. */
static struct {
    char id[40];
    char type[64];
    char cluster[160];
} cloud[2];

static trimtab_status configure(void* instance, const trimtab_configure_call* call, const trimtab_error* error) {
    (void)error;
    *call->traits = TRIMTAB_PROVIDER_CONSISTENT_LIST;
    ((state*)instance)->answer_due = flawed(instance, "volunteers");
    return TRIMTAB_OK;
}

static trimtab_status submit(void* instance, const trimtab_operation* operation, const trimtab_error* error) {
    state* self = instance;
    if (operation->kind > TRIMTAB_OPERATION_TERMINATE && !flawed(self, "accepts all")) {
        error->set(error->context, STR("unknown operation"), STR(""));
        return TRIMTAB_INVALID;
    }
    snprintf(self->launch_key, sizeof self->launch_key, "%.*s", TEXT(operation->launch_key));
    const int slot = cloud[0].id[0] != 0 && strcmp(cloud[0].id, self->launch_key) != 0;
    if (operation->kind == TRIMTAB_OPERATION_LAUNCH) {
        strcpy(cloud[slot].id, self->launch_key);
        strcpy(cloud[slot].cluster, self->cluster);
        snprintf(cloud[slot].type, sizeof cloud[slot].type, "%.*s", TEXT(operation->node_type->name));
    }
    for (uint64_t index = 0; index < 2 * operation->machine_ids.count; ++index) {
        const int owned = strcmp(cloud[index % 2].cluster, self->cluster) == 0;
        if (owned && says(operation->machine_ids.items[index / 2], cloud[index % 2].id)) cloud[index % 2].id[0] = 0;
    }
    self->operation = operation->id;
    self->answer_due = 1;
    return TRIMTAB_OK;
}

static trimtab_status poll(void* instance, const trimtab_poll_call* call, const trimtab_error* error) {
    (void)error;
    state* self = instance;
    if (!self->answer_due) return TRIMTAB_OK;
    trimtab_machine machines[2];
    const trimtab_machine* const listed[] = {&machines[0], &machines[1]};
    trimtab_result result = {TRIMTAB_RESULT_SIZE, TRIMTAB_OUTCOME_DONE, self->operation, .machines = listed};
    for (int slot = 0; slot < 2; ++slot) {
        if (cloud[slot].id[0] == 0 || strcmp(cloud[slot].cluster, self->cluster) != 0) continue;
        if (self->launch_key[0] != 0 && strcmp(cloud[slot].id, self->launch_key) != 0) continue;
        machines[result.machine_count++] =
            (trimtab_machine){TRIMTAB_MACHINE_SIZE, TRIMTAB_MACHINE_RUNNING, .id = str(cloud[slot].id),
                              .node_type = str(cloud[slot].type)};
    }
    self->answer_due = 0;
    call->deliver(call->context, &result);
    return TRIMTAB_OK;
}

/* A busy head, and five waiting tasks. */
static trimtab_status observe(void* instance, const trimtab_observe_call* call, const trimtab_error* error) {
    state* self = instance;
    if (flawed(self, "is away")) {
        error->set(error->context, STR("nobody answers"), STR(""));
        return TRIMTAB_UNAVAILABLE;
    }
    const trimtab_quantity cpu = {TRIMTAB_STR("CPU"), 2 * TRIMTAB_ONE};
    const trimtab_member head = {TRIMTAB_MEMBER_SIZE, .flags = TRIMTAB_MEMBER_HEAD, .id = TRIMTAB_STR("head"),
                                 .total = {&cpu, 1}};
    const trimtab_demand waiting = {TRIMTAB_DEMAND_SIZE, .resources = {&cpu, 1}, .count = 5};
    const trimtab_drain_reply reply = {TRIMTAB_DRAIN_REPLY_SIZE, 1, .node_id = str(self->drained)};
    const trimtab_observation observation = {
        TRIMTAB_OBSERVATION_SIZE,
        .cluster_id = str(flawed(self, "renames") && self->calls++ > 0 ? "second" : "first"),
        .members = (const trimtab_member*[]){&head, &head},
        .member_count = flawed(self, "sees double") ? 2 : 1,
        .demand = (const trimtab_demand*[]){&waiting},
        .demand_count = 1,
        .drain_replies = (const trimtab_drain_reply*[]){&reply},
        .drain_reply_count = self->drained[0] != 0,
    };
    call->deliver(call->context, &observation);
    if (!flawed(self, "echoes")) self->drained[0] = 0;
    return TRIMTAB_OK;
}

static trimtab_status drain(void* instance, const trimtab_drain* call, const trimtab_error* error) {
    (void)error;
    state* self = instance;
    snprintf(self->drained, sizeof self->drained, "%.*s", TEXT(call->node_id));
    return TRIMTAB_OK;
}

static trimtab_status predict(void* instance, const trimtab_predict_call* call, const trimtab_error* error) {
    (void)error;
    /* Only the part that this plugin knows is copied, so the size has to say so. */
    trimtab_node_type type = *call->node_type;
    type.struct_size = TRIMTAB_NODE_TYPE_SIZE;
    if (flawed(instance, "discounts")) type.price /= 2;
    call->deliver(call->context, &type);
    return TRIMTAB_OK;
}

static const void* table(trimtab_str id) {
    static const trimtab_policy policy = {TRIMTAB_POLICY_SIZE, .place = place};
    static const trimtab_scorer scorer = {TRIMTAB_SCORER_SIZE, .score = score};
    static const trimtab_provider provider = {TRIMTAB_PROVIDER_SIZE, 0, configure, submit, poll, NULL};
    static const trimtab_cluster cluster = {TRIMTAB_CLUSTER_SIZE, 0, observe, drain, NULL, predict};
    if (says(id, TRIMTAB_POLICY_TABLE)) return &policy;
    if (says(id, TRIMTAB_SCORER_TABLE)) return &scorer;
    if (says(id, TRIMTAB_PROVIDER_TABLE)) return &provider;
#ifdef CARELESS
    return &cluster;
#else
    return says(id, TRIMTAB_CLUSTER_TABLE) ? &cluster : NULL;
#endif
}

static const trimtab_component* component_at(uint32_t index) {
#ifdef CARELESS
    static const trimtab_value none = {TRIMTAB_VALUE_INTEGER};
#else
    static const trimtab_value none = {TRIMTAB_VALUE_TEXT};
#endif
    static const trimtab_setting flaw = {TRIMTAB_SETTING_SIZE, TRIMTAB_SETTING_TEXT, TRIMTAB_STR("flaw"),
                                         TRIMTAB_STR("Which rule to break"), &none};
    static const trimtab_setting* const settings[] = {&flaw};
#define COMPONENT(kind) \
    { TRIMTAB_COMPONENT_SIZE, 1, TRIMTAB_STR(kind), TRIMTAB_STR("old"), TRIMTAB_STR(""), settings, create, free, table }
    static const trimtab_component components[] = {COMPONENT("policy"), COMPONENT("scorer"), COMPONENT("provider"),
                                                   COMPONENT("cluster")};
    return index < 4 ? &components[index] : NULL;
}

TRIMTAB_LIBRARY("old", "1.0", "policy:old scorer:old provider:old cluster:old", component_at);
