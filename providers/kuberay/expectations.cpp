#include "expectations.hpp"

#include <fmt/format.h>

namespace trimtab::kuberay {

const Launch* Expectations::find(const std::string& key) const {
    const auto found = std::ranges::find(launches_, key, &Launch::key);
    return found == launches_.end() ? nullptr : &*found;
}

void Expectations::add(const Launch& launch, std::int64_t open, std::int64_t hosts, Seconds now) {
    constexpr std::size_t launches_kept = 4096;
    if (find(launch.key) != nullptr) return;
    launches_.push_front(launch);
    if (launches_.size() > launches_kept) launches_.pop_back();
    if (open > 0) open_.try_emplace(launch.group, Open{.hosts = hosts, .since = now}).first->second.pods += open;
}

std::int64_t Expectations::open(const std::string& group) const {
    const auto found = open_.find(group);
    return found == open_.end() ? 0 : found->second.pods;
}

Names Expectations::groups() const {
    Names names;
    for (const auto& [name, open] : open_) names.insert(name);
    return names;
}

void Expectations::note_created(const std::string& group, Seconds now) {
    const auto found = open_.find(group);
    if (found == open_.end()) return;
    found->second.since = now;
    if (--found->second.pods == 0) open_.erase(found);
}

std::vector<Machine> Expectations::withdraw(const std::string& group, std::int64_t pods, const Failure& why,
                                            std::string_view unique) {
    Open& open = open_.at(group);
    std::vector<Machine> machines;
    for (std::int64_t pod = 0; pod < pods; ++pod) {
        // No pod's name has a colon.
        const std::string replica = fmt::format("uncreated:{}:{}", unique, pod / open.hosts);
        machines.push_back({.id = fmt::format("{}:{}", replica, pod % open.hosts),
                            .node_type = group,
                            .state = Machine::State::terminating,
                            .group = open.hosts > 1 ? replica : "",
                            .leader = open.hosts > 1 && pod % open.hosts == 0,
                            .failure = why});
    }
    open.pods -= pods;
    if (open.pods == 0) open_.erase(group);
    return machines;
}

}  // namespace trimtab::kuberay
