// What came of one run of a scenario. Times are since its start.
#pragma once

#include "trimtab/model.hpp"

namespace trimtab::host {

/// A line of the timeline.
struct Moment {
    enum class Kind { arrive, launch, fail, skip, join, unmet, lose, finish, terminate, alarm };

    Seconds time = 0;
    Kind kind = Kind::arrive;
    std::string subject;     ///< a node type, a workload or a request
    std::int64_t count = 0;  ///< hosts or tasks
    std::string detail;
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
        time_up,  ///< the scenario's duration passed first
        stalled,  ///< tasks were waiting, and none had run for a long time
    };

    std::uint64_t seed = 0;
    Ending ending = Ending::done;
    Seconds duration = 0;
    std::int64_t submitted = 0;
    std::int64_t completed = 0;
    std::int64_t restarted = 0;
    Seconds wait_median = 0;
    Seconds wait_p95 = 0;
    Seconds wait_max = 0;
    std::int64_t peak_workers = 0;
    std::int64_t final_workers = 0;
    std::int64_t ticks = 0;
    std::vector<TypeOutcome> types;  ///< in the scenario's order
    std::vector<Moment> timeline;
    bool timeline_cut = false;

    /// The sum over node types of a field or function of TypeOutcome.
    template <class Part>
    auto total(Part part) const {
        std::remove_cvref_t<std::invoke_result_t<Part, const TypeOutcome&>> sum = 0;
        for (const TypeOutcome& type : types) sum += std::invoke(part, type);
        return sum;
    }
};

}  // namespace trimtab::host
