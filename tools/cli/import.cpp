#include <spdlog/spdlog.h>

#include "host/base/json.hpp"
#include "host/base/toml.hpp"
#include "host/config/plugin_specs.hpp"
#include "tools/cli/command.hpp"
#include "tools/import/conversion.hpp"

namespace trimtab::tools {
namespace {

/// Only a provider knows whether it can launch a `node_config`.
void check_result(const std::string& toml, const Arguments& arguments) {
    try {
        const Config config = parse_config(parse_toml(toml, "output"));
        PluginRegistry registry(arguments.plugin_path());
        const PluginSpecs specs = specs_of(config, registry);
        for (const PluginSpec& provider : specs.providers) configure_provider(config, provider, {});
    } catch (const InputError& error) {
        throw InputError(fmt::format("the result does not pass `trimtab check` yet: {}", error.what()));
    }
}

int import_file(const Arguments& arguments) {
    const auto [toml, notes] = importing::convert_cluster_file(arguments.text("file"));
    for (const std::string& note : notes) spdlog::warn("{}", note);
    fmt::print("{}", arguments.json() ? to_json(Value::table({{"toml", toml}, {"notes", list_of(notes)}})) : toml);
    check_result(toml, arguments);
    return 0;
}

}  // namespace

Command import_command() {
    return {"import",
            "Print a Ray cluster file as a configuration, and name what does not carry over",
            {{.name = "file",
              .value_name = "FILE",
              .help = "the YAML given to `ray up`, or ~/ray_bootstrap_config.yaml on the head",
              .required = true,
              .positional = true}},
            import_file};
}

}  // namespace trimtab::tools
