#pragma once

#include <memory>
#include <mutex>

#include "host/model/rules.hpp"
#include "host/reconciling/status.hpp"

namespace trimtab::host {

/// What /metrics shows. Any thread may call it.
class Metrics {
public:
    Metrics();

    void publish(const Status& status, const Rules& rules, const Snapshot& snapshot);
    void count_tick(Seconds duration);
    /// Shown as trimtab_plugin_NAME. A name that Prometheus would refuse is dropped, with one warning.
    void set_gauge(std::string_view plugin, std::string_view name, double value);
    /// An add-on's counter, with a series for each node type.
    void set_counter(const std::string& name, const std::string& help, const std::map<std::string, double>& by_type);

    /// In Prometheus's text format.
    std::string text() const;

private:
    mutable std::mutex mutex_;
    std::shared_ptr<const std::string> published_ = std::make_shared<std::string>();
    Histogram tick_times_;
    std::map<std::string, std::map<std::string, double>> gauges_;  ///< by name and plugin
    std::map<std::string, std::string> counters_;                  ///< as text, by name
};

}  // namespace trimtab::host
