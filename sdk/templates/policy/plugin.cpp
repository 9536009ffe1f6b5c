#include <trimtab/policy.hpp>

class MyPolicy : public trimtab::RankingPolicy {
public:
    // Asked of each node that has room for the request. The highest wins.
    double rank(const trimtab::Placement& placement, std::uint32_t node) override {
        return -trimtab::to_units(placement.nodes().available(trimtab::column::cpu)[node]);
    }
};

TRIMTAB_POLICY(MyPolicy, "@NAME@", "Takes the node with the least free CPU");
