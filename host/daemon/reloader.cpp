#include "host/daemon/reloader.hpp"

#include <spdlog/spdlog.h>

#include "host/base/back_off.hpp"
#include "host/base/levels.hpp"
#include "host/base/logging.hpp"
#include "host/daemon/state_lock.hpp"

namespace trimtab::host {
namespace {

std::string level_in(const LogSettings& log) {
    return log.level ? std::string(level_names.at(static_cast<std::size_t>(*log.level))) : "";
}

std::string format_in(const LogSettings& log) {
    return !log.format ? "" : *log.format == LogSettings::Format::json ? "json" : "plain";
}

std::string either(const std::string& first, const std::string& second) {
    return first.empty() ? second : first;
}

/// Puts the log's settings into force as `memory` has them.
void configure_log(const Value& memory) {
    set_log_level(either(memory["log_level"].text(), "info"));
    set_log_json(memory["log_format"].text() == "json");
}

PluginSelector::Paths start_log_and_find_plugins(const RunOptions& options, const Config& config, Value& memory) {
    if (!memory.present()) {
        memory.set("log_level", either(options.log_level, level_in(config.log)));
        memory.set("log_format", either(options.log_format, format_in(config.log)));
    }
    configure_log(memory);
    return options.plugin_path(config.plugin_dirs);
}

}  // namespace

Reloader::Reloader(const RunOptions& options, const Recovery::RestartState& restored, Recovery& recovery)
    : options_(options),
      recovery_(recovery),
      memory_(restored.memory),
      lock_(memory_["lock"].present() ? static_cast<int>(memory_["lock"].integer()) : -1),
      file_(options.config_file, options.built_in, memory_["file"]),
      selector_(start_log_and_find_plugins(options, file_.config(), memory_), restored.memory["plugins"]) {
    if (restored.fault) recover_from(*restored.fault);
    if (!memory_["token"].present()) memory_.set("token", api_token(file_.config()));
    save_restart_state();
    put_to_work(file_.config(), false, [](const PluginSelector::Selection&, bool) {});
}

Config Reloader::in_effect(const Config& written) const {
    return options_.dry_run ? options_.dry_run->configure(written) : written;
}

void Reloader::recover_from(const Fault& fault) {
    constexpr Seconds calm = 600;
    constexpr Seconds longest_pause = 30;
    constexpr std::int64_t free_restarts = 3;
    if (fault.plugin) {
        selector_.set_aside(*fault.plugin, fault.what);
    } else {
        spdlog::error("Trimtab has failed outside any plugin's code: {}.", fault.what);
    }
    spdlog::warn("Restarting from the journal.");
    // Any plugin but a policy can rest on its own. Anything else that keeps failing holds up the whole daemon.
    if (fault.plugin && fault.plugin->id.kind != policy_kind.name) return;
    const std::int64_t restarts =
        clock_now() - memory_["restarted_at"].number() < calm ? memory_["restarts"].integer() : 0;
    memory_.set("restarts", restarts + 1);
    memory_.set("restarted_at", clock_now());
    if (restarts >= free_restarts) Wakeup().wait(back_off(restarts + 1 - free_restarts, 1, longest_pause));
}

bool Reloader::look(bool hangup, const Adopt& adopt) {
    bool edited = hangup;
    if (clock_now() >= next_look_) {
        edited |= file_change_.seen(file_.stamp());
        if (library_change_.seen(selector_.stamp())) selector_.rescan();
        plugins_due_ |= selector_.has_news() || (retry_plugins_at_ && clock_now() >= *retry_plugins_at_);
        next_look_ = clock_now() + look_interval;
    } else if (!hangup) {
        return false;
    }
    if (!edited && !plugins_due_) return false;
    if (edited) reload(hangup, adopt);
    if (std::exchange(plugins_due_, false)) change_plugins(adopt);
    if (selector_.overgrown()) {
        spdlog::info("Restarting from the journal, to unload replaced plugin libraries.");
        recovery_.restart();
    }
    return true;
}

void Reloader::blame(const PluginError& error) {
    if (!selector_.set_aside(error)) return;
    plugins_due_ = true;
    next_look_ = 0;
}

void Reloader::reload(bool hangup, const Adopt& adopt) {
    const Config before = file_.config();
    const PluginSelector::Paths directories = selector_.directories();
    try {
        ConfigFile::Edit edit = file_.read(hangup);
        const std::string token = api_token(edit.config);
        const bool edited = edit.text != file_.text();
        if (edited || hangup) {
            selector_.clear_faults(hangup ? PluginSelector::FaultScope::all : PluginSelector::FaultScope::misfits);
            selector_.rescan(options_.plugin_path(edit.config.plugin_dirs));
        }
        put_to_work(edit.config, edited, adopt);
        set_logging(before.log, edit.config.log);
        file_.accept(std::move(edit));
        save_for_restart("token", token);
        if (edited || hangup) spdlog::info("Reloaded the configuration.");
        return;
    } catch (const Unavailable& reason) {
        file_.postpone(reason.what());
        file_change_.repeat();
    } catch (const std::exception& error) {
        file_.reject(error.what());
    }
    if (selector_.directories() != directories) selector_.rescan(directories);
}

void Reloader::change_plugins(const Adopt& adopt) {
    constexpr Seconds retry_interval = 5;
    const bool first_try = !std::exchange(retry_plugins_at_, std::nullopt);
    try {
        put_to_work(file_.config(), false, adopt);
        // The edit that was turned down may have been waiting for this library.
        if (!file_.alarm().empty()) file_change_.repeat();
    } catch (const Unavailable&) {
        plugins_due_ = true;
    } catch (const std::exception& error) {
        plugins_due_ = selector_.set_aside_newcomers(error.what());
        if (plugins_due_) return;
        // The obstacle may pass, and until then a faulty plugin may still be at work.
        retry_plugins_at_ = clock_now() + retry_interval;
        if (first_try) spdlog::error("The plugins stay as they are for now: {}", error.what());
    }
}

void Reloader::put_to_work(const Config& written, bool edited, const Adopt& adopt) {
    PluginSelector::Selection selection = selector_.choose(in_effect(written));
    adopt(selection, edited);
    selector_.commit(std::move(selection));
    recovery_.allow(written.reconciler.cluster_timeout, written.reconciler.call_timeout);
    save_restart_state();
}

void Reloader::set_logging(const LogSettings& before, const LogSettings& after) {
    if (after.level != before.level) memory_.set("log_level", either(level_in(after), options_.log_level));
    if (after.format != before.format) memory_.set("log_format", either(format_in(after), options_.log_format));
    configure_log(memory_);
}

void Reloader::hold_state_dir() {
    if (lock_.get() >= 0) return;
    // A dry run's is inside the one that a real run will use.
    make_state_dir(file_.config().state_dir);
    lock_ = lock_state_dir(selection().config.state_dir);
    save_for_restart("lock", lock_.get());
}

void Reloader::save_for_restart(const std::string& name, Value value) {
    memory_.set(name, std::move(value));
    save_restart_state();
}

void Reloader::save_restart_state() {
    std::vector<int> descriptors;
    if (lock_.get() >= 0) descriptors.push_back(lock_.get());
    memory_.set("file", file_.memory());
    memory_.set("plugins", selector_.memory(descriptors));
    recovery_.save_for_restart(memory_, descriptors);
}

}  // namespace trimtab::host
