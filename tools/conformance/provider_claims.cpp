#include "tools/conformance/provider_claims.hpp"

#include <fmt/core.h>

namespace trimtab::tools {

std::string Claims::objection_to(const std::vector<Machine>& listed) {
    const auto in_use =
        std::ranges::find_if(listed, [](const Machine& machine) { return machine.head || machine.launch_key.empty(); });
    if (in_use == listed.end()) return {};
    return fmt::format("it lists {}, of a cluster in use, where new machines could take work or be somebody else's",
                       in_use->id);
}

bool Claims::note_request(const Operation& launch) {
    if (!keys_.insert(launch.launch_key).second) return false;
    node_type_ = launch.node_type.name;
    requested_ += launch.count;
    return true;
}

void Claims::note_grant(const Result& result) {
    for (const Machine& machine : result.machines) {
        if (machine.launch_key.empty() || keys_.contains(machine.launch_key)) proven_.insert(machine.id);
    }
}

std::vector<Machine> Claims::own_among(std::vector<Machine> listed) {
    std::vector<std::string> unmarked;
    for (const Machine& machine : listed) {
        if (machine.head) {
            countable_ = false;
        } else if (keys_.contains(machine.launch_key)) {
            proven_.insert(machine.id);
        } else if (machine.launch_key.empty() && machine.node_type == node_type_ && !proven_.contains(machine.id)) {
            unmarked.push_back(machine.id);
        }
    }
    counted_.insert(unmarked.begin(), unmarked.end());
    std::erase_if(counted_, [&](const std::string& id) { return proven_.contains(id); });
    if (std::ssize(proven_) + std::ssize(counted_) > requested_) countable_ = false;
    if (!countable_) disputed_ = std::move(unmarked);
    std::erase_if(listed, [&](const Machine& machine) {
        return !proven_.contains(machine.id) && !(countable_ && counted_.contains(machine.id));
    });
    return listed;
}

}  // namespace trimtab::tools
