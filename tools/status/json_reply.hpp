#pragma once

#include "host/api/server.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

inline Reply json_reply(std::string body) {
    return {200, std::move(body), "application/json", {{"Cache-Control", "no-store"}}};
}

}  // namespace trimtab::tools
