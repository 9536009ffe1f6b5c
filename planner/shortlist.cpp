#include "planner/shortlist.hpp"

namespace trimtab::planner {

Shortlist::Shortlist(const Problem& problem, const PluginSpec& policy, const Services& services)
    : problem_(problem), policy_(policy, services), lent_labels_(problem.nodes.size()) {}

/// The common columns, and then the others that the request needs.
void Shortlist::show_columns(std::span<const std::uint32_t> rows, const FirstFit& free, std::span<const Need> needs) {
    boost::container::small_vector<std::uint32_t, 8> columns{column::cpu, column::memory, column::object_store,
                                                             column::gpu};
    needs_.assign(needs.begin(), needs.end());
    for (Need& need : needs_) {
        if (need.column >= common_columns)
            columns.push_back(std::exchange(need.column, static_cast<std::uint32_t>(columns.size())));
    }
    amounts_.resize(2 * columns.size() * rows.size());
    resources_.clear();
    total_.clear();
    available_.clear();
    Amount* next = amounts_.data();
    for (const std::uint32_t column : columns) {
        resources_.push_back(detail::lend(problem_.columns.name(column)));
        total_.push_back(next);
        for (const std::uint32_t row : rows) *next++ = problem_.nodes.total(row).of(column);
        available_.push_back(next);
        for (const std::uint32_t row : rows) *next++ = free[row].free(column);
    }
}

void Shortlist::show_nodes(std::span<const std::uint32_t> rows, const FirstFit& free) {
    ids_.clear();
    labels_.clear();
    gpu_free_.clear();
    gpu_offsets_.assign(1, 0);
    for (const std::uint32_t row : rows) {
        if (!lent_labels_[row]) lent_labels_[row] = detail::lend(arena_, problem_.nodes.node(row).labels);
        ids_.push_back(detail::lend(problem_.nodes.id(row)));
        labels_.push_back(*lent_labels_[row]);
        for (const Amount device : free[row].devices()) gpu_free_.push_back(device);
        gpu_offsets_.push_back(static_cast<std::uint32_t>(gpu_free_.size()));
    }
    eligible_.assign(rows.size(), 1);
}

std::span<const trimtab_pick> Shortlist::ask(std::span<const std::uint32_t> rows, const FirstFit& free,
                                             const PendingItem& pending, bool repeat) {
    show_columns(rows, free, problem_.shapes[pending.shape].needs);
    show_nodes(rows, free);
    const trimtab_nodes view{.struct_size = TRIMTAB_NODES_SIZE,
                             .count = static_cast<std::uint32_t>(rows.size()),
                             .generation = ++generation_,
                             .resources = {resources_.data(), resources_.size()},
                             .ids = ids_.data(),
                             .labels = labels_.data(),
                             .total = total_.data(),
                             .available = available_.data(),
                             .gpu_offsets = gpu_offsets_.data(),
                             .gpu_free = gpu_free_.data()};
    return policy_.ask(&view, {.needs = needs_,
                               .eligible = eligible_,
                               .count = pending.left,
                               .max_per_node = pending.apart == no_index ? unlimited : 1,
                               .flags = TRIMTAB_PLACE_HYPOTHETICAL | detail::flag_if(repeat, TRIMTAB_PLACE_REPEAT)});
}

}  // namespace trimtab::planner
