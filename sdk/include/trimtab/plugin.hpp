// What all kinds of plugin share: settings, host services, errors and the export of a class.
#pragma once

#include <limits>
#include <stdexcept>
#include <type_traits>

#include "trimtab/abi/entry.h"
#include "trimtab/detail/marshal.hpp"

namespace trimtab {

/// The user's input is at fault. `key` is the setting, so that the host can point to its line.
class Invalid : public std::runtime_error {
public:
    Invalid(std::string_view key, const std::string& message) : std::runtime_error(message), key_(std::string(key)) {}
    std::string_view key() const { return key_.what(); }

private:
    std::runtime_error key_;  // unlike a string, it can be copied without throwing
};

/// Something outside did not answer. The host tries again later.
class Unavailable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Declare these in `static std::vector<Setting> settings()`; the host validates and lists them.
struct Setting {
    enum class Type : std::uint32_t {
        boolean = TRIMTAB_SETTING_BOOLEAN,
        integer = TRIMTAB_SETTING_INTEGER,
        number = TRIMTAB_SETTING_NUMBER,
        text = TRIMTAB_SETTING_TEXT,
        path = TRIMTAB_SETTING_PATH,
        program = TRIMTAB_SETTING_PROGRAM,
        texts = TRIMTAB_SETTING_TEXTS,
        list = TRIMTAB_SETTING_LIST,
        table = TRIMTAB_SETTING_TABLE,
    };

    std::string name;
    Type type = Type::text;
    Value default_value;
    std::string description;
    double minimum = -std::numeric_limits<double>::infinity();
    double maximum = std::numeric_limits<double>::infinity();
    bool required = false;
    bool secret = false;
};

/// The host's services. Copy it freely and call it from any thread, for as long as the plugin's instance lives.
class Host {
public:
    explicit Host(const trimtab_host* table) : table_(table) {}

    void log(Level level, std::string_view message) const {
        table_->log(table_->context, static_cast<std::uint32_t>(level), detail::lend(message));
    }
    Seconds now() const { return table_->now(table_->context); }
    std::uint64_t random() const { return table_->random(table_->context); }
    void gauge(std::string_view name, double value) const { table_->gauge(table_->context, detail::lend(name), value); }
    void wake() const { table_->wake(table_->context); }
    const void* extension(std::string_view id) const { return table_->extension(table_->context, detail::lend(id)); }

private:
    const trimtab_host* table_;
};

/// What a plugin's constructor may take. The constructor must be quick, contact nothing and write nothing.
struct Context {
    Host host;
    Value settings;
    std::string cluster_name;
    std::string instance_name;
    std::string state_dir;
};

namespace detail {

/// The base of plugin interfaces: destroyed through a pointer, and never copied.
class Interface {
public:
    Interface() = default;
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    virtual ~Interface() = default;
};

/// Runs `body` and turns whatever it throws into a status, since no exception may cross the boundary.
template <class Body>
trimtab_status guarded(const trimtab_error* error, Body&& body) noexcept {
    const auto fail = [&](trimtab_status status, std::string_view message, std::string_view key = {}) {
        if (error != nullptr) error->set(error->context, lend(message), lend(key));
        return status;
    };
    try {
        std::forward<Body>(body)();
        return TRIMTAB_OK;
    } catch (const Invalid& invalid) {
        return fail(TRIMTAB_INVALID, invalid.what(), invalid.key());
    } catch (const Unavailable& unavailable) {
        return fail(TRIMTAB_UNAVAILABLE, unavailable.what());
    } catch (const std::exception& exception) {
        return fail(TRIMTAB_FAILED, exception.what());
    } catch (...) {
        return fail(TRIMTAB_FAILED, "an exception of unknown type");
    }
}

inline const trimtab_setting* lend(Arena& arena, const Setting& setting) {
    const Setting plain;
    const bool bounded = setting.minimum > plain.minimum || setting.maximum < plain.maximum;
    return arena.keep(trimtab_setting{.struct_size = TRIMTAB_SETTING_SIZE,
                                      .type = static_cast<std::uint32_t>(setting.type),
                                      .name = lend(setting.name),
                                      .description = lend(setting.description),
                                      .default_value = lend(arena, setting.default_value),
                                      .minimum = setting.minimum,
                                      .maximum = setting.maximum,
                                      .flags = flag_if(setting.required, TRIMTAB_SETTING_REQUIRED) |
                                               flag_if(setting.secret, TRIMTAB_SETTING_SECRET) |
                                               flag_if(bounded, TRIMTAB_SETTING_BOUNDED)});
}

template <class Plugin>
std::vector<Setting> settings_of() {
    if constexpr (requires { Plugin::settings(); }) {
        return Plugin::settings();
    } else {
        return {};
    }
}

/// `Binding` gives the kind's interface, the id of its table and the table itself.
template <class Binding, class Plugin>
trimtab_status create(const trimtab_create_call* call, void** instance, const trimtab_error* error) noexcept {
    return guarded(error, [&] {
        std::unique_ptr<typename Binding::Base> plugin;
        if constexpr (std::is_constructible_v<Plugin, const Context&>) {
            plugin = std::make_unique<Plugin>(Context{Host(call->host), copy(call->settings), copy(call->cluster_name),
                                                      copy(call->instance_name), copy(call->state_dir)});
        } else {
            plugin = std::make_unique<Plugin>();
        }
        *instance = plugin.release();
    });
}

/// Null if the plugin's `settings()` throws.
template <class Binding, class Plugin>
const trimtab_component* component(std::string_view kind, std::string_view name, std::string_view about) noexcept {
    const trimtab_component* result = nullptr;
    guarded(nullptr, [&] {
        static const std::vector<Setting> settings = settings_of<Plugin>();
        static Arena arena;
        static const trimtab_component described{
            .struct_size = TRIMTAB_COMPONENT_SIZE,
            .setting_count = static_cast<std::uint32_t>(settings.size()),
            .kind = lend(kind),
            .name = lend(name),
            .description = lend(about),
            .settings = lend_all(arena, settings),
            .create = create<Binding, Plugin>,
            .destroy = [](void* instance) { delete static_cast<typename Binding::Base*>(instance); },
            .table = [](trimtab_str id) -> const void* { return view(id) == Binding::id ? &Binding::table : nullptr; }};
        result = &described;
    });
    return result;
}

}  // namespace detail
}  // namespace trimtab

/// `trimtab_add_plugin` sets this from the project's version.
#ifndef TRIMTAB_PLUGIN_VERSION
#define TRIMTAB_PLUGIN_VERSION "0"
#endif

#define TRIMTAB_DETAIL_EXPORT(Binding, kind, Plugin, name, description)                                           \
    static const trimtab_component* trimtab_component_at(uint32_t index) {                                        \
        return index == 0 ? trimtab::detail::component<trimtab::detail::Binding, Plugin>(kind, name, description) \
                          : nullptr;                                                                              \
    }                                                                                                             \
    TRIMTAB_LIBRARY(name, TRIMTAB_PLUGIN_VERSION, kind ":" name, trimtab_component_at)
