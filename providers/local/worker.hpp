// One "machine": Ray's command line under a small supervisor, whose own arguments say whose machine it is. The
// process table is thus the only record that there has to be.
#pragma once

#include "ray_start.hpp"
#include "session.hpp"

namespace trimtab::local {

class Worker {
public:
    /// Ray starts once the workers before it have, or have had `turn` seconds each. Throws std::system_error.
    static Worker start(const std::string& owner, Machine machine, const RayStart& ray,
                        const std::filesystem::path& log, std::int64_t turn);
    static std::vector<Worker> find(const std::string& owner);
    /// One line, from the end of a worker's log.
    static std::string why_it_ended(std::string output);

    /// As of the last `refresh`. The message of its failure is the end of its log, secrets and all.
    const Machine& machine() const { return machine_; }
    bool ended() const { return ended_; }
    bool terminating() const { return kill_at_.has_value(); }

    void refresh(Seconds now);
    /// Asks it to stop, so that Ray learns of it at once. A `refresh` after `kill_at` kills it.
    void terminate(Seconds kill_at);

private:
    Worker(Machine machine, Session session, Descriptor log)
        : machine_(std::move(machine)), session_(session), log_(std::move(log)) {}

    void stop_once_raylet_has_gone();
    std::string log_tail(std::size_t limit) const;

    Machine machine_;
    Session session_;
    Descriptor log_;
    std::optional<Seconds> kill_at_;
    bool asked_to_stop_ = false;
    bool ended_ = false;
};

}  // namespace trimtab::local
