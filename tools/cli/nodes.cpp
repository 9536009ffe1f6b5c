#include <fmt/core.h>

#include "host/base/json.hpp"
#include "tools/cli/daemon_client.hpp"
#include "tools/status/nodes_text.hpp"

namespace trimtab::tools {
namespace {

int show_nodes(const Arguments& arguments) {
    const bool one_node = arguments.has("id");
    const Value reply = ask_daemon(arguments, "GET", one_node ? path_of_node(arguments.text("id")) : "/v1/nodes");
    if (!reply[one_node ? "history" : "nodes"].present())
        throw std::runtime_error("what answers on the API's address is not Trimtab");
    const auto as_text = one_node ? node_text : nodes_text;
    fmt::print("{}", arguments.json() ? to_json(reply) : as_text(reply));
    return 0;
}

}  // namespace

Command nodes_command() {
    return {
        "nodes",
        "Show each worker, what runs on it and what keeps it",
        {{.name = "id", .value_name = "ID", .help = "a machine or node, to show with its history", .positional = true},
         daemon_option(),
         {.name = "shadow", .help = "ask the shadow run"}},
        show_nodes};
}

}  // namespace trimtab::tools
