// Who may use the API.
#pragma once

#include <string>

namespace trimtab::host {

/// What a request says about where it comes from. A header that was not sent is empty.
struct Caller {
    std::string host;
    std::string origin;
    std::string fetch_site;  ///< Sec-Fetch-Site
    std::string authorization;
};

/// Throws an HttpError unless the caller may see data and change things. `token` is empty if none is set.
void admit(const Caller& caller, const std::string& token);

}  // namespace trimtab::host
