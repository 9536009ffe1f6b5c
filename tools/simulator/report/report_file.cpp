#include "tools/simulator/report/report_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>

#include "host/base/errors.hpp"

namespace trimtab::tools {
namespace {

std::string failure(const std::filesystem::path& file) {
    return fmt::format("cannot write the report {}: {}", file.string(), std::generic_category().message(errno));
}

}  // namespace

void check_report_file(const std::filesystem::path& file) {
    for (const char* input : {".toml", ".csv", ".jsonl"}) {
        if (file.extension() != input) continue;
        throw InputError(
            fmt::format("--report names the HTML page to write, and {} looks like an input", file.string()));
    }
    std::error_code ignored;
    const bool existed = exists(symlink_status(file, ignored));
    if (!std::ofstream(file, std::ios::app)) throw InputError(failure(file));
    if (!existed) remove(file, ignored);
}

void write_report_file(const std::filesystem::path& file, std::string_view page) {
    std::ofstream stream(file);
    if (!(stream << page << std::flush)) throw std::runtime_error(failure(file));
}

}  // namespace trimtab::tools
