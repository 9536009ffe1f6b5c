#include "tests/bench/packing/scheduler.hpp"

#include <fmt/core.h>

#include "tests/support/support.hpp"

namespace trimtab::packing {
namespace {

Resources resources(std::int64_t cpu, std::int64_t memory, std::int64_t gpu) {
    return {{"CPU", cpu * one / whole}, {"memory", (memory << 20) * one}, {"GPU", gpu * one / whole}};
}

class PolicyScheduler : public Scheduler {
public:
    PolicyScheduler(const host::PluginSpec& policy, const std::vector<Machine>& machines, std::uint64_t seed)
        : placer_(policy, {.seed = seed}) {
        for (std::size_t index = 0; index < machines.size(); ++index) {
            const Machine& machine = machines[index];
            const Resources total = resources(machine.cpu, machine.memory, std::ssize(machine.devices) * whole);
            placer_.add({.id = fmt::format("{:06}", index),
                         .total = total,
                         .available = total,
                         .labels = {{"model", machine.model}}});
        }
    }

    planner::Decision place(const Pod& pod) override { return placer_.place(*shape_of(pod)); }
    void release(const Pod& pod, const planner::Decision& decision) override {
        placer_.release(*shape_of(pod), decision);
    }

private:
    planner::Placer::ShapeRef shape_of(const Pod& pod) {
        Request request{resources(pod.cpu, pod.memory, pod.demand())};
        if (!pod.models.empty()) request.selectors = {{Term{"model", pod.models}}};
        return placer_.intern(request);
    }

    planner::Placer placer_;
};

}  // namespace

MakeScheduler policy_scheduler(const std::string& name) {
    return [policy = test::default_plugin("policy", name)](const std::vector<Machine>& machines, std::uint64_t seed) {
        return std::make_unique<PolicyScheduler>(policy, machines, seed);
    };
}

}  // namespace trimtab::packing
