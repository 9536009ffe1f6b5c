#include "tools/status/node_history.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <spdlog/spdlog.h>

#include "host/base/database.hpp"
#include "host/base/json.hpp"
#include "tools/status/bounds.hpp"
#include "tools/status/reasons.hpp"

namespace trimtab::tools {
namespace {

/// Entry N takes the file from format N to N + 1. Append to this, and never change an entry.
constexpr std::array node_migrations{R"sql(
    CREATE TABLE workers (id INTEGER NOT NULL, type TEXT NOT NULL, machine TEXT NOT NULL, node TEXT NOT NULL,
                          gone INTEGER NOT NULL, updated REAL NOT NULL, history TEXT NOT NULL);
    CREATE UNIQUE INDEX live_workers ON workers (id) WHERE NOT gone;
    CREATE INDEX gone_workers ON workers (updated, machine) WHERE gone;
)sql"};

constexpr std::ptrdiff_t first_entries_kept = 5;

Value read_entries(const std::string& json) {
    try {
        return Value::list(parse_json(json, "a node's history").value().items());
    } catch (const InputError& error) {
        spdlog::warn("Skipping {}", error.what());
        return Value::list();
    }
}

}  // namespace

class NodeHistory::File {
public:
    explicit File(const std::filesystem::path& file)
        : database_(open_database(file, node_migrations, "the nodes' histories start again")) {
        database_.exec("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 250; PRAGMA cache_size = -256");
        // A queued worker does not outlast its run.
        database_.exec(R"sql(
            DELETE FROM workers WHERE machine = '' AND json_valid(history) AND history ->> '$[#-1].state' = 'queued')sql");
    }

    const std::string& name() const { return database_.getFilename(); }

    Value of(WorkerId worker) {
        const std::optional<Stored> stored = read(worker);
        return stored ? stored->history : Value::list();
    }

    Value find(const std::string& name) {
        SQLite::Statement row(database_, R"sql(
            SELECT node, machine, type, history FROM workers WHERE ? IN (machine, node) ORDER BY updated DESC LIMIT 1)sql");
        row.bind(1, name);
        if (!row.executeStep()) return {};
        const auto text = [&](int column) { return row.getColumn(column).getString(); };
        return Value::table({{"id", text(0).empty() ? name : text(0)},
                             {"machine", text(1)},
                             {"type", text(2)},
                             {"history", read_entries(text(3))}});
    }

    void append(const std::vector<Batch>& batches) {
        SQLite::Transaction transaction(database_);
        for (const Batch& batch : batches) {
            for (const Entry& entry : batch.entries) write(entry);
            if (batch.names_every_worker) end_others(batch.entries);
        }
        // Without a machine, there is nothing to ask for it by.
        database_.exec("DELETE FROM workers WHERE gone AND machine = ''");
        database_.exec(fmt::format(R"sql(
            DELETE FROM workers WHERE rowid IN
                (SELECT rowid FROM workers WHERE gone ORDER BY updated DESC LIMIT -1 OFFSET {}))sql",
                                   most_gone_workers));
        transaction.commit();
    }

private:
    struct Stored {
        std::string machine;
        Value history;
    };

    std::optional<Stored> read(WorkerId worker) {
        read_.tryReset();
        read_.bind(1, worker);
        if (!read_.executeStep()) return std::nullopt;
        Stored stored{read_.getColumn(0).getString(), read_entries(read_.getColumn(1).getString())};
        read_.reset();
        return stored;
    }

    void end_others(const std::vector<Entry>& entries) {
        SQLite::Statement end(
            database_, "UPDATE workers SET gone = 1 WHERE NOT gone AND id NOT IN (SELECT value FROM json_each(?))");
        end.bind(1, to_json_line(list_of(entries, [](const Entry& entry) { return entry.worker; })));
        end.exec();
    }

    void write(const Entry& entry) {
        const bool gone = entry.state == WorkerState::gone;
        std::optional<Stored> stored = read(entry.worker);
        if (gone && !stored) return;
        // The id is another's now, as after the journal was deleted.
        if (!gone && stored && !stored->machine.empty() && stored->machine != entry.machine) {
            database_.exec(fmt::format("UPDATE workers SET gone = 1 WHERE NOT gone AND id = {}", entry.worker));
            stored.reset();
        }
        std::vector<Value> history = stored ? stored->history.items() : std::vector<Value>();
        if (entry.state) {
            history.push_back(Value::table({{"time", time_value(entry.time)},
                                            {"state", std::string(name_of(*entry.state))},
                                            {"reason", plain_reason(entry.reason)}}));
        }
        if (history.size() > most_entries) history.erase(history.begin() + first_entries_kept);
        write_.tryReset();
        SQLite::bind(write_, entry.worker, entry.type, entry.machine, entry.node, gone ? 1 : 0, entry.time,
                     to_json_line(Value::list(std::move(history))));
        write_.exec();
    }

    SQLite::Database database_;
    SQLite::Statement read_{database_, "SELECT machine, history FROM workers WHERE id = ? AND NOT gone"};
    SQLite::Statement write_{database_, R"sql(
        INSERT INTO workers VALUES (?1, ?2, ?3, ?4, 0, ?6, ?7) ON CONFLICT DO UPDATE SET
            type = iif(?2 = '', type, ?2), machine = iif(?3 = '', machine, ?3), node = iif(?4 = '', node, ?4),
            gone = ?5, updated = ?6, history = ?7)sql"};
};

NodeHistory::NodeHistory(const std::filesystem::path& file) {
    try {
        file_ = std::make_unique<File>(file);
        saver_ = std::jthread([this](const std::stop_token& stop) { keep_saving(stop); });
    } catch (const std::exception& error) {
        spdlog::warn("This run keeps no history of its nodes: {}", error.what());
    }
}

NodeHistory::~NodeHistory() = default;

void NodeHistory::add(std::vector<Entry> entries) {
    queue({std::move(entries)});
}

void NodeHistory::keep_only(std::vector<Entry> workers) {
    queue({std::move(workers), true});
}

void NodeHistory::queue(Batch batch) {
    if (!file_) return;
    const std::scoped_lock lock(unsaved_mutex_);
    unsaved_.push_back(std::move(batch));
    added_.notify_one();
}

Value NodeHistory::of(WorkerId worker) {
    if (!file_) return Value::list();
    const std::scoped_lock lock(file_mutex_);
    save();
    return file_->of(worker);
}

Value NodeHistory::find(const std::string& machine_or_node) {
    if (!file_) return {};
    const std::scoped_lock lock(file_mutex_);
    save();
    return file_->find(machine_or_node);
}

void NodeHistory::save() {
    std::unique_lock lock(unsaved_mutex_);
    const std::vector<Batch> batches = std::exchange(unsaved_, {});
    lock.unlock();
    if (batches.empty()) return;
    try {
        file_->append(batches);
        failing_ = false;
    } catch (const std::exception& error) {
        if (!std::exchange(failing_, true)) spdlog::warn("cannot write {}: {}", file_->name(), error.what());
    }
}

void NodeHistory::keep_saving(const std::stop_token& stop) {
    for (bool last = false; !last;) {
        std::unique_lock lock(unsaved_mutex_);
        last = !added_.wait(lock, stop, [this] { return !unsaved_.empty(); });
        lock.unlock();
        const std::scoped_lock writing(file_mutex_);
        save();
    }
}

}  // namespace trimtab::tools
