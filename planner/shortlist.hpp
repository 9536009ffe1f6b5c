#pragma once

#include "planner/first_fit.hpp"
#include "planner/placement/policy_caller.hpp"
#include "planner/problem.hpp"

namespace trimtab::planner {

/// Asks a policy to choose among some of the nodes. It is shown only those, so a call costs no more in a large cluster.
class Shortlist {
public:
    Shortlist(const Problem& problem, const PluginSpec& policy, const Services& services);

    /// `rows` are in order and all have room. A pick's node is a place in `rows`. Throws PluginError.
    std::span<const trimtab_pick> ask(std::span<const std::uint32_t> rows, const FirstFit& free,
                                      const PendingItem& pending, bool repeat);

private:
    void show_columns(std::span<const std::uint32_t> rows, const FirstFit& free, std::span<const Need> needs);
    void show_nodes(std::span<const std::uint32_t> rows, const FirstFit& free);

    const Problem& problem_;
    PolicyCaller policy_;
    detail::Arena arena_;
    std::vector<std::optional<trimtab_labels>> lent_labels_;  ///< by row, once it has been shown

    // What the view points into.
    std::vector<Need> needs_;
    std::vector<trimtab_str> resources_;
    std::vector<Amount> amounts_;
    std::vector<const Amount*> total_;
    std::vector<const Amount*> available_;
    std::vector<trimtab_str> ids_;
    std::vector<trimtab_labels> labels_;
    std::vector<std::uint32_t> gpu_offsets_;
    std::vector<Amount> gpu_free_;
    std::vector<std::uint8_t> eligible_;
    std::uint64_t generation_ = 0;
};

}  // namespace trimtab::planner
