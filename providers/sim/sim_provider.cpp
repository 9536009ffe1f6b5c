// A cloud that exists only in memory, on the host's clock. Under `trimtab simulate` its machines join the cluster.
#include <deque>

#include "capacity.hpp"
#include "checked_table.hpp"
#include "trimtab/draft/simulator.h"
#include "trimtab/provider.hpp"

namespace trimtab::sim {
namespace {

constexpr Seconds a_day = 86'400;

/// Padded, so that ids sort in the order of launch.
std::string serial_text(std::int64_t serial) {
    const std::string digits = std::to_string(serial);
    return std::string(6 - std::min<std::size_t>(6, digits.size()), '0') + digits;
}

class SimProvider : public Provider {
public:
    static std::vector<Setting> settings() {
        using enum Setting::Type;
        return {
            {"boot_s", number, 60.0, "From a launch until its hosts join; a type's `launch` may override it", 0, a_day},
            {"boot_jitter_s", number, 0.0, "Each host takes up to this much longer, at random", 0, a_day},
            {"call_s", number, 1.0, "How long the cloud takes to answer a call", 0, a_day},
            {"partial_grants", boolean, true, "A launch that cannot be met in full gets what there is"},
            {"capacity", list, Value::list(), "Limits over time: types, from_s, until_s, hosts, error, message"}};
    }

    explicit SimProvider(const Context& context)
        : host_(context.host),
          simulator_(static_cast<const trimtab_simulator*>(host_.extension(TRIMTAB_SIMULATOR_EXTENSION))),
          name_(context.instance_name),
          start_(simulator_ != nullptr ? simulator_->start : host_.now()),
          boot_{context.settings["boot_s"].number(), context.settings["boot_jitter_s"].number()},
          call_time_(context.settings["call_s"].number()),
          partial_grants_(context.settings["partial_grants"].boolean()),
          rules_(read_capacity_rules(context.settings["capacity"])) {}

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        for (const NodeType& type : node_types) boot_of(type);
        check_type_names(rules_, node_types);
        return {.consistent_list = true, .name_optional = true};
    }

    /// An operation takes effect at once; only its answer takes time.
    void submit(const Operation& operation) override {
        Result result = carry_out(operation);
        result.id = operation.id;
        answers_.emplace_back(host_.now() + call_time_, std::move(result));
        if (simulator_ != nullptr) simulator_->wake_at(simulator_->context, answers_.back().first);
    }

    std::vector<Result> poll() override {
        std::vector<Result> results;
        for (; !answers_.empty() && answers_.front().first <= host_.now(); answers_.pop_front()) {
            results.push_back(std::move(answers_.front().second));
        }
        return results;
    }

    void cancel(std::uint64_t id) override {
        std::erase_if(answers_, [&](const auto& answer) { return answer.second.id == id; });
    }

private:
    struct Boot {
        Seconds time = 0;
        Seconds jitter = 0;
    };

    struct Launched {
        Machine machine;
        Seconds ready = 0;
    };

    Boot boot_of(const NodeType& type) const {
        const CheckedTable launch(type.launch, "node_types." + type.name + ".launch", {"boot_s", "boot_jitter_s"});
        return {launch.seconds("boot_s", boot_.time), launch.seconds("boot_jitter_s", boot_.jitter)};
    }

    Result carry_out(const Operation& operation) {
        switch (operation.kind) {
            case Operation::Kind::launch: return launch(operation);
            case Operation::Kind::terminate: return terminate(operation.machine_ids);
            case Operation::Kind::list: break;
        }
        Result result;
        result.machines.reserve(machines_.size());
        for (const auto& [id, host] : machines_) {
            result.machines.push_back(host.machine);
            if (host.ready <= host_.now()) result.machines.back().state = Machine::State::running;
        }
        return result;
    }

    Result launch(const Operation& operation) {
        if (const auto seen = grants_.find(operation.launch_key); seen != grants_.end()) return seen->second;

        const NodeType& type = operation.node_type;
        const Allowance allowed = allowance_for(rules_, type.name, host_.now() - start_, in_use_);
        Result result;
        if (allowed.hosts < operation.count) result.failure = allowed.beyond;
        const std::int64_t slices = std::min(allowed.hosts, operation.count) / type.hosts;
        if (result.failure && (slices == 0 || !partial_grants_)) {
            result.outcome = Outcome::failed;
            return result;
        }
        for (std::int64_t slice = 0; slice < slices; ++slice) start_slice(operation, result.machines);
        return grants_[operation.launch_key] = result;
    }

    void start_slice(const Operation& operation, std::vector<Machine>& started) {
        const NodeType& type = operation.node_type;
        const Boot boot = boot_of(type);
        const std::string group = type.hosts > 1 ? name_ + "-slice-" + serial_text(serial_ + 1) : "";
        for (std::int64_t index = 0; index < type.hosts; ++index) {
            const Machine machine{.id = name_ + "-" + serial_text(++serial_),
                                  .node_type = type.name,
                                  .launch_key = operation.launch_key,
                                  .group = group,
                                  .leader = type.hosts > 1 && index == 0};
            const double luck = std::ldexp(static_cast<double>(host_.random()), -64);
            const Seconds ready = host_.now() + boot.time + boot.jitter * luck;
            machines_[machine.id] = {machine, ready};
            ++in_use_[type.name];
            started.push_back(machine);
            if (simulator_ == nullptr) continue;
            detail::Arena arena;
            simulator_->machine_up(simulator_->context, detail::lend(arena, machine), detail::lend(arena, type), ready);
        }
    }

    Result terminate(const std::vector<std::string>& ids) {
        for (const std::string& id : ids) {
            const auto gone = machines_.extract(id);
            if (gone.empty()) continue;
            --in_use_[gone.mapped().machine.node_type];
            if (simulator_ != nullptr) simulator_->machine_down(simulator_->context, detail::lend(id), host_.now());
        }
        return {};
    }

    Host host_;
    const trimtab_simulator* simulator_;  ///< null outside a simulation
    std::string name_;
    Seconds start_;
    Boot boot_;
    Seconds call_time_;
    bool partial_grants_;
    std::vector<CapacityRule> rules_;

    std::int64_t serial_ = 0;
    std::map<std::string, Launched> machines_;
    HostsByType in_use_;
    std::map<std::string, Result> grants_;  ///< by launch key
    std::deque<std::pair<Seconds, Result>> answers_;
};

}  // namespace
}  // namespace trimtab::sim

TRIMTAB_PROVIDER(trimtab::sim::SimProvider, "sim", "A simulated cloud with boot times and limited capacity");
