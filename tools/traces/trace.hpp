// Work that happened, whichever kind of file told of it.
#pragma once

#include <set>

#include "tools/namespace.hpp"
#include "trimtab/cluster_model.hpp"

namespace trimtab::tools {

/// Jobs point into the trace, so it can be moved but not copied.
struct Trace {
    enum class Kind { task, actor, gang };

    /// What a job asks for.
    struct Shape {
        Kind kind = Kind::task;
        Strategy strategy = Strategy::pack;                      ///< of a gang
        std::vector<std::pair<Request, std::int64_t>> requests;  ///< with their counts; a task or actor has just one

        auto operator<=>(const Shape&) const = default;
    };

    struct Job {
        Seconds arrival = 0;
        Seconds duration = 0;
        const Shape* shape = nullptr;
        std::int64_t copies = 1;
    };

    Trace() = default;
    Trace(Trace&&) = default;
    Trace& operator=(Trace&&) = default;

    void add(Seconds arrival, Seconds duration, Shape shape, std::int64_t copies = 1) {
        if (copies > 0) jobs.push_back({arrival, duration, &*shapes.insert(std::move(shape)).first, copies});
    }

    std::set<Shape> shapes;
    std::vector<Job> jobs;          ///< in no order
    std::set<std::string> remarks;  ///< what a user should know of how the file was read
};

}  // namespace trimtab::tools
