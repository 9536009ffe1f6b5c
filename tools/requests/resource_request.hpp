// One requester's standing request, and its JSON.
#pragma once

#include "host/base/field.hpp"
#include "host/model/snapshot.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Over all requesters. Each different bundle is a row that every tick copies and every plan packs.
inline constexpr std::size_t max_requesters = 1000;
inline constexpr std::size_t max_different_bundles = 10'000;
inline constexpr std::int64_t max_bundles = 1'000'000;

/// A list of bundles, with equal ones kept once.
struct BundleList {
    struct Shape {
        std::string json;     ///< as it was asked, zeros and units included
        Resources resources;  ///< without zeros
        std::int64_t count = 0;
    };

    struct Run {
        std::size_t shape = 0;
        std::int64_t count = 0;
    };

    std::vector<Shape> shapes;
    std::vector<Run> runs;  ///< the list's order
    std::int64_t size = 0;

    /// Equal for equal lists.
    std::string encode() const;
    /// Throws InputError.
    static BundleList decode(std::string_view text);
};

struct ResourceRequest {
    std::string id;
    std::int64_t priority = 0;
    bool remaining = false;    ///< it also wants a share of what nobody asked for
    std::int64_t arrival = 0;  ///< orders requesters by their first request
    Seconds expires = 0;       ///< since the Unix epoch, so that it outlasts a restart
    std::shared_ptr<const BundleList> bundles;
};

/// From the body of a PUT. Leaves `arrival` at 0, and throws InputError.
ResourceRequest read_resource_request(std::string id, const Field& body, Seconds now);

/// Bounds what is kept after a request has been served. Throws InputError if `field` is over either limit.
void limit_size(const Field& field, std::size_t max_values, std::size_t max_text_bytes);

}  // namespace trimtab::tools
