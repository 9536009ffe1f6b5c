#include <fmt/format.h>

#include <cmath>

#include "host/base/json.hpp"
#include "host/base/table.hpp"
#include "host/config/config.hpp"
#include "host/loading/plugin_registry.hpp"
#include "host/loading/settings.hpp"
#include "tools/cli/command.hpp"

namespace trimtab::tools {
namespace {

bool shows_default(const Setting& setting) {
    return setting.default_value.present() && !setting.secret;
}

Value setting_value(const Setting& setting) {
    Value table = Value::table({{"name", setting.name},
                                {"type", std::string(name_of(setting.type))},
                                {"description", setting.description},
                                {"required", setting.required},
                                {"secret", setting.secret}});
    if (shows_default(setting)) table.set("default", setting.default_value);
    if (std::isfinite(setting.minimum)) table.set("minimum", setting.minimum);
    if (std::isfinite(setting.maximum)) table.set("maximum", setting.maximum);
    return table;
}

Value plugin_value(const LoadedPlugin& plugin) {
    return Value::table({{"name", plugin.id.name},
                         {"kind", plugin.id.kind},
                         {"version", plugin.version},
                         {"file", plugin.file.string()},
                         {"description", detail::copy(plugin.component->description)},
                         {"settings", list_of(declared_settings(*plugin.component), setting_value)}});
}

Value refusal_value(const Refusal& refusal) {
    return Value::table({{"file", refusal.file.string()}, {"reason", refusal.reason}});
}

std::string setting_terms(const Setting& setting) {
    std::string terms(name_of(setting.type));
    if (std::isfinite(setting.minimum) || std::isfinite(setting.maximum)) {
        terms += ", " + describe_range(setting.minimum, setting.maximum);
    }
    if (setting.required) terms += ", required";
    if (setting.secret) terms += ", secret";
    if (shows_default(setting)) terms += ", default " + to_json_line(setting.default_value);
    return terms;
}

void print_plugin(const LoadedPlugin& plugin) {
    const std::string title = fmt::format("{} {} {}: {}", plugin.id.kind, plugin.id.name, plugin.version,
                                          detail::view(plugin.component->description));
    Table table({"  from " + plugin.file.string()});
    for (const Setting& setting : declared_settings(*plugin.component)) {
        table.add({"  " + setting.name, fmt::format("{} ({})", setting.description, setting_terms(setting))});
    }
    fmt::print("{}\n{}\n", printable(title), table.text());
}

int list_plugins(const Arguments& arguments) {
    const Config config = arguments.has("config") ? read_config(arguments.text("config")) : Config{};
    PluginRegistry registry(arguments.plugin_path(config.plugin_dirs));
    const std::vector<LoadedPlugin> plugins = registry.load_all();
    if (arguments.json()) {
        fmt::print("{}", to_json(Value::table({{"plugins", list_of(plugins, plugin_value)},
                                               {"refused", list_of(registry.refused(), refusal_value)}})));
        return 0;
    }
    for (const LoadedPlugin& plugin : plugins) print_plugin(plugin);
    Table refused({"REFUSED", "REASON"});
    for (const Refusal& refusal : registry.refused()) refused.add({refusal.file, refusal.reason});
    if (!refused.empty()) fmt::print("{}\n", refused.text());
    fmt::print("{} installed, {} refused.\n", plugins.size(), registry.refused().size());
    return 0;
}

}  // namespace

Command plugins_command() {
    return {"plugins",
            "List the installed plugins with their settings, and the libraries that were refused",
            {{"config", "FILE", "also look in this configuration's plugin_dirs"}},
            list_plugins};
}

}  // namespace trimtab::tools
