// Where the keys that sign requests come from.
#pragma once

#include "providers/common/http.hpp"
#include "providers/common/refreshing.hpp"

namespace trimtab::aws {

using cloud::Stop;

struct Credentials {
    std::string key_id;
    std::string secret;
    std::string session_token;
    std::string source;  ///< for messages

    bool operator==(const Credentials&) const = default;
};

using Fetched = cloud::Refreshing<Credentials>::Fetched;

/// From `command` if there is one. Otherwise from the first of: the environment, the `aws` program's profiles, the
/// container's endpoint and the instance's role. Throws CloudError.
Fetched fetch_credentials(const std::vector<std::string>& command, const Stop& stop);

}  // namespace trimtab::aws
