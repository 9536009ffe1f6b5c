#include "tools/simulator/report/progress.hpp"

#include <fmt/core.h>

#include "tools/simulator/words.hpp"

namespace trimtab::tools {
namespace {

constexpr Seconds quiet_start = 2;
constexpr Seconds terminal_gap = 0.2;
constexpr Seconds log_gap = 10;
constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

ProgressLine::~ProgressLine() {
    if (columns_ > 0 && last_shown_) out_ << erase_line << std::flush;
}

void ProgressLine::update(const Progress& progress, Seconds waited) {
    if (waited < (last_shown_ ? *last_shown_ + (columns_ > 0 ? terminal_gap : log_gap) : quiet_start)) return;
    last_shown_ = waited;
    const std::string run = runs_ > 1 ? fmt::format("Run {} of {}: ", run_, runs_) : "";
    const std::string done = progress.tasks
                                 ? fmt::format("{} of {}", progress.completed, counted(*progress.tasks, "task"))
                                 : counted(progress.completed, "task");
    const std::string text = fmt::format("{}{} simulated, {} done", run, time_text(progress.elapsed), done);
    // A line that wrapped could not be erased.
    out_ << (columns_ > 0 ? fmt::format("{}{:.{}}", erase_line, text, columns_ - 1) : text + "\n") << std::flush;
}

}  // namespace trimtab::tools
