// What a command of the program is made of.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tools/namespace.hpp"

namespace trimtab::tools {

struct Option {
    std::string name;        ///< without dashes
    std::string value_name;  ///< such as "FILE"; empty for a switch
    std::string help;
    bool required = false;
    bool repeatable = false;
    bool positional = false;
};

/// A command's options as given, with those that every command has.
class Arguments {
public:
    using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

    explicit Arguments(Values values) : values_(std::move(values)) {}

    bool has(std::string_view option) const { return values_.contains(option); }
    std::string text(std::string_view option, std::string_view fallback = {}) const;
    std::vector<std::string> texts(std::string_view option) const;
    /// Throws InputError unless it is a whole number of at least 0.
    std::uint64_t whole_number(std::string_view option, std::uint64_t fallback) const;

    /// Whether `--format json` was given.
    bool json() const { return text("format") == "json"; }
    /// For a PluginRegistry: each `--plugin-dir`, then `configured`, then the standard places.
    std::vector<std::filesystem::path> plugin_path(const std::vector<std::filesystem::path>& configured = {}) const;

private:
    Values values_;
};

struct Command {
    std::string name;
    std::string summary;
    std::vector<Option> options;
    /// Prints its result on standard output and gives the exit status. An InputError or Invalid that it throws is exit
    /// 2, and any other exception exit 1.
    int (*run)(const Arguments& arguments) = nullptr;
    bool prints_csv = false;  ///< with `--format csv`
};

/// The required `--config FILE`.
Option config_option();

/// In the order of `--help`.
std::vector<Command> all_commands();

}  // namespace trimtab::tools
