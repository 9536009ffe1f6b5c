#pragma once

#include <deque>

#include "tools/requests/node_view.hpp"

namespace trimtab::tools {

/// What has been promised on one node and does not show in its reports yet.
class Reservations {
public:
    /// `gpus` are the devices that were given to the request.
    void add(const Resources& resources, const std::vector<std::uint32_t>& gpus, Seconds until);
    /// A report does not say whose work has started, so any rise in use ends the oldest reservations of that resource.
    void release_started(const NodeReport& before, const NodeReport& after);
    /// Whether any lease had ended.
    bool expire(Seconds now);

    /// The node with only what is neither used nor reserved available.
    Node subtract_from(Node node) const;

private:
    struct Hold {
        Amount amount = 0;
        Seconds until = 0;
        std::uint32_t device = 0;  ///< for GPUs, which have a hold for each device
    };

    struct Queue {
        std::deque<Hold> holds;  ///< oldest first
        Sum total = 0;

        void push(const Hold& hold);
        void release(Sum amount);
    };

    static void subtract_gpus(const Queue& queue, Node& node);

    std::map<std::string, Queue, std::less<>> queues_;
};

}  // namespace trimtab::tools
