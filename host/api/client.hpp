#pragma once

#include <functional>

#include "host/config/config.hpp"

namespace trimtab::host {

struct Credentials {
    /// The API's own. May be empty.
    std::string token;
    /// Tried if the daemon turns that down, but only on loopback, since it opens the whole cluster. May give "".
    std::function<std::string()> cluster_token;
};

/// No daemon answers.
class NoDaemon : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The body of a running daemon's reply. Throws unless it is a 200: InputError if the daemon
/// says what is wrong with the call.
std::string call_daemon(ListenAddress address, std::string_view method, const std::string& path,
                        const Credentials& credentials, const std::string& body = {});

}  // namespace trimtab::host
