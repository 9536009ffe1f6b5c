#include "plugins/ray/actors.hpp"

namespace trimtab::ray {
namespace {

bool is_busy_worker(const Member& member) {
    return !member.head && member.state != Member::State::dead && member.idle == 0;
}

}  // namespace

void ActorWatch::mark(std::vector<Member>& members, Gcs& gcs, const Host& host, Deadline deadline) {
    if (std::ranges::none_of(members, is_busy_worker)) {
        nodes_.clear();
    } else {
        throttle_.when_due(host, [&] {
            const auto actors = gcs.actors(deadline);
            if (!actors) return;
            nodes_.clear();
            for (const Work& actor : *actors) nodes_.insert(actor.node_id);
        });
    }
    for (Member& member : members) member.holds_actor = is_busy_worker(member) && nodes_.contains(member.id);
}

}  // namespace trimtab::ray
