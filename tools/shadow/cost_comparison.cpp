#include "tools/shadow/cost_comparison.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

namespace trimtab::tools {
namespace {

constexpr Seconds hour = 3600;
constexpr Seconds min_log_interval = 1;
constexpr Seconds max_log_interval = 600;

std::string describe(const std::map<std::string, std::int64_t>& nodes) {
    std::string text;
    for (const auto& [type, count] : nodes) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
    return text.empty() ? "no workers" : text;
}

}  // namespace

void CostComparison::add_sample(Sample sample, const Rules& rules, Seconds now) {
    const std::scoped_lock lock(mutex_);
    if (!sampled_at_ && compared_ == 0) since_ = now;
    const Seconds passed = now - sampled_at_.value_or(now);
    sampled_at_ = now;
    compared_ += passed;
    if (!latest_.all_placed) unserved_ += passed;

    const auto charge = [&](Cost& total, const std::map<std::string, std::int64_t>& nodes) {
        total.cost += std::exchange(total.per_hour, 0) * passed / hour;
        for (const auto& [name, count] : nodes) {
            const NodeType* type = rules.find_type(name);
            if (type != nullptr && type->price) {
                total.per_hour += *type->price * static_cast<double>(count);
            } else if (unpriced_.insert(name).second) {
                spdlog::warn("Node type '{}' has no price, so the comparison counts it as free.", name);
            }
        }
    };
    charge(would_, sample.would.nodes);
    charge(actual_, sample.actual.nodes);
    charge(ahead_, sample.ahead);

    changed_ |= sample.would != latest_.would || sample.actual != latest_.actual;
    latest_ = std::move(sample);
    if (now - logged_at_ < (changed_ ? min_log_interval : max_log_interval)) return;
    spdlog::info("{}", state());
    logged_at_ = now;
    changed_ = false;
}

std::string CostComparison::state() const {
    return fmt::format(
        "Trimtab would have {} at {:.2f} an hour ({:.2f} so far); the cluster has {} at {:.2f} ({:.2f}).",
        describe(latest_.would.nodes), would_.per_hour, would_.cost, describe(latest_.actual.nodes), actual_.per_hour,
        actual_.cost);
}

Value CostComparison::status() const {
    const auto side_of = [](const Side& side, const Cost& total) {
        Value nodes = Value::table();
        for (const auto& [type, count] : side.nodes) nodes.set(type, count);
        return Value::table({{"cost", total.cost},
                             {"cost_per_hour", total.per_hour},
                             {"launches", side.launches},
                             {"removals", side.removals},
                             {"nodes", nodes}});
    };
    const std::scoped_lock lock(mutex_);
    return Value::table({{"since", since_},
                         {"would", side_of(latest_.would, would_)},
                         {"actual", side_of(latest_.actual, actual_)},
                         {"compared_s", compared_},
                         {"cost_while_work_waited", ahead_.cost},
                         {"unserved_s", unserved_},
                         {"unpriced", Value::list({unpriced_.begin(), unpriced_.end()})}});
}

void CostComparison::log_summary() const {
    const std::scoped_lock lock(mutex_);
    std::string text = fmt::format(
        "Summary of {:.0f} s: Trimtab would have launched {} node(s), removed {} and spent {:.2f}, {:.2f} of it while "
        "their work was really still waiting. The cluster gained {} node(s), lost {} and spent {:.2f}, boot time not "
        "counted.",
        compared_, latest_.would.launches, latest_.would.removals, would_.cost, ahead_.cost, latest_.actual.launches,
        latest_.actual.removals, actual_.cost);
    if (unserved_ >= 1) text += fmt::format(" For {:.0f} s Trimtab had no room for work that was running.", unserved_);
    if (!unpriced_.empty())
        text += fmt::format(" Counted as free, for want of a price: {}.", fmt::join(unpriced_, ", "));
    spdlog::info("{}", text);
}

}  // namespace trimtab::tools
