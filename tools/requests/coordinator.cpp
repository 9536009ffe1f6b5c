#include "tools/requests/coordinator.hpp"

#include <fmt/core.h>

#include "host/api/http_error.hpp"
#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "host/model/request.hpp"

namespace trimtab::tools {
namespace {

std::vector<ResourceRequest> live_at(Seconds now, std::vector<ResourceRequest> resource_requests) {
    std::erase_if(resource_requests,
                  [&](const ResourceRequest& resource_request) { return resource_request.expires <= now; });
    return resource_requests;
}

void check_renewal(const ResourceRequest& old, const ResourceRequest& resource_request) {
    const auto refuse = [](std::string_view key, const auto& value) {
        throw HttpError(409, fmt::format("{}: is {} for as long as this request lives; cancel it first", key, value));
    };
    if (resource_request.priority != old.priority) refuse("priority", old.priority);
    if (resource_request.remaining != old.remaining) refuse("request_remaining", old.remaining);
}

void check_limits(const std::vector<ResourceRequest>& resource_requests) {
    if (resource_requests.size() > max_requesters) {
        throw HttpError(429, fmt::format("id: there may be at most {} requesters", max_requesters));
    }
    std::size_t different = 0;
    std::int64_t bundles = 0;
    for (const ResourceRequest& resource_request : resource_requests) {
        different += resource_request.bundles->shapes.size();
        bundles += resource_request.bundles->size;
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

Coordinator::Coordinator(const std::filesystem::path& file, const NodeViewSource& node_view,
                         std::function<Seconds()> now)
    : node_view_(node_view), now_(std::move(now)), store_(file), capacity_(std::make_shared<Capacity>(NodeView{})) {
    publish(store_.load(now_()));
}

void Coordinator::put(const std::string& id, std::string_view body) {
    const std::scoped_lock lock(writing_);
    const Seconds now = now_();
    ResourceRequest resource_request = read_resource_request(id, parse_json(without_bom(body), "body"), now);
    Book book = live_at(now, *book_.get());
    if (const auto old = std::ranges::find(book, id, &ResourceRequest::id); old != book.end()) {
        check_renewal(*old, resource_request);
        resource_request.arrival = old->arrival;
        book.erase(old);
    } else {
        for (const ResourceRequest& other : book)
            resource_request.arrival = std::max(resource_request.arrival, other.arrival + 1);
    }
    book.push_back(resource_request);
    check_limits(book);
    store_.save(resource_request, now);
    publish(std::move(book));
}

void Coordinator::cancel(const std::string& id) {
    const std::scoped_lock lock(writing_);
    Book book = *book_.get();
    if (std::erase_if(book, [&](const ResourceRequest& resource_request) { return resource_request.id == id; }) == 0)
        return;
    store_.erase(id);
    publish(std::move(book));
}

std::string Coordinator::allocated_json(const std::string& id) const {
    const auto settlement = settle();
    std::string bundles;
    const auto append = [&](const std::string& json) { bundles.append(bundles.empty() ? "" : ",").append(json); };
    const auto resource_request = std::ranges::find(settlement->resource_requests, id, &ResourceRequest::id);
    if (resource_request != settlement->resource_requests.end()) {
        std::vector<std::int64_t> left =
            settlement->allocation.granted[resource_request - settlement->resource_requests.begin()];
        for (const auto& [shape, count] : resource_request->bundles->runs) {
            const std::int64_t granted = std::min(count, left[shape]);
            for (std::int64_t copy = 0; copy < granted; ++copy) append(resource_request->bundles->shapes[shape].json);
            left[shape] -= granted;
        }
        if (resource_request->remaining) {
            for (const Resources& share : settlement->allocation.shares) append(to_json_line(to_value(share)));
        }
    }
    return "{\"allocated\":[" + bundles + "]}\n";
}

Value Coordinator::requesters() const {
    const auto settlement = settle();
    const Seconds now = now_();
    Sums shared;
    for (const Resources& share : settlement->allocation.shares) add(shared, share, 1);
    std::vector<Value> rows;
    for (const ResourceRequest& resource_request : settlement->resource_requests) {
        const std::vector<std::int64_t>& granted = settlement->allocation.granted[rows.size()];
        Sums requested;
        Sums allocated = resource_request.remaining ? shared : Sums{};
        for (std::size_t index = 0; index < granted.size(); ++index) {
            const BundleList::Shape& shape = resource_request.bundles->shapes[index];
            add(requested, shape.resources, shape.count);
            add(allocated, shape.resources, granted[index]);
        }
        rows.push_back(Value::table({{"id", resource_request.id},
                                     {"priority", resource_request.priority},
                                     {"request_remaining", resource_request.remaining},
                                     {"expires_in_s", std::max(resource_request.expires - now, 0.0)},
                                     {"requested", sums_value(requested)},
                                     {"allocated", sums_value(allocated)}}));
    }
    return Value::list(std::move(rows));
}

std::vector<Demand> Coordinator::minimum() const {
    const auto book = book_.get();
    const Seconds now = now_();
    std::vector<Demand> rows;
    for (const ResourceRequest& resource_request : *book) {
        if (resource_request.expires <= now) continue;
        for (const BundleList::Shape& shape : resource_request.bundles->shapes) {
            if (!shape.resources.empty()) rows.push_back({{shape.resources}, shape.count});
        }
    }
    return rows;
}

void Coordinator::publish(Book book) {
    std::ranges::sort(book, [](const ResourceRequest& a, const ResourceRequest& b) {
        return a.priority != b.priority ? a.priority > b.priority : a.arrival < b.arrival;
    });
    book_.set(std::move(book));
}

std::shared_ptr<const Coordinator::Settlement> Coordinator::settle() const {
    const std::scoped_lock lock(settling_);
    if (const auto node_view = node_view_.latest(); node_view != nullptr && node_view->build != build_) {
        capacity_ = std::make_shared<Capacity>(*node_view);
        build_ = node_view->build;
    }
    const auto book = book_.get();
    const Seconds now = now_();
    const auto expired = [&](const ResourceRequest& resource_request) { return resource_request.expires <= now; };
    if (settlement_ == nullptr || settlement_->source != book || settlement_->capacity != capacity_ ||
        std::ranges::any_of(settlement_->resource_requests, expired)) {
        Settlement settlement{book, capacity_, live_at(now, *book)};
        settlement.allocation = capacity_->allocate(settlement.resource_requests);
        settlement_ = std::make_shared<Settlement>(std::move(settlement));
    }
    return settlement_;
}

}  // namespace trimtab::tools
