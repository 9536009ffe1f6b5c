// How much of a cluster's GPUs each policy puts to use, on Alibaba's trace. docs/fragmentation.md has the method.
#include <fmt/core.h>

#include <fstream>

#include "tests/bench/packing/fgd.hpp"
#include "tests/bench/packing/plot.hpp"

namespace trimtab::packing {
namespace {

constexpr std::string_view usage =
    "Usage: TRIMTAB_TEST_DATA=FOLDER ./dev bench gpu_packing [published|remixed|departures]\n"
    "FOLDER/openb holds the trace; docs/fragmentation.md says where to get it.\n";

constexpr const char* plot_file = "docs/gpu-packing.svg";
constexpr std::uint64_t first_seed = 42;

/// The pod lists, and FGD's allocation at 100% and 130% as its authors measured it.
const std::vector<Panel> published_lists{{.list = "default", .published = {95.23, 95.39}},
                                         {.list = "gpushare60", .published = {91.25, 91.40}},
                                         {.list = "multigpu40", .published = {96.91, 96.99}},
                                         {.list = "gpuspec33", .published = {87.84, 94.55}}};

MakeScheduler scheduler(const std::string& name, const std::vector<Pod>& list) {
    return name == "FGD" ? fgd_scheduler(list) : policy_scheduler(name);
}

Filling report_filling(const std::string& title, const std::vector<Pod>& list, const std::string& policy, int seeds) {
    const std::vector<Machine> machines = read_machines(trace_folder());
    const MakeScheduler make = scheduler(policy, list);
    Filling mean;
    for (int run = 0; run < seeds; ++run) {
        const Filling filling = fill(make, machines, list, first_seed + run);
        for (std::size_t load = 0; load <= final_load; ++load)
            mean.allocation[load] += filling.allocation[load] / seeds;
        mean.refused_early += filling.refused_early / seeds;
        mean.seconds += filling.seconds / seeds;
    }
    fmt::print("{:<16} {:<15} {:>7.2f} {:>7.2f} {:>14.1f} {:>11.2f}\n", title, policy, mean.allocation[100],
               mean.allocation[final_load], mean.refused_early, mean.seconds);
    return mean;
}

void filling_heading(std::string_view title, int seeds) {
    fmt::print("\n{}, mean of {} seeds\n{:<32} at 100% at 130%  refused early  CPU s/run\n", title, seeds, "");
}

void published() {
    constexpr int seeds = 10;
    filling_heading("GPUs allocated (%) on the published lists", seeds);
    std::vector<Panel> panels = published_lists;
    for (Panel& panel : panels) {
        const std::vector<Pod> list = read_pods(trace_folder(), panel.list);
        for (const char* policy : {"hybrid", "spread", "binpack", "FGD", "fragmentation"}) {
            panel.curves.emplace_back(policy, report_filling(panel.list, list, policy, seeds));
        }
        fmt::print("{:<16} {:<15} {:>7.2f} {:>7.2f}\n", panel.list, "FGD, published", panel.published[0],
                   panel.published[1]);
    }
    if (!(std::ofstream(plot_file) << plot(panels) << std::flush)) {
        throw std::runtime_error(fmt::format("could not write {}", plot_file));
    }
    fmt::print("The plot is in {}\n", plot_file);
}

void remixed() {
    constexpr int seeds = 3;
    struct Mix {
        std::string kind;
        std::string list;
        bool (*chosen)(const Pod&);
        std::array<int, 2> percents;
    };
    const std::vector<Mix> mixes{
        {"CPU-only", "default", [](const Pod& pod) { return pod.gpus == 0; }, {3, 30}},
        {"sharing", "default", [](const Pod& pod) { return pod.gpus == 1 && pod.share < whole; }, {15, 85}},
        {"multi-GPU", "default", [](const Pod& pod) { return pod.gpus > 1; }, {3, 12}},
        {"constrained", "gpuspec33", [](const Pod& pod) { return !pod.models.empty(); }, {10, 45}}};
    filling_heading("GPUs allocated (%) with other parts of each kind of pod", seeds);
    for (const Mix& mix : mixes) {
        for (const int percent : mix.percents) {
            const std::vector<Pod> list = remix(read_pods(trace_folder(), mix.list), mix.chosen, percent / 100.0);
            for (const char* policy : {"FGD", "fragmentation"}) {
                report_filling(fmt::format("{}% {}", percent, mix.kind), list, policy, seeds);
            }
        }
    }
}

void departures() {
    constexpr int seeds = 5;
    fmt::print("\nWith departures, mean of {} seeds\n{:<32}    load  GPUs allocated (%)  multi-GPU pods refused (%)\n",
               seeds, "");
    const std::vector<Machine> machines = read_machines(trace_folder());
    for (const Panel& panel : published_lists) {
        const std::vector<Pod> list = read_pods(trace_folder(), panel.list);
        for (const double load : {95, 130}) {
            for (const char* policy : {"hybrid", "binpack", "FGD", "fragmentation"}) {
                Churn mean;
                for (int run = 0; run < seeds; ++run) {
                    const Churn each = churn(scheduler(policy, list), machines, list, load, first_seed + run);
                    mean.allocation += each.allocation / seeds;
                    mean.large_refused += each.large_refused / seeds;
                }
                fmt::print("{:<16} {:<15} {:>6}% {:>19.2f} {:>27.1f}\n", panel.list, policy, load, mean.allocation,
                           mean.large_refused);
            }
        }
    }
}

int run(const std::vector<std::string_view>& arguments) {
    const std::vector<std::pair<std::string_view, void (*)()>> parts{
        {"published", published}, {"remixed", remixed}, {"departures", departures}};
    bool ran = false;
    for (const auto& [name, part] : parts) {
        if (trace_folder().empty() || !(arguments.empty() || arguments == std::vector{name})) continue;
        part();
        ran = true;
    }
    if (!ran) fmt::print(stderr, "{}", usage);
    return ran ? 0 : 2;
}

}  // namespace
}  // namespace trimtab::packing

int main(int count, char** arguments) {
    try {
        return trimtab::packing::run({arguments + 1, arguments + count});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "gpu_packing: %s\n", error.what());
        return dynamic_cast<const trimtab::host::InputError*>(&error) != nullptr ? 2 : 1;
    }
}
