#pragma once

#include <chrono>
#include <thread>

#include "trimtab/provider.hpp"
#include "trimtab/testing/bench.hpp"

namespace trimtab::testing {

class ProviderBench : public Bench {
public:
    /// Also calls `configure`.
    ProviderBench(const std::filesystem::path& file, const std::vector<NodeType>& types, const Options& options = {})
        : Bench(file, "provider", options) {
        detail::Arena arena;
        const trimtab_configure_call question{TRIMTAB_CONFIGURE_CALL_SIZE, static_cast<std::uint32_t>(types.size()),
                                              detail::lend_all(arena, types), &traits_};
        call(functions_.configure, &question);
    }

    ProviderTraits traits() const { return detail::traits_from(traits_); }

    void submit(const Operation& operation) {
        detail::Arena arena;
        call(functions_.submit, detail::lend(arena, operation));
    }

    std::vector<Result> poll() {
        std::vector<Result> results;
        const trimtab_poll_call question{TRIMTAB_POLL_CALL_SIZE, 0, &results, [](void* to, const trimtab_result* one) {
                                             static_cast<std::vector<Result>*>(to)->push_back(detail::copy(one));
                                         }};
        call(functions_.poll, &question);
        return results;
    }

    void cancel(std::uint64_t id) {
        if (functions_.cancel != nullptr) functions_.cancel(instance(), id);
    }

    /// Gives the operation an id and a deadline, and polls for its result, with the clock running. Throws if a minute
    /// passes first.
    Result perform(Operation operation) {
        constexpr std::chrono::duration<Seconds> pause(0.005);
        operation.id = ++last_id_;
        operation.deadline = now() + 60;
        for (submit(operation); now() < operation.deadline; advance(pause.count())) {
            for (const Result& result : poll()) {
                if (result.id == operation.id) return result;
            }
            std::this_thread::sleep_for(pause);
        }
        throw std::runtime_error("the provider gave no result by the deadline");
    }

    Result list() { return perform({}); }

    Result launch(const NodeType& type, std::int64_t count, const std::string& key) {
        Operation operation;
        operation.kind = Operation::Kind::launch;
        operation.launch_key = key;
        operation.node_type = type;
        operation.count = count;
        return perform(operation);
    }

    Result terminate(const std::vector<std::string>& machine_ids) {
        Operation operation;
        operation.kind = Operation::Kind::terminate;
        operation.machine_ids = machine_ids;
        return perform(operation);
    }

private:
    trimtab_provider functions_ = table<trimtab_provider>(TRIMTAB_PROVIDER_TABLE);
    std::uint64_t traits_ = 0;
    std::uint64_t last_id_ = 0;
};

}  // namespace trimtab::testing
