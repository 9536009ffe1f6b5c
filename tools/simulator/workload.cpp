#include "tools/simulator/workload.hpp"

#include <array>

#include "tools/simulator/generated.hpp"
#include "tools/simulator/trace_workload.hpp"

namespace trimtab::tools {
namespace {

struct Kind {
    std::string_view name;
    Workload (*read)(TableReader& table);
};

/// The first is the default.
constexpr Kind kinds[] = {
    {"tasks", read_tasks},
    {"actors", read_actors},
    {"gangs", read_gangs},
    {"trace", read_trace_workload},
    {"recording", read_recording_workload},
};

}  // namespace

Workload read_workload(const Field& field) {
    TableReader table(field);
    std::vector<std::string_view> names;
    for (const Kind& kind : kinds) names.push_back(kind.name);
    const std::optional<Field> kind = table.find("kind");
    constexpr std::array<std::string_view, 2> placements{"ray", "trimtab"};
    const std::optional<Field> placement = table.find("placement");
    const Treatment treatment{.own_placement = placement && placement->choice(placements) == 1,
                              .restartable = table.boolean("restartable", false),
                              .restart_time = table.number("restart_s", 0, 0, max_scenario_time)};
    if (treatment.restart_time > 0 && !treatment.restartable)
        field.closest("restart_s").fail("needs restartable = true");
    Workload workload = kinds[kind ? kind->choice(names) : 0].read(table);
    table.finish();
    workload.name = field.key();
    workload.treatment = treatment;
    return workload;
}

}  // namespace trimtab::tools
