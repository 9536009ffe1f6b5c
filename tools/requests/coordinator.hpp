#pragma once

#include "tools/requests/allocation.hpp"
#include "tools/requests/request_store.hpp"

namespace trimtab::tools {

/// Gives every requester a standing request of its own. Any thread may call it.
class Coordinator {
public:
    Coordinator(const std::filesystem::path& file, const NodeViewSource& view_source, std::function<Seconds()> now);

    /// Makes or renews a request from the JSON of a PUT. Throws InputError or HttpError, and then changes nothing.
    void put(const std::string& id, std::string_view body);
    void cancel(const std::string& id);

    /// {"allocated": [...]}, which is empty for a requester that is not known.
    std::string allocated_json(const std::string& id) const;
    /// A summary of each requester, in the order in which they are served.
    Value requesters() const;
    /// What the live requests add up to. It never waits for the disk or for an allocation.
    std::vector<Demand> minimum() const;

private:
    /// In the order of service. Some may have expired.
    using RequestList = std::vector<ResourceRequest>;

    struct CachedAllocation {
        std::shared_ptr<const RequestList> source;
        std::shared_ptr<const Capacity> capacity;
        RequestList requests;  ///< the live ones
        Allocation allocation;
    };

    void publish(RequestList list);
    /// Up to date; worked out only when somebody asks after a change.
    std::shared_ptr<const CachedAllocation> current_allocation() const;

    const NodeViewSource& view_source_;
    std::function<Seconds()> now_;
    Latest<RequestList> requests_;

    std::mutex write_mutex_;
    RequestStore store_;

    mutable std::mutex allocation_mutex_;
    mutable std::uint64_t generation_ = 0;
    mutable std::shared_ptr<const Capacity> capacity_;
    mutable std::shared_ptr<const CachedAllocation> cached_;
};

}  // namespace trimtab::tools
