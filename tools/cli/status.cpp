#include <fmt/core.h>

#include "host/base/json.hpp"
#include "tools/cli/daemon_client.hpp"
#include "tools/status/text.hpp"

namespace trimtab::tools {
namespace {

int status(const Arguments& arguments) {
    const Value status = ask_daemon(arguments, "GET", "/v1/status");
    if (!status["node_types"].present()) throw std::runtime_error("what answers on the API's address is not Trimtab");
    fmt::print("{}", arguments.json() ? to_json(status) : status_text(status));
    return 0;
}

}  // namespace

Command status_command() {
    return {"status",
            "Show what the running autoscaler sees and has decided",
            {daemon_option(), {.name = "shadow", .help = "ask the shadow run"}},
            status};
}

}  // namespace trimtab::tools
