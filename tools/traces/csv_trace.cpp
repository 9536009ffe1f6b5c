#include "tools/traces/csv_trace.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/algorithm/string.hpp>

#include "host/base/table.hpp"
#include "host/model/request.hpp"
#include "tools/traces/csv.hpp"

namespace trimtab::tools {
namespace {

using Columns = std::vector<CsvColumn>;
using Names = std::vector<std::string>;

constexpr std::array<std::string_view, 3> kind_names{"task", "actor", "gang"};
constexpr std::array<std::string_view, 3> own_numbers{"arrival_s", "duration_s", "count"};
constexpr std::array<std::string_view, 4> own_texts{"name", "kind", "strategy", "selector"};
constexpr std::array<std::string_view, 3> names_of_sums{"total", "totals", "grand_total"};
constexpr std::array<std::string_view, 7> openb_numbers{"cpu_milli",     "memory_mib",     "num_gpu",      "gpu_milli",
                                                        "creation_time", "scheduled_time", "deletion_time"};
constexpr std::array<std::string_view, 7> known_resources{
    "CPU", "GPU", "TPU", "NPU", "HPU", "memory", "object_store_memory"};

bool lists(const auto& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
}

/// "Arrival (s)" is "arrival_s".
std::string plain_name(const std::string& name) {
    Names words;
    boost::split(words, boost::to_lower_copy(name), boost::is_any_of(" \t\r\n_-()"));
    std::erase(words, "");
    const std::string plain = boost::join(words, "_");
    return plain == "arrival" || plain == "duration" ? plain + "_s" : plain;
}

Names parts_of(const std::string& text, const char* separator) {
    Names parts;
    boost::split(parts, text, boost::is_any_of(separator));
    for (std::string& part : parts) boost::trim(part);
    std::erase(parts, "");
    return parts;
}

CsvColumn own_column(const std::string& name) {
    const std::string plain = plain_name(name);
    if (lists(own_numbers, plain) || lists(own_texts, plain)) return {plain, lists(own_numbers, plain)};
    if (plain == "id") return {};
    for (const std::string_view resource : known_resources) {
        if (boost::iequals(plain, resource)) return {std::string(resource)};
    }
    return {name};
}

CsvColumn openb_column(const std::string& name) {
    const std::string plain = plain_name(name);
    return {lists(openb_numbers, plain) || plain == "gpu_spec" ? plain : "", plain != "gpu_spec"};
}

Seconds read_time(const Field& cell) {
    if (cell.kind() == Value::Kind::text) {
        cell.fail(fmt::format("must be a number of seconds, not \"{:.100}\"", printable(cell.text())));
    }
    return cell.number();
}

/// "zone=a|b & market!=spot"
Selector read_selector(const Field& cell) {
    Selector selector;
    for (const std::string& term : parts_of(cell.text(), "&")) {
        Names sides = parts_of(term, "=");
        if (sides.size() != 2 || sides[0] == "!" || parts_of(sides[1], "|").empty()) {
            cell.fail("expected terms such as zone=a|b & market!=spot");
        }
        const bool negated = sides[0].ends_with('!');
        if (negated) sides[0].pop_back();
        selector.push_back({boost::trim_copy(sides[0]), parts_of(sides[1], "|"), negated});
    }
    std::ranges::sort(selector);
    return selector;
}

Resources read_resource_cells(const Field& row) {
    Resources resources;
    for (const Field& cell : row.entries()) {
        if (lists(own_numbers, cell.key()) || lists(own_texts, cell.key())) continue;
        try {
            if (const Amount amount = read_amount(cell); amount != 0) resources.emplace(cell.key(), amount);
        } catch (const InputError& error) {
            if (lists(known_resources, cell.key())) throw;
            throw InputError(fmt::format("{}. If the column is not a resource, list it in `ignore`", error.what()));
        }
    }
    return resources;
}

/// Unlike TableReader's, its message is about a cell and suggests no other column.
Field require(TableReader& row, std::string_view column) {
    const std::optional<Field> cell = row.find(column);
    if (!cell) row.field().fail(fmt::format("{}: the cell is empty", column));
    return *cell;
}

class TraceReader {
public:
    TraceReader(std::filesystem::path file, const CsvTraceOptions& options)
        : file_(std::move(file)), options_(options) {}

    Trace read() && {
        const CsvFormat format{.recognise = [this](const Names& names) { return recognise(names); },
                               .header_wanted = "arrival_s and duration_s, or the columns of an openb pod list",
                               .decimal_mark = options_.decimal_mark};
        read_csv(file_, format, [this](const Field& row) { openb_ ? read_pod(row) : read_own(row); });
        for (const auto& [job, began] : unended_) trace_.jobs[job].duration = last_time_ - began;
        if (left_out_ > 0) trace_.remarks.insert(fmt::format("without {} that never ran", left_out_));
        return std::move(trace_);
    }

private:
    std::optional<Columns> recognise(const Names& names) {
        Names plain;
        std::ranges::transform(names, std::back_inserter(plain), plain_name);
        const bool own = lists(plain, "arrival_s") && lists(plain, "duration_s");
        openb_ = !own && lists(plain, "cpu_milli") && lists(plain, "num_gpu");
        if (!own && !openb_) return std::nullopt;
        if (openb_ && !(lists(plain, "creation_time") && lists(plain, "deletion_time"))) {
            throw InputError(file_.string() +
                             ": this openb list lacks creation_time or deletion_time, so it cannot be replayed");
        }
        has_scheduled_time_ = lists(plain, "scheduled_time");
        Columns columns;
        std::ranges::transform(names, std::back_inserter(columns), openb_ ? openb_column : own_column);
        for (const std::string& ignored : options_.ignore) {
            for (std::size_t index = 0; index < plain.size(); ++index) {
                if (plain[index] == plain_name(ignored)) columns[index] = {};
            }
        }
        return columns;
    }

    void read_own(const Field& field) {
        TableReader row(field);
        if (lists(names_of_sums, plain_name(row.text("name"))))
            field.fail("this looks like a row of totals; remove or rename it");
        const Seconds arrival = read_time(require(row, "arrival_s"));
        const Seconds duration = read_time(require(row, "duration_s"));
        Request request{read_resource_cells(field)};
        if (request.resources.empty()) field.fail("the row asks for no resource");
        if (const auto selector = row.find("selector")) request.selectors = {read_selector(*selector)};

        Trace::Shape shape;
        if (const auto kind = row.find("kind")) shape.kind = static_cast<Trace::Kind>(kind->choice(kind_names));
        const bool gang = shape.kind == Trace::Kind::gang;
        if (const auto strategy = row.find("strategy")) {
            if (!gang) strategy->fail("only a gang has a strategy");
            shape.strategy = read_strategy(*strategy);
        }
        const std::int64_t count = row.integer("count", 1, gang ? 1 : 0, max_count);
        shape.requests = {{std::move(request), gang ? count : 1}};
        trace_.add(arrival, duration, std::move(shape), gang ? 1 : count);
    }

    Request pod_request(TableReader& row) const {
        constexpr std::int64_t most = 1'000'000'000;
        constexpr Amount thousandth = one / 1000;
        const std::int64_t devices = require(row, "num_gpu").integer(0, 1'000'000);
        Request request{{{"CPU", require(row, "cpu_milli").integer(0, most) * thousandth},
                         {"memory", row.integer("memory_mib", 0, 0, most / 10) * (one << 20)},
                         {"GPU", devices * row.integer("gpu_milli", 1000, 0, 1000) * thousandth}}};
        std::erase_if(request.resources, [](const auto& need) { return need.second == 0; });
        if (const Names models = parts_of(row.text("gpu_spec"), "|"); !models.empty()) {
            request.selectors = {Selector{Term{options_.gpu_label, models}}};
        }
        return request;
    }

    /// When a pod reached a stage, if it did.
    std::optional<Seconds> read_event_time(TableReader& row, std::string_view column, Seconds earliest) {
        const std::optional<Field> cell = row.find(column);
        if (!cell) return std::nullopt;
        const Seconds time = read_time(*cell);
        if (time < earliest) cell->fail(fmt::format("must not be before {}, the pod's previous time", earliest));
        last_time_ = std::max(last_time_, time);
        return time;
    }

    void read_pod(const Field& field) {
        TableReader row(field);
        Request request = pod_request(row);
        const Seconds created = read_time(require(row, "creation_time"));
        last_time_ = std::max(last_time_, created);
        const std::optional<Seconds> scheduled = read_event_time(row, "scheduled_time", created);
        const Seconds began = scheduled.value_or(created);
        const std::optional<Seconds> deleted = read_event_time(row, "deletion_time", began);
        if (!scheduled && has_scheduled_time_ && !options_.keep_unscheduled) {
            ++left_out_;
            return;
        }
        if (!deleted) unended_.emplace_back(trace_.jobs.size(), began);
        trace_.add(created, deleted.value_or(began) - began, {.requests = {{std::move(request), 1}}});
    }

    std::filesystem::path file_;
    const CsvTraceOptions& options_;
    bool openb_ = false;
    bool has_scheduled_time_ = false;
    std::int64_t left_out_ = 0;
    Seconds last_time_ = 0;
    std::vector<std::pair<std::size_t, Seconds>> unended_;  ///< jobs, and when each began
    Trace trace_;
};

}  // namespace

Trace read_csv_trace(const std::filesystem::path& file, const CsvTraceOptions& options) {
    return TraceReader(file, options).read();
}

}  // namespace trimtab::tools
