#pragma once

#include <set>

#include "tools/namespace.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab::tools {

/// Which machines the provider suite can prove to be its own, and so may terminate.
///
/// A launch's key on a machine, or its id in the launch's result, is proof. Some providers give neither, and start
/// machines that join a real cluster. Those are told by counting, which holds only while there is no head to give them
/// work, and no more of the type appear than were asked for.
class Claims {
public:
    /// Why nothing may be launched beside the machines of the first list; empty if it may.
    static std::string objection_to(const std::vector<Machine>& listed);

    /// Comes before the call, whose outcome may stay unknown. False if the key has been used before.
    bool note_request(const Operation& launch);
    void note_grant(const Result& result);
    /// Takes a whole list, and gives the suite's own machines.
    std::vector<Machine> own_among(std::vector<Machine> listed);

    bool launched() const { return !keys_.empty(); }
    /// The machines in the last list that may be the suite's or somebody else's.
    const std::vector<std::string>& disputed() const { return disputed_; }

private:
    std::string node_type_;
    std::int64_t requested_ = 0;
    std::set<std::string> keys_;
    std::set<std::string> proven_;
    std::set<std::string> counted_;
    bool countable_ = true;
    std::vector<std::string> disputed_;
};

}  // namespace trimtab::tools
