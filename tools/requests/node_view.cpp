#include "tools/requests/node_view.hpp"

#include "host/reconciling/snapshot_of.hpp"

namespace trimtab::tools {
namespace {

/// A node's labels are its member's `own_labels` and those of its type.
bool same_but_for_idleness(const Node& node, std::size_t own_labels, const Member& member) {
    return (node.state == Node::State::draining) == (member.state == Member::State::draining) &&
           node.available == member.available && node.gpus_free == member.gpus_free && node.total == member.total &&
           node.cordoned == member.cordoned && own_labels == member.labels.size() &&
           std::ranges::includes(node.labels, member.labels);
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
    if (drop_unless_asked_for(members.size())) return;
    ++round_;
    const bool renew_all = std::exchange(rules_changed_, false);
    bool changed = renew_all;
    // Members that come in order of id, as Ray's do, need no search.
    auto next = entries_.begin();
    for (const Member& member : members) {
        if (member.state == Member::State::dead || member.id.empty()) continue;
        next = entries_.try_emplace(next, member.id);
        Entry& entry = next++->second;
        if (std::exchange(entry.round, round_) == round_) continue;
        if (entry.report != nullptr && !renew_all &&
            same_but_for_idleness(entry.report->node, entry.own_labels, member))
            continue;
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
    const std::scoped_lock lock(mutex_);
    current_ = true;
    dropped_ = false;
    updated_.notify_all();
}

bool NodeViewSource::drop_unless_asked_for(std::size_t nodes) {
    constexpr std::size_t large = 2000;
    const std::scoped_lock lock(mutex_);
    if (asked_ || nodes <= large) return false;
    entries_.clear();
    latest_.set({});
    current_ = dropped_ = rules_changed_ = true;
    return true;
}

bool NodeViewSource::awaited() const {
    const std::scoped_lock lock(mutex_);
    return asked_ && dropped_;
}

std::shared_ptr<const NodeView> NodeViewSource::latest() const {
    constexpr std::chrono::seconds patience(10);
    std::unique_lock lock(mutex_);
    asked_ = true;
    updated_.wait_for(lock, patience, [&] { return !dropped_ || !current_; });
    return dropped_ ? nullptr : latest_.get();
}

void NodeViewSource::mark_stale() {
    const std::scoped_lock lock(mutex_);
    current_ = false;
    updated_.notify_all();
}

void NodeViewSource::renew(Entry& entry, const Member& member) {
    NodeReport report{std::move(snapshot_of({.members = {member}}, rules_).nodes.at(0))};
    report.node.cordoned = member.cordoned;
    report.node.work = {};
    const NodeReport* before = entry.report.get();
    if (before != nullptr) report.taken = taken_up_to(report.node, *before);
    if (before == nullptr || before->node.state != report.node.state || before->node.total != report.node.total) {
        ++generation_;
    }
    entry.own_labels = member.labels.size();
    entry.report = std::make_shared<const NodeReport>(std::move(report));
}

}  // namespace trimtab::tools
