#include "settings.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>

#include "trimtab/plugin.hpp"

namespace trimtab::schedule {
namespace {

using Kind = Value::Kind;

/// A value, and the key by which Trimtab finds its line.
struct Entry {
    const Value& value;
    std::string key;

    Entry operator[](const std::string& name) const { return {value[name], key + "." + name}; }
    bool present() const { return value.present(); }

    void require(bool holds, const std::string& message) const {
        if (!holds) throw Invalid(key, message);
    }

    const std::string& text() const {
        require(value.kind() == Kind::text, "must be text");
        return value.text();
    }

    std::vector<Entry> list() const {
        require(value.kind() == Kind::list, "must be a list");
        std::vector<Entry> items;
        for (const Value& item : value.items()) items.push_back({item, fmt::format("{}[{}]", key, items.size())});
        return items;
    }

    const std::vector<std::string>& keys() const {
        require(value.kind() == Kind::table, "must be a table");
        return value.keys();
    }

    void allow_only(std::initializer_list<std::string_view> known) const {
        for (const std::string& name : keys()) {
            (*this)[name].require(std::ranges::count(known, name) > 0,
                                  fmt::format("unknown key (of {})", fmt::join(known, ", ")));
        }
    }
};

std::size_t read_day(const Entry& entry, const std::string& written) {
    constexpr std::array<std::string_view, 7> names{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};
    const std::string day = boost::trim_copy(written);
    const auto* found = std::ranges::find_if(names, [&](auto name) { return boost::istarts_with(name, day); });
    entry.require(day.size() >= 3 && found != names.end(),
                  fmt::format(R"(unknown day "{}": write days such as "mon-fri" or "sat, sun")", day));
    return found - names.begin();
}

std::bitset<7> read_days(const Entry& entry) {
    std::bitset<7> days;
    for (const Entry& item : entry.value.kind() == Kind::list ? entry.list() : std::vector{entry}) {
        std::vector<std::string> ranges;
        for (const std::string& range : boost::split(ranges, item.text(), [](char c) { return c == ','; })) {
            const std::size_t dash = range.find('-');
            std::size_t day = read_day(item, range.substr(0, dash));
            const std::size_t last = dash == std::string::npos ? day : read_day(item, range.substr(dash + 1));
            for (days.set(day); day != last; days.set(day)) day = (day + 1) % days.size();
        }
    }
    entry.require(days.any(), "must name a day");
    return days;
}

/// TOML's own local times arrive as text.
int read_time_of_day(const Entry& entry, int fallback) {
    if (!entry.present()) return fallback;
    const std::string text = boost::trim_copy(entry.value.text());
    if (fallback == seconds_in_a_day && (text == "24:00" || text == "24:00:00")) return seconds_in_a_day;
    cctz::time_point<cctz::seconds> time;
    const auto matches = [&](const char* format) { return cctz::parse(format, text, cctz::utc_time_zone(), &time); };
    entry.require(matches("%H:%M") || matches("%H:%M:%E*S"), R"(must be a time of day, such as "08:00" or "17:30")");
    return static_cast<int>(time.time_since_epoch().count());
}

/// 0 if it is no unit.
double size_of_unit(const std::string& unit) {
    if (unit.empty() || boost::iequals(unit, "B")) return 1;
    const std::size_t power = std::string_view("kmgtp").find(std::tolower(unit.front(), std::locale::classic())) + 1;
    const std::string rest = boost::to_lower_copy(unit.substr(1));
    if (power == 0) return 0;
    return rest == "b" ? std::pow(1000, power) : rest == "i" || rest == "ib" ? std::pow(1024, power) : 0;
}

Amount read_amount(const Entry& entry) {
    double number = entry.value.number();
    bool readable = entry.value.kind() == Kind::integer || entry.value.kind() == Kind::number;
    if (entry.value.kind() == Kind::text) {
        const std::string text = boost::trim_copy(entry.text());
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        const double unit = size_of_unit(boost::trim_copy(text.substr(end - text.data())));
        readable = error == std::errc{} && unit > 0;
        number *= unit;
    }
    entry.require(readable && std::isfinite(number), R"(must be a number, or text such as "32GiB")");
    entry.require(number >= 0, "must not be negative");
    entry.require(number * one < 0x1p62, "is more than one node can have");
    return std::trunc(number) == number ? static_cast<Amount>(number) * one : std::llround(number * one);
}

Selector read_selector(const Entry& entry) {
    Selector selector;
    for (const std::string& label : entry.keys()) {
        const Entry condition = entry[label];
        condition.allow_only({"in", "not_in"});
        condition.require(condition.keys().size() == 1, R"(needs either "in" or "not_in")");
        Term& term = selector.emplace_back(Term{label, {}, condition["not_in"].present()});
        for (const Entry& value : condition[condition.keys().front()].list()) term.values.push_back(value.text());
    }
    return selector;
}

Request read_request(const Entry& window) {
    Request request;
    const Entry resources = window["resources"];
    for (const std::string& name : resources.keys()) {
        resources.require(!name.empty(), "a resource needs a name");
        if (const Amount amount = read_amount(resources[name]); amount > 0) request.resources[name] = amount;
    }
    resources.require(!request.resources.empty(), "must ask for something");
    if (!window["selectors"].present()) return request;
    for (const Entry& selector : window["selectors"].list()) request.selectors.push_back(read_selector(selector));
    return request;
}

std::int64_t read_count(const Entry& entry) {
    if (!entry.present()) return 1;
    const double count = entry.value.number();
    const bool is_number = entry.value.kind() == Kind::integer || entry.value.kind() == Kind::number;
    entry.require(is_number && std::trunc(count) == count && count >= 0 && count <= 1e12,
                  "must be a whole number from 0 to 10^12");
    return static_cast<std::int64_t>(count);
}

Window read_window(const Entry& entry) {
    entry.allow_only({"days", "from", "until", "resources", "selectors", "node_type", "count", "as"});
    Window window{.key = entry.key};
    window.times = {entry["days"].present() ? read_days(entry["days"]) : std::bitset<7>().set(),
                    read_time_of_day(entry["from"], 0), read_time_of_day(entry["until"], seconds_in_a_day)};
    entry["until"].require(window.times.from != window.times.until,
                           R"(must differ from "from"; for whole days, leave both out)");

    const Entry type = entry["node_type"];
    entry.require(type.present() != entry["resources"].present(), R"(needs either "resources" or "node_type")");
    if (type.present()) {
        window.node_type = type.text();
        type.require(!window.node_type.empty(), "must not be empty");
        entry["selectors"].require(!entry["selectors"].present(), R"(goes with "resources", not with "node_type")");
    } else {
        window.demand.request = read_request(entry);
    }
    window.demand.count = read_count(entry["count"]);

    const std::string kind = entry["as"].present() ? boost::to_lower_copy(entry["as"].text()) : "minimum";
    entry["as"].require(kind == "minimum" || kind == "headroom", R"(must be "minimum" or "headroom")");
    if (kind == "headroom") window.kind = Advice::Reserve::Kind::headroom;
    return window;
}

}  // namespace

cctz::time_zone read_time_zone(const std::string& name) {
    // The library would also take any file's path.
    const auto plain = boost::is_alnum() || boost::is_any_of("/_+-");
    cctz::time_zone zone;
    if (!name.starts_with('/') && boost::all(name, plain) && cctz::load_time_zone(name, &zone)) return zone;
    if (!cctz::load_time_zone("Europe/Berlin", &zone)) {
        throw Invalid("time_zone", "this system has no time zone database: install tzdata, or set TZDIR");
    }
    throw Invalid("time_zone", fmt::format(R"(unknown time zone "{}": write one such as "Europe/Berlin")", name));
}

std::vector<Window> read_windows(const Value& list) {
    std::vector<Window> windows;
    for (const Entry& entry : Entry{list, "windows"}.list()) windows.push_back(read_window(entry));
    return windows;
}

}  // namespace trimtab::schedule
