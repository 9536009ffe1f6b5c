#pragma once

#include <span>

#include "host/model/snapshot.hpp"
#include "planner/namespace.hpp"
#include "trimtab/detail/marshal.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::planner {

/// Nodes as the columns that a policy reads, with a record of what is free. Resource names are interned here.
class NodeTable {
public:
    /// The nodes must outlive the table. Its rows are in order of id.
    explicit NodeTable(std::vector<const Node*> nodes);
    /// Continues `previous` after nodes have joined or left; `nodes` must be in order of id. Each has its row there,
    /// whose free amounts it keeps, or else `no_index`.
    NodeTable(std::vector<const Node*> nodes, const NodeTable& previous, std::vector<std::uint32_t> previous_rows);

    std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
    const Node& node(std::uint32_t row) const { return *nodes_[row]; }
    std::span<const std::uint32_t> previous_rows() const { return previous_rows_; }
    /// `no_index` if there is no such node.
    std::uint32_t find(std::string_view id) const;

    /// The resource's column, which is added if this is its first use.
    std::uint32_t column(std::string_view resource);
    /// In order of column, without zeros, and with a GPU amount above one rounded up to whole devices.
    std::vector<Need> needs(const Resources& resources);
    const std::vector<std::string>& resources() const { return resources_; }

    /// Whether the node could hold such a request if it were empty.
    bool could_hold(std::uint32_t row, std::span<const Need> needs) const;
    /// For reading; valid until a column is added.
    Nodes columns() const { return Nodes(&view_); }

    /// Takes the resources of `count` requests, which must have room. A share goes on device `gpu`, or by default on
    /// the fullest that fits. The devices used are appended to `devices`, once for each request and device.
    void take(std::uint32_t row, std::span<const Need> needs, std::int64_t count, std::uint32_t gpu = no_index,
              std::vector<std::uint32_t>* devices = nullptr);
    /// Undoes `take`.
    void give_back(std::uint32_t row, std::span<const Need> needs, std::int64_t count,
                   std::span<const std::uint32_t> devices);
    /// Makes all of every node's total available.
    void free_everything();

    /// The view for one policy call. Its `changed` lists the rows touched since the previous one.
    const trimtab_nodes* show();

private:
    std::uint32_t add_column(std::string_view resource, const NodeTable* previous);
    void fill_view(const NodeTable* previous);
    void touch(std::uint32_t row);
    std::span<Amount> gpus(std::uint32_t row);

    std::vector<const Node*> nodes_;
    std::vector<std::uint32_t> previous_rows_;
    std::vector<std::string> resources_;
    std::map<std::string, std::uint32_t, std::less<>> columns_;
    std::vector<std::vector<Amount>> total_;
    std::vector<std::vector<Amount>> available_;
    std::vector<std::uint32_t> gpu_offsets_;
    std::vector<Amount> gpu_free_;
    std::vector<std::uint8_t> touched_;
    std::vector<std::uint32_t> changed_;
    std::vector<std::uint32_t> shown_changed_;

    detail::Arena arena_;
    std::vector<trimtab_str> resource_views_;
    std::vector<const Amount*> total_views_;
    std::vector<const Amount*> available_views_;
    trimtab_nodes view_{};
};

}  // namespace trimtab::planner
