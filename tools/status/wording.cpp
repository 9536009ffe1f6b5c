#include "tools/status/wording.hpp"

#include <fmt/format.h>

#include "host/model/describe.hpp"

namespace trimtab::tools {

std::string plain(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::none: return "-";
        case Value::Kind::boolean: return value.boolean() ? "yes" : "no";
        case Value::Kind::integer: return std::to_string(value.integer());
        case Value::Kind::number: return fmt::format("{:.8g}", value.number());
        default: return value.text();
    }
}

std::string money(const Value& value) {
    return value.present() ? fmt::format("{:.2f}", value.number()) : "-";
}

std::string span_text(Seconds span) {
    if (span < 100) return fmt::format("{:.0f} s", std::max(span, 0.0));
    if (span < 6000) return fmt::format("{:.0f} min", span / 60);
    return span < 172'800 ? fmt::format("{:.1f} h", span / 3600) : fmt::format("{:.0f} days", span / 86'400);
}

std::string amounts(const Value& table, bool resources) {
    std::vector<std::string> parts;
    for (const std::string& name : table.keys()) {
        const bool bytes = resources && is_memory(name);
        parts.push_back(name + " " +
                        (bytes ? describe(name, static_cast<Sum>(table[name].number()) * one) : plain(table[name])));
    }
    return parts.empty() ? "-" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace trimtab::tools
