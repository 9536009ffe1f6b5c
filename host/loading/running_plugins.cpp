#include "host/loading/running_plugins.hpp"

#include <dlfcn.h>

#include <csignal>
#include <memory>
#include <mutex>
#include <set>

#include "host/base/json.hpp"

namespace trimtab::host {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::size_t signal_stack_bytes = std::size_t{128} << 10;

/// Only its own thread writes it.
struct Activity {
    std::atomic<const RunningPlugin*> running = nullptr;
    std::atomic<std::uint64_t> calls = 0;
    std::uint64_t thread = 0;
};

struct Threads {
    std::mutex mutex;
    std::set<const Activity*> all;
    std::uint64_t started = 0;
};

std::atomic<const RunningPlugin*> running_plugins = nullptr;
constinit thread_local Activity activity;

/// Never destroyed, since an abandoned thread may end after `main`.
Threads& threads() {
    static auto* const threads = new Threads;
    return *threads;
}

class ThreadRegistration {
public:
    ThreadRegistration() {
        stack_t stack{};
        sigaltstack(nullptr, &stack);
        if ((stack.ss_flags & SS_DISABLE) != 0) {
            stack_ = std::make_unique_for_overwrite<char[]>(signal_stack_bytes);
            stack = {.ss_sp = stack_.get(), .ss_size = signal_stack_bytes};
            sigaltstack(&stack, nullptr);
        }
        const std::scoped_lock lock(threads().mutex);
        activity.thread = ++threads().started;
        threads().all.insert(&activity);
    }

    ~ThreadRegistration() {
        const stack_t none{.ss_flags = SS_DISABLE};
        if (stack_) sigaltstack(&none, nullptr);
        const std::scoped_lock lock(threads().mutex);
        threads().all.erase(&activity);
    }

private:
    std::unique_ptr<char[]> stack_;
};

const void* library_at(const void* address) {
    dl_find_object found{};
    return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

}  // namespace

RunningPlugin& register_plugin(const PluginBuild& build) {
    auto* running = new RunningPlugin{.kind = build.id.kind, .record = to_json_line(to_value(build))};
    while (!running_plugins.compare_exchange_weak(running->next, running)) {
    }
    return *running;
}

const RunningPlugin* running_plugin_of(const trimtab_component* component) {
    const RunningPlugin* running = running_plugins;
    while (running != nullptr && running->component != component) running = running->next;
    return running;
}

PluginCall::PluginCall(const RunningPlugin* running) : outer_(activity.running.load(relaxed)) {
    if (activity.thread == 0) {
        static thread_local const ThreadRegistration registration;
    }
    activity.calls.store(activity.calls.load(relaxed) + 1, relaxed);
    activity.running.store(running, std::memory_order_release);
}

PluginCall::~PluginCall() {
    activity.running.store(outer_, std::memory_order_release);
}

std::vector<OpenCall> open_calls() {
    std::vector<OpenCall> calls;
    const std::scoped_lock lock(threads().mutex);
    for (const Activity* other : threads().all) {
        if (const RunningPlugin* running = other->running) calls.push_back({running, other->thread, other->calls});
    }
    return calls;
}

const RunningPlugin* plugin_on_this_thread() {
    return activity.running;
}

const RunningPlugin* running_plugin_at(void* address) {
    const void* library = library_at(address);
    for (const RunningPlugin* running = running_plugins; library != nullptr && running != nullptr;
         running = running->next) {
        if (running->created && library_at(running->component) == library) return running;
    }
    return nullptr;
}

}  // namespace trimtab::host
