// Empties nodes: a drain, and then one actor after another is restarted elsewhere.
#pragma once

#include "plugins/ray/work_list.hpp"

namespace trimtab::ray {

class Mover {
public:
    /// What the caller is to send to Ray, and to tell the host.
    struct Step {
        std::vector<Drain> drains;
        std::vector<DrainReply> refusals;
    };

    Mover(Host host, Gcs& gcs, ActorList& actors, RayletWatch& raylets, const WorkList& work)
        : host_(host), gcs_(gcs), actors_(actors), raylets_(raylets), work_(work), began_(host.now()) {}

    const Moves& moves() const { return moves_; }
    void order(const Drain& drain);
    /// Takes each move as far as it can go without waiting.
    Step step(const std::vector<Member>& members, bool dataset_runs, Deadline deadline);
    /// Keeps an idle node for each replica that has been ended, until Serve asks for its successor.
    void add_demand(Observation& observation) const;

private:
    /// What the moves of one step share.
    struct Pass {
        const std::vector<Member>& members;
        bool dataset_runs;
        Deadline deadline;
        std::optional<bool> listed{};
        Step step{};
    };

    /// A drain cannot be undone, nor can a kill, so each rests on a list of this step. Gives whether there is one.
    bool list_anew(Pass& pass);
    /// Gives false if the move is refused.
    bool advance(const Member& node, Move& move, Pass& pass);
    bool is_over(const Move::Restart& restart);
    bool is_serving(const Actor& replica);
    const Actor* successor_in(const Move::Restart& restart) const;
    bool can_spare(const Actor& replica);
    const Actor* next_actor(const Member& node, const std::vector<Member>& members, bool dataset_runs);
    void begin_restart(const Actor& actor, Move& move, Deadline deadline);

    Host host_;
    Gcs& gcs_;
    ActorList& actors_;
    RayletWatch& raylets_;
    const WorkList& work_;
    Seconds began_;
    Moves moves_;
};

}  // namespace trimtab::ray
