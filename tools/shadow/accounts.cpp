#include "tools/shadow/accounts.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

namespace trimtab::tools {
namespace {

constexpr Seconds hour = 3600;
constexpr Seconds shortest_silence = 1;
constexpr Seconds longest_silence = 600;

std::string describe(const std::map<std::string, std::int64_t>& nodes) {
    std::string text;
    for (const auto& [type, count] : nodes) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
    return text.empty() ? "no workers" : text;
}

}  // namespace

void Accounts::enter(Entry entry, const Rules& rules, Seconds now) {
    const std::scoped_lock lock(mutex_);
    if (!entered_at_ && compared_ == 0) since_ = now;
    const Seconds passed = now - entered_at_.value_or(now);
    entered_at_ = now;
    compared_ += passed;
    if (!latest_.all_seated) unserved_ += passed;

    const auto charge = [&](Bill& bill, const std::map<std::string, std::int64_t>& nodes) {
        bill.cost += std::exchange(bill.per_hour, 0) * passed / hour;
        for (const auto& [name, count] : nodes) {
            const NodeType* type = rules.find_type(name);
            if (type != nullptr && type->price) {
                bill.per_hour += *type->price * static_cast<double>(count);
            } else if (unpriced_.insert(name).second) {
                spdlog::warn("Node type '{}' has no price, so the comparison counts it as free.", name);
            }
        }
    };
    charge(would_, entry.would.nodes);
    charge(actual_, entry.actual.nodes);
    charge(ahead_, entry.ahead);

    news_ |= entry.would != latest_.would || entry.actual != latest_.actual;
    latest_ = std::move(entry);
    if (now - logged_at_ < (news_ ? shortest_silence : longest_silence)) return;
    spdlog::info("{}", state());
    logged_at_ = now;
    news_ = false;
}

std::string Accounts::state() const {
    return fmt::format(
        "Trimtab would have {} at {:.2f} an hour ({:.2f} so far); the cluster has {} at {:.2f} ({:.2f}).",
        describe(latest_.would.nodes), would_.per_hour, would_.cost, describe(latest_.actual.nodes), actual_.per_hour,
        actual_.cost);
}

Value Accounts::status() const {
    const auto side_of = [](const Side& side, const Bill& bill) {
        Value nodes = Value::table();
        for (const auto& [type, count] : side.nodes) nodes.set(type, count);
        return Value::table({{"cost", bill.cost},
                             {"cost_per_hour", bill.per_hour},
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

void Accounts::log_summary() const {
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
