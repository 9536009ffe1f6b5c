#pragma once

#include <filesystem>
#include <fstream>

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

/// What `simulate --events` writes: each launch, termination, start and stop as a line of JSON, from which a run can be
/// audited without trusting the simulator's own sums.
class EventLog {
public:
    /// Throws InputError if the file cannot be written, or holds something other than such events.
    explicit EventLog(std::filesystem::path file);

    /// `keys` is a table.
    void add(Seconds time, const char* event, Value keys);
    /// Throws if anything could not be written.
    void close();

private:
    std::filesystem::path file_;
    std::ofstream stream_;
};

}  // namespace trimtab::tools
