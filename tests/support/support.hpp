// Helpers for any test suite. Link to `test_support`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/loading/instance.hpp"
#include "tests/support/paths.hpp"

namespace trimtab::test {

/// A new folder, removed with all that it holds.
class TempFolder {
public:
    TempFolder();
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    const std::filesystem::path& path() const { return path_; }
    /// Makes any folders on the way, and gives the file's path.
    std::string write(const std::string& name, std::string_view content) const;

private:
    std::filesystem::path path_;
};

struct Finished {
    int status = 0;  ///< 128 and the signal's number if it was killed
    std::string out;
    std::string err;
};

/// Runs the built program, which sees none of the user's own plugins. `environment` adds NAME=VALUE entries.
/// The suite needs `add_dependencies(NAME_tests simulator)`.
Finished run_trimtab(const std::vector<std::string>& arguments, const std::vector<std::string>& environment = {});

/// A plugin that ships with Trimtab, with its defaults filled in. The suite needs a dependency on its target.
host::PluginSpec default_plugin(std::string_view kind, std::string_view name, const Value& settings = Value::table());

/// The message of the `Error` that `body` throws, or "nothing was thrown".
template <class Error = host::InputError, class Body>
std::string error_of(Body body) {
    try {
        body();
    } catch (const Error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

}  // namespace trimtab::test
