// The configurations that run through a scenario.
#pragma once

#include "host/config/config.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// One [[changes]] table.
struct Change {
    Seconds time = 0;     ///< since the start
    std::string summary;  ///< such as "max_workers = 4"
    Config config;        ///< with this change and all before it
};

/// A configuration whose cluster and providers are `sim`.
struct Variant {
    std::string name;
    Config config;
    std::vector<Change> changes;  ///< in order of time
    /// Every type that the cloud sells, which its rules may name whether or not this configuration buys it.
    std::vector<NodeType> on_sale;
};

/// From the top of a scenario, whose other keys have been asked for. Finishes the table. Throws InputError.
Variant read_base_variant(std::string name, TableReader& table);
/// One [variants.NAME] table, over the scenario's configuration.
Variant read_variant(const Variant& base, const Field& overrides);
/// A configuration for real use, moved onto the scenario's cloud and cluster.
Variant transplant(const Variant& base, std::string name, Config config);

/// Adds those of `more` whose names are not among `types` yet.
void add_missing_types(std::vector<NodeType>& types, const std::vector<NodeType>& more);

}  // namespace trimtab::tools
