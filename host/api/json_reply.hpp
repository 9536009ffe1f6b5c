#pragma once

#include "host/api/server.hpp"

namespace trimtab::host {

inline Reply json_reply(std::string body) {
    return {200, std::move(body), "application/json", {{"Cache-Control", "no-store"}}};
}

}  // namespace trimtab::host
