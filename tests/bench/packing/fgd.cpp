#include "tests/bench/packing/fgd.hpp"

#include <cmath>

namespace trimtab::packing {
namespace {

using Typical = std::vector<std::pair<double, Pod>>;

/// The commonest shapes that cover 95% of the list, memory aside, each with its frequency among them.
Typical typical_pods(const std::vector<Pod>& list) {
    std::map<Pod, double> counts;
    for (Pod pod : list) {
        pod.memory = 0;
        ++counts[pod];
    }
    Typical typical;
    for (const auto& [pod, count] : counts) typical.emplace_back(count, pod);
    std::ranges::sort(typical, std::greater{});
    double covered = 0;
    std::size_t kept = 0;
    while (covered < 0.95 * static_cast<double>(list.size())) covered += typical[kept++].first;
    typical.resize(kept);
    for (auto& [frequency, pod] : typical) frequency /= covered;
    return typical;
}

bool fits(const Machine& machine, const Pod& pod) {
    return pod.cpu <= machine.cpu && pod.memory <= machine.memory &&
           std::ranges::count_if(machine.devices, [&](std::int64_t free) { return free >= pod.share; }) >= pod.gpus &&
           (pod.models.empty() || std::ranges::find(pod.models, machine.model) != pod.models.end());
}

/// `sign` is -1 to take the pod's resources and 1 to give them back.
void adjust(Machine& machine, const Pod& pod, const std::vector<std::uint32_t>& devices, int sign) {
    machine.cpu += sign * pod.cpu;
    machine.memory += sign * pod.memory;
    for (const std::uint32_t device : devices) machine.devices[device] += sign * pod.share;
}

class Fgd : public Scheduler {
public:
    Fgd(Typical typical, const std::vector<Machine>& machines)
        : typical_(std::move(typical)), machines_(machines), versions_(machines.size(), 1) {}

    planner::Decision place(const Pod& pod) override {
        std::vector<NodeScore>& scores = scores_[pod];
        scores.resize(machines_.size());
        for (std::size_t node = 0; node < scores.size(); ++node) {
            if (scores[node].version == versions_[node]) continue;
            scores[node] = score_of(machines_[node], pod);
            scores[node].version = versions_[node];
        }
        const auto best = std::ranges::max_element(scores, {}, &NodeScore::score);
        if (best->score < 0) return {planner::Decision::Outcome::full};
        const auto node = static_cast<planner::NodeNumber>(best - scores.begin());
        adjust(machines_[node], pod, best->devices, -1);
        ++versions_[node];
        return {planner::Decision::Outcome::placed, node, best->devices};
    }

    void release(const Pod& pod, const planner::Decision& decision) override {
        adjust(machines_[decision.node], pod, decision.gpus, 1);
        ++versions_[decision.node];
    }

private:
    /// A machine's score for a pod holds until the machine changes.
    struct NodeScore {
        int score = -1;
        int version = 0;
        std::vector<std::uint32_t> devices;
    };

    /// The free GPU that a typical pod could not use, on average.
    double fragmentation(const Machine& machine) const {
        double expected = 0;
        for (const auto& [frequency, pod] : typical_) {
            const bool runs = pod.gpus > 0 && fits(machine, pod);
            std::int64_t useless = 0;
            for (const std::int64_t free : machine.devices) useless += runs && free >= pod.share ? 0 : free;
            expected += frequency * static_cast<double>(useless);
        }
        return expected;
    }

    NodeScore score_of(Machine& machine, const Pod& pod) const {
        NodeScore best;
        if (!fits(machine, pod)) return best;
        const double before = fragmentation(machine);
        const auto consider = [&](const std::vector<std::uint32_t>& devices) {
            adjust(machine, pod, devices, -1);
            // The paper's scheduler rounds its scores down, and packs worse without that.
            const auto score = static_cast<int>(100 / (1 + std::exp((fragmentation(machine) - before) / whole)));
            adjust(machine, pod, devices, 1);
            if (score > best.score) best = {.score = score, .devices = devices};
        };
        std::vector<std::uint32_t> open;
        for (std::uint32_t device = 0; device < machine.devices.size(); ++device) {
            if (machine.devices[device] < pod.share) continue;
            const auto alike = [&](std::uint32_t other) { return machine.devices[other] == machine.devices[device]; };
            if (pod.gpus == 1 && std::ranges::none_of(open, alike)) consider({device});
            open.push_back(device);
        }
        if (pod.gpus != 1) consider({open.begin(), open.begin() + pod.gpus});
        return best;
    }

    Typical typical_;
    std::vector<Machine> machines_;
    std::vector<int> versions_;
    std::map<Pod, std::vector<NodeScore>> scores_;
};

}  // namespace

MakeScheduler fgd_scheduler(const std::vector<Pod>& list) {
    return [typical = typical_pods(list)](const std::vector<Machine>& machines, std::uint64_t) {
        return std::make_unique<Fgd>(typical, machines);
    };
}

}  // namespace trimtab::packing
