#pragma once

#include "host/config/config.hpp"

namespace trimtab::host {

/// The body of a running daemon's reply to a GET. Throws unless it is a 200. `token` may be empty.
std::string get_from_daemon(ListenAddress address, const std::string& path, const std::string& token);

}  // namespace trimtab::host
