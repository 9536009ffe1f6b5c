#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "planner/namespace.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::planner {

/// CPU, memory, the object store and GPU, which every host has a place for. Other resources are listed sparsely.
inline constexpr std::uint32_t common_columns = column::gpu + 1;
/// Implicit resources are numbered from here, since a host has one unit of each without listing it.
inline constexpr std::uint32_t first_implicit_column = 1U << 31U;

/// Numbers the names of resources. The text must outlive it.
class Columns {
public:
    /// `no_index` if the name has no column.
    std::uint32_t find(std::string_view name) const {
        using namespace std::string_view_literals;
        if (name == "CPU"sv) return column::cpu;
        if (name == "memory"sv) return column::memory;
        if (name == "GPU"sv) return column::gpu;
        if (name == "object_store_memory"sv) return column::object_store;
        const auto found = numbers_.find(name);
        return found == numbers_.end() ? no_index : found->second;
    }

    std::uint32_t add(std::string_view name) {
        if (const std::uint32_t known = find(name); known != no_index) return known;
        const bool implicit = is_implicit(name);
        std::vector<std::string_view>& names = implicit ? implicit_ : listed_;
        names.push_back(name);
        return numbers_[name] = static_cast<std::uint32_t>(names.size() - 1) + (implicit ? first_implicit_column : 0);
    }

    std::string_view name(std::uint32_t column) const {
        return column < first_implicit_column ? listed_[column] : implicit_[column - first_implicit_column];
    }
    /// These two are in order of column.
    std::span<const std::string_view> listed() const { return listed_; }
    std::span<const std::string_view> implicit() const { return implicit_; }

private:
    std::vector<std::string_view> listed_{"CPU", "memory", "object_store_memory", "GPU"};
    std::vector<std::string_view> implicit_;
    boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> numbers_;
};

}  // namespace trimtab::planner
