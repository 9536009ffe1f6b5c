#include <spdlog/spdlog.h>

#include "host/api/client.hpp"
#include "host/base/json.hpp"
#include "host/daemon/state_lock.hpp"
#include "tools/cli/daemon_address.hpp"
#include "tools/cli/daemon_client.hpp"
#include "tools/cost/cost_report.hpp"
#include "tools/cost/cost_store.hpp"

namespace trimtab::tools {
namespace {

Value read_accounts(const Arguments& arguments) {
    std::map<std::string, std::string> options;
    std::string path = "/v1/cost?";
    for (const char* name : {"by", "since"}) {
        if (arguments.has(name)) options[name] = arguments.text(name);
    }
    const CostQuery query = parse_cost_query(options, read_clocks().date, "--");
    // Values that have passed need no escaping.
    for (const auto& [name, value] : options) path += fmt::format("{}={}&", name, value);

    const Config config = arguments.has("config") ? read_daemon_address(arguments.text("config")) : Config();
    const std::filesystem::path file = accounts_file(config.state_dir);
    std::error_code ignored;
    if (config.state_dir.empty() || !exists(file, ignored)) {
        require_own_daemon(arguments);
        return ask_daemon(arguments, "GET", path);
    }

    // With no daemon of its own, whatever answers on that port would be another cluster's.
    const bool kept = is_in_use(config.state_dir);
    try {
        if (kept && (!config.api_listen || config.api_listen->port != 0)) return ask_daemon(arguments, "GET", path);
    } catch (const NoDaemon&) {
        // It is starting or stopping, and its file is nearly as good.
    }
    Value report = cost_report(file, query);
    if (!kept && report["machines"].integer() > 0) {
        spdlog::warn("The accounts end at {}, when {} machine(s) were running. `trimtab run` adds the time since.",
                     report["until"].text(), report["machines"].integer());
    }
    return report;
}

int cost(const Arguments& arguments) {
    const Value report = read_accounts(arguments);
    const bool csv = arguments.text("format") == "csv";
    fmt::print("{}", arguments.json() ? to_json(report) : (csv ? cost_csv : cost_table)(report));
    return 0;
}

}  // namespace

Command cost_command() {
    return {.name = "cost",
            .summary = "Show the money spent, as a table, JSON or CSV",
            .options = {daemon_option(),
                        {.name = "by", .value_name = "KEY", .help = "day (the default), type or job"},
                        {.name = "since", .value_name = "WHEN", .help = "such as 30d, 12h or 2026-01-31, in UTC"}},
            .run = cost,
            .prints_csv = true};
}

}  // namespace trimtab::tools
