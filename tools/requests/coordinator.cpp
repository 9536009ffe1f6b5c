#include "tools/requests/coordinator.hpp"

#include <fmt/core.h>

#include "host/api/http_error.hpp"
#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "host/model/request.hpp"

namespace trimtab::tools {
namespace {

std::vector<ResourceRequest> live_at(Seconds now, std::vector<ResourceRequest> requests) {
    std::erase_if(requests, [&](const ResourceRequest& request) { return request.expires <= now; });
    return requests;
}

void check_renewal(const ResourceRequest& old, const ResourceRequest& request) {
    const auto refuse = [](std::string_view key, const auto& value) {
        throw HttpError(409, fmt::format("{}: is {} for as long as this request lives; cancel it first", key, value));
    };
    if (request.priority != old.priority) refuse("priority", old.priority);
    if (request.remaining != old.remaining) refuse("request_remaining", old.remaining);
}

void check_limits(const std::vector<ResourceRequest>& requests) {
    if (requests.size() > max_requesters) {
        throw HttpError(429, fmt::format("id: there may be at most {} requesters", max_requesters));
    }
    std::size_t different = 0;
    std::int64_t bundles = 0;
    for (const ResourceRequest& request : requests) {
        different += request.bundles->shapes.size();
        bundles += request.bundles->size;
    }
    if (different > max_different_bundles || bundles > max_bundles) {
        throw HttpError(429, fmt::format("resources: all requests together may have at most {} bundles, {} of them "
                                         "different",
                                         max_bundles, max_different_bundles));
    }
}

void add(Sums& sums, const Resources& resources, std::int64_t count) {
    for (const auto& [name, amount] : resources) {
        if (amount > 0 && count > 0) sums[name] += Sum{amount} * count;
    }
}

Value sums_value(const Sums& sums) {
    Value table = Value::table();
    for (const auto& [name, sum] : sums) {
        const bool whole = sum % one == 0 && sum / one <= unlimited;
        table.set(name, whole ? Value(static_cast<std::int64_t>(sum / one)) : Value(static_cast<double>(sum) / one));
    }
    return table;
}

}  // namespace

Coordinator::Coordinator(const std::filesystem::path& file, const NodeViewSource& view_source,
                         std::function<Seconds()> now)
    : view_source_(view_source), now_(std::move(now)), store_(file), capacity_(std::make_shared<Capacity>(NodeView{})) {
    publish(store_.load(now_()));
}

void Coordinator::put(const std::string& id, std::string_view body) {
    const std::scoped_lock lock(write_mutex_);
    const Seconds now = now_();
    ResourceRequest request = read_resource_request(id, parse_json(without_bom(body), "body"), now);
    RequestList list = live_at(now, *requests_.get());
    if (const auto old = std::ranges::find(list, id, &ResourceRequest::id); old != list.end()) {
        check_renewal(*old, request);
        request.arrival = old->arrival;
        list.erase(old);
    } else {
        for (const ResourceRequest& other : list) request.arrival = std::max(request.arrival, other.arrival + 1);
    }
    list.push_back(request);
    check_limits(list);
    store_.save(request, now);
    publish(std::move(list));
}

void Coordinator::cancel(const std::string& id) {
    const std::scoped_lock lock(write_mutex_);
    RequestList list = *requests_.get();
    if (std::erase_if(list, [&](const ResourceRequest& request) { return request.id == id; }) == 0) return;
    store_.erase(id);
    publish(std::move(list));
}

std::string Coordinator::allocated_json(const std::string& id) const {
    const auto cached = current_allocation();
    std::string bundles;
    const auto append = [&](const std::string& json) { bundles.append(bundles.empty() ? "" : ",").append(json); };
    const auto request = std::ranges::find(cached->requests, id, &ResourceRequest::id);
    if (request != cached->requests.end()) {
        std::vector<std::int64_t> left = cached->allocation.granted[request - cached->requests.begin()];
        for (const auto& [shape, count] : request->bundles->runs) {
            const std::int64_t granted = std::min(count, left[shape]);
            for (std::int64_t copy = 0; copy < granted; ++copy) append(request->bundles->shapes[shape].json);
            left[shape] -= granted;
        }
        if (request->remaining) {
            for (const Resources& share : cached->allocation.shares) append(to_json_line(to_value(share)));
        }
    }
    return "{\"allocated\":[" + bundles + "]}\n";
}

Value Coordinator::requesters() const {
    const auto cached = current_allocation();
    const Seconds now = now_();
    Sums shared;
    for (const Resources& share : cached->allocation.shares) add(shared, share, 1);
    std::vector<Value> rows;
    for (const ResourceRequest& request : cached->requests) {
        const std::vector<std::int64_t>& granted = cached->allocation.granted[rows.size()];
        Sums requested;
        Sums allocated = request.remaining ? shared : Sums{};
        for (std::size_t index = 0; index < granted.size(); ++index) {
            const BundleList::Shape& shape = request.bundles->shapes[index];
            add(requested, shape.resources, shape.count);
            add(allocated, shape.resources, granted[index]);
        }
        rows.push_back(Value::table({{"id", request.id},
                                     {"priority", request.priority},
                                     {"request_remaining", request.remaining},
                                     {"expires_in_s", std::max(request.expires - now, 0.0)},
                                     {"requested", sums_value(requested)},
                                     {"allocated", sums_value(allocated)}}));
    }
    return Value::list(std::move(rows));
}

std::vector<Demand> Coordinator::minimum() const {
    const auto list = requests_.get();
    const Seconds now = now_();
    std::vector<Demand> rows;
    for (const ResourceRequest& request : *list) {
        if (request.expires <= now) continue;
        for (const BundleList::Shape& shape : request.bundles->shapes) {
            if (!shape.resources.empty()) rows.push_back({{shape.resources}, shape.count});
        }
    }
    return rows;
}

void Coordinator::publish(RequestList list) {
    std::ranges::sort(list, [](const ResourceRequest& a, const ResourceRequest& b) {
        return a.priority != b.priority ? a.priority > b.priority : a.arrival < b.arrival;
    });
    requests_.set(std::move(list));
}

std::shared_ptr<const Coordinator::CachedAllocation> Coordinator::current_allocation() const {
    const std::scoped_lock lock(allocation_mutex_);
    const auto list = requests_.get();
    const auto view = list->empty() ? nullptr : view_source_.latest();
    if (view != nullptr && view->generation != generation_) {
        capacity_ = std::make_shared<Capacity>(*view);
        generation_ = view->generation;
    }
    const Seconds now = now_();
    const auto expired = [&](const ResourceRequest& request) { return request.expires <= now; };
    if (cached_ == nullptr || cached_->source != list || cached_->capacity != capacity_ ||
        std::ranges::any_of(cached_->requests, expired)) {
        CachedAllocation cached{list, capacity_, live_at(now, *list)};
        cached.allocation = capacity_->allocate(cached.requests);
        cached_ = std::make_shared<CachedAllocation>(std::move(cached));
    }
    return cached_;
}

}  // namespace trimtab::tools
