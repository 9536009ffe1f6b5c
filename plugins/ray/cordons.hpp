// Keeps new work off a node, in a way that can be undone, by shrinking its CPUs and memory to what is in use. The same
// call records their real totals in resources of our own, so any Trimtab can read a cordon from Ray, and lift it.
#pragma once

#include <unordered_map>

#include "plugins/ray/node_table.hpp"
#include "plugins/ray/raylet_watch.hpp"

namespace trimtab::ray {

/// Gives the node the totals that it would have with no cordon. If it had one, tells whether work could start there all
/// the same.
std::optional<bool> take_off_cordon(wire::Node& node);

class Cordons {
public:
    Cordons(Host host, Gcs& gcs, const RayletWatch& raylets) : host_(host), gcs_(gcs), raylets_(raylets) {}

    /// Sets `cordoned` and `can_cordon`, and keeps a cordoned node's idle time running.
    void mark(NodeTable& nodes);
    /// Whether a cordon that Ray shows has yet to be lifted or tightened.
    bool unsettled() const;

    void set(const std::string& node_id, bool cordoned, const std::vector<Member>& members);
    /// Shrinks cordoned nodes as their work ends, lifts the cordons that nobody wants, and notes untried raylets.
    void maintain(const std::vector<Member>& members);
    /// A call that names no resource changes nothing, and shows whether a raylet can be reached and has the call.
    void try_some_raylets();
    /// Lifts those that this instance has set. Waits for the raylets until `deadline`.
    void lift_own(Deadline deadline);

private:
    struct NodeCordon {
        bool wanted = false;
        /// This instance has shrunk it, and has not been told that it has grown again.
        bool shrunk = false;
        /// The raylet has answered the latest call.
        bool resizable = false;
        Seconds next_trial = 0;
        Resources totals;
        std::shared_ptr<const Answer<wire::Empty>> call;
        bool call_lifts = false;
        std::optional<Seconds> idle_since;
        /// The latest `mark` that found it alive.
        std::uint64_t seen_by = 0;
    };

    /// The nodes that take work, by type. One stands for all of its type.
    using OpenNodes = std::map<std::string_view, std::vector<const Member*>>;

    OpenNodes open_nodes(const std::vector<Member>& members) const;
    static bool may_cordon(const Member& node, const OpenNodes& open);
    void take_answer(NodeCordon& cordon) const;
    void bring_in_line(const Member& node, NodeCordon& cordon);
    void resize(const std::string& node_id, NodeCordon& cordon, const Resources& totals);

    Host host_;
    Gcs& gcs_;
    const RayletWatch& raylets_;
    /// By node id.
    std::unordered_map<std::string, NodeCordon> nodes_;
    std::uint64_t marks_ = 0;
    std::vector<std::string> untried_;
    /// Kept from one `set` to the next, until the members change.
    std::optional<OpenNodes> open_;
    /// The nodes that Ray shows as cordoned, and whether work could start there all the same.
    std::map<std::string, bool> shown_;
};

}  // namespace trimtab::ray
