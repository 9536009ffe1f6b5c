#include "tools/cost/cost_report.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <charconv>
#include <chrono>

#include "host/base/errors.hpp"
#include "host/base/json.hpp"
#include "host/base/nearest.hpp"
#include "host/base/table.hpp"
#include "tools/cost/cost_store.hpp"

namespace trimtab::tools {
namespace {

std::optional<unsigned> digits(std::string_view text) {
    unsigned number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<Seconds> parse_date(std::string_view text) {
    if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
    const auto year = digits(text.substr(0, 4));
    const auto month = digits(text.substr(5, 2));
    const auto day = digits(text.substr(8));
    if (!year || !month || !day) return std::nullopt;
    const auto date = std::chrono::year(static_cast<int>(*year)) / std::chrono::month(*month) / std::chrono::day(*day);
    if (!date.ok()) return std::nullopt;
    return static_cast<Seconds>(std::chrono::sys_days(date).time_since_epoch().count()) * day_length;
}

std::optional<Seconds> parse_since(std::string_view text, Seconds now) {
    if (!text.ends_with('d') && !text.ends_with('h')) return parse_date(text);
    const auto count = digits(text.substr(0, text.size() - 1));
    if (!count) return std::nullopt;
    const Seconds unit = text.ends_with('d') ? day_length : hour_length;
    const Seconds since = now - *count * unit;
    return rounded_down(since, since < first_hourly(now) ? day_length : unit);
}

std::string utc_text(Seconds time) {
    return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(time)));
}

/// A year can hold tens of thousands of jobs, and a reply with them all would take more memory than the daemon does.
SpendingByName with_dearest_jobs(SpendingByName spending) {
    constexpr std::size_t most_named = 2000;
    std::vector<SpendingByName::iterator> jobs;
    for (auto row = spending.begin(); row != spending.end(); ++row) {
        if (std::ranges::count(no_job::all, std::string_view(row->first)) == 0) jobs.push_back(row);
    }
    std::ranges::stable_sort(jobs, std::greater(),
                             [](auto row) { return std::pair(row->second.cost, row->second.hours); });
    for (std::size_t place = most_named; place < jobs.size(); ++place) {
        spending[no_job::others].add(jobs[place]->second);
        spending.erase(jobs[place]);
    }
    return spending;
}

SpendingByName rows_of(CostReader& reader, const CostQuery& query) {
    if (query.by == "day") return reader.by_day(query.since);
    if (query.by == "type") return reader.by_name(Account::type, query.since);
    return with_dearest_jobs(reader.by_name(Account::job, query.since));
}

/// With the sums of its rows.
Value spending_value(const SpendingByName& spending, bool dearest_first) {
    std::vector<std::pair<std::string, Spending>> rows(spending.begin(), spending.end());
    if (dearest_first) std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.cost; });
    const auto value_of = [](const char* cost_key, const Spending& spent) {
        return Value::table({{cost_key, spent.cost},
                             {"idle", spent.idle},
                             {"boot", spent.boot},
                             {"hours", spent.hours},
                             {"unpriced_hours", spent.unpriced_hours}});
    };
    Spending total;
    for (const auto& [key, spent] : rows) total.add(spent);
    Value value = value_of("total", total);
    value.set("rows", list_of(rows, [&](const auto& row) {
                  Value item = value_of("cost", row.second);
                  item.set("key", row.first);
                  return item;
              }));
    return value;
}

Value savings_value(const SpendingByName& savings) {
    std::vector<Value> rows;
    double total = 0;
    for (const auto& [strategy, saved] : savings) {
        // The period may hold only the taking back of an earlier estimate.
        if (saved.cost < 1e-12) continue;
        total += saved.cost;
        rows.push_back(Value::table({{"key", strategy}, {"cost", saved.cost}}));
    }
    return Value::table({{"total", total}, {"rows", Value::list(std::move(rows))}});
}

bool all_unpriced(const Value& row) {
    return row["unpriced_hours"].number() > 0 && row["unpriced_hours"].number() >= row["hours"].number();
}

/// A spreadsheet runs a cell that starts like a formula, even a quoted one.
std::string csv_text(std::string_view text) {
    std::string cell = printable(text);
    const std::size_t first = cell.find_first_not_of(' ');
    if (first != std::string::npos && cell.find_first_of("=+-@") == first) cell.insert(0, "'");
    if (cell.find_first_of(",;\"") == std::string::npos) return cell;
    std::string quoted = "\"";
    for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

}  // namespace

CostQuery parse_cost_query(const std::map<std::string, std::string>& options, Seconds now, std::string_view prefix) {
    CostQuery query;
    for (const auto& [name, value] : options) {
        if (name == "by") {
            const std::vector<std::string_view> valid{"day", "type", "job"};
            if (std::ranges::find(valid, value) == valid.end()) {
                throw InputError(fmt::format("{}by: {} (of {})", prefix, unknown_name("value", printable(value), valid),
                                             fmt::join(valid, ", ")));
            }
            query.by = value;
        } else if (name == "since") {
            const std::optional<Seconds> since = parse_since(value, now);
            if (!since) {
                throw InputError(fmt::format("{}since: must be like 30d, 12h or 2026-01-31, not \"{:.50}\"", prefix,
                                             printable(value)));
            }
            query.since = std::max(0.0, *since);
        } else {
            throw InputError(unknown_name("parameter", printable(name), {"by", "since"}));
        }
    }
    return query;
}

Value cost_report(const std::filesystem::path& file, const CostQuery& query) try {
    CostReader reader(file);
    Value report = spending_value(rows_of(reader, query), query.by != "day");
    const std::optional<Checkpoint> checkpoint = reader.checkpoint();
    report.set("by", query.by);
    report.set("since", query.since > 0 ? utc_text(query.since) : Value());
    report.set("until", checkpoint ? utc_text(checkpoint->clocks.date) : Value());
    report.set("machines", checkpoint ? checkpoint->machines : 0);
    report.set("estimated_savings", savings_value(reader.by_name(Account::saving, query.since)));
    return report;
} catch (const SQLite::Exception& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), error.what()));
}

std::string cost_table(const Value& report) {
    const int decimals = report["total"].number() < 10 ? 4 : 2;
    const auto figure = [&](const Value& number) { return fmt::format("{:.{}f}", number.number(), decimals); };
    const std::string& by = report["by"].text();
    const bool unpriced = report["unpriced_hours"].number() > 0;
    const auto cells = [&](std::vector<std::string> all) {
        if (!unpriced) all.pop_back();
        // Among the jobs, they are rows.
        if (by == "job") all.erase(all.begin() + 2, all.begin() + 4);
        return all;
    };
    Table table(cells({by == "day" ? "DAY (UTC)" : (by == "job" ? "JOB" : "TYPE"), "COST", "OF IT IDLE", "OF IT BOOT",
                       "HOURS", "OF THEM UNPRICED"}));
    const auto add = [&](const std::string& key, const Value& cost, const Value& row) {
        const auto money = [&](const Value& amount) { return all_unpriced(row) ? "unpriced" : figure(amount); };
        table.add(cells({key, money(cost), money(row["idle"]), money(row["boot"]), figure(row["hours"]),
                         figure(row["unpriced_hours"])}));
    };
    for (const Value& row : report["rows"].items()) add(row["key"].text(), row["cost"], row);
    add("total", report["total"], report);

    std::string text = table.text();
    if (unpriced) text += "\nThe costs leave out the unpriced hours. Give each node type a `price`.\n";
    const Value& savings = report["estimated_savings"];
    if (savings["rows"].items().empty()) return text;
    Table saved({"STRATEGY", "SAVED (AN ESTIMATE)"});
    for (const Value& row : savings["rows"].items()) saved.add({row["key"].text(), figure(row["cost"])});
    return text + "\n" + saved.text();
}

std::string cost_csv(const Value& report) {
    std::string text = "key,cost,idle,boot,hours,unpriced_hours\n";
    for (const Value& row : report["rows"].items()) {
        text += csv_text(row["key"].text());
        for (const char* money : {"cost", "idle", "boot"})
            text += all_unpriced(row) ? "," : fmt::format(",{:.8f}", row[money].number());
        text += fmt::format(",{:.8f},{:.8f}\n", row["hours"].number(), row["unpriced_hours"].number());
    }
    return text;
}

}  // namespace trimtab::tools
