#pragma once

#include "trimtab/cluster.hpp"
#include "trimtab/testing/bench.hpp"

namespace trimtab::testing {

class ClusterBench : public Bench {
public:
    explicit ClusterBench(const std::filesystem::path& file, const Options& options = {})
        : Bench(file, "cluster", options) {}

    Observation observe(Seconds timeout = 10) {
        std::optional<Observation> observation;
        const trimtab_observe_call question{TRIMTAB_OBSERVE_CALL_SIZE, 0, timeout, &observation, keep};
        call(functions_.observe, &question);
        return observation.value();
    }

    void drain(const Drain& drain) {
        detail::Arena arena;
        call(functions_.drain, detail::lend(arena, drain));
    }

    void report(const Report& report, Seconds timeout = 10) {
        detail::Arena arena;
        if (functions_.report != nullptr) call(functions_.report, detail::lend(arena, report, timeout));
    }

    NodeType predict(const NodeType& type) {
        if (functions_.predict == nullptr) return type;
        detail::Arena arena;
        std::optional<NodeType> predicted;
        const trimtab_predict_call question{TRIMTAB_PREDICT_CALL_SIZE, 0, detail::lend(arena, type), &predicted, keep};
        call(functions_.predict, &question);
        return predicted.value();
    }

    std::string token() {
        if (functions_.token == nullptr) return {};
        std::optional<std::string> secret;
        const trimtab_token_call question{TRIMTAB_TOKEN_CALL_SIZE, 0, &secret, keep};
        call(functions_.token, &question);
        return secret.value();
    }

    Difference check(Seconds timeout = 10) {
        std::uint32_t difference = TRIMTAB_CHECK_NODES;
        const trimtab_check_call question{TRIMTAB_CHECK_CALL_SIZE, 0, timeout, &difference};
        if (functions_.check != nullptr) call(functions_.check, &question);
        return static_cast<Difference>(difference);
    }

private:
    template <class View>
    static void keep(void* place, const View* view) {
        *static_cast<std::optional<decltype(detail::copy(view))>*>(place) = detail::copy(view);
    }

    trimtab_cluster functions_ = table<trimtab_cluster>(TRIMTAB_CLUSTER_TABLE);
};

}  // namespace trimtab::testing
