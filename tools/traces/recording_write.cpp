#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cmath>

#include "host/base/descriptor.hpp"
#include "host/base/json.hpp"
#include "host/model/request.hpp"
#include "tools/traces/recording.hpp"

namespace trimtab::tools {
namespace {

/// The journal may be on the same disk, and matters more.
constexpr std::uintmax_t spare_mebibytes = 64;
/// While nothing changes, a line that shows that time has passed follows after this share of the quiet so far.
constexpr double quiet_share = 0.05;
constexpr Seconds shortest_quiet = 5;

/// Trimtab's lines have their keys in order, and this one sorts before the others of an opening line.
const std::string opening = fmt::format("{{\"{}\":", recording_key);

class RecordingFile {
public:
    explicit RecordingFile(std::filesystem::path path)
        : path_(std::move(path)),
          file_(open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0644)) {
        struct stat status {};
        if (file_.get() < 0 || fstat(file_.get(), &status) != 0) refuse(std::generic_category().message(errno));
        if (!S_ISREG(status.st_mode)) refuse("not a regular file");
        if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) refuse("another run is writing to it");
        size_ = static_cast<std::size_t>(status.st_size);
        if (!opening.starts_with(read(0, opening.size()))) refuse("it holds something other than a recording");
        mid_line_ = size_ > 0 && read(size_ - 1, 1) != "\n";
    }

    const std::filesystem::path& path() const { return path_; }

    /// Unbuffered, so that the line outlives the process.
    void append(const Value& value) {
        const std::string line = (std::exchange(mid_line_, false) ? "\n" : "") + to_json_line(value) + '\n';
        size_ += line.size();
        if (size_ > max_recording_mebibytes << 20) {
            throw std::runtime_error(fmt::format("it has reached {} MiB", max_recording_mebibytes));
        }
        const ssize_t written = disk_is_low() ? 0 : write(file_.get(), line.data(), line.size());
        if (written < 0) throw std::system_error(errno, std::generic_category());
        if (written != std::ssize(line)) throw std::runtime_error("its disk is nearly full");
    }

private:
    [[noreturn]] void refuse(const std::string& why) const {
        throw InputError(fmt::format("cannot record to {}: {}", path_.string(), why));
    }

    std::string read(std::size_t offset, std::size_t size) const {
        std::string text(size, '\0');
        const ssize_t count = pread(file_.get(), text.data(), size, static_cast<off_t>(offset));
        if (count < 0) refuse(std::generic_category().message(errno));
        return text.substr(0, static_cast<std::size_t>(count));
    }

    bool disk_is_low() const {
        struct statvfs disk {};
        return fstatvfs(file_.get(), &disk) == 0 && disk.f_blocks > 0 &&
               disk.f_bavail * disk.f_frsize < spare_mebibytes << 20;
    }

    std::filesystem::path path_;
    Descriptor file_;
    std::size_t size_ = 0;
    bool mid_line_ = false;
};

/// Ray makes up resources for each node, and for each placement group, such as `CPU_group_0_ID`. They mean nothing
/// elsewhere, and a group's bundles already show as use of the plain resources.
bool is_generated(std::string_view resource) {
    constexpr std::size_t id_digits = 36;
    return resource.starts_with("node:") ||
           (resource.find("_group_") != std::string_view::npos && resource.size() - resource.rfind('_') > id_digits);
}

/// What is worth replaying, and within the reader's range.
Resources portable(Resources resources) {
    std::erase_if(resources,
                  [](const auto& item) { return item.second <= 0 || item.first.empty() || is_generated(item.first); });
    for (auto& [name, amount] : resources) amount = std::min(amount, max_amount / 2);
    return resources;
}

using Counts = std::map<Request, std::int64_t>;

Counts counts_of(const std::vector<Demand>& rows) {
    Counts counts;
    for (const Demand& row : rows) {
        Request request{portable(row.request.resources), row.request.selectors};
        if (row.count <= 0 || request.resources.empty()) continue;
        std::int64_t& count = counts[std::move(request)];
        count = std::min(count + std::min(row.count, max_count), max_count);
    }
    return counts;
}

/// The part of the demand that is not tasks, if the connector tells them apart.
Counts actors_of(const Observation& seen) {
    if (seen.tasks.size() != seen.demand.size()) return {};
    std::vector<Demand> rows;
    for (std::size_t index = 0; index < seen.tasks.size(); ++index) {
        const Demand& row = seen.demand[index];
        const std::int64_t tasks = std::max<std::int64_t>(seen.tasks[index], 0);
        if (row.count > tasks) rows.push_back({row.request, row.count - tasks});
    }
    return counts_of(rows);
}

Value demand_value(const Request& request, std::int64_t count) {
    return to_value(Demand{request, count});
}

Value rows_value(const Counts& counts) {
    return list_of(counts, [](const auto& row) { return demand_value(row.first, row.second); });
}

Resources used_on(const Member& member) {
    Resources used;
    for (const auto& [name, total] : member.total) {
        // Objects fill the store without any request having asked for it.
        if (total <= 0 || name == "object_store_memory") continue;
        used.emplace(name, total - std::clamp<Amount>(amount_of(member.available, name), 0, total));
    }
    return portable(std::move(used));
}

/// All that is kept of an observation. An absent entry and an empty one mean the same.
struct RecordedState {
    Counts demand;
    Counts actors;
    Counts minimum;
    std::map<std::string, Value> gangs;
    std::map<std::string, Resources> used;

    RecordedState() = default;
    explicit RecordedState(const Observation& seen)
        : demand(counts_of(seen.demand)), actors(actors_of(seen)), minimum(counts_of(seen.minimum)) {
        for (const Gang& gang : seen.gangs) {
            const Counts bundles = counts_of(gang.bundles);
            if (bundles.empty()) continue;
            gangs[gang.id.empty() ? fmt::format("#{}", gangs.size()) : gang.id] =
                Value::table({{"strategy", std::string(name_of(gang.strategy))}, {"bundles", rows_value(bundles)}});
        }
        for (const Member& member : seen.members) {
            if (member.state == Member::State::dead) continue;
            if (Resources amounts = used_on(member); !amounts.empty()) used[member.id] = std::move(amounts);
        }
    }

    bool empty() const { return demand.empty() && minimum.empty() && gangs.empty() && used.empty(); }
};

/// Lists, under `key`, each entry that differs. One that has gone is given as empty.
template <class Map, class Convert>
void set_changes(Value& line, const char* key, const Map& before, const Map& after, Convert convert) {
    std::vector<Value> rows;
    for (const auto& [name, entry] : after) {
        const auto earlier = before.find(name);
        if (earlier == before.end() || earlier->second != entry) rows.push_back(convert(name, entry));
    }
    for (const auto& [name, entry] : before) {
        if (!after.contains(name)) rows.push_back(convert(name, typename Map::mapped_type{}));
    }
    if (!rows.empty()) line.set(key, Value::list(std::move(rows)));
}

Value changes(const RecordedState& before, const RecordedState& after) {
    Value line = Value::table();
    set_changes(line, "demand", before.demand, after.demand, demand_value);
    set_changes(line, "actors", before.actors, after.actors, demand_value);
    set_changes(line, "gangs", before.gangs, after.gangs, [](const std::string& id, Value gang) {
        gang.set("id", id);
        return gang;
    });
    set_changes(line, "nodes", before.used, after.used, [](const std::string& id, const Resources& used) {
        return Value::table({{"id", id}, {"used", to_value(used)}});
    });
    if (before.minimum != after.minimum) line.set("minimum", rows_value(after.minimum));
    return line;
}

double to_milliseconds(Seconds time) {
    return std::round(time * 1000) / 1000;
}

class RecordingCluster final : public Cluster {
public:
    RecordingCluster(Cluster& cluster, const std::filesystem::path& file, std::function<Seconds()> now)
        : cluster_(cluster), file_(file), now_(std::move(now)) {}
    RecordingCluster(const RecordingCluster&) = delete;
    RecordingCluster& operator=(const RecordingCluster&) = delete;

    ~RecordingCluster() override {
        attempt([&] {
            if (seen_at_ > written_at_) write(Value::table());
        });
    }

    Observation observe(Seconds timeout) override {
        Observation observation = cluster_.observe(timeout);
        attempt([&] { note(observation); });
        return observation;
    }

    void drain(const Drain& drain) override { cluster_.drain(drain); }
    void report(const Report& report, Seconds timeout) override { cluster_.report(report, timeout); }
    NodeType predict(NodeType node_type) override { return cluster_.predict(std::move(node_type)); }

private:
    /// A line builds on those before it, so after one failure there is no going on.
    void attempt(const auto& step) {
        if (stopped_) return;
        try {
            step();
        } catch (const std::exception& error) {
            stopped_ = true;
            spdlog::warn("Stopped recording to {}: {}. What it holds can be replayed.", file_.path().native(),
                         error.what());
        }
    }

    void note(const Observation& observation) {
        const bool first = !began_;
        if (first) {
            began_ = now_();
            const Seconds period = observation.report_period > 0 ? std::min(observation.report_period, 60.0) : 0;
            file_.append(Value::table({{std::string(recording_key), recording_version},
                                       {"unix_time_s", to_milliseconds(*began_)},
                                       {"usage_lag_s", period}}));
        }
        seen_at_ = std::max(seen_at_, now_() - *began_);
        RecordedState state(observation);
        Value line = changes(last_, state);
        last_ = std::move(state);
        if (first || !line.keys().empty()) {
            changed_at_ = seen_at_;
        } else if (last_.empty() ||
                   seen_at_ - written_at_ < std::max(shortest_quiet, (written_at_ - changed_at_) * quiet_share)) {
            return;
        }
        write(std::move(line));
    }

    void write(Value line) {
        line.set("time_s", to_milliseconds(seen_at_));
        file_.append(line);
        written_at_ = seen_at_;
    }

    Cluster& cluster_;
    RecordingFile file_;
    std::function<Seconds()> now_;
    RecordedState last_;
    std::optional<Seconds> began_;
    Seconds seen_at_ = 0;
    Seconds changed_at_ = 0;
    Seconds written_at_ = 0;
    bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Cluster> record(Cluster& cluster, const std::filesystem::path& file, std::function<Seconds()> now) {
    return std::make_unique<RecordingCluster>(cluster, file, std::move(now));
}

}  // namespace trimtab::tools
