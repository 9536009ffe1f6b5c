#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>

#include "tools/namespace.hpp"
#include "trimtab/value.hpp"

namespace trimtab::tools {

/// The latest entries of each kind. A thread of its own copies them to a file, for the next run. Nothing depends on
/// that file, so trouble with it is only a warning. Any thread may call this.
class HistoryStore {
public:
    /// These numbers are stored.
    enum class Kind : std::uint8_t { sample = 0, decision = 1, event = 2 };
    /// How many are kept, by kind.
    static constexpr std::array<std::size_t, 3> capacities{4320, 100, 100};

    explicit HistoryStore(const std::filesystem::path& file);
    HistoryStore(const HistoryStore&) = delete;
    HistoryStore& operator=(const HistoryStore&) = delete;
    ~HistoryStore();

    void add(Kind kind, const Value& entry);
    /// A list, oldest first.
    std::string json(Kind kind) const;

private:
    struct Entry {
        std::int64_t number = 0;  ///< rises by one within its kind
        std::shared_ptr<const std::string> json;
    };
    class File;

    std::vector<Entry> entries_after(std::size_t kind, std::int64_t number) const;
    void keep_saving(const std::stop_token& stop);

    mutable std::mutex mutex_;
    std::array<std::deque<Entry>, capacities.size()> entries_;
    std::array<std::int64_t, capacities.size()> saved_{};  ///< the file's latest numbers
    std::unique_ptr<File> file_;
    std::jthread saver_;
};

}  // namespace trimtab::tools
