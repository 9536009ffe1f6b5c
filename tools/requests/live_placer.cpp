#include "tools/requests/live_placer.hpp"

#include <fmt/core.h>

#include "host/api/http_error.hpp"
#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "tools/requests/resource_request.hpp"

namespace trimtab::tools {
namespace {

constexpr std::int64_t max_batch = 100'000;
constexpr std::size_t max_values_in_request = 256;
constexpr std::size_t max_request_text_bytes = 8192;
constexpr std::size_t cache_bytes = std::size_t{4} << 20;

/// The placer remembers each shape, which for a gang is each row.
void limit_shapes(const Field& request) {
    const auto rows = TableReader(request).find("bundles");
    for (const Field& shape : rows ? rows->list() : std::vector{request}) {
        limit_size(shape, max_values_in_request, max_request_text_bytes);
    }
}

std::int64_t size_of(const PlacementRequest& request) {
    std::int64_t bundles = 0;
    if (const auto* gang = std::get_if<Placer::GangShape>(&request)) {
        for (const Placer::Bundles& row : gang->bundles) bundles += row.count;
    }
    return std::max<std::int64_t>(bundles, 1);
}

std::vector<PlacementRequest> read_batch(std::string_view body, Placer& placer) {
    TableReader table(parse_json(without_bom(body), "body"));
    table.find("requests");
    table.finish();
    const Field list = table.require("requests");
    std::vector<PlacementRequest> requests;
    std::int64_t size = 0;
    for (const Field& field : list.list()) {
        limit_shapes(field);
        size += size_of(requests.emplace_back(read_placement_request(field, placer)));
        if (size > max_batch) list.fail(fmt::format("a batch has at most {} requests and bundles of gangs", max_batch));
    }
    return requests;
}

}  // namespace

LivePlacer::LivePlacer(Setup setup, const NodeViewSource& view_source, Services services)
    : view_source_(view_source), services_(std::move(services)) {
    reconfigure(std::move(setup));
}

std::string LivePlacer::place(std::string_view body) {
    const std::scoped_lock lock(mutex_);
    const auto setup = setup_.get();
    set_policy(setup->policy);
    auto view = view_source_.latest();
    const bool current = view != nullptr && view_source_.current();
    if (view != applied_view_) {
        apply_view(*view);
        applied_view_ = std::move(view);
    }
    refresh();
    const std::vector<PlacementRequest> requests = read_batch(body, *placer_);
    if (!current) throw HttpError(503, "the cluster is not answering, so its nodes are not known");

    std::vector<PlacementReply> replies;
    replies.reserve(requests.size());
    const Seconds began = services_.now();
    try {
        for (const PlacementRequest& request : requests) replies.push_back(answer(request, *placer_));
    } catch (...) {
        // The placer holds part of the batch and its policy has failed, so the next batch gets a new one.
        placer_.reset();
        throw;
    }
    const Seconds ended = services_.now();
    for (std::size_t index = 0; index < requests.size(); ++index) {
        reserve(requests[index], replies[index], ended + setup->lease);
    }
    return to_json_line(placements_value(replies, *placer_, ended - began)) + '\n';
}

void LivePlacer::set_policy(const PluginSpec& policy) {
    if (placer_ && policy.component == policy_.component && policy.settings == policy_.settings) return;
    placer_.emplace(policy, services_, cache_bytes);
    policy_ = policy;
    for (auto& [id, state] : nodes_) state.stale = true;
}

void LivePlacer::apply_view(const NodeView& view) {
    decltype(nodes_) nodes;
    for (const auto& report : view.nodes) {
        auto known = nodes_.extract(report->node.id);
        NodeState& state = known ? nodes.insert(nodes.end(), std::move(known))->second : nodes[report->node.id];
        if (state.report == report) continue;
        if (state.report != nullptr) state.reservations.release_started(*state.report, *report);
        state.report = report;
        state.stale = true;
    }
    for (const auto& [id, gone] : nodes_) {
        if (const NodeNumber number = placer_->find(id); number != no_index) placer_->remove(number);
    }
    nodes_ = std::move(nodes);
}

void LivePlacer::refresh() {
    const Seconds now = services_.now();
    for (auto& [id, state] : nodes_) {
        state.stale |= state.reservations.expire(now);
        if (!std::exchange(state.stale, false)) continue;
        Node node = state.reservations.subtract_from(state.report->node);
        if (node.cordoned) {
            node.available.clear();
            node.gpus_free.clear();
        }
        if (placer_->find(id) == no_index) {
            placer_->add(std::move(node));
        } else {
            placer_->update(std::move(node));
        }
    }
}

void LivePlacer::reserve(const PlacementRequest& request, const PlacementReply& reply, Seconds until) {
    const auto hold = [&](const Placer::Shape& shape, const Decision& decision) {
        if (!decision.placed()) return;
        NodeState& state = nodes_.at(placer_->id(decision.node));
        state.reservations.add(Placer::request_of(shape).resources, decision.gpus, until);
    };
    if (const auto* single = std::get_if<SingleRequest>(&request)) {
        hold(*single->shape, std::get<Decision>(reply));
    } else if (const auto& gang = std::get<GangDecision>(reply); gang.placed()) {
        auto next = gang.bundles.begin();
        for (const auto& [shape, count] : std::get<Placer::GangShape>(request).bundles) {
            for (std::int64_t bundle = 0; bundle < count; ++bundle) hold(*shape, *next++);
        }
    }
}

}  // namespace trimtab::tools
