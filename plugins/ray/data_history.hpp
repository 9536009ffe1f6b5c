// History for interpreting Ray Data's request: the nodes that it may still count, and whether added nodes were used.
#pragma once

#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

/// A Dataset learns within this time that a node has come or gone. Its coordinator looks every 20 s, and it asks again
/// every 10 s.
inline constexpr Seconds data_lag = 45;
/// The share in use at which Ray Data asks for more.
inline constexpr double busy_share = 0.75;

/// The CPUs and GPUs of a node.
using Size = std::pair<Amount, Amount>;
using SizeCounts = std::map<Size, std::int64_t>;

inline Size size_of(const Resources& resources) {
    return {amount_of(resources, "CPU"), amount_of(resources, "GPU")};
}

class RecentWorkers {
public:
    struct Worker {
        Size size;
        std::string node_type;
        Seconds seen_at = 0;
        bool running = false;
        /// When it last ran.
        bool idle = false;
    };

    /// Forgets those last seen before `since`. Gives the idle ones that have just stopped running.
    std::vector<Worker> update(const std::vector<Member>& members, Seconds now, Seconds since);
    /// Those that are alive or left idle, and if asked for, those that were lost while busy.
    SizeCounts count(bool with_lost) const;

private:
    std::map<std::string, Worker> workers_;
    Seconds updated_at_ = 0;
};

/// Tracks how much of a resource is in use, to tell whether more of it would be used.
class UseLevel {
public:
    void update(double use, Seconds now);
    void note_idle_node_left(Seconds now);
    /// A node has been left idle at this level of use, so another would be too.
    bool has_enough() const { return has_enough_; }

private:
    /// The peak, since use dips between any two tasks.
    std::optional<double> level_;
    Seconds since_ = 0;
    Seconds last_near_ = 0;
    bool has_enough_ = false;
};

}  // namespace trimtab::ray
