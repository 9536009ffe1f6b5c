#pragma once

#include "host/loop/strategies.hpp"
#include "tests/faults/faulty_parts.hpp"

namespace trimtab::test {

/// The default strategies, as real plugins, and a tally of what they bring about.
class ShippedStrategies {
public:
    ShippedStrategies(Environment& environment, Tally& tally) : environment_(environment), tally_(tally) {}

    /// Adds, at zero, everything that is tallied.
    static void add_names(Tally& tally);

    /// Makes new instances, as a new process does.
    host::AdviseFunction start();
    /// Tallies what changed in the cluster and the journal during a tick, and what a crash came in the middle of.
    void after_tick(bool crashed);

private:
    void note(const std::vector<host::StrategyAdvice>& answers, const host::Snapshot& snapshot);
    void count(std::string_view name, std::int64_t times = 1) { tally_[std::string(name)] += times; }

    Environment& environment_;
    Tally& tally_;
    std::optional<host::Strategies> instances_;
    bool holding_ = false;
    std::set<std::string> cordoned_;                        ///< nodes
    std::map<std::string, host::Removal::Phase> replaced_;  ///< by machine
};

}  // namespace trimtab::test
