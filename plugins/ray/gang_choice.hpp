// The host takes a gang as one list of bundles. Where Ray leaves a choice of lists, or of a domain such as a zone or a
// rack that all bundles have to share, it is made here.
#pragma once

#include <set>

#include "plugins/ray/node_types.hpp"
#include "plugins/ray/reading.hpp"

namespace trimtab::ray {

class GangChoice {
public:
    /// Types that have failed lately are chosen last.
    void note(const std::vector<Failure>& failures);
    /// Sets the bundles of each gang that leaves a choice. A choice stands until one of its types fails.
    void choose(ParsedState& parsed, const NodeTypes& types);

private:
    std::set<std::string> failing_;
    std::map<std::string, std::vector<Demand>> chosen_;
};

}  // namespace trimtab::ray
