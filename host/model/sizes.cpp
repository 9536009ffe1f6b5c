#include "host/model/sizes.hpp"

namespace trimtab::host {

void learn_sizes(const Rules& rules, const std::vector<Node>& nodes, LearnedSizes& sizes) {
    for (const Node& node : nodes) {
        // A head often holds resources back, so it says nothing about the workers of its type.
        const NodeType* type = node.measured && node.joined() && !node.head ? rules.find_type(node.type) : nullptr;
        if (type == nullptr) continue;
        Resources& size = sizes[type->name];
        for (const auto& [name, declared] : type->resources) {
            size[name] = std::max(size[name], amount_of(node.total, name));
        }
    }
}

const Resources& real_size(const NodeType& type, const LearnedSizes& sizes) {
    const auto learned = sizes.find(type.name);
    return learned == sizes.end() ? type.resources : learned->second;
}

}  // namespace trimtab::host
