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
    void lend_observation(Seconds timeout, const std::function<void(const Observation&)>& use) override;
    Difference check(Seconds timeout) override;
    void drain(const Drain& drain) override;
    void report(const Report& report, Seconds timeout) override;
    NodeType predict(NodeType node_type) override;
    std::string token() override { return gcs_.access().read_token(); }

    /// Waits for the calls to raylets that are in flight, which no tick does. For tests.
    void await_raylets(Seconds timeout) { gcs_.finish_raylet_calls(deadline_in(timeout)); }

private:
    /// What the latest observation rested on.
    struct Observed {
        std::uint64_t nodes_digest = 0;
        std::uint64_t demand_digest = 0;
        Rival rival = Rival::none;
        /// It left out demand that has yet to be told into tasks and actors.
        bool withheld_demand = false;
        /// A report has acted on it.
        bool acted_on = false;
    };

    /// State that is discarded when the cluster is replaced.
    struct Session {
        Session(std::string id, RayCluster& connector);

        std::string cluster_id;
        RivalWatch rivals;
        RayData data;
        bool data_is_asking = false;
        std::optional<Seconds> rivals_checked_at;
        Seconds report_period = 0;
        /// The latest that was read.
        StatusReply status;
        /// Set if a check has read it, and nothing has used it since.
        std::optional<Seconds> checked_at;
        NodeTable nodes;
        Observed observed;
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
    void read_status(Deadline deadline);
    /// Does without a call if a check has only just made it.
    void refresh_status(Deadline deadline);
    void refresh(Seconds rival_period, Deadline deadline);
    /// Brings the node table up to date, and gives the rest of the state.
    ParsedState read(Deadline deadline);
    /// Of an observation that has its members.
    void add_demand(ParsedState& parsed, Deadline deadline);
    void add_settings(Observation& observation);
    void add_work(Observation& observation, Deadline deadline);
    void collect_answers();
    void show_accepted_drains();
    void send_drain(const Drain& drain);
    std::optional<std::string> drain_refusal(const Drain& drain) const;
    void send_report(const Report& report, Deadline deadline);
    wire::Report write_report(const Report& report, const NodeTable& nodes) const;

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
    std::vector<DrainReply> drain_replies_;
    std::vector<std::string> logged_problems_;
    std::exception_ptr connect_error_;
    Seconds next_connect_ = 0;
};

}  // namespace trimtab::ray
