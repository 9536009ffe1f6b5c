#include "plugins/ray/json.hpp"

#include <nlohmann/json.hpp>

namespace trimtab::ray {
namespace {

using nlohmann::json;

std::string dump(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

const char* severity(Level level) {
    switch (level) {
        case Level::debug: return "DEBUG";
        case Level::info: return "INFO";
        case Level::warning: return "WARNING";
        case Level::error: break;
    }
    return "ERROR";
}

}  // namespace

std::optional<double> json_number(const std::string& text, const std::string& key) {
    const json object = json::parse(text, nullptr, false);
    const auto found = object.find(key);
    if (found == object.end() || !found->is_number()) return std::nullopt;
    return found->get<double>();
}

std::string event_line(const Event& event) {
    return dump({{"message", event.message}, {"severity", severity(event.level)}});
}

std::string valid_utf8(const std::string& text) {
    return json::parse(dump(text)).get<std::string>();
}

}  // namespace trimtab::ray
