#pragma once

#include "trimtab/value.hpp"

namespace trimtab::kuberay {

/// An alarm that names whatever in the RayCluster, or in this process's environment, would change how Ray's own
/// autoscaler scales and means nothing to Trimtab. Empty if there is none.
std::string ignored_fields_alarm(const Value& ray_cluster);

}  // namespace trimtab::kuberay
