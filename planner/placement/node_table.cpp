#include "planner/placement/node_table.hpp"

#include <atomic>

#include "planner/placement/devices.hpp"

namespace trimtab::planner {
namespace {

/// Unique across tables, since one policy instance may be shown several in turn.
std::uint64_t next_generation() {
    static std::atomic<std::uint64_t> generation = 0;
    return ++generation;
}

const std::string& id_of(const Node* node) {
    return node->id;
}

}  // namespace

NodeTable::NodeTable(std::vector<const Node*> nodes) : nodes_(std::move(nodes)), touched_(nodes_.size()) {
    std::ranges::sort(nodes_, {}, id_of);
    for (const char* resource : {"CPU", "memory", "object_store_memory", "GPU"}) column(resource);
    fill_view(nullptr);
}

NodeTable::NodeTable(std::vector<const Node*> nodes, const NodeTable& previous,
                     std::vector<std::uint32_t> previous_rows)
    : nodes_(std::move(nodes)), previous_rows_(std::move(previous_rows)), touched_(nodes_.size()) {
    for (const std::string& resource : previous.resources_) add_column(resource, &previous);
    fill_view(&previous);
    for (std::uint32_t row = 0; row < size(); ++row) {
        if (previous_rows_[row] != no_index && previous.touched_[previous_rows_[row]] != 0) touch(row);
    }
    view_.previous_generation = previous.view_.generation;
    view_.previous_index = previous_rows_.data();
}

void NodeTable::fill_view(const NodeTable* previous) {
    gpu_offsets_.push_back(0);
    for (std::uint32_t row = 0; row < size(); ++row) {
        const bool kept = previous != nullptr && previous_rows_[row] != no_index;
        const std::span<const Amount> known =
            kept ? previous->columns().gpus(previous_rows_[row]) : node(row).gpus_free;
        if (known.empty()) {
            append_devices(gpu_free_, total_[column::gpu][row], available_[column::gpu][row]);
        } else {
            gpu_free_.insert(gpu_free_.end(), known.begin(), known.end());
        }
        gpu_offsets_.push_back(static_cast<std::uint32_t>(gpu_free_.size()));
    }

    view_.struct_size = TRIMTAB_NODES_SIZE;
    view_.count = size();
    view_.ids = arena_.map(nodes_, [](const Node* node) { return detail::lend(node->id); });
    view_.labels = arena_.map(nodes_, [&](const Node* node) { return detail::lend(arena_, node->labels); });
    view_.gpu_offsets = gpu_offsets_.data();
    view_.gpu_free = gpu_free_.data();
}

std::uint32_t NodeTable::find(std::string_view id) const {
    const auto found = std::ranges::lower_bound(nodes_, id, std::less<>{}, id_of);
    return found != nodes_.end() && (*found)->id == id ? static_cast<std::uint32_t>(found - nodes_.begin()) : no_index;
}

std::uint32_t NodeTable::column(std::string_view resource) {
    if (const auto found = columns_.find(resource); found != columns_.end()) return found->second;
    return add_column(resource, nullptr);
}

std::uint32_t NodeTable::add_column(std::string_view resource, const NodeTable* previous) {
    const bool implicit = is_implicit(resource);
    std::vector<Amount>& total = total_.emplace_back(size());
    std::vector<Amount>& available = available_.emplace_back(size());
    for (std::uint32_t row = 0; row < size(); ++row) {
        if (previous != nullptr && previous_rows_[row] != no_index) {
            total[row] = previous->total_[total_.size() - 1][previous_rows_[row]];
            available[row] = previous->available_[total_.size() - 1][previous_rows_[row]];
            continue;
        }
        const Node& node = *nodes_[row];
        const auto listed = node.total.find(resource);
        if (listed == node.total.end() && !implicit) continue;
        const bool unlisted = listed == node.total.end();
        total[row] = unlisted ? one : listed->second;
        available[row] = unlisted && !node.available.contains(resource) ? one : amount_of(node.available, resource);
    }

    const auto added = columns_.emplace(resource, resources_.size()).first;
    resources_.push_back(added->first);
    resource_views_.push_back(detail::lend(added->first));
    total_views_.push_back(total.data());
    available_views_.push_back(available.data());
    view_.generation = next_generation();
    view_.resources = {resource_views_.data(), resource_views_.size()};
    view_.total = total_views_.data();
    view_.available = available_views_.data();
    return added->second;
}

std::vector<Need> NodeTable::needs(const Resources& resources) {
    std::vector<Need> needs;
    for (const auto& [name, amount] : resources) {
        if (amount <= 0) continue;
        const std::uint32_t index = column(name);
        const bool whole_devices = index == column::gpu && amount > one;
        needs.push_back({index, 0, whole_devices ? (amount + one - 1) / one * one : amount});
    }
    std::ranges::sort(needs, {}, &Need::column);
    return needs;
}

bool NodeTable::could_hold(std::uint32_t row, std::span<const Need> needs) const {
    return std::ranges::all_of(needs, [&](const Need& need) { return total_[need.column][row] >= need.amount; });
}

void NodeTable::take(std::uint32_t row, std::span<const Need> needs, std::int64_t count, std::uint32_t gpu,
                     std::vector<std::uint32_t>* devices) {
    for (const Need& need : needs) {
        available_[need.column][row] -= need.amount * count;
        if (need.column == column::gpu) take_devices(gpus(row), need.amount, count, gpu, devices);
    }
    touch(row);
}

void NodeTable::give_back(std::uint32_t row, std::span<const Need> needs, std::int64_t count,
                          std::span<const std::uint32_t> devices) {
    for (const Need& need : needs) {
        available_[need.column][row] += need.amount * count;
        if (need.column != column::gpu) continue;
        for (const std::uint32_t device : devices) gpus(row)[device] += std::min(need.amount, one);
    }
    touch(row);
}

void NodeTable::free_everything() {
    for (std::size_t index = 0; index < total_.size(); ++index)
        std::ranges::copy(total_[index], available_[index].begin());
    for (std::uint32_t row = 0; row < size(); ++row) {
        Amount left = total_[column::gpu][row];
        for (Amount& device : gpus(row)) left -= device = std::min(left, one);
    }
    view_.generation = next_generation();
    view_.previous_generation = 0;
}

const trimtab_nodes* NodeTable::show() {
    shown_changed_.swap(changed_);
    changed_.clear();
    for (const std::uint32_t row : shown_changed_) touched_[row] = 0;
    view_.changed = shown_changed_.data();
    view_.changed_count = shown_changed_.size();
    return &view_;
}

void NodeTable::touch(std::uint32_t row) {
    if (std::exchange(touched_[row], 1) == 0) changed_.push_back(row);
}

std::span<Amount> NodeTable::gpus(std::uint32_t row) {
    return {gpu_free_.data() + gpu_offsets_[row], gpu_free_.data() + gpu_offsets_[row + 1]};
}

}  // namespace trimtab::planner
