#pragma once

#include <stdexcept>
#include <string>

namespace trimtab::host {

/// The user's input is at fault. The message names the file, line and key where there are any.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A plugin threw, or gave an answer that cannot be right.
class PluginError : public std::runtime_error {
public:
    PluginError(const std::string& plugin, const std::string& message)
        : std::runtime_error(plugin + ": " + message), plugin_(plugin) {}

    /// Its kind and name, such as "scorer cost".
    std::string plugin() const { return plugin_.what(); }

private:
    std::runtime_error plugin_;  // unlike a string, it can be copied without throwing
};

}  // namespace trimtab::host
