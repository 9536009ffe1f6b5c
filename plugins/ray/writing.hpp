// Trimtab's reports in Ray's terms.
#pragma once

#include "gcs.pb.h"
#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

/// The launches and failures that `ray status` lists.
wire::Report write_progress(const Report& report, Seconds now);

/// Every node that the cluster has or could have. Ray Train refuses a job that asks for more, so this is empty unless
/// all of their resources are known.
std::optional<wire::ClusterConfig> write_cluster_config(const Report& report, const std::vector<Member>& members);

/// Replaces a wildcard host with the address by which this machine reaches the head.
std::string reachable_address(const std::string& listening, const std::string& head);

}  // namespace trimtab::ray
