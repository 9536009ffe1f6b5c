#include "host/loading/instance.hpp"

#include <spdlog/spdlog.h>

#include <atomic>

#include "host/loading/call_times.hpp"
#include "host/loading/plugin_kinds.hpp"
#include "host/loading/running_plugins.hpp"

namespace trimtab::host {

using detail::copy;
using detail::lend;
using detail::view;

struct Instance::State {
    State(const PluginSpec& spec, Services given)
        : component(detail::known_part(spec.component)),
          services(std::move(given)),
          name(copy(component.name)),
          title(copy(component.kind) + " " + name),
          running(running_plugin_of(spec.component)),
          times(call_times_of(copy(component.kind), name)),
          random_state(services.seed) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
        const PluginCall call(running);
        if (created) component.destroy(handle);
    }

    static State& of(void* context) { return *static_cast<State*>(context); }

    static void log(void* context, std::uint32_t level, trimtab_str message) noexcept {
        constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
        spdlog::log(levels[std::min<std::size_t>(level, levels.size() - 1)], "{}: {}", of(context).title,
                    view(message));
    }

    static double now(void* context) noexcept { return of(context).services.now ? of(context).services.now() : 0; }

    /// SplitMix64: its whole state is one counter, so any thread may draw without a lock.
    static std::uint64_t random(void* context) noexcept {
        std::uint64_t bits = of(context).random_state += 0x9e3779b97f4a7c15;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }

    static void gauge(void* context, trimtab_str gauge_name, double value) noexcept {
        if (of(context).services.gauge) of(context).services.gauge(view(gauge_name), value);
    }

    static void wake(void* context) noexcept {
        if (of(context).services.wake) of(context).services.wake();
    }

    static const void* extension(void* context, trimtab_str id) noexcept {
        return of(context).services.extension ? of(context).services.extension(view(id)) : nullptr;
    }

    static void set_error(void* context, trimtab_str message, trimtab_str key) noexcept {
        of(context).error_message = view(message);
        of(context).error_key = view(key);
    }

    /// Every way into a plugin's code is marked, and lets no exception out.
    template <class Body>
    trimtab_status enter(const Body& body) {
        const PluginCall call(running);
        try {
            return body();
        } catch (const std::exception& thrown) {
            error_message = thrown.what();
        } catch (...) {
            error_message = "it threw something that is no std::exception";
        }
        return TRIMTAB_FAILED;
    }

    template <class Table, auto function, class Call>
    static trimtab_status relay(void* instance, const Call* arguments, const trimtab_error* sink) {
        State& state = of(sink->context);
        const auto call = [&] { return (std::get<Table>(state.tables).*function)(instance, arguments, sink); };
        if (state.times == nullptr) return state.enter(call);
        const auto began = std::chrono::steady_clock::now();
        const trimtab_status status = state.enter(call);
        state.times->add(std::chrono::steady_clock::now() - began, status == TRIMTAB_OK);
        return status;
    }

    template <class Table, auto function>
    static void divert(Table& table) {
        if (table.*function != nullptr) table.*function = relay<Table, function>;
    }

    /// A copy of the plugin's table, in which these functions go through `enter`.
    template <class Table, auto... functions>
    const Table* relayed(const void* table) {
        Table& copied = std::get<Table>(relays) = std::get<Table>(tables) =
            detail::known_part(static_cast<const Table*>(table));
        (divert<Table, functions>(copied), ...);
        return &copied;
    }

    using Tables = std::tuple<trimtab_policy, trimtab_scorer, trimtab_strategy, trimtab_provider, trimtab_cluster>;

    trimtab_component component;
    Services services;
    std::string name;
    std::string title;
    const RunningPlugin* running;
    CallTimes* times;  ///< null unless calls are timed
    Tables tables;
    Tables relays;
    std::atomic<std::uint64_t> random_state;
    std::string error_message;
    std::string error_key;
    trimtab_host host{TRIMTAB_HOST_SIZE, TRIMTAB_ABI_VERSION, this, log, now, random, gauge, wake, extension};
    trimtab_error error{TRIMTAB_ERROR_SIZE, 0, this, set_error};
    void* handle = nullptr;
    bool created = false;
};

Instance::Instance(const PluginSpec& spec, Services services)
    : state_(std::make_unique<State>(spec, std::move(services))) {
    detail::Arena arena;
    const trimtab_create_call call{.struct_size = TRIMTAB_CREATE_CALL_SIZE,
                                   .host = &state_->host,
                                   .settings = lend(arena, spec.settings),
                                   .cluster_name = lend(spec.cluster_name),
                                   .instance_name = lend(spec.instance_name),
                                   .state_dir = lend(spec.state_dir)};
    if (state_->running != nullptr) state_->running->created = true;
    const trimtab_status status =
        state_->enter([&] { return state_->component.create(&call, &state_->handle, error()); });
    if (status != TRIMTAB_OK) raise(status);
    state_->created = true;
}

Instance::Instance(Instance&&) noexcept = default;
Instance& Instance::operator=(Instance&&) noexcept = default;
Instance::~Instance() = default;

const std::string& Instance::name() const {
    return state_->name;
}

const std::string& Instance::title() const {
    return state_->title;
}

void* Instance::handle() const {
    return state_->handle;
}

const void* Instance::find_table(std::string_view id) const {
    const PluginCall call(state_->running);
    const void* table = state_->component.table(lend(id));
    if (table == nullptr) throw PluginError(title(), fmt::format("it does not offer {}", id));
    if (id == TRIMTAB_POLICY_TABLE) return state_->relayed<trimtab_policy, &trimtab_policy::place>(table);
    if (id == TRIMTAB_SCORER_TABLE) return state_->relayed<trimtab_scorer, &trimtab_scorer::score>(table);
    if (id == TRIMTAB_STRATEGY_TABLE) return state_->relayed<trimtab_strategy, &trimtab_strategy::advise>(table);
    if (id == TRIMTAB_PROVIDER_TABLE) {
        using Table = trimtab_provider;
        return state_->relayed<Table, &Table::configure, &Table::submit, &Table::poll>(table);
    }
    if (id == TRIMTAB_CLUSTER_TABLE) {
        using Table = trimtab_cluster;
        return state_->relayed<Table, &Table::observe, &Table::drain, &Table::report, &Table::predict, &Table::token,
                               &Table::check>(table);
    }
    return table;
}

const trimtab_error* Instance::error() const {
    return &state_->error;
}

std::string Instance::take_message() const {
    state_->error_key.clear();
    const std::string message = std::exchange(state_->error_message, {});
    return message.empty() ? "it failed and gave no reason" : message;
}

void Instance::raise(trimtab_status status) const {
    const std::string key = state_->error_key;
    if (status == TRIMTAB_INVALID) throw Invalid(key, take_message());
    if (status == TRIMTAB_UNAVAILABLE) throw Unavailable(take_message());
    blame(status);
}

void Instance::blame(trimtab_status status) const {
    throw PluginError(title(), take_message(), status == TRIMTAB_UNAVAILABLE);
}

}  // namespace trimtab::host
