#pragma once

#include "tools/import/worker_setup.hpp"

namespace trimtab::tools::importing {

struct WorkerType {
    std::string name;
    std::string provider;
    std::int64_t hosts = 1;
    /// As Ray counts, a slice being one.
    std::int64_t min_nodes = 0;
    std::int64_t max_nodes = 0;
    Value idle_timeout;
    Value resources = Value::table();
    Value leader_resources;
    Value labels;
    Value launch;
    Value setup;
};

struct Workers {
    /// Without the head's type, unless workers may have it too.
    std::vector<WorkerType> types;
    std::int64_t max_hosts = 0;
};

/// Takes the node types and the cluster's limit from the file's top level.
Workers read_workers(const ClusterFile& file, Section& top, const WorkerSetup& setup, Notes& notes);

/// A whole number where it is one.
Value seconds_value(double seconds);

void write_type(TomlWriter& out, const WorkerType& type);

}  // namespace trimtab::tools::importing
