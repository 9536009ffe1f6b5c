#include <spdlog/spdlog.h>

#include <thread>

#include "host/api/client.hpp"
#include "host/base/json.hpp"
#include "host/base/table.hpp"
#include "host/base/timing.hpp"
#include "host/daemon/state_lock.hpp"
#include "tools/cli/daemon_address.hpp"
#include "tools/cli/daemon_client.hpp"
#include "tools/cost/accountant.hpp"
#include "tools/steering/forced_down.hpp"

namespace trimtab::tools {
namespace {

/// Logs what `down` waits for, whenever that has changed and lasted.
class WaitLog {
public:
    void operator()(const Value& progress) {
        constexpr Seconds interval = 2;
        if (clock_now() < shown_at_ + interval || progress == shown_) return;
        shown_at_ = clock_now();
        if (progress["alarm"] != shown_["alarm"] && !progress["alarm"].text().empty())
            spdlog::warn("{}", progress["alarm"].text());
        shown_ = progress;
        const std::int64_t workers = progress["workers"].integer();
        if (workers == 0) return spdlog::info("Waiting for every provider to list its machines.");
        spdlog::info("Waiting for {} worker(s):", workers);
        for (const Value& row : progress["waiting_for"].items()) {
            const std::string& machine = row["machine"].text();
            spdlog::info("  {} ({}): {}", machine.empty() ? "a machine" : machine, row["type"].text(),
                         printable(row["reason"].text()));
        }
    }

private:
    Value shown_;
    Seconds shown_at_ = clock_now();
};

Value down_by_daemon(const Arguments& arguments) {
    require_own_daemon(arguments);
    Value progress = ask_daemon(arguments, "POST", "/v1/down", arguments.has("force") ? R"({"force":true})" : "");
    WaitLog show;
    // The order is in the journal, so a daemon that restarts goes on with it.
    constexpr Seconds restart_time = 30;
    for (Seconds answered = clock_now(); !progress["done"].boolean();) {
        if (!progress["down"].boolean()) throw std::runtime_error("`pause` or `resume` has called it off");
        show(progress);
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        try {
            progress = ask_daemon(arguments, "GET", "/v1/down");
            answered = clock_now();
        } catch (const std::runtime_error&) {
            if (clock_now() > answered + restart_time) throw;
        }
    }
    return progress;
}

Value down_without_daemon(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    require_cluster_and_providers(config);
    require_state_dir(config);
    if (is_in_use(config.state_dir))
        throw std::runtime_error("the daemon runs but cannot be asked; end it with `trimtab stop`, and try again");
    PluginRegistry registry(arguments.plugin_path(config.plugin_dirs));
    WaitLog show;
    Metrics metrics;
    std::optional<Accountant> accountant;
    return force_down(config, specs_of(config, registry), [&](const ControlLoop& loop, const Value& progress) {
        // Only now is the state directory ours.
        if (!accountant) accountant.emplace(config.state_dir, metrics);
        accountant->record(loop, clock_now());
        if (!progress["done"].boolean()) show(progress);
    });
}

Value take_down(const Arguments& arguments) {
    const bool may_act_alone = arguments.has("force") && arguments.has("config");
    if (may_act_alone) {
        const std::optional<ListenAddress> address = read_daemon_address(arguments.text("config")).api_listen;
        if (address && address->port == 0) return down_without_daemon(arguments);
    }
    try {
        return down_by_daemon(arguments);
    } catch (const NoDaemon& error) {
        if (may_act_alone) return down_without_daemon(arguments);
        throw NoDaemon(fmt::format(
            "{} (with no daemon, `down --force --config FILE` terminates the workers, busy or not)", error.what()));
    }
}

int down(const Arguments& arguments) {
    const Value progress = take_down(arguments);
    // Such as stopped instances that are kept, whose disks are still billed.
    if (!progress["alarm"].text().empty()) spdlog::warn("{}", progress["alarm"].text());
    fmt::print("{}", arguments.json() ? to_json(progress)
                                      : "No worker is left, and none is launched until `trimtab resume`.\n");
    return 0;
}

}  // namespace

Command down_command() {
    return {"down",
            "Remove every worker once its work has ended, and wait until none is left",
            {daemon_option(),
             {.name = "force", .help = "terminate busy workers too; with --config, it needs no daemon and no head"}},
            down};
}

}  // namespace trimtab::tools
