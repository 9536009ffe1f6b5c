#pragma once

#include "planner/formats/placements.hpp"
#include "tools/requests/reservations.hpp"

namespace trimtab::tools {

/// Places requests on the live cluster, with a policy instance of its own. Any thread may call it.
class LivePlacer {
public:
    struct Setup {
        PluginSpec policy;
        Seconds lease = 0;
    };

    /// `services.now` is its clock too.
    LivePlacer(Setup setup, const NodeViewSource& view_source, Services services);

    /// Takes effect with the next batch, so it waits for none. Reservations stay.
    void reconfigure(Setup setup) { setup_.set(std::move(setup)); }

    /// From the JSON of a POST to that of its reply. If it throws, nothing of the batch is reserved.
    std::string place(std::string_view body);

private:
    struct NodeState {
        std::shared_ptr<const NodeReport> report;
        Reservations reservations;
        bool stale = true;  ///< the placer's node is not the report less the reservations
    };

    void set_policy(const PluginSpec& policy);
    void apply_view(const NodeView& view);
    void refresh();
    void reserve(const PlacementRequest& request, const PlacementReply& reply, Seconds until);

    const NodeViewSource& view_source_;
    Services services_;
    Latest<Setup> setup_;

    std::mutex mutex_;
    PluginSpec policy_;
    std::optional<Placer> placer_;
    std::shared_ptr<const NodeView> applied_view_;
    std::map<std::string, NodeState, std::less<>> nodes_;
};

}  // namespace trimtab::tools
