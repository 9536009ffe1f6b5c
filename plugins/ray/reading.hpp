// Ray's state in Trimtab's terms.
#pragma once

#include "plugins/ray/node_table.hpp"

namespace trimtab::ray {

/// One way to serve a gang.
struct GangOption {
    std::vector<Demand> bundles;
    /// All its nodes need the same value of this label. May be empty.
    std::string domain_label;
};

struct ParsedState {
    /// Demand, gangs, minimum and session name, each list in an order that does not depend on Ray's.
    Observation observation;
    /// Why records were left out.
    std::vector<std::string> problems;
    /// In order of preference, by id, for the gangs that leave a choice. The observation has the first.
    std::map<std::string, std::vector<GangOption>> gang_options;
};

/// `without_node_copies` leaves those out of the minimum.
ParsedState read_state(const wire::State& state, const NodeTable& nodes, bool without_node_copies = false);
/// A node is never left out for its numbers, since its machine would then seem not to have joined.
Member read_member(const wire::Node& node);

/// Whether a bundle of `request_resources()` has a form in which Ray Data asks for a node, or for the rest of one.
bool is_node_copy(const wire::Request& request);

/// Empty if the record is malformed.
std::optional<Resources> resources_of(const wire::Request& request);
std::optional<Request> request_of(const wire::Request& request);

std::string id_of(const wire::Gang& gang);

/// Such as `CPU_group_<id>` or `CPU_group_0_<id>`: a share of a placed bundle. A user's own `my_group_a` is not one.
bool is_bundle_resource(std::string_view resource);

/// `members` are in order of id. Null if none has it.
const Member* member_with(const std::string& id, const std::vector<Member>& members);

bool has_room(const Member& node, const Request& request);

inline bool is_busy_worker(const Member& member) {
    return !member.head && member.state != Member::State::dead && member.idle == 0;
}

/// Such as `node:10.0.0.1`, which belongs to one machine.
bool names_a_node(std::string_view resource);

}  // namespace trimtab::ray
