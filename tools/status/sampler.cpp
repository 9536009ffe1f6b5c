#include "tools/status/sampler.hpp"

namespace trimtab::tools {
namespace {

constexpr Seconds shortest_step = 5;
/// Readers take a much longer gap to mean that Trimtab was not running.
constexpr Seconds longest_step = 60;
constexpr std::size_t most_sampled_types = 12;

}  // namespace

std::optional<Value> Sampler::due(const Overview& overview) {
    in_outage_ |= !overview.reachable;
    if (overview.time < looked_at_ + shortest_step) return std::nullopt;
    looked_at_ = overview.time;

    std::vector<std::pair<std::int64_t, std::string_view>> largest;
    std::int64_t machines = 0;
    for (const Overview::Type& type : overview.types) {
        if (type.machines() > 0) largest.emplace_back(type.machines(), type.name);
        machines += type.machines();
    }
    std::ranges::sort(largest, std::greater{});
    largest.resize(std::min(largest.size(), most_sampled_types));
    Value by_type = Value::table();
    for (const auto& [count, name] : largest) by_type.set(std::string(name), count);

    const bool reachable = !std::exchange(in_outage_, false);
    Value waiting;
    if (reachable) waiting = std::max(std::exchange(most_waiting_, 0), overview.waiting_count.value_or(0));
    Value sample = Value::table({{"machines", machines},
                                 {"reachable", reachable},
                                 {"by_type", by_type},
                                 {"cost_per_hour", money_value(overview.cost_per_hour)},
                                 {"waiting", waiting}});
    if (sample == last_ && overview.time < last_at_ + longest_step) return std::nullopt;
    last_ = sample;
    last_at_ = overview.time;
    sample.set("time", time_value(overview.time));
    return sample;
}

}  // namespace trimtab::tools
