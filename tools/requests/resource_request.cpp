#include "tools/requests/resource_request.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "host/base/json.hpp"
#include "host/model/request.hpp"

namespace trimtab::tools {
namespace {

constexpr std::size_t max_bundles_in_request = 100'000;
constexpr std::size_t max_resources_in_bundle = 64;
constexpr std::size_t max_bundle_text_bytes = 2048;
constexpr Seconds shortest_life = 0.001;
constexpr Seconds longest_life = 365 * 86'400;

struct Size {
    std::size_t values = 0;
    std::size_t text_bytes = 0;

    void add_contents(const Document::Item& item) {
        for (const Document::Item& inner : item.items) {
            ++values;
            text_bytes += inner.key.size() + inner.text.size();
            add_contents(inner);
        }
    }
};

bool same_bundle(const Field& a, const Field& b) {
    const auto parts = [](const Document::Item& item) {
        return std::tie(item.kind, item.key, item.integer, item.number, item.text);
    };
    return a.kind() == b.kind() && std::ranges::equal(a.item().items, b.item().items, {}, parts, parts);
}

class ListBuilder {
public:
    void add(const Field& bundle, std::int64_t count) {
        if (!last_ || !same_bundle(*last_, bundle)) {
            const std::size_t shape = shape_of(bundle);
            if (list_.runs.empty() || list_.runs.back().shape != shape) list_.runs.push_back({shape});
            last_ = bundle;
        }
        list_.runs.back().count += count;
        list_.shapes[list_.runs.back().shape].count += count;
        list_.size += count;
    }

    BundleList finish() && { return std::move(list_); }

private:
    std::size_t shape_of(const Field& bundle) {
        limit_size(bundle, max_resources_in_bundle, max_bundle_text_bytes);
        std::string json = to_json_line(bundle.value());
        if (const auto known = shapes_.find(json); known != shapes_.end()) return known->second;
        if (shapes_.size() == max_different_bundles) {
            bundle.fail(fmt::format("there may be at most {} different bundles", max_different_bundles));
        }
        Resources resources = read_resources(bundle);
        for (const Document::Item& entry : bundle.item().items) {
            // Elsewhere a null is as good as no key, but here it would be granted as it was asked.
            if (entry.kind == Value::Kind::none) bundle.closest(entry.key).fail("must be a number");
            if (is_implicit(entry.key)) bundle.closest(entry.key).fail("is the cluster's own, and cannot be allocated");
        }
        list_.shapes.push_back({json, std::move(resources)});
        return shapes_[std::move(json)] = list_.shapes.size() - 1;
    }

    BundleList list_;
    std::unordered_map<std::string, std::size_t> shapes_;
    std::optional<Field> last_;
};

BundleList read_bundles(const Field& list) {
    if (list.item().items.size() > max_bundles_in_request) {
        list.fail(fmt::format("a request has at most {} bundles", max_bundles_in_request));
    }
    ListBuilder builder;
    for (const Field& bundle : list.list()) builder.add(bundle, 1);
    return std::move(builder).finish();
}

}  // namespace

std::string BundleList::encode() const {
    std::string text = R"({"shapes":[)";
    for (const Shape& shape : shapes) text += (&shape == shapes.data() ? "" : ",") + shape.json;
    text += R"(],"runs":[)";
    for (const Run& run : runs) text += fmt::format("{}[{},{}]", &run == runs.data() ? "" : ",", run.shape, run.count);
    return text + "]}";
}

BundleList BundleList::decode(std::string_view text) {
    TableReader table(parse_json(text, "bundles"));
    const std::vector<Field> bundles = table.require("shapes").list();
    ListBuilder builder;
    for (const Field& run : table.require("runs").list()) {
        const std::vector<Field> pair = run.list();
        if (pair.size() != 2) run.fail("must be a shape and a count");
        const auto shape = static_cast<std::size_t>(pair[0].integer(0, std::ssize(bundles) - 1));
        builder.add(bundles[shape], pair[1].integer(1, max_bundles));
    }
    return std::move(builder).finish();
}

ResourceRequest read_resource_request(std::string id, const Field& body, Seconds now) {
    TableReader table(body);
    ResourceRequest request{.id = std::move(id),
                            .priority = table.integer("priority", 0, -unlimited),
                            .remaining = table.boolean("request_remaining", false)};
    table.find("resources");
    table.find("expire_after_s");
    // A misspelt key is the likelier cause of a missing one.
    table.finish();
    request.bundles = std::make_shared<BundleList>(read_bundles(table.require("resources")));
    request.expires = now + table.require("expire_after_s").number(shortest_life, longest_life);
    return request;
}

void limit_size(const Field& field, std::size_t max_values, std::size_t max_text_bytes) {
    Size size;
    size.add_contents(field.item());
    if (size.values > max_values) field.fail(fmt::format("may hold at most {} values", max_values));
    if (size.text_bytes > max_text_bytes) {
        field.fail(fmt::format("may hold at most {} bytes of names and text", max_text_bytes));
    }
}

}  // namespace trimtab::tools
