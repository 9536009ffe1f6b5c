#include "tools/requests/reservations.hpp"

#include <numeric>

#include "planner/placement/devices.hpp"

namespace trimtab::tools {

void Reservations::Queue::push(const Hold& hold) {
    total += hold.amount;
    if (!holds.empty() && holds.back().until == hold.until && holds.back().device == hold.device) {
        holds.back().amount += hold.amount;
    } else {
        holds.push_back(hold);
    }
}

void Reservations::Queue::release(Sum amount) {
    while (amount > 0 && !holds.empty()) {
        const auto part = static_cast<Amount>(std::min<Sum>(amount, holds.front().amount));
        amount -= part;
        total -= part;
        holds.front().amount -= part;
        if (holds.front().amount == 0) holds.pop_front();
    }
}

void Reservations::add(const Resources& resources, const std::vector<std::uint32_t>& gpus, Seconds until) {
    for (const auto& [name, amount] : resources) {
        Queue& queue = queues_[name];
        if (name != "GPU") {
            queue.push({amount, until});
            continue;
        }
        for (const std::uint32_t device : gpus) queue.push({std::min(amount, one), until, device});
    }
}

void Reservations::release_started(const NodeReport& before, const NodeReport& after) {
    for (auto& [name, queue] : queues_) {
        const auto taken = [&resource = name](const NodeReport& report) {
            const auto found = report.taken.find(resource);
            return found == report.taken.end() ? 0 : found->second;
        };
        queue.release(taken(after) - taken(before));
    }
}

bool Reservations::expire(Seconds now) {
    bool any = false;
    for (auto& [name, queue] : queues_) {
        while (!queue.holds.empty() && queue.holds.front().until <= now) {
            queue.release(queue.holds.front().amount);
            any = true;
        }
    }
    std::erase_if(queues_, [](const auto& named) { return named.second.holds.empty(); });
    return any;
}

Node Reservations::subtract_from(Node node) const {
    for (const auto& [name, queue] : queues_) {
        if (name == "GPU") {
            subtract_gpus(queue, node);
            continue;
        }
        const auto left = static_cast<Amount>(std::max<Sum>(available_of(node, name) - queue.total, 0));
        node.available[name] = left;
    }
    return node;
}

void Reservations::subtract_gpus(const Queue& queue, Node& node) {
    std::vector<Amount>& devices = node.gpus_free;
    if (devices.empty()) append_devices(devices, amount_of(node.total, "GPU"), amount_of(node.available, "GPU"));
    if (devices.empty()) return;
    for (const Hold& hold : queue.holds) {
        // Where reports give only a sum, which device is in use is a guess, and may be the one that was promised.
        const bool fits = hold.device < devices.size() && devices[hold.device] >= hold.amount;
        Amount& device = fits ? devices[hold.device] : *std::ranges::max_element(devices);
        device -= std::min(device, hold.amount);
    }
    node.available["GPU"] = std::accumulate(devices.begin(), devices.end(), Amount{0});
}

}  // namespace trimtab::tools
