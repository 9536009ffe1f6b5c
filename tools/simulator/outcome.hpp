// What came of one run of a scenario. Times are since its start.
#pragma once

#include <array>

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

/// A line of the timeline.
struct Moment {
    enum class Kind {
        arrive,
        launch,
        fail,
        skip,
        join,
        unmet,
        lose,
        finish,
        terminate,
        alarm,
        preempt,
        change,
        replace,
        move
    };

    Seconds time = 0;
    Kind kind = Kind::arrive;
    std::string subject;     ///< a node type, a workload or a request
    std::int64_t count = 0;  ///< hosts or tasks
    std::string detail;
};

inline std::string_view name_of(Moment::Kind kind) {
    constexpr std::array names{"arrive", "launch",    "fail",  "skip",    "join",   "unmet",   "lose",
                               "finish", "terminate", "alarm", "preempt", "change", "replace", "move"};
    return names.at(static_cast<std::size_t>(kind));
}

/// The state of a run at one time. Cost, failed launches and restarts count from the start.
struct Sample {
    Seconds time = 0;
    std::int64_t waiting = 0;
    std::int64_t running = 0;
    std::map<std::size_t, std::int64_t> hosts;  ///< by index among the outcome's types
    double cost = 0;
    std::int64_t failed_launches = 0;
    std::int64_t restarted = 0;
};

/// How far a run has come.
struct Progress {
    Seconds elapsed = 0;
    std::int64_t completed = 0;
    std::optional<std::int64_t> tasks;  ///< in all, if that is known beforehand
};

struct TypeOutcome {
    std::string name;
    std::optional<double> price;
    std::int64_t launches = 0;         ///< hosts granted
    std::int64_t failed_launches = 0;  ///< calls that were refused or fell short
    std::int64_t completed = 0;
    double host_hours = 0;

    double cost() const { return host_hours * price.value_or(0); }
};

struct SimulationOutcome {
    enum class Ending {
        done,     ///< every task finished
        time_up,  ///< the scenario's duration, or the longest that any may have, passed first
        stalled,  ///< tasks were left, and had got no further for a long time
    };

    std::uint64_t seed = 0;
    Ending ending = Ending::done;
    Seconds duration = 0;
    std::int64_t submitted = 0;
    std::int64_t completed = 0;
    std::int64_t restarted = 0;
    Seconds lost_work = 0;
    std::int64_t preemptions = 0;
    std::map<std::string, double> shares_used;  ///< by resource, of what joined workers had over the whole run
    double utilisation = 0;                     ///< the highest of those
    Seconds wait_median = 0;
    Seconds wait_p95 = 0;
    Seconds wait_max = 0;
    std::int64_t peak_workers = 0;
    std::int64_t final_workers = 0;
    std::int64_t ticks = 0;
    std::vector<TypeOutcome> types;  ///< in the scenario's order
    std::vector<Moment> timeline;
    bool timeline_cut = false;
    std::vector<Sample> history;

    /// The sum over node types of a field or function of TypeOutcome.
    template <class Part>
    auto total(Part part) const {
        std::remove_cvref_t<std::invoke_result_t<Part, const TypeOutcome&>> sum = 0;
        for (const TypeOutcome& type : types) sum += std::invoke(part, type);
        return sum;
    }
};

}  // namespace trimtab::tools
