// A client token stops a second launch only within one zone. So where each launch was last sent is kept on disk, and a
// repeat goes there first, even after a restart.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace trimtab::aws {

struct Attempt {
    std::string subnet;
    std::int64_t count = 0;
};

/// A file for each launch key. Threads may use it for different keys. It throws std::system_error.
class Attempts {
public:
    explicit Attempts(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// The attempt that EC2 has not refused, if there is one.
    std::optional<Attempt> find(const std::string& key) const;
    /// Returns once it is on the disk.
    void record(const std::string& key, const Attempt& attempt) const;
    void forget(const std::string& key) const;

private:
    std::filesystem::path folder_;
};

}  // namespace trimtab::aws
