#include "host/model/decision.hpp"

#include <array>

namespace trimtab::host {

ScalingDecision::Row& ScalingDecision::add(const std::string& type, const std::string& reason, std::int64_t count) {
    const auto known =
        std::ranges::find_if(rows, [&](const Row& row) { return row.type == type && row.reason == reason; });
    Row& row = known != rows.end() ? *known : rows.emplace_back(Row{type, 0, reason});
    row.count += count;
    return row;
}

std::string_view name_of(ScalingDecision::Action action) {
    constexpr std::array names{"launch", "remove", "replace"};
    return names.at(static_cast<std::size_t>(action));
}

}  // namespace trimtab::host
