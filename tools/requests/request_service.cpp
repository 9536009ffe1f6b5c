#include "tools/requests/request_service.hpp"

#include "tools/requests/coordinator.hpp"
#include "tools/requests/live_placer.hpp"

namespace trimtab::tools {

struct RequestService::Impl {
    Impl(const Config& config, const PluginSpecs& specs, Services services)
        : coordinator(config.state_dir / "requests.sqlite", view_source, services.now),
          placer({specs.policy, config.placement_lease}, view_source, std::move(services)) {
        view_source.set_rules(config.rules);
    }

    NodeViewSource view_source;
    Coordinator coordinator;
    LivePlacer placer;
};

RequestService::RequestService(Cluster& cluster, const Config& config, const PluginSpecs& specs, Services services)
    : cluster_(cluster), impl_(std::make_unique<Impl>(config, specs, std::move(services))) {}

RequestService::~RequestService() = default;

void RequestService::reconfigure(const Config& config, const PluginSpecs& specs) {
    impl_->view_source.set_rules(config.rules);
    impl_->placer.reconfigure({specs.policy, config.placement_lease});
}

Routes RequestService::routes(const StatusSections& /*sections*/) {
    Impl* impl = impl_.get();
    const auto json = [](std::string body) { return Reply{200, std::move(body), "application/json"}; };
    const auto get = [=](const HttpRequest& request) { return json(impl->coordinator.allocated_json(request.id)); };
    const auto put = [=](const HttpRequest& request) {
        impl->coordinator.put(request.id, request.body);
        return get(request);
    };
    const auto cancel = [=](const HttpRequest& request) {
        impl->coordinator.cancel(request.id);
        return get(request);
    };
    const auto place = [=](const HttpRequest& request) { return json(impl->placer.place(request.body)); };
    return {{"GET", "/v1/requests/{id}", get},
            {"PUT", "/v1/requests/{id}", put},
            {"DELETE", "/v1/requests/{id}", cancel},
            {"POST", "/v1/placements", place}};
}

StatusSections RequestService::status_sections() {
    return {{"requesters", [this] { return impl_->coordinator.requesters(); }}};
}

Observation RequestService::observe(Seconds timeout) {
    Observation observation;
    try {
        observation = cluster_.observe(timeout);
    } catch (...) {
        impl_->view_source.mark_stale();
        throw;
    }
    impl_->view_source.update(observation.members);
    own_minimum_ = observation.minimum;
    requested_ = impl_->coordinator.minimum();
    std::ranges::copy(requested_, std::back_inserter(observation.minimum));
    return observation;
}

Difference RequestService::check(Seconds timeout) {
    try {
        const bool asked = impl_->view_source.awaited() || impl_->coordinator.minimum() != requested_;
        return asked ? Difference::urgent : cluster_.check(timeout);
    } catch (...) {
        impl_->view_source.mark_stale();
        throw;
    }
}

void RequestService::report(const Report& report, Seconds timeout) {
    if (report.infeasible_minimum.empty()) return cluster_.report(report, timeout);
    // The cluster hears only of what it asked for itself.
    std::map<Request, Sum> asked;
    for (const Demand& row : own_minimum_) asked[row.request] += row.count;
    Report own = report;
    for (Demand& row : own.infeasible_minimum) {
        row.count = static_cast<std::int64_t>(std::min<Sum>(row.count, asked[row.request]));
    }
    std::erase_if(own.infeasible_minimum, [](const Demand& row) { return row.count <= 0; });
    cluster_.report(own, timeout);
}

}  // namespace trimtab::tools
