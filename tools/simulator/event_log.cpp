#include "tools/simulator/event_log.hpp"

#include <fmt/core.h>

#include "host/base/errors.hpp"
#include "host/base/json.hpp"

namespace trimtab::tools {
namespace {

/// A typo must not overwrite a scenario, a trace or a recording.
bool holds_other_text(const std::filesystem::path& file) {
    std::error_code ignored;
    if (!is_regular_file(file, ignored)) return false;
    std::string start(64, '\0');
    start.resize(std::ifstream(file).read(start.data(), std::ssize(start)).gcount());
    return !start.empty() && start.find(R"("event":)") == std::string::npos;
}

std::string cannot_write(const std::filesystem::path& file) {
    return fmt::format("cannot write the events to {}: {}", file.string(), std::generic_category().message(errno));
}

}  // namespace

EventLog::EventLog(std::filesystem::path file) : file_(std::move(file)) {
    if (holds_other_text(file_))
        throw InputError(fmt::format("--events would overwrite {}, which holds no events", file_.string()));
    stream_.open(file_);
    if (!stream_) throw InputError(cannot_write(file_));
}

void EventLog::add(Seconds time, const char* event, Value keys) {
    keys.set("event", event);
    keys.set("time_s", time);
    stream_ << to_json_line(keys) << '\n';
}

void EventLog::close() {
    if (!stream_.flush()) throw std::runtime_error(cannot_write(file_));
}

}  // namespace trimtab::tools
