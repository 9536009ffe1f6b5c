// The C++ forms of abi/cluster.h, which documents the fields.
#pragma once

#include "trimtab/abi/cluster.h"
#include "trimtab/model.hpp"

namespace trimtab {

struct Member {
    enum class State : std::uint32_t {
        running = TRIMTAB_MEMBER_RUNNING,
        draining = TRIMTAB_MEMBER_DRAINING,
        dead = TRIMTAB_MEMBER_DEAD,
    };

    std::string id;
    std::string machine_id;
    std::string node_type;
    std::string address;
    State state = State::running;
    bool head = false;
    Seconds idle = 0;
    Resources total;
    Resources available;
    Labels labels;
    std::vector<Amount> gpus_free;
    bool holds_bundle = false;
    bool holds_actor = false;
    bool can_cordon = false;
    bool cordoned = false;
    std::vector<RunningWork> work{};

    bool operator==(const Member&) const = default;
};

enum class Strategy : std::uint32_t {
    pack = TRIMTAB_GANG_PACK,
    spread = TRIMTAB_GANG_SPREAD,
    strict_pack = TRIMTAB_GANG_STRICT_PACK,
    strict_spread = TRIMTAB_GANG_STRICT_SPREAD,
};

struct Gang {
    std::string id;
    Strategy strategy = Strategy::pack;
    std::vector<Demand> bundles;
    std::vector<std::string> placed_on;

    bool operator==(const Gang&) const = default;
};

struct DrainReply {
    std::string node_id;
    bool accepted = false;
    std::string message;

    bool operator==(const DrainReply&) const = default;
};

enum class Rival : std::uint32_t {
    none = TRIMTAB_RIVAL_NONE,
    unsure = TRIMTAB_RIVAL_UNSURE,
    present = TRIMTAB_RIVAL_PRESENT,
};

struct Observation {
    std::string cluster_id;
    std::string session_name;
    Rival rival = Rival::none;
    Seconds report_period = 0;
    Join join;
    std::vector<Member> members;
    std::vector<Demand> demand;
    std::vector<Gang> gangs;
    std::vector<Demand> minimum;
    std::vector<DrainReply> drain_replies;
    std::vector<std::int64_t> tasks{};  ///< in step with `demand`, or empty

    bool operator==(const Observation&) const = default;
};

enum class Difference : std::uint32_t {
    nodes = TRIMTAB_CHECK_NODES,
    none = TRIMTAB_CHECK_SAME,
    urgent = TRIMTAB_CHECK_URGENT,
};

struct Drain {
    enum class Reason : std::uint32_t {
        if_idle = TRIMTAB_DRAIN_IF_IDLE,
        when_done = TRIMTAB_DRAIN_WHEN_DONE,
        move = TRIMTAB_DRAIN_MOVE,
        cordon = TRIMTAB_DRAIN_CORDON,
        uncordon = TRIMTAB_DRAIN_UNCORDON,
    };

    std::string node_id;
    Reason reason = Reason::if_idle;
    std::string message;
    Seconds deadline = 0;

    bool operator==(const Drain&) const = default;
};

struct PendingHost {
    std::string node_type;
    std::string machine_id;
    std::string address;
    std::string details;
    Seconds age = 0;

    bool operator==(const PendingHost&) const = default;
};

struct Event {
    Level level = Level::info;
    std::string message;

    bool operator==(const Event&) const = default;
};

struct Report {
    std::vector<NodeType> node_types;
    std::int64_t max_workers = unlimited;
    std::vector<PendingHost> pending;
    std::vector<Failure> failures;
    std::vector<Demand> infeasible;
    std::vector<std::string> infeasible_gangs;
    std::vector<Demand> infeasible_minimum;
    std::vector<Event> events;
    std::string alarm;
    std::string metrics_address;

    bool operator==(const Report&) const = default;
};

}  // namespace trimtab
