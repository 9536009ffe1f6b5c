#include "host/model/describe.hpp"

#include <fmt/format.h>

#include <array>

namespace trimtab::host {

bool is_memory(std::string_view resource) {
    return resource == "memory" || resource == "object_store_memory";
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(std::string_view resource, Sum amount) {
    double value = static_cast<double>(amount) / one;
    if (!is_memory(resource)) return fmt::format("{}", value);
    constexpr std::array units{"", "KiB", "MiB", "GiB", "TiB"};
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{:.5g}{}", value, units[unit]);
}

std::string describe(const Resources& resources) {
    std::vector<std::string> parts;
    for (const auto& [name, amount] : resources) parts.push_back(fmt::format("{}: {}", name, describe(name, amount)));
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

std::string describe(const Selector& selector) {
    std::vector<std::string> parts;
    for (const Term& term : selector) {
        parts.push_back(
            fmt::format("{} {} ({})", term.key, term.negated ? "not in" : "in", fmt::join(term.values, ", ")));
    }
    return parts.empty() ? "any node" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe(const Request& request) {
    std::string text = describe(request.resources);
    for (const Selector& selector : request.selectors) {
        text += (&selector == request.selectors.data() ? " on " : ", else ") + describe(selector);
    }
    return text;
}

}  // namespace trimtab::host
