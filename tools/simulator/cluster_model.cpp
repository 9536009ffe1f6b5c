#include "tools/simulator/cluster_model.hpp"

#include "host/model/request.hpp"

namespace trimtab::tools {

ClusterModel read_cluster_model(TableReader& table) {
    constexpr Seconds an_hour = 3600;
    ClusterModel model;
    model.report_period = table.number("report_period_s", model.report_period, 0.01, an_hour);
    model.report_delay = table.number("report_delay_s", model.report_delay, 0, an_hour / 2);
    model.cold_start = table.number("cold_start_s", model.cold_start, 0, 24 * an_hour);
    model.overload_above = table.number("overload_above", model.overload_above, 0, 1);
    model.overload_slowdown = table.number("overload_slowdown", model.overload_slowdown, 1, 100);
    model.paced = table.boolean("paced", model.paced);
    if (const auto head = table.find("head_resources")) model.head = read_capacity(*head);
    return model;
}

}  // namespace trimtab::tools
