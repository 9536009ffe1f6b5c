// How Ray's command line is told to be one host of a launch.
#pragma once

#include "trimtab/provider_model.hpp"

namespace trimtab::local {

struct RayStart {
    std::vector<std::string> command;
    Labels environment;
};

/// `rank` is the host's place in its slice.
RayStart ray_start(const std::string& program, const Operation& launch, const Machine& machine, std::int64_t rank);

}  // namespace trimtab::local
