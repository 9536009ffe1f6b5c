// What the accounts are made of: sums for each hour or day. Times are seconds since the Unix epoch, and days are UTC's.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

inline constexpr Seconds hour_length = 3600;
inline constexpr Seconds day_length = 24 * hour_length;

/// Among the jobs, these stand for what no one job has spent.
namespace no_job {
inline constexpr const char* idle = "idle";
inline constexpr const char* boot = "boot";
inline constexpr const char* unknown = "unknown job";
inline constexpr const char* others = "other jobs";
inline constexpr const char* down = "daemon down";
inline constexpr std::array all{idle, boot, unknown, others, down};
}  // namespace no_job

/// An amount, or an amount for each hour.
struct Spending {
    double cost = 0;
    double idle = 0;  ///< of the cost
    double boot = 0;  ///< of the cost
    double hours = 0;
    double unpriced_hours = 0;  ///< of the hours

    void add(const Spending& other, double times = 1) {
        cost += times * other.cost;
        idle += times * other.idle;
        boot += times * other.boot;
        hours += times * other.hours;
        unpriced_hours += times * other.unpriced_hours;
    }
};

/// All spending is entered twice, by type and by job. These numbers are stored.
enum class Account { type = 0, job = 1, saving = 2 };

struct EntryKey {
    Account account = Account::type;
    std::int64_t start = 0;  ///< of its hour or day
    std::string name;        ///< of the type, the job or the strategy

    auto operator<=>(const EntryKey&) const = default;
};

using Entries = std::map<EntryKey, Spending>;

inline Seconds rounded_down(Seconds time, Seconds unit) {
    return std::floor(time / unit) * unit;
}

/// Entries before this are for whole days.
inline Seconds first_hourly(Seconds now) {
    return rounded_down(now, day_length) - 7 * day_length;
}

}  // namespace trimtab::tools
