#include "tests/bench/packing/experiment.hpp"

#include <cmath>
#include <ctime>
#include <random>

namespace trimtab::packing {
namespace {

constexpr double early_load = 90;
constexpr double warm_up_lifetimes = 3;
constexpr double measured_lifetimes = 2;

const Pod& draw(const std::vector<Pod>& list, std::mt19937_64& random) {
    return list[random() % list.size()];
}

double demand_of(const std::vector<Pod>& pods) {
    double demand = 0;
    for (const Pod& pod : pods) demand += static_cast<double>(pod.demand());
    return demand;
}

double one_percent_of(const std::vector<Machine>& machines) {
    std::int64_t capacity = 0;
    for (const Machine& machine : machines) capacity += std::ssize(machine.devices) * whole;
    return static_cast<double>(capacity) / 100;
}

std::vector<Pod> arrivals(const std::vector<Pod>& list, double limit, std::mt19937_64& random) {
    std::vector<Pod> pods = list;
    std::ranges::shuffle(pods, random);
    auto left = static_cast<std::int64_t>(limit - demand_of(pods));
    if (left < 0) {
        for (; left < 0; pods.pop_back()) left += pods.back().demand();
        return pods;
    }
    for (const Pod* pod = &draw(list, random); pod->share <= left; pod = &draw(list, random)) {
        pods.push_back(*pod);
        left -= pod->demand();
    }
    return pods;
}

}  // namespace

Filling fill(const MakeScheduler& make, std::vector<Machine> machines, const std::vector<Pod>& list,
             std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const double percent = one_percent_of(machines);
    const std::vector<Pod> pods = arrivals(list, final_load * percent, random);
    std::ranges::shuffle(machines, random);
    const auto scheduler = make(machines, seed);

    Filling filling;
    std::array<int, final_load + 1> records{};
    double arrived = 0;
    double allocated = 0;
    const std::clock_t start = std::clock();
    for (const Pod& pod : pods) {
        const double demand = static_cast<double>(pod.demand()) / percent;
        arrived += demand;
        if (scheduler->place(pod).placed()) {
            allocated += demand;
        } else if (pod.gpus > 0 && arrived < early_load) {
            ++filling.refused_early;
        }
        const auto load = std::min<std::size_t>(std::lround(arrived), final_load);
        filling.allocation[load] += (allocated - filling.allocation[load]) / ++records[load];
    }
    filling.seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    return filling;
}

Churn churn(const MakeScheduler& make, std::vector<Machine> machines, const std::vector<Pod>& list, double load,
            std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const double percent = one_percent_of(machines);
    // The unit of time is the gap between two arrivals.
    const double lifetime = load * percent * static_cast<double>(list.size()) / demand_of(list);
    std::exponential_distribution stay(1 / lifetime);
    std::ranges::shuffle(machines, random);
    const auto scheduler = make(machines, seed);

    std::multimap<double, std::pair<const Pod*, planner::Decision>> running;
    std::int64_t allocated = 0;
    Churn mean;
    int records = 0;
    int large_records = 0;
    for (int now = 0; now < (warm_up_lifetimes + measured_lifetimes) * lifetime; ++now) {
        for (; !running.empty() && running.begin()->first <= now; running.erase(running.begin())) {
            const auto& [pod, decision] = running.begin()->second;
            scheduler->release(*pod, decision);
            allocated -= pod->demand();
        }
        const Pod& pod = draw(list, random);
        const double end = now + stay(random);
        const planner::Decision decision = scheduler->place(pod);
        if (decision.placed()) {
            running.emplace(end, std::pair(&pod, decision));
            allocated += pod.demand();
        }
        if (now < warm_up_lifetimes * lifetime) continue;
        mean.allocation += (static_cast<double>(allocated) / percent - mean.allocation) / ++records;
        if (pod.gpus > 1) mean.large_refused += ((decision.placed() ? 0 : 100) - mean.large_refused) / ++large_records;
    }
    return mean;
}

std::vector<Pod> remix(const std::vector<Pod>& list, bool (*chosen)(const Pod&), double part) {
    std::vector<Pod> these;
    std::vector<Pod> others;
    for (const Pod& pod : list) (chosen(pod) ? these : others).push_back(pod);
    std::mt19937_64 random(list.size());
    const auto wanted = static_cast<std::size_t>(part * static_cast<double>(list.size()));
    std::vector<Pod> mixed;
    while (mixed.size() < list.size()) mixed.push_back(draw(mixed.size() < wanted ? these : others, random));
    return mixed;
}

}  // namespace trimtab::packing
