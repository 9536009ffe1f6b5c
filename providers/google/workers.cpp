#include "providers/google/workers.hpp"

#include <fmt/format.h>

#include "providers/google/names.hpp"
#include "providers/setup/script.hpp"

namespace trimtab::google {

std::string metadata_preamble() {
    return R"(metadata() {
    fetch "http://${GCE_METADATA_HOST:-metadata.google.internal}/computeMetadata/v1/instance/$1" \
        --header 'Metadata-Flavor: Google'
}
zone=$(metadata zone)
zone=${zone##*/}
)";
}

std::string both_scripts(const std::string& users, const std::string& ours) {
    if (users.empty()) return ours;
    return fmt::format(R"(#!/bin/bash
run() {{
    local file status
    file=$(mktemp) && printf %s "$1" >"$file" && chmod u+x "$file" && "$file"
    status=$?
    rm -f "$file"
    return $status
}}
run {}
run {}
)",
                       setup::shell_word(users), setup::shell_word(ours));
}

NodeType node_type_for(const std::string& name, const Hardware& hardware, const std::string& zone) {
    // Ray keeps 30% for its object store.
    const std::int64_t memory = hardware.memory_mebibytes * 7 / 10 << 20;
    NodeType type{.name = name,
                  .resources = {{"CPU", hardware.cpus * one}, {"memory", memory * one}},
                  .labels = {{"ray.io/availability-region", region_of(zone)},
                             {"ray.io/availability-zone", zone},
                             {"ray.io/market-type", hardware.spot ? "spot" : "on-demand"}}};
    if (hardware.accelerators > 0) {
        type.resources[hardware.accelerator_resource] = hardware.accelerators * one;
        type.resources["accelerator_type:" + hardware.accelerator_model] = one;
        type.labels["ray.io/accelerator-type"] = hardware.accelerator_model;
    }
    return type;
}

}  // namespace trimtab::google
