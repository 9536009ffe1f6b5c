// What a Google machine is told, and what it will look like to Ray.
#pragma once

#include "trimtab/model.hpp"

namespace trimtab::google {

inline constexpr const char* startup_script_key = "startup-script";

/// Bash for Platform::identify that defines `metadata PATH` and sets `zone`.
std::string metadata_preamble();

/// A machine has one start-up script, so this one runs the user's own and then, however that ended, ours.
std::string both_scripts(const std::string& users, const std::string& ours);

struct Hardware {
    std::int64_t cpus = 0;
    std::int64_t memory_mebibytes = 0;
    std::string accelerator_resource;  ///< "GPU" or "TPU"
    std::int64_t accelerators = 0;
    std::string accelerator_model;  ///< as Ray spells it
    bool spot = false;
};

/// The resources and labels that Ray gives such a host.
NodeType node_type_for(const std::string& name, const Hardware& hardware, const std::string& zone);

}  // namespace trimtab::google
