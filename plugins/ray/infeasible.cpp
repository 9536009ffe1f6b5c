#include "plugins/ray/infeasible.hpp"

#include <set>

#include "plugins/ray/node_types.hpp"
#include "plugins/ray/reading.hpp"

namespace trimtab::ray {
namespace {

constexpr std::string_view model_prefix = "accelerator_type:";

bool has_unnamed_accelerator(const NodeType& type) {
    const auto names_model = [](const auto& declared) { return declared.first.starts_with(model_prefix); };
    return has_accelerator(type) && std::ranges::none_of(type.resources, names_model);
}

template <class Capacity>
bool fits(const Resources& asked, const Capacity& holds) {
    return std::ranges::all_of(asked, [&](const auto& item) {
        return is_implicit(item.first) ? item.second <= one : holds(item.first, item.second);
    });
}

/// Looks only at resources. Labels prove nothing: Ray shows only the first selector of a task that has fallbacks, and
/// adds labels that no type declares.
class FeasibilityCheck {
public:
    FeasibilityCheck(const Report& report, const std::vector<Member>& members) : report_(report), members_(members) {}

    bool is_impossible(const Resources& asked) const {
        const auto node_holds = [&](const Member& member) {
            return fits(
                asked, [&](const std::string& name, Amount amount) { return amount <= amount_of(member.total, name); });
        };
        const auto type_holds = [&](const NodeType& type) {
            return fits(asked, [&](const std::string& name, Amount amount) {
                return amount <= amount_of(type.resources, name) + amount_of(type.leader_resources, name) ||
                       may_be_detected(name, type) || is_starting(name);
            });
        };
        return std::ranges::none_of(members_, node_holds) && std::ranges::none_of(report_.node_types, type_holds);
    }

    /// Bundles that are possible one by one may still be impossible together, if their sizes are all known.
    bool is_impossible(const Gang& gang) const {
        const auto impossible = [&](const Demand& bundle) { return is_impossible(bundle.request.resources); };
        const auto uncertain = [&](const Demand& bundle) {
            return !bundle.request.selectors.empty() ||
                   std::ranges::any_of(bundle.request.resources,
                                       [&](const auto& item) { return is_detectable(item.first); });
        };
        return std::ranges::any_of(gang.bundles, impossible) || std::ranges::none_of(gang.bundles, uncertain);
    }

private:
    bool is_detectable(const std::string& resource) const {
        return std::ranges::any_of(report_.node_types,
                                   [&](const NodeType& type) { return may_be_detected(resource, type); });
    }

    bool is_starting(const std::string& resource) const {
        return names_a_node(resource) && std::ranges::any_of(report_.pending, [&](const PendingHost& host) {
                   return resource == "node:" + host.address;
               });
    }

    const Report& report_;
    const std::vector<Member>& members_;
};

/// The impossible shapes among `waiting` for which the host found every request infeasible.
std::set<Resources> infeasible_shapes(const std::vector<Demand>& waiting, const std::vector<Demand>& infeasible,
                                      const FeasibilityCheck& check) {
    std::set<Request> reported;
    for (const Demand& row : infeasible) reported.insert(row.request);
    std::set<Resources> shapes;
    for (const Demand& row : waiting) {
        if (reported.contains(row.request) && check.is_impossible(row.request.resources)) {
            shapes.insert(row.request.resources);
        }
    }
    for (const Demand& row : waiting) {
        if (!reported.contains(row.request)) shapes.erase(row.request.resources);
    }
    return shapes;
}

/// Ray compares the numbers exactly, so it is given back its own records. Each shape is taken once.
bool take(std::set<Resources>& shapes, const wire::Request& request) {
    const auto resources = resources_of(request);
    return resources && shapes.erase(*resources) > 0;
}

void add_gangs(const Report& report, const wire::State& state, const std::vector<Gang>& waiting,
               const FeasibilityCheck& check, wire::Report& message) {
    std::set<std::string> ids(report.infeasible_gangs.begin(), report.infeasible_gangs.end());
    for (const Gang& gang : waiting) {
        if (ids.contains(gang.id) && !check.is_impossible(gang)) ids.erase(gang.id);
    }
    for (const wire::Gang& gang : state.gangs()) {
        if (ids.contains(id_of(gang))) *message.add_infeasible_gangs() = gang;
    }
}

}  // namespace

bool may_be_detected(std::string_view resource, const NodeType& type) {
    if (type.resources.contains(resource)) return false;
    if (resource.starts_with(model_prefix)) return has_unnamed_accelerator(type);
    if (resource.starts_with("TPU-")) return type.resources.contains("TPU") && type.leader_resources.empty();
    return resource == "CPU" || resource == "memory" || resource == "object_store_memory";
}

bool has_infeasible(const Report& report) {
    return !report.infeasible.empty() || !report.infeasible_gangs.empty() || !report.infeasible_minimum.empty();
}

void add_infeasible(const Report& report, const wire::State& state, const NodeTable& nodes, wire::Report& message) {
    // With no types at all, a provider has yet to supply them.
    if (report.node_types.empty() || !has_infeasible(report)) return;
    const Observation observation = read_state(state, nodes).observation;
    // A GCS that keeps its state outlives its head node, and what the next one will hold is unknown.
    if (std::ranges::none_of(nodes.members(), &Member::head)) return;
    const FeasibilityCheck check(report, nodes.members());

    std::set<Resources> shapes = infeasible_shapes(observation.demand, report.infeasible, check);
    for (const wire::Demand& row : state.demand()) {
        if (take(shapes, row.request())) *message.add_infeasible() = row.request();
    }

    add_gangs(report, state, observation.gangs, check, message);

    shapes = infeasible_shapes(observation.minimum, report.infeasible_minimum, check);
    for (const wire::Minimum& minimum : state.minimums()) {
        const auto reported = [&](const wire::Demand& row) { return take(shapes, row.request()); };
        if (std::ranges::any_of(minimum.rows(), reported)) *message.add_infeasible_minimums() = minimum;
    }
}

}  // namespace trimtab::ray
