#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/namespace.hpp"

namespace trimtab::tools::importing {

struct Conversion {
    std::string toml;                ///< for a Trimtab that runs on the cluster's head
    std::vector<std::string> notes;  ///< what did not carry over, each with its place
};

/// Takes a file for `ray up`, or the resolved one that `ray up` leaves on the head. Throws InputError.
Conversion convert_cluster_file(const std::filesystem::path& file);

}  // namespace trimtab::tools::importing
