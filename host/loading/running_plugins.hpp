// Whose code each thread is running, so that a crash or a hang can be put down to a plugin.
#pragma once

#include <atomic>

#include "host/loading/plugin_build.hpp"
#include "trimtab/abi/entry.h"

namespace trimtab::host {

/// A plugin whose code may run in this process. It is never freed, so a signal handler may read it.
struct RunningPlugin {
    std::string kind;
    std::string record;  ///< its build, as a line of JSON
    std::atomic<const trimtab_component*> component = nullptr;
    mutable std::atomic<bool> created = false;
    const RunningPlugin* next = nullptr;
};

RunningPlugin& register_plugin(const PluginBuild& build);
/// Null for a component that no registry loaded.
const RunningPlugin* running_plugin_of(const trimtab_component* component);

/// Marks this thread as being in a plugin's code. It also gives the thread a stack for signals, in case the plugin
/// overflows the usual one.
class PluginCall {
public:
    explicit PluginCall(const RunningPlugin* running);
    PluginCall(const PluginCall&) = delete;
    PluginCall& operator=(const PluginCall&) = delete;
    ~PluginCall();

private:
    const RunningPlugin* outer_;
};

/// A call into a plugin that has not returned. Two samples are equal only if they are of the same call.
struct OpenCall {
    const RunningPlugin* running = nullptr;
    std::uint64_t thread = 0;
    std::uint64_t number = 0;

    auto operator<=>(const OpenCall&) const = default;
};

std::vector<OpenCall> open_calls();

// A signal handler may call these. Each gives null if there is none.

/// The plugin that this thread is calling.
const RunningPlugin* plugin_on_this_thread();
/// A plugin that has had an instance, and whose library holds this address.
const RunningPlugin* running_plugin_at(void* address);

}  // namespace trimtab::host
