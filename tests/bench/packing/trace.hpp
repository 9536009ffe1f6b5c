// Alibaba's GPU cluster trace of 2023 ("openb"). docs/fragmentation.md says where to get it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace trimtab::packing {

/// The trace counts CPU and GPU in thousandths, and memory in MiB.
inline constexpr std::int64_t whole = 1000;

struct Pod {
    std::int64_t cpu = 0;
    std::int64_t memory = 0;
    std::int64_t gpus = 0;
    std::int64_t share = 0;           ///< of each of its GPUs
    std::vector<std::string> models;  ///< any, if empty

    std::int64_t demand() const { return gpus * share; }
    auto operator<=>(const Pod&) const = default;
};

struct Machine {
    std::int64_t cpu = 0;
    std::int64_t memory = 0;
    std::vector<std::int64_t> devices;
    std::string model;
};

/// The folder `openb` under $TRIMTAB_TEST_DATA, or an empty path if that is unset.
std::filesystem::path trace_folder();

/// Both throw host::InputError.
std::vector<Machine> read_machines(const std::filesystem::path& folder);
std::vector<Pod> read_pods(const std::filesystem::path& folder, const std::string& list);

}  // namespace trimtab::packing
