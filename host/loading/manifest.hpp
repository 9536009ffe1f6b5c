// What a library says about itself, read without running any of its code.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace trimtab::host {

/// Why a library cannot be used.
class BadLibrary : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct PluginId {
    std::string kind;
    std::string name;

    auto operator<=>(const PluginId&) const = default;
};

struct Manifest {
    std::uint32_t abi = 0;  ///< the oldest that the library runs on
    std::string name;
    std::string version;
    std::vector<PluginId> plugins;

    bool operator==(const Manifest&) const = default;
};

/// Throws BadLibrary unless the open file is a whole ELF library with a manifest.
Manifest read_manifest(int descriptor);

}  // namespace trimtab::host
