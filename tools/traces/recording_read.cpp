#include <spdlog/spdlog.h>

#include <deque>

#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "host/model/request.hpp"
#include "tools/traces/inference.hpp"
#include "tools/traces/recording.hpp"

namespace trimtab::tools {
namespace {

using CountedRequests = std::vector<std::pair<Request, std::int64_t>>;

constexpr Seconds longest_run = 1e10;

Demand read_row(const Field& field) {
    TableReader table(field);
    Demand row = read_demand(table);
    if (row.request.resources.empty()) field.fail("asks for no resource");
    return row;
}

CountedRequests read_rows(const std::vector<Field>& fields) {
    CountedRequests rows;
    for (const Field& field : fields) {
        if (Demand row = read_row(field); row.count > 0) rows.emplace_back(std::move(row.request), row.count);
    }
    return rows;
}

/// Follows the changes. Keys that it does not know are skipped, so that a version can gain some.
class RecordingReader {
public:
    bool opened() const { return opened_; }

    void read(const Field& field) {
        TableReader line(field);
        if (const auto version = line.find(recording_key)) return open_run(line, *version);
        if (!opened_) field.fail("this is not a recording made by `trimtab run --record`");
        history_.end = run_began_ + line.require("time_s").number(0, longest_run);
        if (history_.end < now_) line.require("time_s").fail("must not be before that of the line above");
        now_ = history_.end;
        for (const Field& row : line.list("actors")) {
            const Demand actors = read_row(row);
            new_actors_[actors.request] = actors.count - std::exchange(actors_[actors.request], actors.count);
        }
        for (const Field& row : line.list("demand")) set_demand(read_row(row));
        new_actors_.clear();
        for (const Field& gang : line.list("gangs")) read_gang(gang);
        for (const Field& node : line.list("nodes")) read_node(node);
        if (!line.list("minimum").empty()) trace_.remarks.insert("without its request_resources() minimum");
        // A run opens with all that there is, so whatever its first line leaves out ended while nobody watched.
        end_stale(false);
    }

    Trace finish(std::int64_t most_tasks) && {
        mark_stale();
        end_stale(true);
        infer_work(history_, most_tasks, trace_);
        return std::move(trace_);
    }

private:
    struct Arrival {
        Seconds time = 0;
        std::int64_t waiting = 0;
        bool actors = false;
    };

    struct Queue {
        std::int64_t length = 0;
        std::deque<Arrival> arrivals;
    };

    /// What an earlier run left standing and the present one has not mentioned yet.
    struct Stale {
        std::set<Request> demand;
        std::set<std::string> gangs;
        std::set<std::string> nodes;
    };

    void open_run(TableReader& line, const Field& version) {
        if (version.integer() != recording_version) {
            version.fail(fmt::format("this Trimtab reads version {}, not {}", recording_version, version.integer()));
        }
        history_.lag = std::max(history_.lag, line.number("usage_lag_s", 0, 0, 60));
        opened_ = true;
        run_began_ = now_;
        actors_.clear();
        mark_stale();
    }

    void mark_stale() {
        for (const auto& [request, queue] : queues_) stale_.demand.insert(request);
        for (const auto& [id, gang] : gangs_) stale_.gangs.insert(id);
        for (const auto& [id, node] : nodes_) stale_.nodes.insert(id);
    }

    void end_stale(bool unserved) {
        const Stale stale = std::exchange(stale_, {});
        for (const Request& request : stale.demand) set_demand({request, 0}, unserved);
        for (const std::string& id : stale.gangs) end_gang(id, unserved);
        for (const std::string& id : stale.nodes) history_.usage.push_back({now_, nodes_.at(id)});
    }

    const Request* intern(const Request& request) { return &*history_.requests.insert(request).first; }

    /// Those that came first leave first.
    void set_demand(const Demand& row, bool unserved = false) {
        stale_.demand.erase(row.request);
        Queue& queue = queues_[row.request];
        if (const std::int64_t arrived = row.count - queue.length; arrived > 0) {
            const std::int64_t actors = std::clamp<std::int64_t>(new_actors_[row.request], 0, arrived);
            if (actors > 0) queue.arrivals.push_back({now_, actors, true});
            if (actors < arrived) queue.arrivals.push_back({now_, arrived - actors});
        }
        for (std::int64_t leaving = queue.length - row.count; leaving > 0;) {
            auto& [arrival, waiting, actors] = queue.arrivals.front();
            const std::int64_t count = std::min(leaving, waiting);
            history_.waits.push_back({intern(row.request), count, arrival, now_, unserved, std::nullopt, actors});
            leaving -= count;
            waiting -= count;
            if (waiting == 0) queue.arrivals.pop_front();
        }
        queue.length = row.count;
    }

    void read_gang(const Field& field) {
        TableReader table(field);
        const std::string id = table.require("id").text();
        stale_.gangs.erase(id);
        Trace::Shape shape{.kind = Trace::Kind::gang, .requests = read_rows(table.list("bundles"))};
        if (shape.requests.empty()) return end_gang(id, false);
        shape.strategy = read_strategy(table.require("strategy"));
        if (gangs_.emplace(id, history_.gangs.size()).second) history_.gangs.push_back({now_, std::move(shape)});
    }

    void end_gang(const std::string& id, bool unserved) {
        const auto entry = gangs_.extract(id);
        if (entry.empty()) return;
        const DemandHistory::WaitingGang& gang = history_.gangs[entry.mapped()];
        for (const auto& [request, count] : gang.shape.requests) {
            history_.waits.push_back({intern(request), count, gang.arrival, now_, unserved, entry.mapped()});
        }
    }

    void read_node(const Field& field) {
        TableReader table(field);
        const std::string id = table.require("id").text();
        stale_.nodes.erase(id);
        const std::size_t node = nodes_.emplace(id, history_.usage.size()).first->second;
        history_.usage.push_back({now_, node, read_resources(table.require("used"))});
        if (history_.usage.back().used.empty()) nodes_.erase(id);
    }

    bool opened_ = false;
    Seconds run_began_ = 0;
    Seconds now_ = 0;
    std::map<Request, Queue> queues_;
    std::map<Request, std::int64_t> actors_;      ///< how many of each queue are
    std::map<Request, std::int64_t> new_actors_;  ///< by how many the present line raises that
    std::map<std::string, std::size_t> gangs_;
    std::map<std::string, std::size_t> nodes_;  ///< the busy ones, each with a number of its own
    Stale stale_;
    DemandHistory history_;
    Trace trace_;
};

}  // namespace

Trace read_recording(const std::filesystem::path& file, std::int64_t most_tasks) {
    RecordingReader reader;
    // Only the last line of a run can have been cut short.
    std::optional<std::string> broken;
    for_each_line(read_file(file, max_recording_mebibytes), [&](std::string_view text, std::uint32_t number) {
        if (broken && text.find(recording_key) == std::string_view::npos) throw InputError(*broken);
        broken.reset();
        Field line;
        try {
            line = parse_json(text, file, number);
        } catch (const InputError& error) {
            broken = error.what();
            return;
        }
        reader.read(line);
    });
    if (!reader.opened()) throw InputError(broken.value_or(file.string() + ": nothing has been recorded in it"));
    try {
        Trace trace = std::move(reader).finish(most_tasks);
        if (broken) spdlog::warn("Skipping a last line that seems cut short: {}", *broken);
        return trace;
    } catch (const std::length_error& error) {
        throw InputError(fmt::format("{}: {}", file.string(), error.what()));
    }
}

}  // namespace trimtab::tools
