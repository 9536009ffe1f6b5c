#include "tools/cost/job_shares.hpp"

#include <algorithm>

namespace trimtab::tools {
namespace {

using JobWeights = std::map<std::string_view, double>;

constexpr std::size_t max_job_bytes = 100;

std::string_view job_of(const RunningWork& work) {
    return work.job.empty() ? no_job::unknown : std::string_view(work.job).substr(0, max_job_bytes);
}

double held_by(const RunningWork& work, std::string_view resource) {
    return static_cast<double>(amount_of(work.demand.request.resources, resource)) *
           static_cast<double>(work.demand.count);
}

/// Each job weighs as much as the largest fraction that it holds of any of the node's resources.
JobWeights dominant_shares(const Node& node) {
    JobWeights weights;
    for (const auto& [resource, total] : node.total) {
        // Nobody reserves the object store, and a node's own name is asked for only to get onto it.
        if (total <= 0 || resource == "object_store_memory" || resource.starts_with("node:")) continue;
        auto unlisted = static_cast<double>(total - amount_of(node.available, resource));
        JobWeights held;
        for (const RunningWork& work : node.work) {
            const double amount = held_by(work, resource);
            if (amount > 0) held[job_of(work)] += amount;
            unlisted -= amount;
        }
        if (unlisted > 0) held[no_job::unknown] += unlisted;
        for (const auto& [job, amount] : held)
            weights[job] = std::max(weights[job], amount / static_cast<double>(total));
    }
    return weights;
}

/// For work that reserves nothing, and still keeps the node.
JobWeights equal_shares(const Node& node) {
    JobWeights weights;
    for (const RunningWork& work : node.work) {
        if (!work.job.empty()) weights[job_of(work)] = 1;
    }
    if (weights.empty()) weights[node.work.empty() ? no_job::idle : no_job::unknown] = 1;
    return weights;
}

}  // namespace

JobWeights job_shares(const Node& node) {
    JobWeights weights = dominant_shares(node);
    if (weights.empty()) weights = equal_shares(node);
    double sum = 0;
    for (const auto& [job, weight] : weights) sum += weight;
    for (auto& [job, weight] : weights) weight /= sum;
    return weights;
}

}  // namespace trimtab::tools
