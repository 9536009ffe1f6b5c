#pragma once

#include "tools/simulator/recorder.hpp"
#include "tools/simulator/variant.hpp"
#include "trimtab/provider.hpp"

namespace trimtab::tools {

/// Stands between the loop and a provider, and records what passes.
class WatchedProvider : public Provider {
public:
    /// The provider stays configured with all of `on_sale`, whichever types the loop has.
    WatchedProvider(std::unique_ptr<Provider> provider, std::vector<NodeType> on_sale, Recorder& recorder)
        : provider_(std::move(provider)), on_sale_(std::move(on_sale)), recorder_(recorder) {}

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        std::vector<NodeType> types = node_types;
        add_missing_types(types, on_sale_);
        return provider_->configure(types);
    }

    void submit(const Operation& operation) override {
        if (operation.kind == Operation::Kind::launch) {
            recorder_.launch_asked(operation.node_type.name, operation.count);
            launches_[operation.id] = {operation.node_type.name, operation.count};
        }
        for (const std::string& machine_id : operation.machine_ids) recorder_.termination_asked(machine_id);
        provider_->submit(operation);
    }

    std::vector<Result> poll() override {
        std::vector<Result> results = provider_->poll();
        for (const Result& result : results) {
            const auto launch = launches_.extract(result.id);
            if (launch.empty() || !result.failure) continue;
            const auto& [type, hosts] = launch.mapped();
            recorder_.launch_fell_short(type, hosts - std::ssize(result.machines) - result.promised, *result.failure);
        }
        return results;
    }

    void cancel(std::uint64_t id) override {
        launches_.erase(id);
        provider_->cancel(id);
    }

private:
    std::unique_ptr<Provider> provider_;
    std::vector<NodeType> on_sale_;
    Recorder& recorder_;
    std::map<std::uint64_t, std::pair<std::string, std::int64_t>> launches_;  ///< type and hosts, by operation
};

}  // namespace trimtab::tools
