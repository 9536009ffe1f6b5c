#include "plugins/ray/cordons.hpp"

#include <array>

#include "plugins/ray/reading.hpp"

namespace trimtab::ray {
namespace {

/// Ray cannot resize GPUs, but work that takes one takes a CPU too, unless it says otherwise.
constexpr std::array withheld_resources{"CPU", "memory"};
/// `ray status` hides the resources that begin with `node:`.
constexpr std::string_view real_total_prefix = "node:__trimtab_uncordoned_";
constexpr Seconds trial_interval = 60;
constexpr int most_trials_at_once = 5;

wire::Quantity& quantity_named(const std::string& name, google::protobuf::RepeatedPtrField<wire::Quantity>& list) {
    const auto found = std::find_if(list.begin(), list.end(), [&](const auto& each) { return each.name() == name; });
    if (found != list.end()) return *found;
    list.Add()->set_name(name);
    return *list.rbegin();
}

bool is_real_total(const wire::Quantity& quantity) {
    return quantity.amount() > 0 && quantity.name().starts_with(real_total_prefix);
}

/// Gives whether the node had any of the withheld resources free.
bool restore_totals(wire::Node& node) {
    std::map<std::string, double> real_totals;
    for (const wire::Quantity& quantity : node.total()) {
        if (is_real_total(quantity)) real_totals[quantity.name().substr(real_total_prefix.size())] = quantity.amount();
    }
    for (auto* list : {node.mutable_total(), node.mutable_available()}) {
        list->erase(std::remove_if(list->begin(), list->end(), is_real_total), list->end());
    }
    bool has_room = false;
    for (const auto& [name, real_total] : real_totals) {
        wire::Quantity& total = quantity_named(name, *node.mutable_total());
        wire::Quantity& available = quantity_named(name, *node.mutable_available());
        has_room |= available.amount() > 0;
        // Reading truncates to ten-thousandths, which must not meet a sum that fell just short of one.
        available.set_amount(std::round((available.amount() + real_total - total.amount()) * one) / one);
        total.set_amount(real_total);
    }
    return has_room;
}

bool is_at_least_as_large(const Member& other, const Member& node) {
    // Machines of one type differ a little in memory.
    constexpr double memory_tolerance = 0.95;
    return std::ranges::all_of(node.total, [&](const auto& resource) {
        const auto& [name, amount] = resource;
        return name.starts_with("node:") || name == "object_store_memory" ||
               to_units(amount_of(other.total, name)) >= to_units(amount) * (name == "memory" ? memory_tolerance : 1);
    });
}

Resources withheld_totals(const Member& node) {
    Resources totals;
    for (const char* name : withheld_resources) {
        if (node.total.contains(name)) totals[name] = amount_of(node.total, name);
    }
    return totals;
}

}  // namespace

std::optional<bool> take_off_cordon(wire::Node& node) {
    return std::ranges::any_of(node.total(), is_real_total) ? std::optional(restore_totals(node)) : std::nullopt;
}

Cordons::OpenNodes Cordons::open_nodes(const std::vector<Member>& members) const {
    std::set<std::string_view> wanted;
    for (const auto& [id, cordon] : nodes_) {
        if (cordon.wanted) wanted.insert(id);
    }
    OpenNodes open;
    for (const Member& member : members) {
        if (member.state != Member::State::running || wanted.contains(member.id)) continue;
        if (!shown_.contains(member.id)) open[member.head ? "" : std::string_view(member.node_type)].push_back(&member);
    }
    return open;
}

/// Ray sets aside a placement group that fits the total of no node, and looks at it again only when a node joins. So a
/// cordon must leave a node that is as large.
bool Cordons::may_cordon(const Member& node, const OpenNodes& open) {
    if (node.head || node.state != Member::State::running || node.holds_bundle || !node.total.contains("CPU"))
        return false;
    const auto stands_in = [&](const OpenNodes::value_type& type) {
        const Member* other = type.second.front() != &node ? type.second.front() : type.second.back();
        return other != &node && is_at_least_as_large(*other, node);
    };
    const auto own_type = open.find(node.node_type);
    return (own_type != open.end() && stands_in(*own_type)) || std::ranges::any_of(open, stands_in);
}

void Cordons::take_answer(NodeCordon& cordon) const {
    if (cordon.call == nullptr || !cordon.call->ended) return;
    cordon.resizable = std::exchange(cordon.call, nullptr)->reply.has_value();
    cordon.next_trial = host_.now() + trial_interval;
    if (cordon.resizable && cordon.call_lifts) cordon.shrunk = false;
}

void Cordons::mark(NodeTable& nodes) {
    std::vector<Member>& members = nodes.members();
    ++marks_;
    shown_ = nodes.cordoned();
    open_.reset();
    if (nodes_.empty() && shown_.empty()) return;
    const OpenNodes open = open_nodes(members);
    const Seconds now = host_.now();
    for (Member& member : members) {
        if (member.state == Member::State::dead) continue;
        NodeCordon& cordon = nodes_[member.id];
        cordon.seen_by = marks_;
        take_answer(cordon);
        member.cordoned = shown_.contains(member.id);
        member.can_cordon = cordon.resizable && may_cordon(member, open);
        // Ray starts its idle clock again at every resize.
        const bool resized = member.cordoned || cordon.shrunk;
        const Seconds since = std::min(now - member.idle, resized ? cordon.idle_since.value_or(now) : now);
        cordon.idle_since = member.idle > 0 ? std::optional(since) : std::nullopt;
        if (resized && member.idle > 0) member.idle = std::max(member.idle, now - since);
    }
    std::erase_if(nodes_, [&](const auto& known) { return known.second.seen_by != marks_; });
}

bool Cordons::unsettled() const {
    return std::ranges::any_of(shown_, [&](const auto& shown) {
        const auto known = nodes_.find(shown.first);
        return shown.second || known == nodes_.end() || !known->second.wanted;
    });
}

/// Shrinks the resources in `totals` if the cordon is wanted, and restores them if not.
void Cordons::resize(const std::string& node_id, NodeCordon& cordon, const Resources& totals) {
    const Endpoint* raylet = raylets_.endpoint(node_id);
    // Two calls in flight could land in either order.
    if (raylet == nullptr || cordon.call != nullptr) return;
    wire::ResizeCall call;
    for (const auto& [name, total] : totals) {
        quantity_named(name, *call.mutable_totals()).set_amount(cordon.wanted ? 0 : to_units(total));
        quantity_named(std::string(real_total_prefix) + name, *call.mutable_totals())
            .set_amount(cordon.wanted ? to_units(total) : 0);
    }
    cordon.call = gcs_.resize(*raylet, call);
    cordon.call_lifts = !cordon.wanted;
    cordon.shrunk |= cordon.wanted;
}

void Cordons::bring_in_line(const Member& node, NodeCordon& cordon) {
    const auto shown = shown_.find(node.id);
    const bool is_shown = shown != shown_.end();
    const bool due = cordon.wanted ? !is_shown || shown->second || !cordon.shrunk : is_shown || cordon.shrunk;
    if (!due) return;
    cordon.totals = withheld_totals(node);
    resize(node.id, cordon, cordon.totals);
}

void Cordons::set(const std::string& node_id, bool cordoned, const std::vector<Member>& members) {
    const Member* node = member_with(node_id, members);
    if (node == nullptr || node->state != Member::State::running) return;
    NodeCordon& cordon = nodes_[node_id];
    if (!open_) open_ = open_nodes(members);
    cordon.wanted = cordoned && node->can_cordon && may_cordon(*node, *open_);
    if (!cordon.wanted && !shown_.contains(node_id)) {
        open_.reset();
    } else if (const auto type = open_->find(node->node_type); type != open_->end()) {
        std::erase(type->second, node);
        if (type->second.empty()) open_->erase(type);
    }
    bring_in_line(*node, cordon);
}

void Cordons::maintain(const std::vector<Member>& members) {
    const OpenNodes open = open_nodes(members);
    open_.reset();
    untried_.clear();
    for (const Member& member : members) {
        // A draining node takes no work in any case.
        if (member.head || member.state != Member::State::running) continue;
        NodeCordon& cordon = nodes_[member.id];
        cordon.wanted = cordon.wanted && cordon.resizable && may_cordon(member, open);
        bring_in_line(member, cordon);
        const bool untried = !cordon.resizable && host_.now() >= cordon.next_trial && is_busy_worker(member);
        if (untried && !cordon.shrunk && cordon.call == nullptr) untried_.push_back(member.id);
    }
}

void Cordons::try_some_raylets() {
    for (int trials = 0; trials < most_trials_at_once && !untried_.empty(); ++trials, untried_.pop_back()) {
        const auto known = nodes_.find(untried_.back());
        if (known != nodes_.end()) resize(known->first, known->second, {});
    }
}

void Cordons::lift_own(Deadline deadline) {
    if (std::ranges::none_of(nodes_, [](const auto& known) { return known.second.shrunk; })) return;
    // The calls in flight get half of the time.
    gcs_.finish_raylet_calls(deadline - (deadline - Deadline::clock::now()) / 2);
    for (auto& [id, cordon] : nodes_) {
        take_answer(cordon);
        cordon.wanted = false;
        if (cordon.shrunk) resize(id, cordon, cordon.totals);
    }
    gcs_.finish_raylet_calls(deadline);
}

}  // namespace trimtab::ray
