// What Ray detects on an accelerator node as it starts, predicted from where the group's pods are placed.
#pragma once

#include "resources.hpp"

namespace trimtab::kuberay {

/// Adds the model, and a TPU slice's head resource and labels. Throws std::runtime_error over a bad topology.
void add_detected(Size& size, const Value& group);

/// How many cores Ray finds on each Neuron device of the pod's node; the fewest possible if the node is not named.
std::int64_t neuron_cores_per_device(const Value& pod_spec);

}  // namespace trimtab::kuberay
