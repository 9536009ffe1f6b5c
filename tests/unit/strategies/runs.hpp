// The default strategies, as `trimtab simulate` runs them.
#pragma once

#include <gmock/gmock.h>

#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "tests/support/support.hpp"

namespace trimtab::test {

struct Simulated {
    Value outcome;
    std::vector<Value> events;

    double figure(std::string_view key) const { return outcome[key].number(); }

    /// When each event of that kind happened.
    std::vector<Seconds> times_of(std::string_view kind) const {
        std::vector<Seconds> times;
        for (const Value& event : events) {
            if (event["event"].text() == kind) times.push_back(event["time_s"].number());
        }
        return times;
    }

    double hours_of(std::string_view type) const {
        const std::vector<Value>& types = outcome["types"].items();
        const auto found = std::ranges::find(types, type, [](const Value& row) { return row["type"].text(); });
        return types.at(found - types.begin())["host_hours"].number();
    }
};

/// Nodes boot in 100 s. Every task has to finish, and every machine to leave.
inline Simulated simulate(const std::string& scenario) {
    const TempFolder folder;
    const std::string file =
        folder.write("s.toml", "providers.c.plugin = 'sim'\nproviders.c.boot_s = 100\n" + scenario);
    const std::string log = folder.path() / "events.jsonl";
    const Finished finished = run_trimtab({"simulate", file, "--format", "json", "--events", log});
    EXPECT_EQ(finished.status, 0) << finished.err;
    Simulated run{host::parse_json(finished.out, "output").value()};
    host::for_each_line(host::read_file(log, 64), [&](std::string_view line, std::uint32_t) {
        if (!line.empty()) run.events.push_back(host::parse_json(line, "events").value());
    });
    EXPECT_EQ(run.figure("completed"), run.figure("submitted"));
    EXPECT_EQ(run.figure("final_workers"), 0);
    return run;
}

inline const std::string no_strategies = "strategies = []\n";
inline const std::string eight_cpus = "node_types.box = { resources = { CPU = 8 }, price = 1 }\n";

}  // namespace trimtab::test
