// The test kit. A bench loads a built plugin, in any language, and stands in for the host. There is one for each kind
// in this folder. They work under any test framework, or under none with TRIMTAB_EXPECT.
#pragma once

#include <dlfcn.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <random>

#include "trimtab/plugin.hpp"

/// Ends the program with status 1 unless the condition holds.
#define TRIMTAB_EXPECT(...) trimtab::testing::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace trimtab::testing {

inline void expect(bool holds, const char* condition, const char* file, int line) {
    if (holds) return;
    std::fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    std::exit(1);
}

/// Resources in whole units: `units({{"CPU", 4}, {"GPU", 0.5}})`.
inline Resources units(const std::map<std::string, double>& amounts) {
    Resources resources;
    for (const auto& [name, amount] : amounts) resources[name] = std::llround(amount * one);
    return resources;
}

struct Options {
    /// Declared defaults are filled in. Types and bounds are left to `trimtab check`.
    Value settings = Value::table();
    std::string name;  ///< for a library with several plugins of the kind
    std::string cluster_name = "test";
    std::string state_dir;
    std::uint64_t seed = 0;
};

/// One instance of a plugin. Calls throw Invalid, Unavailable or std::runtime_error, after the plugin's status.
class Bench {
public:
    Bench(const Bench&) = delete;
    Bench& operator=(const Bench&) = delete;
    ~Bench() { component_->destroy(instance_); }

    /// The plugin's clock stands still but for this.
    void advance(Seconds time) { lock(this)->now += time; }
    Seconds now() { return lock(this)->now; }
    std::vector<std::string> logged() { return lock(this)->logged; }
    std::map<std::string, double> gauges() { return lock(this)->gauges; }

protected:
    Bench(const std::filesystem::path& file, std::string_view kind, const Options& options)
        : component_(find(file, kind, options.name)), seen_{.random = std::mt19937_64(options.seed)} {
        detail::Arena arena;
        const Value settings = with_defaults(options.settings);
        const trimtab_create_call call{.struct_size = TRIMTAB_CREATE_CALL_SIZE,
                                       .padding = 0,
                                       .host = &host_,
                                       .settings = detail::lend(arena, settings),
                                       .cluster_name = detail::lend(options.cluster_name),
                                       .instance_name = component_->name,
                                       .state_dir = detail::lend(options.state_dir)};
        check(component_->create(&call, &instance_, &error_));
    }

    template <class Table>
    Table table(std::string_view id) const {
        return detail::known_part(static_cast<const Table*>(component_->table(detail::lend(id))));
    }

    template <class Call>
    void call(trimtab_status (*function)(void*, const Call*, const trimtab_error*), const Call* arguments) {
        if (function == nullptr) throw std::runtime_error("the plugin's table lacks this function");
        check(function(instance_, arguments, &error_));
    }

    void* instance() const { return instance_; }

private:
    struct Seen {
        std::mt19937_64 random;
        Seconds now = 1'000'000;
        std::vector<std::string> logged{};
        std::map<std::string, double> gauges{};
        std::string message{};
        std::string key{};
    };

    /// A plugin may call the host from any thread.
    struct Locked {
        std::unique_lock<std::mutex> held;
        Seen* seen;

        Seen* operator->() const { return seen; }
    };

    static Locked lock(void* context) {
        Bench& bench = *static_cast<Bench*>(context);
        return {std::unique_lock(bench.mutex_), &bench.seen_};
    }

    static const trimtab_component* find(const std::filesystem::path& file, std::string_view kind,
                                         std::string_view name) {
        void* library = ::dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
        const void* entry = library != nullptr ? ::dlsym(library, "trimtab_entry") : nullptr;
        if (entry == nullptr) throw std::runtime_error(::dlerror());
        const auto component_at = static_cast<const trimtab_library*>(entry)->component;
        for (std::uint32_t index = 0; const trimtab_component* found = component_at(index); ++index) {
            if (detail::view(found->kind) == kind && (name.empty() || detail::view(found->name) == name)) return found;
        }
        throw std::runtime_error(file.string() + " has no such " + std::string(kind));
    }

    Value with_defaults(const Value& given) const {
        Value settings = Value::table();
        for (const trimtab_setting* setting : std::span(component_->settings, component_->setting_count)) {
            const std::string key = detail::copy(setting->name);
            Value value = given[key].present() ? given[key] : detail::copy(setting->default_value);
            if (!given[key].present() && (setting->flags & TRIMTAB_SETTING_REQUIRED) != 0) {
                throw Invalid(key, "the setting " + key + " is required");
            }
            if (value.present()) settings.set(key, setting->type == TRIMTAB_SETTING_NUMBER ? value.number() : value);
        }
        for (const std::string& key : given.keys()) {
            if (!settings[key].present()) throw Invalid(key, "the plugin has no setting " + key);
        }
        return settings;
    }

    void check(trimtab_status status) {
        if (status == TRIMTAB_OK) return;
        const Locked seen = lock(this);
        if (status == TRIMTAB_INVALID) throw Invalid(seen->key, seen->message);
        if (status == TRIMTAB_UNAVAILABLE) throw Unavailable(seen->message);
        throw std::runtime_error(seen->message);
    }

    const trimtab_component* component_;
    std::mutex mutex_;
    Seen seen_;
    void* instance_ = nullptr;
    trimtab_host host_{
        TRIMTAB_HOST_SIZE,
        TRIMTAB_ABI_VERSION,
        this,
        [](void* self, std::uint32_t, trimtab_str line) { lock(self)->logged.push_back(detail::copy(line)); },
        [](void* self) { return lock(self)->now; },
        [](void* self) -> std::uint64_t { return lock(self)->random(); },
        [](void* self, trimtab_str name, double value) { lock(self)->gauges[detail::copy(name)] = value; },
        [](void*) {},
        [](void*, trimtab_str) -> const void* { return nullptr; }};
    trimtab_error error_{TRIMTAB_ERROR_SIZE, 0, this, [](void* self, trimtab_str message, trimtab_str key) {
                             const Locked seen = lock(self);
                             seen->message = detail::view(message);
                             seen->key = detail::view(key);
                         }};
};

}  // namespace trimtab::testing
