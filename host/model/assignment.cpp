#include "host/model/assignment.hpp"

#include <boost/container_hash/hash.hpp>
#include <span>

namespace trimtab::host {
namespace {

void mix(std::size_t& hash, const Request& request) {
    for (const auto& [name, amount] : request.resources) {
        boost::hash_combine(hash, std::hash<std::string>{}(name));
        boost::hash_combine(hash, amount);
    }
    for (const Selector& selector : request.selectors) {
        boost::hash_combine(hash, selector.size());
        for (const Term& term : selector) boost::hash_combine(hash, std::tie(term.key, term.values, term.negated));
    }
}

}  // namespace

std::uint64_t fingerprint(const Snapshot& snapshot, WorkRef work) {
    auto hash = static_cast<std::size_t>(work.kind);
    switch (work.kind) {
        case WorkRef::Kind::demand: mix(hash, snapshot.demand[work.index].request); break;
        case WorkRef::Kind::headroom: mix(hash, snapshot.headroom[work.index].request); break;
        case WorkRef::Kind::minimum: mix(hash, snapshot.minimum[work.index].request); break;
        case WorkRef::Kind::gang: {
            const Gang& gang = snapshot.gangs[work.index];
            boost::hash_combine(hash, gang.id.empty() ? work.index : std::hash<std::string>{}(gang.id));
            boost::hash_combine(hash, work.bundle);
        }
    }
    return hash;
}

Assignment assignment_of(const Snapshot& snapshot, const std::vector<Hold>& holds) {
    Assignment assignment;
    for (const Hold& hold : holds) {
        const Gang* gang = hold.work.kind == WorkRef::Kind::gang ? &snapshot.gangs[hold.work.index] : nullptr;
        if (gang == nullptr || gang->strategy != Strategy::strict_pack) {
            assignment.push_back({fingerprint(snapshot, hold.work), hold.count, hold.work.index});
        } else if (std::ranges::all_of(std::span(gang->bundles).first(hold.work.bundle), std::logical_not{},
                                       &Demand::count)) {
            // The planner knows such a gang as one request, named after its first bundle.
            assignment.push_back({fingerprint(snapshot, hold.work), 1, hold.work.index});
        }
    }
    return assignment;
}

}  // namespace trimtab::host
