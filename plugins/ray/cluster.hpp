// The connector: takes the place of Ray's autoscaler towards the GCS.
#pragma once

#include "plugins/ray/cordons.hpp"
#include "plugins/ray/gang_choice.hpp"
#include "plugins/ray/known_raylets.hpp"
#include "plugins/ray/load_age.hpp"
#include "plugins/ray/mover.hpp"
#include "plugins/ray/publisher.hpp"
#include "plugins/ray/ray_data.hpp"
#include "plugins/ray/rivals.hpp"
#include "plugins/ray/task_count.hpp"
#include "trimtab/cluster.hpp"

namespace trimtab::ray {

class RayCluster : public Cluster {
public:
    static std::vector<Setting> settings();

    explicit RayCluster(const Context& context);
    /// Lifts its cordons.
    ~RayCluster() override;

    Observation observe(Seconds timeout) override;
    void drain(const Drain& drain) override;
    void report(const Report& report, Seconds timeout) override;
    NodeType predict(NodeType node_type) override;
    std::string token() override { return gcs_.access().read_token(); }

    /// Waits for the calls to raylets that are in flight, which no tick does. For tests.
    void await_raylets(Seconds timeout) { gcs_.finish_raylet_calls(deadline_in(timeout)); }

private:
    /// State that is discarded when the cluster is replaced.
    struct Session {
        Session(std::string id, RayCluster& connector);

        std::string cluster_id;
        RivalWatch rivals;
        RayData data;
        bool data_is_asking = false;
        std::optional<Seconds> rivals_checked_at;
        Seconds report_period = 0;
        wire::State state;
        /// Of their work, they list only the bundles.
        std::vector<Member> members;
        std::string head_address;
        ActorList actors;
        TaskCount tasks;
        RayletWatch raylets;
        WorkList work;
        Cordons cordons;
        Mover mover;
        GangChoice gangs;
        /// Ray has agreed to drain these, and may not show it yet.
        std::set<std::string> draining;
    };

    /// What the GCS is known to hold. A GCS that was away may have lost it, and a rival overwrites it.
    struct Sent {
        Publisher store;
        std::string report;
        Seconds reported_at = 0;
    };

    void connect(Deadline deadline);
    void refresh(Deadline deadline);
    /// Refreshes the state too.
    wire::Report read_stored_report(Deadline deadline);
    /// The state in Trimtab's terms. Throws if the cluster is not ready, or is not ours.
    Observation read(Deadline deadline);
    void add_work(Observation& observation, Deadline deadline);
    void note_drains(Observation& observation);
    void send_drain(const Drain& drain);
    std::optional<std::string> drain_refusal(const Drain& drain) const;
    void send_report(const Report& report, Deadline deadline);
    wire::Report write_report(const Report& report) const;

    Host host_;
    Value settings_;
    Gcs gcs_;
    RestartPermission permission_;
    NodeTypes types_;
    std::optional<Session> session_;
    /// The last observation succeeded. Nothing is sent otherwise, so none of it goes to a cluster that is not ours.
    bool observed_ = false;
    KnownRaylets raylets_;
    Sent sent_;
    std::vector<DrainReply> refusals_;
    std::vector<std::string> logged_problems_;
    std::exception_ptr connect_error_;
    Seconds next_connect_ = 0;
};

}  // namespace trimtab::ray
