#include "preemption.hpp"

namespace trimtab::sim {

std::optional<Seconds> PreemptionRule::draw(Seconds elapsed, double uniform) const {
    if (per_hour == 0) return std::nullopt;
    const Seconds time = std::max(elapsed, from) - std::log1p(-uniform) * 3600 / per_hour;
    return time < until ? std::optional(time) : std::nullopt;
}

std::vector<PreemptionRule> read_preemption_rules(const Value& list) {
    std::vector<PreemptionRule> rules;
    for (const Value& item : list.items()) {
        const std::string path = item_path("preemptions", rules.size());
        const bool scheduled = item["at_s"].present();
        const CheckedTable table =
            scheduled ? CheckedTable(item, path, {"types", "notice_s", "at_s", "hosts"})
                      : CheckedTable(item, path, {"types", "notice_s", "per_hour", "from_s", "until_s"});
        if (!scheduled && !item["per_hour"].present()) throw Invalid(path, "needs per_hour or at_s");
        rules.push_back({read_scope(table, path), table.number("notice_s", 120), table.number("per_hour", 0),
                         scheduled ? std::optional(table.number("at_s", 0)) : std::nullopt,
                         table.count("hosts", unlimited)});
    }
    return rules;
}

}  // namespace trimtab::sim
