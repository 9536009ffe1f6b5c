// What differs between Ray's AWS and GCP files.
#pragma once

#include "tools/import/worker_types.hpp"

namespace trimtab::tools::importing {

/// The settings that say where machines are launched. Credentials are never read.
Value read_provider(Cloud cloud, Section provider, Notes& notes);

/// Gives the type its provider and, for a TPU, its size, and leaves in `launch` what Ray would send to the cloud.
void adapt_to_cloud(WorkerType& type, Cloud cloud, const Field& node_config);

/// Notes it if the types lack what `ray up` would have chosen by asking the cloud.
void note_open_choices(const ClusterFile& file, const std::vector<WorkerType>& types, Notes& notes);

}  // namespace trimtab::tools::importing
