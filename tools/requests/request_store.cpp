#include "tools/requests/request_store.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <spdlog/spdlog.h>

#include <array>

#include "host/base/database.hpp"

namespace trimtab::tools {
namespace {

/// Entry N takes the file from format N to N + 1. Append to this, and never change an entry.
constexpr std::array migrations{R"sql(
    CREATE TABLE requests (id TEXT PRIMARY KEY, priority INTEGER NOT NULL, remaining INTEGER NOT NULL,
                           arrival INTEGER NOT NULL, expires REAL NOT NULL, bundles TEXT NOT NULL);
)sql"};

}  // namespace

RequestStore::RequestStore(const std::filesystem::path& file)
    : database_(std::make_unique<SQLite::Database>(open_database(file, migrations, "requesters have to ask again"))) {}

RequestStore::~RequestStore() = default;

std::vector<ResourceRequest> RequestStore::load(Seconds now) {
    std::vector<ResourceRequest> requests;
    SQLite::Statement row(*database_, "SELECT * FROM requests WHERE expires > ?");
    for (row.bind(1, now); row.executeStep();) {
        ResourceRequest request{.id = row.getColumn("id").getString(),
                                .priority = row.getColumn("priority").getInt64(),
                                .remaining = row.getColumn("remaining").getInt() != 0,
                                .arrival = row.getColumn("arrival").getInt64(),
                                .expires = row.getColumn("expires").getDouble()};
        try {
            request.bundles = std::make_shared<BundleList>(BundleList::decode(row.getColumn("bundles").getString()));
            requests.push_back(std::move(request));
        } catch (const InputError& error) {
            spdlog::warn("{}: skipping the request of {}: {}", database_->getFilename(), request.id, error.what());
        }
    }
    return requests;
}

void RequestStore::save(const ResourceRequest& request, Seconds now) {
    SQLite::Transaction transaction(*database_);
    SQLite::Statement purge(*database_, "DELETE FROM requests WHERE expires <= ?");
    purge.bind(1, now);
    purge.exec();
    SQLite::Statement row(*database_, "REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?)");
    SQLite::bind(row, request.id, request.priority, request.remaining ? 1 : 0, request.arrival, request.expires,
                 request.bundles->encode());
    row.exec();
    transaction.commit();
}

void RequestStore::erase(const std::string& id) {
    SQLite::Statement row(*database_, "DELETE FROM requests WHERE id = ?");
    row.bind(1, id);
    row.exec();
}

}  // namespace trimtab::tools
