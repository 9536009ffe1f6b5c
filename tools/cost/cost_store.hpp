// The accounts on disk.
#pragma once

#include <optional>
#include <vector>

#include "host/base/database.hpp"
#include "tools/cost/clock_reading.hpp"

namespace trimtab::tools {

/// How far the accounts go.
struct Checkpoint {
    ClockReading clocks;
    Seconds elapsed = 0;        ///< since the accounts were begun, over all runs and the time between them
    std::int64_t machines = 0;  ///< that were running then
};

struct MeteredMachine {
    std::string type;
    std::optional<double> price;
    bool billed = true;  ///< not while it waits for capacity
    /// In `Checkpoint::elapsed`: it is billed up to then, and has yet to be seen after a restart.
    std::optional<Seconds> unseen_since;

    bool operator==(const MeteredMachine&) const = default;
};

/// What one run leaves for the next.
struct MeterState {
    std::optional<Checkpoint> checkpoint;  ///< nothing in new accounts
    std::map<std::string, MeteredMachine> machines;
};

struct AccountChanges {
    Entries entries;                                                ///< to be added
    std::map<std::string, std::optional<MeteredMachine>> machines;  ///< nothing for one that has ended
};

using SpendingByName = std::map<std::string, Spending>;

std::filesystem::path accounts_file(const std::filesystem::path& state_dir);

class CostStore {
public:
    static constexpr int days_kept = 500;
    static constexpr int jobs_kept = 200;  ///< for each hour or day

    explicit CostStore(const std::filesystem::path& file);

    MeterState load();
    /// All or nothing, so that no time is counted twice.
    void commit(const AccountChanges& changes, const Checkpoint& checkpoint);
    /// By type: the cost and the unpriced hours since the accounts were begun, of forgotten days too.
    SpendingByName totals();

private:
    void add(const Entries& entries);
    void compact(Seconds now);

    SQLite::Database database_;
    Seconds compacted_hour_ = 0;
};

/// One view of the accounts, which a daemon may be writing to.
class CostReader {
public:
    explicit CostReader(const std::filesystem::path& file);

    std::optional<Checkpoint> checkpoint();
    SpendingByName by_name(Account account, Seconds since);
    SpendingByName by_day(Seconds since);

private:
    SpendingByName sums(const std::string& key, Account account, Seconds since);

    SQLite::Database database_;
};

}  // namespace trimtab::tools
