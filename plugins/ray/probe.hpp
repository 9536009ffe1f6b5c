// Whether anything listens on a port.
#pragma once

#include "plugins/ray/access.hpp"

namespace trimtab::ray {

enum class ProbeResult { none, accepted, refused };

/// Connects to each and sends nothing. Takes two seconds at most, and so looks up no host name.
std::vector<ProbeResult> probe(const std::vector<Endpoint>& endpoints);

}  // namespace trimtab::ray
