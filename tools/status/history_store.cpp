#include "tools/status/history_store.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <spdlog/spdlog.h>

#include <condition_variable>

#include "host/base/database.hpp"
#include "host/base/json.hpp"

namespace trimtab::tools {
namespace {

constexpr std::chrono::seconds save_interval(1);

/// Entry N takes the file from format N to N + 1. Append to this, and never change an entry.
constexpr std::array migrations{R"sql(
    CREATE TABLE IF NOT EXISTS entries (kind INTEGER NOT NULL, number INTEGER NOT NULL, json TEXT NOT NULL,
                                        PRIMARY KEY (kind, number));
)sql"};

}  // namespace

class HistoryStore::File {
public:
    explicit File(const std::filesystem::path& file)
        : database_(open_database(file, migrations, "the history starts again")) {
        // The last entries before a power cut are not worth a wait for the disk each second.
        database_.exec("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 250");
    }

    const std::string& name() const { return database_.getFilename(); }

    std::deque<Entry> read(std::size_t kind) {
        SQLite::Statement row(database_,
                              "SELECT number, json FROM entries WHERE kind = ? ORDER BY number DESC LIMIT ?");
        SQLite::bind(row, static_cast<int>(kind), static_cast<int>(capacities.at(kind)));
        std::deque<Entry> entries;
        while (row.executeStep()) {
            try {
                // It goes into replies as it is, so it has to be sound.
                const Value entry = parse_json(row.getColumn(1).getString(), "an entry").value();
                entries.push_front({row.getColumn(0).getInt64(), std::make_shared<std::string>(to_json_line(entry))});
            } catch (const InputError& error) {
                spdlog::warn("{}: skipping {}", name(), error.what());
            }
        }
        return entries;
    }

    void append(std::size_t kind, const std::vector<Entry>& entries) {
        SQLite::Transaction transaction(database_);
        SQLite::Statement insert(database_, "REPLACE INTO entries VALUES (?, ?, ?)");
        for (const Entry& entry : entries) {
            SQLite::bind(insert, static_cast<int>(kind), entry.number, *entry.json);
            insert.exec();
            insert.reset();
        }
        SQLite::Statement trim(database_, "DELETE FROM entries WHERE kind = ? AND number <= ? - ?");
        SQLite::bind(trim, static_cast<int>(kind), entries.back().number, static_cast<int>(capacities.at(kind)));
        trim.exec();
        transaction.commit();
    }

private:
    SQLite::Database database_;
};

HistoryStore::HistoryStore(const std::filesystem::path& file) {
    try {
        file_ = std::make_unique<File>(file);
        for (std::size_t kind = 0; kind < entries_.size(); ++kind) {
            entries_.at(kind) = file_->read(kind);
            if (!entries_.at(kind).empty()) saved_.at(kind) = entries_.at(kind).back().number;
        }
        saver_ = std::jthread([this](const std::stop_token& stop) { keep_saving(stop); });
    } catch (const std::exception& error) {
        spdlog::warn("This run's history will not be saved: {}", error.what());
    }
}

HistoryStore::~HistoryStore() = default;

void HistoryStore::add(Kind kind, const Value& entry) {
    auto json = std::make_shared<std::string>(to_json_line(entry));
    const auto index = static_cast<std::size_t>(kind);
    const std::scoped_lock lock(mutex_);
    std::deque<Entry>& entries = entries_.at(index);
    entries.push_back({entries.empty() ? 1 : entries.back().number + 1, std::move(json)});
    if (entries.size() > capacities.at(index)) entries.pop_front();
}

std::vector<HistoryStore::Entry> HistoryStore::entries_after(std::size_t kind, std::int64_t number) const {
    const std::scoped_lock lock(mutex_);
    const std::deque<Entry>& entries = entries_.at(kind);
    return {std::ranges::upper_bound(entries, number, {}, &Entry::number), entries.end()};
}

std::string HistoryStore::json(Kind kind) const {
    std::string list = "[";
    for (const Entry& entry : entries_after(static_cast<std::size_t>(kind), 0)) {
        list.append(list.size() == 1 ? "" : ",").append(*entry.json);
    }
    return list + "]";
}

void HistoryStore::keep_saving(const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any pause;
    for (bool last = false, failing = false; !last;) {
        last = pause.wait_for(lock, stop, save_interval, [&] { return stop.stop_requested(); });
        try {
            for (std::size_t kind = 0; kind < capacities.size(); ++kind) {
                const std::vector<Entry> fresh = entries_after(kind, saved_.at(kind));
                if (fresh.empty()) continue;
                file_->append(kind, fresh);
                saved_.at(kind) = fresh.back().number;
            }
            failing = false;
        } catch (const std::exception& error) {
            if (!std::exchange(failing, true)) spdlog::warn("cannot write {}: {}", file_->name(), error.what());
        }
    }
}

}  // namespace trimtab::tools
