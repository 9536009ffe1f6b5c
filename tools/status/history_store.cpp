#include "tools/status/history_store.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include <condition_variable>

#include "host/base/json.hpp"

namespace trimtab::tools {
namespace {

constexpr int file_format = 1;
constexpr std::chrono::seconds save_interval(1);

bool is_damage(const std::exception& error) {
    const auto* sqlite = dynamic_cast<const SQLite::Exception*>(&error);
    return dynamic_cast<const InputError*>(&error) != nullptr ||
           (sqlite != nullptr && (sqlite->getErrorCode() == SQLITE_CORRUPT || sqlite->getErrorCode() == SQLITE_NOTADB));
}

}  // namespace

class HistoryStore::File {
public:
    explicit File(const std::filesystem::path& file)
        : database_(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, /*aBusyTimeoutMs=*/500) {
        const int format = database_.execAndGet("PRAGMA user_version").getInt();
        if (format > file_format) {
            throw std::runtime_error(
                fmt::format("it has format {}, and this Trimtab reads formats up to {}", format, file_format));
        }
        database_.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 250");
        database_.exec(
            fmt::format("CREATE TABLE IF NOT EXISTS entries (kind INTEGER NOT NULL, number INTEGER NOT NULL, "
                        "json TEXT NOT NULL, PRIMARY KEY (kind, number)); PRAGMA user_version = {}",
                        file_format));
    }

    const std::string& name() const { return database_.getFilename(); }

    std::deque<Entry> read(std::size_t kind) {
        SQLite::Statement row(database_,
                              "SELECT number, json FROM entries WHERE kind = ? ORDER BY number DESC LIMIT ?");
        SQLite::bind(row, static_cast<int>(kind), static_cast<int>(capacities.at(kind)));
        std::deque<Entry> entries;
        while (row.executeStep()) {
            // It goes into replies as it is, so it has to be sound.
            const Value entry = parse_json(row.getColumn(1).getString(), "an entry").value();
            entries.push_front({row.getColumn(0).getInt64(), std::make_shared<std::string>(to_json_line(entry))});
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
        try {
            open(file);
        } catch (const std::exception& error) {
            if (!is_damage(error)) throw;
            spdlog::warn("{} is damaged ({}). It is kept as {}.damaged, and the history starts again", file.string(),
                         error.what(), file.filename().string());
            std::filesystem::rename(file, file.string() + ".damaged");
            for (const char* suffix : {"-wal", "-shm"}) std::filesystem::remove(file.string() + suffix);
            open(file);
        }
    } catch (const std::exception& error) {
        spdlog::warn("{} is left alone, and this run's history will end with it: {}", file.string(), error.what());
    }
    if (file_) saver_ = std::jthread([this](const std::stop_token& stop) { keep_saving(stop); });
}

HistoryStore::~HistoryStore() = default;

void HistoryStore::open(const std::filesystem::path& file) {
    auto opened = std::make_unique<File>(file);
    decltype(entries_) entries;
    for (std::size_t kind = 0; kind < entries.size(); ++kind) entries.at(kind) = opened->read(kind);
    for (std::size_t kind = 0; kind < entries.size(); ++kind) {
        saved_.at(kind) = entries.at(kind).empty() ? 0 : entries.at(kind).back().number;
    }
    entries_ = std::move(entries);
    file_ = std::move(opened);
}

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
