#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>

#include "host/reconciling/lifecycle.hpp"
#include "tools/namespace.hpp"
#include "trimtab/value.hpp"

namespace trimtab::tools {

/// What has happened to each worker. It is kept only in a file, which a thread of its own writes. Nothing depends on
/// that file, so trouble with it is only a warning. Any thread may call this.
class NodeHistory {
public:
    /// Of one worker: the first few, which say why it was bought, and the latest.
    static constexpr std::size_t most_entries = 50;
    static constexpr int most_gone_workers = 10'000;

    struct Entry {
        WorkerId worker = 0;  ///< a later run may give it to another, once this one has gone
        Seconds time = 0;
        std::optional<WorkerState> state;  ///< nothing if it only says that the worker is still there
        std::string reason;
        // Each may be empty, and what is known of it then stays.
        std::string type;
        std::string machine;
        std::string node;
    };

    explicit NodeHistory(const std::filesystem::path& file);
    NodeHistory(const NodeHistory&) = delete;
    NodeHistory& operator=(const NodeHistory&) = delete;
    ~NodeHistory();

    /// Neither waits for the disk.
    void add(std::vector<Entry> entries);
    /// Any other worker has gone unnoticed, as with a journal that was deleted.
    void keep_only(std::vector<Entry> workers);

    /// A list of `time`, `state` and `reason`, oldest first.
    Value of(WorkerId worker);
    /// `id`, `machine`, `type` and `history` of the latest worker with that machine or node, if there was one.
    Value find(const std::string& machine_or_node);

private:
    class File;
    struct Batch {
        std::vector<Entry> entries;
        bool names_every_worker = false;
    };

    void queue(Batch batch);
    /// The caller holds `file_mutex_`.
    void save();
    void keep_saving(const std::stop_token& stop);

    std::mutex file_mutex_;
    std::unique_ptr<File> file_;
    bool failing_ = false;

    std::mutex unsaved_mutex_;
    std::condition_variable_any added_;
    std::vector<Batch> unsaved_;

    std::jthread saver_;
};

}  // namespace trimtab::tools
