// A cloud that exists only in memory, on the host's clock. Under `trimtab simulate` its machines join the cluster.
#include <deque>
#include <mutex>

#include "preemption.hpp"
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

struct Launched {
    Machine machine;
    Seconds ready = 0;
    double vcpus = 0;
};

struct CloudState {
    std::int64_t serial = 0;
    std::map<std::string, Launched> machines;
    UseByType in_use;
    std::map<std::string, Result> grants;  ///< by launch key
};

/// As in a real cloud, machines outlive the instance that launched them, though not the process.
std::shared_ptr<CloudState> cloud_state_at(const std::string& state_dir) {
    if (state_dir.empty()) return std::make_shared<CloudState>();
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<CloudState>> clouds;
    const std::scoped_lock lock(mutex);
    return clouds.try_emplace(state_dir, std::make_shared<CloudState>()).first->second;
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
            {"capacity", list, Value::list(), "Limits over time: types, from_s, until_s, hosts, error, message"},
            {"quotas", list, Value::list(), "Shared vCPU quotas: types, from_s, until_s, vcpus"},
            {"preemptions", list, Value::list(), "Machines taken back: types, notice_s, and per_hour or at_s"},
            {"calls_per_s", number, 0.0, "Calls beyond this rate are throttled; 0 for no limit", 0, a_day},
            {"call_burst", number, 10.0, "How many calls may come at once under that limit", 1, a_day}};
    }

    explicit SimProvider(const Context& context)
        : host_(context.host),
          simulator_(static_cast<const trimtab_simulator*>(host_.extension(TRIMTAB_SIMULATOR_EXTENSION))),
          name_(context.instance_name),
          start_(simulator_ != nullptr ? simulator_->start : host_.now()),
          boot_{context.settings["boot_s"].number(), context.settings["boot_jitter_s"].number()},
          call_time_(context.settings["call_s"].number()),
          partial_grants_(context.settings["partial_grants"].boolean()),
          rules_(read_capacity_rules(context.settings["capacity"], context.settings["quotas"])),
          preemptions_(read_preemption_rules(context.settings["preemptions"])),
          call_rate_(context.settings["calls_per_s"].number()),
          call_burst_(context.settings["call_burst"].number()),
          tokens_(call_burst_),
          tokens_at_(start_),
          cloud_(cloud_state_at(simulator_ != nullptr ? "" : context.state_dir)) {
        for (const PreemptionRule& rule : preemptions_) {
            if (rule.at) expect(*rule.at, {&rule, ""});
        }
    }

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        for (const NodeType& type : node_types) boot_of(type);
        for (const Scope& rule : rules_) rule.check_names(node_types);
        for (const Scope& rule : preemptions_) rule.check_names(node_types);
        return {.consistent_list = true, .name_optional = true};
    }

    /// An operation takes effect at once; only its answer takes time.
    void submit(const Operation& operation) override {
        preempt();
        Result result = take_token() ? execute(operation)
                                     : Result{.outcome = Outcome::failed,
                                              .failure = Failure{FailureKind::throttled, "too many calls"}};
        result.id = operation.id;
        answers_.emplace_back(host_.now() + call_time_, std::move(result));
        if (simulator_ != nullptr) simulator_->wake_at(simulator_->context, answers_.back().first);
    }

    std::vector<Result> poll() override {
        preempt();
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

    struct Notice {
        const PreemptionRule* rule = nullptr;
        std::string machine_id;  ///< empty for the oldest that the rule covers
    };

    double uniform() { return std::ldexp(static_cast<double>(host_.random() >> 11), -53); }

    bool take_token() {
        if (call_rate_ == 0) return true;
        tokens_ = std::min(call_burst_, tokens_ + (host_.now() - std::exchange(tokens_at_, host_.now())) * call_rate_);
        if (tokens_ < 1) return false;
        --tokens_;
        return true;
    }

    void expect(Seconds elapsed, Notice notice) {
        notices_.emplace(start_ + elapsed, std::move(notice));
        if (simulator_ != nullptr) simulator_->wake_at(simulator_->context, start_ + elapsed);
    }

    /// Gives the notices that are due, and takes back the machines whose notice has run out.
    void preempt() {
        for (; !notices_.empty() && notices_.begin()->first <= host_.now(); notices_.erase(notices_.begin())) {
            const auto& [time, notice] = *notices_.begin();
            const Seconds deadline = time + notice.rule->notice;
            if (const auto named = cloud_->machines.find(notice.machine_id); named != cloud_->machines.end()) {
                interrupt(named->second.machine, deadline);
            }
            std::int64_t left = notice.machine_id.empty() ? notice.rule->hosts : 0;
            for (auto host = cloud_->machines.begin(); host != cloud_->machines.end() && left > 0; ++host) {
                if (notice.rule->covers(host->second.machine.node_type))
                    left -= interrupt(host->second.machine, deadline);
            }
        }
        for (; !deadlines_.empty() && deadlines_.begin()->first <= host_.now(); deadlines_.erase(deadlines_.begin())) {
            terminate({deadlines_.begin()->second});
        }
    }

    /// A slice goes whole. Returns how many hosts had no notice before.
    std::int64_t interrupt(const Machine& chosen, Seconds deadline) {
        std::int64_t hosts = 0;
        for (auto& [id, host] : cloud_->machines) {
            const bool goes = id == chosen.id || (!chosen.group.empty() && host.machine.group == chosen.group);
            if (!goes || host.machine.state == Machine::State::interrupted) continue;
            host.machine.state = Machine::State::interrupted;
            deadlines_.emplace(deadline, id);
            ++hosts;
            if (simulator_ == nullptr) continue;
            detail::Arena arena;
            simulator_->machine_interrupted(simulator_->context, detail::lend(arena, host.machine), deadline);
        }
        return hosts;
    }

    Boot boot_of(const NodeType& type) const {
        const CheckedTable launch(type.launch, "node_types." + type.name + ".launch", {"boot_s", "boot_jitter_s"});
        return {launch.number("boot_s", boot_.time), launch.number("boot_jitter_s", boot_.jitter)};
    }

    Result execute(const Operation& operation) {
        switch (operation.kind) {
            case Operation::Kind::launch: return launch(operation);
            case Operation::Kind::terminate: return terminate(operation.machine_ids);
            case Operation::Kind::list: break;
        }
        Result result;
        result.machines.reserve(cloud_->machines.size());
        for (const auto& [id, host] : cloud_->machines) {
            result.machines.push_back(host.machine);
            if (host.machine.state == Machine::State::pending && host.ready <= host_.now())
                result.machines.back().state = Machine::State::running;
        }
        return result;
    }

    Result launch(const Operation& operation) {
        if (const auto seen = cloud_->grants.find(operation.launch_key); seen != cloud_->grants.end())
            return seen->second;

        const NodeType& type = operation.node_type;
        const Allowance allowed = allowance_for(rules_, type, host_.now() - start_, cloud_->in_use);
        Result result;
        if (allowed.hosts < operation.count) result.failure = allowed.failure;
        const std::int64_t slices = std::min(allowed.hosts, operation.count) / type.hosts;
        if (result.failure && (slices == 0 || !partial_grants_)) {
            result.outcome = Outcome::failed;
            return result;
        }
        for (std::int64_t slice = 0; slice < slices; ++slice) start_slice(operation, result.machines);
        return cloud_->grants[operation.launch_key] = result;
    }

    void start_slice(const Operation& operation, std::vector<Machine>& started) {
        const NodeType& type = operation.node_type;
        const Boot boot = boot_of(type);
        const std::string group = type.hosts > 1 ? name_ + "-slice-" + serial_text(cloud_->serial + 1) : "";
        for (std::int64_t index = 0; index < type.hosts; ++index) {
            const Machine machine{.id = name_ + "-" + serial_text(++cloud_->serial),
                                  .node_type = type.name,
                                  .launch_key = operation.launch_key,
                                  .group = group,
                                  .leader = type.hosts > 1 && index == 0};
            const Seconds ready = host_.now() + boot.time + boot.jitter * uniform();
            const double vcpus = to_units(amount_of(type.resources, "CPU"));
            cloud_->machines[machine.id] = {machine, ready, vcpus};
            ++cloud_->in_use[type.name].hosts;
            cloud_->in_use[type.name].vcpus += vcpus;
            for (const PreemptionRule& rule : preemptions_) {
                if (rule.at || !rule.covers(type.name)) continue;
                if (const auto time = rule.draw(host_.now() - start_, uniform())) expect(*time, {&rule, machine.id});
            }
            started.push_back(machine);
            if (simulator_ == nullptr) continue;
            detail::Arena arena;
            simulator_->machine_up(simulator_->context, detail::lend(arena, machine), detail::lend(arena, type), ready);
        }
    }

    Result terminate(const std::vector<std::string>& ids) {
        for (const std::string& id : ids) {
            const auto gone = cloud_->machines.extract(id);
            if (gone.empty()) continue;
            InUse& use = cloud_->in_use[gone.mapped().machine.node_type];
            use = {use.hosts - 1, use.vcpus - gone.mapped().vcpus};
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
    std::vector<PreemptionRule> preemptions_;
    double call_rate_;
    double call_burst_;
    double tokens_;
    Seconds tokens_at_;

    std::shared_ptr<CloudState> cloud_;
    std::multimap<Seconds, Notice> notices_;
    std::multimap<Seconds, std::string> deadlines_;  ///< of interrupted machines
    std::deque<std::pair<Seconds, Result>> answers_;
};

}  // namespace
}  // namespace trimtab::sim

TRIMTAB_PROVIDER(trimtab::sim::SimProvider, "sim", "A simulated cloud with boot times and limited capacity");
