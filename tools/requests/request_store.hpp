#pragma once

#include "tools/requests/resource_request.hpp"

namespace SQLite {
class Database;
}

namespace trimtab::tools {

/// Keeps resource requests across restarts. A change has reached the disk when its call returns. One call at a time.
class RequestStore {
public:
    explicit RequestStore(const std::filesystem::path& file);
    RequestStore(const RequestStore&) = delete;
    RequestStore& operator=(const RequestStore&) = delete;
    ~RequestStore();

    /// Those that have not expired. An unreadable one is skipped, with a warning.
    std::vector<ResourceRequest> load(Seconds now);
    /// Also drops what has expired.
    void save(const ResourceRequest& request, Seconds now);
    void erase(const std::string& id);

private:
    std::unique_ptr<SQLite::Database> database_;
};

}  // namespace trimtab::tools
