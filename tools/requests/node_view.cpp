#include "tools/requests/node_view.hpp"

#include "host/reconciling/snapshot_of.hpp"

namespace trimtab::tools {
namespace {

bool same_but_for_idleness(const Member& a, const Member& b) {
    return a.state == b.state && a.available == b.available && a.gpus_free == b.gpus_free && a.total == b.total &&
           a.labels == b.labels && a.cordoned == b.cordoned;
}

Amount used_of(const Node& node, std::string_view resource) {
    return amount_of(node.total, resource) - amount_of(node.available, resource);
}

Sums taken_up_to(const Node& node, const NodeReport& before) {
    Sums taken;
    for (const auto& [name, total] : node.total) {
        const auto earlier = before.taken.find(name);
        const Amount rise = std::max<Amount>(used_of(node, name) - used_of(before.node, name), 0);
        const Sum sum = (earlier == before.taken.end() ? 0 : earlier->second) + rise;
        if (sum > 0) taken.emplace(name, sum);
    }
    return taken;
}

}  // namespace

Amount available_of(const Node& node, std::string_view resource) {
    const bool listed = node.total.contains(resource) || node.available.contains(resource);
    return !listed && is_implicit(resource) ? one : amount_of(node.available, resource);
}

void NodeViewSource::set_rules(Rules rules) {
    rules_ = std::move(rules);
    rules_changed_ = true;
}

void NodeViewSource::update(const std::vector<Member>& members) {
    ++round_;
    const bool renew_all = std::exchange(rules_changed_, false);
    bool changed = renew_all;
    for (const Member& member : members) {
        if (member.state == Member::State::dead || member.id.empty()) continue;
        Entry& entry = entries_[member.id];
        if (std::exchange(entry.round, round_) == round_) continue;
        if (entry.report != nullptr && !renew_all && same_but_for_idleness(entry.member, member)) continue;
        renew(entry, member);
        changed = true;
    }
    if (std::erase_if(entries_, [&](const auto& named) { return named.second.round != round_; }) > 0) {
        ++generation_;
        changed = true;
    }
    if (changed) {
        NodeView view{.generation = generation_};
        view.nodes.reserve(entries_.size());
        for (const auto& [id, entry] : entries_) view.nodes.push_back(entry.report);
        latest_.set(std::move(view));
    }
    current_ = true;
}

void NodeViewSource::renew(Entry& entry, const Member& member) {
    NodeReport report{std::move(snapshot_of({.members = {member}}, rules_).nodes.at(0))};
    report.node.cordoned = member.cordoned;
    const NodeReport* before = entry.report.get();
    if (before != nullptr) report.taken = taken_up_to(report.node, *before);
    if (before == nullptr || before->node.state != report.node.state || before->node.total != report.node.total) {
        ++generation_;
    }
    entry.member = member;
    entry.report = std::make_shared<const NodeReport>(std::move(report));
}

}  // namespace trimtab::tools
