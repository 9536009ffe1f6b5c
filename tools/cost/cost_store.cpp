#include "tools/cost/cost_store.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <fmt/format.h>

#include <array>

namespace trimtab::tools {
namespace {

constexpr std::array cost_migrations{R"(
    CREATE TABLE entries (
        account INTEGER, start INTEGER, name TEXT,
        cost REAL, idle REAL, boot REAL, hours REAL, unpriced_hours REAL,
        PRIMARY KEY (account, start, name)) WITHOUT ROWID;
    CREATE TABLE totals (type TEXT PRIMARY KEY, cost REAL, unpriced_hours REAL) WITHOUT ROWID;
    CREATE TABLE machines (id TEXT PRIMARY KEY, type TEXT, price REAL, billed INTEGER, unseen_since REAL) WITHOUT ROWID;
    CREATE TABLE checkpoint (
        id INTEGER PRIMARY KEY, date REAL, uptime REAL, boot_id TEXT, elapsed REAL, machines INTEGER);
)"};

constexpr std::string_view summed_amounts = "sum(cost), sum(idle), sum(boot), sum(hours), sum(unpriced_hours)";
constexpr std::string_view or_add_amounts =
    "ON CONFLICT DO UPDATE SET cost = cost + excluded.cost, idle = idle + excluded.idle, boot = boot + excluded.boot, "
    "hours = hours + excluded.hours, unpriced_hours = unpriced_hours + excluded.unpriced_hours";

template <class... Values>
void execute(SQLite::Statement& statement, const Values&... values) {
    SQLite::bind(statement, values...);
    statement.exec();
    statement.reset();
    statement.clearBindings();
}

std::optional<double> optional_number(const SQLite::Column& column) {
    return column.isNull() ? std::nullopt : std::optional(column.getDouble());
}

std::optional<Checkpoint> read_checkpoint(SQLite::Database& database) {
    SQLite::Statement row(database, "SELECT date, uptime, boot_id, elapsed, machines FROM checkpoint");
    if (!row.executeStep()) return std::nullopt;
    return Checkpoint{{row.getColumn(0).getDouble(), row.getColumn(1).getDouble(), row.getColumn(2).getString()},
                      row.getColumn(3).getDouble(),
                      row.getColumn(4).getInt64()};
}

/// Adds the entries that `condition` picks to those with another start or name, and deletes them.
void merge_entries(SQLite::Database& database, std::string_view condition, std::string_view start_and_name) {
    database.exec(
        fmt::format("INSERT INTO entries SELECT account, {1}, {2} FROM entries WHERE {0} GROUP BY 1, 2, 3 {3}; "
                    "DELETE FROM entries WHERE {0}",
                    condition, start_and_name, summed_amounts, or_add_amounts));
}

}  // namespace

std::filesystem::path accounts_file(const std::filesystem::path& state_dir) {
    return state_dir / "cost.sqlite";
}

CostStore::CostStore(const std::filesystem::path& file)
    : database_(open_database(file, cost_migrations, "the accounts start anew.")) {}

MeterState CostStore::load() {
    MeterState state{read_checkpoint(database_)};
    SQLite::Statement row(database_, "SELECT id, type, price, billed, unseen_since FROM machines");
    while (row.executeStep()) {
        state.machines[row.getColumn(0).getString()] = {row.getColumn(1).getString(), optional_number(row.getColumn(2)),
                                                        row.getColumn(3).getInt() != 0,
                                                        optional_number(row.getColumn(4))};
    }
    return state;
}

void CostStore::commit(const AccountChanges& changes, const Checkpoint& checkpoint) {
    SQLite::Transaction transaction(database_);
    add(changes.entries);
    SQLite::Statement keep(database_, "REPLACE INTO machines VALUES (?, ?, ?, ?, ?)");
    SQLite::Statement drop(database_, "DELETE FROM machines WHERE id = ?");
    for (const auto& [id, machine] : changes.machines) {
        if (!machine) {
            execute(drop, id);
            continue;
        }
        if (machine->price) keep.bind(3, *machine->price);
        keep.bind(4, machine->billed ? 1 : 0);
        if (machine->unseen_since) keep.bind(5, *machine->unseen_since);
        execute(keep, id, machine->type);
    }
    const ClockReading& clocks = checkpoint.clocks;
    SQLite::Statement mark(database_, "REPLACE INTO checkpoint VALUES (1, ?, ?, ?, ?, ?)");
    execute(mark, clocks.date, clocks.uptime, clocks.boot_id, checkpoint.elapsed, checkpoint.machines);

    const Seconds hour = rounded_down(clocks.date, hour_length);
    if (hour != compacted_hour_) compact(clocks.date);
    transaction.commit();
    compacted_hour_ = hour;
}

void CostStore::add(const Entries& entries) {
    SQLite::Statement entry(database_,
                            fmt::format("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?) {}", or_add_amounts));
    SQLite::Statement total(
        database_,
        "INSERT INTO totals VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
        "SET cost = cost + excluded.cost, unpriced_hours = unpriced_hours + excluded.unpriced_hours");
    for (const auto& [key, spent] : entries) {
        execute(entry, static_cast<int>(key.account), key.start, key.name, spent.cost, spent.idle, spent.boot,
                spent.hours, spent.unpriced_hours);
        if (key.account == Account::type) execute(total, key.name, spent.cost, spent.unpriced_hours);
    }
}

void CostStore::compact(Seconds now) {
    merge_entries(database_, fmt::format("start < {:.0f} AND start % 86400 != 0", first_hourly(now)),
                  "start - start % 86400, name");

    const std::string real_job = fmt::format("account = {} AND name NOT IN ('{}')", static_cast<int>(Account::job),
                                             fmt::join(no_job::all, "', '"));
    const std::string minor_job = fmt::format(
        "{0} AND (start, name) IN (SELECT start, name FROM ("
        "  SELECT start, name, row_number() OVER (PARTITION BY start ORDER BY cost DESC, hours DESC, name) AS place"
        "  FROM entries WHERE {0}"
        "  AND start IN (SELECT start FROM entries WHERE {0} GROUP BY start HAVING count(*) > {1})"
        ") WHERE place > {1})",
        real_job, jobs_kept);
    merge_entries(database_, minor_job, fmt::format("start, '{}'", no_job::others));

    // Days are counted, not dated, so a date that is far ahead deletes nothing.
    database_.exec(
        fmt::format("DELETE FROM entries WHERE start < (SELECT DISTINCT start - start % 86400 AS day FROM entries "
                    "WHERE account = {} ORDER BY day DESC LIMIT 1 OFFSET {})",
                    static_cast<int>(Account::type), days_kept - 1));
}

SpendingByName CostStore::totals() {
    SpendingByName totals;
    SQLite::Statement row(database_, "SELECT type, cost, unpriced_hours FROM totals");
    while (row.executeStep()) {
        totals[row.getColumn(0).getString()] = {.cost = row.getColumn(1).getDouble(),
                                                .unpriced_hours = row.getColumn(2).getDouble()};
    }
    return totals;
}

CostReader::CostReader(const std::filesystem::path& file)
    : database_(file.string(), SQLite::OPEN_READONLY, /*aBusyTimeoutMs=*/1000) {
    database_.exec("BEGIN");
    const std::size_t format = database_.execAndGet("PRAGMA user_version").getUInt();
    if (format != cost_migrations.size()) {
        throw std::runtime_error(fmt::format("{} has format {}, and this Trimtab reads format {}", file.string(),
                                             format, cost_migrations.size()));
    }
}

std::optional<Checkpoint> CostReader::checkpoint() {
    return read_checkpoint(database_);
}

SpendingByName CostReader::by_name(Account account, Seconds since) {
    return sums("name", account, since);
}

SpendingByName CostReader::by_day(Seconds since) {
    return sums("date(start, 'unixepoch')", Account::type, since);
}

SpendingByName CostReader::sums(const std::string& key, Account account, Seconds since) {
    SQLite::Statement row(
        database_,
        fmt::format("SELECT {}, {} FROM entries WHERE account = ? AND start >= ? GROUP BY 1", key, summed_amounts));
    SQLite::bind(row, static_cast<int>(account), since);
    SpendingByName sums;
    while (row.executeStep()) {
        const auto number = [&](int column) { return row.getColumn(column).getDouble(); };
        sums[row.getColumn(0).getString()] = {number(1), number(2), number(3), number(4), number(5)};
    }
    return sums;
}

}  // namespace trimtab::tools
