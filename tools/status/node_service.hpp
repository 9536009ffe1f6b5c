#pragma once

#include <future>

#include "host/daemon/addon.hpp"
#include "tools/status/fleet_copy.hpp"
#include "tools/status/node_history.hpp"

namespace trimtab::tools {

/// Serves each worker and its history. It holds nothing of them until a reader asks; the loop then makes a copy at its
/// next turn.
class NodeService final : public Addon {
public:
    /// Keeps the histories in `state_dir`, which the caller has locked.
    NodeService(const std::filesystem::path& state_dir, std::function<Seconds()> clock);

    /// GET /v1/nodes and /v1/nodes/{id}. The service has to outlive their server.
    Routes routes(const StatusSections& sections) override;

    void worker_changed(const WorkerEvent& event) override { events_.push_back(event); }
    void ticked(const ControlLoop& loop, Planner& planner, Seconds began) override;
    void checked(const ControlLoop& loop, Planner& planner, Seconds began) override;
    void stopping() override;

private:
    using Copy = std::shared_ptr<const FleetCopy>;

    /// What the readers that are waiting share.
    struct Wanted {
        std::promise<Copy> promise;
        std::shared_future<Copy> copy = promise.get_future();
    };

    void record_events(const ControlLoop& loop);
    void serve_readers(const ControlLoop& loop);
    Copy await_copy();
    std::string list_json();
    Value one_worker(const std::string& name);

    std::function<Seconds()> clock_;
    NodeHistory history_;

    // The loop's thread alone uses these.
    std::vector<WorkerEvent> events_;
    bool has_ticked_ = false;

    std::mutex mutex_;
    std::optional<Wanted> wanted_;
    bool stopped_ = false;
};

}  // namespace trimtab::tools
