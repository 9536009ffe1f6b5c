#pragma once

#include <ostream>

#include "tools/simulator/outcome.hpp"

namespace trimtab::tools {

/// Tells how far a long run has come: on a terminal in one line that is rewritten and at last erased, elsewhere in a
/// line now and then. A short run says nothing.
class ProgressLine {
public:
    /// `columns` is the terminal's width, or 0 if `out` is not a terminal.
    ProgressLine(std::ostream& out, std::size_t columns, std::size_t runs)
        : out_(out), columns_(columns), runs_(runs) {}
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    void next_run() { ++run_; }
    /// `waited` is the real time since the first run began.
    void update(const Progress& progress, Seconds waited);

private:
    std::ostream& out_;
    std::size_t columns_;
    std::size_t runs_;
    std::size_t run_ = 0;
    std::optional<Seconds> last_shown_;
};

}  // namespace trimtab::tools
