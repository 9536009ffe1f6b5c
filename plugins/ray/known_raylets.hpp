// Tells a head that was replaced from an `address` that leads to another cluster. The GCS shows a new cluster id in
// both cases, but only in the second do the raylets of our workers go on running.
#pragma once

#include <filesystem>

#include "plugins/ray/gcs.hpp"
#include "plugins/ray/throttle.hpp"

namespace trimtab::ray {

class KnownRaylets {
public:
    /// With an empty `state_dir`, nothing outlasts the instance.
    KnownRaylets(Host host, const std::string& state_dir);

    /// Gives the workers of earlier clusters that have gone, as dead members. Throws while any of them still runs.
    std::vector<Member> check(const Observation& observation, Gcs& gcs, Deadline deadline);
    /// Keeps the record in step with a cluster that has passed the check. Only this writes the file.
    void record(const std::string& cluster_id, const std::vector<Member>& members, const Report& report, Gcs& gcs,
                Deadline deadline);

    /// Whether `record` has left something for a later call.
    bool unfinished() const { return unfinished_; }

    struct Raylet {
        std::string cluster_id;
        std::string machine_id;
        std::string address;
        /// Empty until the GCS has given it.
        std::string port;
        bool head = false;
        /// For a head: it once accepted a connection from here, so a later refusal is not a firewall's.
        bool reached = false;
        /// For a worker of an earlier cluster.
        bool gone = false;
    };

private:
    void load();
    void save();
    /// Gives how many workers of other clusters still run.
    std::int64_t probe_earlier(const Observation& observation, Gcs& gcs, Deadline deadline);
    void forget_earlier(const std::string& cluster_id, const std::vector<Member>& members);
    void find_ports(const std::string& cluster_id, Gcs& gcs, Deadline deadline);

    Host host_;
    std::filesystem::path file_;
    bool loaded_ = false;
    /// By node id.
    std::map<std::string, Raylet> raylets_;
    bool unsaved_ = false;
    bool unfinished_ = false;
    bool save_failed_ = false;
    /// The machine ids and addresses of the hosts that the last report was waiting for.
    std::set<std::string> starting_;
    /// For looking up ports and writing the file, which both take longer the more nodes there are.
    Throttle throttle_{1};

    /// What the probes have shown since `address` began to lead to this cluster.
    struct ProbeState {
        std::string cluster_id;
        std::int64_t running = 0;
        Seconds next_probe = 0;
        /// When a probe last found a running or newly ended worker. The host needs time to act on that.
        Seconds changed_at = 0;
    } probes_;
};

}  // namespace trimtab::ray
