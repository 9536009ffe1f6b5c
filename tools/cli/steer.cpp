// drain, protect, unprotect, pause and resume.
#include <fmt/format.h>

#include "host/base/json.hpp"
#include "tools/cli/daemon_client.hpp"

namespace trimtab::tools {
namespace {

int steer_worker(const Arguments& arguments, std::string_view action, std::string_view outcome) {
    require_own_daemon(arguments);
    const Value reply = ask_daemon(arguments, "POST", fmt::format("{}/{}", path_of_node(arguments.text("id")), action));
    if (arguments.json()) {
        fmt::print("{}", to_json(reply));
    } else if (reply["machines"].items().empty()) {
        fmt::print("That is the head, which is never removed.\n");
    } else {
        for (const Value& machine : reply["machines"].items()) fmt::print("{} {}\n", machine.text(), outcome);
    }
    return 0;
}

int steer_cluster(const Arguments& arguments, const std::string& path, std::string_view outcome) {
    require_own_daemon(arguments);
    const Value reply = ask_daemon(arguments, "POST", path);
    fmt::print("{}", arguments.json() ? to_json(reply) : fmt::format("{}\n", outcome));
    return 0;
}

std::vector<Option> worker_options() {
    return {{.name = "id",
             .value_name = "ID",
             .help = "a machine id, a Ray node id, or the start of one",
             .required = true,
             .positional = true},
            daemon_option()};
}

}  // namespace

Command drain_command() {
    return {"drain", "Remove one worker once its work has ended", worker_options(), [](const Arguments& arguments) {
                return steer_worker(arguments, "drain", "is being drained, and leaves once its work has ended.");
            }};
}

Command protect_command() {
    return {"protect", "Keep one worker, however idle it is", worker_options(), [](const Arguments& arguments) {
                return steer_worker(arguments, "protect", "is protected until `trimtab unprotect`.");
            }};
}

Command unprotect_command() {
    return {"unprotect", "Let a protected worker be removed again", worker_options(),
            [](const Arguments& arguments) { return steer_worker(arguments, "unprotect", "is not protected."); }};
}

Command pause_command() {
    return {"pause", "Launch and remove nothing until `resume`", {daemon_option()}, [](const Arguments& arguments) {
                return steer_cluster(arguments, "/v1/pause", "Scaling is paused until `trimtab resume`.");
            }};
}

Command resume_command() {
    return {"resume", "Scale again, after `pause` or `down`", {daemon_option()}, [](const Arguments& arguments) {
                return steer_cluster(arguments, "/v1/resume", "Scaling has resumed.");
            }};
}

}  // namespace trimtab::tools
