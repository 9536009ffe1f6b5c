#include "plugins/ray/publisher.hpp"

#include "plugins/ray/json.hpp"
#include "plugins/ray/writing.hpp"

namespace trimtab::ray {
namespace {

/// Without it `ray status` ignores our reports, and `request_resources()` never reaches the state.
constexpr Key v2_flag_key{"__autoscaler", "__autoscaler_v2_enabled"};
constexpr Key cluster_config_key{"__autoscaler", "__autoscaler_cluster_config"};
constexpr Key alarm_key{"", "__autoscaling_error"};

}  // namespace

template <class Send>
void Publisher::sync(Gcs& gcs, Key key, const std::string& value, Deadline deadline, const Send& send) {
    if (const auto sent = sent_.find(key); sent != sent_.end() && sent->second == value) return;
    if (value.empty()) {
        gcs.erase(key, deadline);
    } else if (!send()) {
        return;
    }
    sent_[key] = value;
}

void Publisher::publish(Gcs& gcs, const Report& report, const std::string& head, Deadline deadline) {
    const auto store = [&](Key key, const std::string& value) {
        sync(gcs, key, value, deadline, [&] {
            gcs.put(key, valid_utf8(value), deadline);
            return true;
        });
    };
    store(v2_flag_key, "1");
    store(alarm_key, report.alarm);
    store(metrics_address_key, reachable_address(report.metrics_address, head));

    std::vector<std::string> lines;
    lines.reserve(report.events.size());
    for (const Event& event : report.events) lines.push_back(event_line(event));
    if (!lines.empty()) gcs.print_on_drivers(lines, head, deadline);
}

void Publisher::publish_types(Gcs& gcs, const Report& report, const std::vector<Member>& members, Deadline deadline) {
    const wire::ClusterConfig config = write_cluster_config(report, members).value_or(wire::ClusterConfig());
    sync(gcs, cluster_config_key, config.SerializeAsString(), deadline, [&] { return gcs.report(config, deadline); });
}

}  // namespace trimtab::ray
