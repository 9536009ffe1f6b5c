#pragma once

#include "tools/requests/allocation.hpp"
#include "tools/requests/request_store.hpp"

namespace trimtab::tools {

/// Gives every requester a standing request of its own. Any thread may call it.
class Coordinator {
public:
    Coordinator(const std::filesystem::path& file, const NodeViewSource& node_view, std::function<Seconds()> now);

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
    using Book = std::vector<ResourceRequest>;

    struct Settlement {
        std::shared_ptr<const Book> source;
        std::shared_ptr<const Capacity> capacity;
        Book resource_requests;  ///< the live ones
        Allocation allocation;
    };

    void publish(Book book);
    /// Up to date; worked out only when somebody asks after a change.
    std::shared_ptr<const Settlement> settle() const;

    const NodeViewSource& node_view_;
    std::function<Seconds()> now_;
    Latest<Book> book_;

    std::mutex writing_;
    RequestStore store_;

    mutable std::mutex settling_;
    mutable std::uint64_t build_ = 0;
    mutable std::shared_ptr<const Capacity> capacity_;
    mutable std::shared_ptr<const Settlement> settlement_;
};

}  // namespace trimtab::tools
