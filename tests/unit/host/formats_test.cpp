#include <gmock/gmock.h>

#include "host/base/json.hpp"
#include "host/base/table.hpp"
#include "host/base/toml.hpp"
#include "host/model/assignment.hpp"
#include "host/model/request.hpp"
#include "planner/formats/plan_output.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "tests/support/support.hpp"

namespace trimtab::planner {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Kind = WorkRef::Kind;

const Rules rules{.node_types = {{.name = "gpu",
                                  .resources = {{"CPU", 8 * one}, {"GPU", 2 * one}},
                                  .leader_resources = {{"head", one}},
                                  .labels = {{"market", "spot"}, {"zone", "a"}},
                                  .price = 0.5}},
                  .headroom = {{{{{"CPU", one}}}, 2}}};

Snapshot snapshot_from(const std::string& text) {
    return parse_snapshot(parse_json(text, "s.json"), rules);
}

const std::string full_snapshot = R"({
    "nodes": [
        {"id": "a", "type": "gpu", "leader": true, "group": "s", "labels": {"zone": "b"}, "idle_s": 2.5},
        {"id": "b", "type": "retired", "head": true, "state": "Draining", "total": {"CPU": 4, "GPU": 2, "disk": 1},
         "available": {"CPU": 9, "GPU": -1, "other": 1, "node:__internal_implicit_resource_x": 0,
                       "node:__internal_implicit_resource_y": 7}, "age_s": 60, "zone": "a",
         "work": [{"kind": "actor", "id": "1", "name": "Model", "job": "j", "resources": {"GPU": 1}, "count": 2,
                   "age_s": 5, "restartable": true}]},
        {"id": "c", "type": "gpu", "state": "queued", "gpus_free": [0.25, 3], "group": null,
         "holds": [{"demand": 0, "count": 2}, {"gang": 0, "bundle": 0}, {"headroom": 0}, {"minimum": 0}]}],
    "demand": [{"resources": {"CPU": 1, "GPU": 0}, "count": 1e6, "stuck_s": 3, "age_s": 9, "tasks": 4e5,
                "selectors": [{"zone": {"in": ["a"]}, "market": {"not_in": ["spot"]}}, {}]}],
    "gangs": [{"id": "g", "strategy": "STRICT_SPREAD", "bundles": [{"resources": {"GPU": 1}, "count": 4}],
               "placed_on": ["a"], "stuck_s": 1}],
    "minimum": [{"resources": {"CPU": 1}}],
    "failures": [{"type": "gpu", "kind": "quota", "age_s": 10, "message": "m", "zone": "a", "count": 2}],
    "sizes": {"gpu": {"CPU": 7.5, "GPU": 0}}, "frozen_types": ["gpu"], "paused_types": {"gpu": "why"},
    "recent_launches": 3, "recent_removals": 4, "now_s": 1.8e9
})";

TEST(Quantities, AreRoundedToTenThousandths) {
    const std::vector<std::pair<std::string, Amount>> cases{{"0.1", 1000},
                                                            {"11.9", 119'000},
                                                            {"0.33333", 3333},
                                                            {"0.00004", 0},
                                                            {"400000000000001.0", 400'000'000'000'001 * one},
                                                            {R"("1.5")", 15'000},
                                                            {R"(" 0.5 gib ")", (Amount{1} << 29) * one},
                                                            {R"("2Mi")", (Amount{2} << 20) * one},
                                                            {R"("3GB")", 3'000'000'000 * one}};
    for (const auto& [text, amount] : cases) EXPECT_EQ(read_amount(parse_json(text, "q")), amount) << text;
    for (const char* text : {"-1", "1e300", R"("500TiB")", R"("1,5")", R"("GiB")", R"("nan")", R"("")", "true"}) {
        EXPECT_THROW(read_amount(parse_json(text, "q")), InputError) << text;
    }
}

TEST(Snapshots, NodesTakeTheirDefaultsFromTheirType) {
    const Snapshot snapshot = snapshot_from(full_snapshot);
    const Resources leader{{"CPU", 8 * one}, {"GPU", 2 * one}, {"head", one}};
    EXPECT_EQ(snapshot.nodes[0], (Node{.id = "a",
                                       .type = "gpu",
                                       .group = "s",
                                       .idle = 2.5,
                                       .total = leader,
                                       .available = leader,
                                       .labels = {{"market", "spot"}, {"zone", "b"}},
                                       .worker = 1,
                                       .idle_timeout = 300}));
    EXPECT_TRUE(snapshot.nodes[1].measured);
    EXPECT_EQ(snapshot.nodes[1].state, Node::State::draining);
    EXPECT_EQ(snapshot.nodes[1].available, (Resources{{"CPU", 4 * one},
                                                      {"GPU", 0},
                                                      {"node:__internal_implicit_resource_x", 0},
                                                      {"node:__internal_implicit_resource_y", one}}));
    EXPECT_THAT(snapshot.nodes[2].gpus_free, ElementsAre(one / 4, one));
    EXPECT_EQ(snapshot.nodes[2].available.at("GPU"), one + one / 4);
    EXPECT_EQ(
        snapshot.nodes[2].assignment,
        assignment_of(snapshot, {{{Kind::demand}, 2}, {{Kind::gang}, 1}, {{Kind::headroom}, 1}, {{Kind::minimum}, 1}}));
    const Request request{{{"CPU", one}}, {{{"market", {"spot"}, true}, {"zone", {"a"}}}, {}}};
    EXPECT_THAT(snapshot.demand, ElementsAre(WaitingDemand{{request, 1'000'000}, 3, 9, 400'000, 600'000}));
    EXPECT_THAT(snapshot.failures, ElementsAre(Failure{FailureKind::quota, "m", "a", "gpu", 10, 2}));
    EXPECT_EQ(snapshot_from("{}"), Snapshot{.headroom = rules.headroom});
}

TEST(Snapshots, ReadBackAsTheyWereWritten) {
    Snapshot snapshot = snapshot_from(full_snapshot);
    snapshot.nodes.push_back({.id = "unmeasured", .total = {{"CPU", one}}, .idle_timeout = 300});
    EXPECT_EQ(snapshot_from(snapshot_json(snapshot, rules)), snapshot);
}

TEST(Snapshots, SeveralTermsOnOneLabelKeepTheirMeaning) {
    Snapshot snapshot{.demand = {{}}};
    snapshot.demand[0].request.selectors = {{{"zone", {"b"}, true}, {"zone", {"a", "b"}}}};
    EXPECT_THAT(snapshot_from(snapshot_json(snapshot, rules)).demand[0].request.selectors,
                ElementsAre(Selector{{"zone", {"a"}}}));
}

TEST(Snapshots, EachMistakeNamesItsLineAndKey) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", ":1: not JSON"},
        {"[]", ":1: must be a table, not a list"},
        {"{\n\"nodes\": [,]}", ":2: not JSON"},
        {"{\"nodes\": [],\n\"nodes\": []}", R"(:2: the key "nodes" is given twice)"},
        {"{\n\"demands\": []}", R"(:2: demands: unknown key "demands"; the nearest is "demand")"},
        {"{\"demand\": [\n{\"resources\": {},\n\"count\": -1\n}]}", ":3: demand[0].count: must be between 0 and"},
        {R"({"demand": [{"resources": {}, "count": 1.9}]})", ":1: demand[0].count: must be a whole number"},
        {R"({"demand": [{"resources": {}, "count": 18446744073709551615}]})", ":1: demand[0].count: is too large"},
        {R"({"demand": [{"resources": {}, "selectors": [{"a": {}}]}]})", ":1: demand[0].selectors[0].a: needs either"},
        {R"({"gangs": [{"strategy": "SPRED"}]})",
         R"(:1: gangs[0].strategy: unknown value "SPRED"; the nearest is "SPREAD")"},
        {R"({"nodes": [{"id": "a"}]})", R"(:1: nodes[0]: a node needs "type" or "total")"},
        {R"({"nodes": [{"id": "a", "type": "gup"}]})",
         R"(:1: nodes[0].type: unknown node type "gup"; the nearest is "gpu")"},
        {R"({"nodes": [{"id": "a", "type": "gpu"}, {"id": "a"}]})", ":1: nodes[1].id: an earlier node"},
        {R"({"nodes": [{"id": "a", "type": "gpu", "gpus_free": [1]}]})", ":1: nodes[0].gpus_free: lists 1 devices"},
        {R"({"nodes": [{"id": "a", "type": "gpu", "state": "queued", "holds": [{"demand": 0}]}]})",
         ":1: nodes[0].holds[0].demand: there is no row 0"}};
    for (const auto& [text, message] : cases) {
        EXPECT_THAT(error_of([&, &text = text] { snapshot_from(text); }), StartsWith("s.json" + message)) << text;
    }
}

TEST(Files, ReadTheSameWithAByteOrderMarkAndWindowsLineEnds) {
    const test::TempFolder folder;
    const std::string mark = "\xEF\xBB\xBF";
    const Value expected = Value::table({{"a", 1}});
    EXPECT_EQ(read_toml(folder.write("t", mark + "\r\na = 1\r\n")).value(), expected);
    EXPECT_EQ(read_json(folder.write("j", mark + "{\r\n\"a\": 1}\r\n")).value(), expected);
    std::vector<std::string> places;
    read_json_lines(folder.write("l", mark + "\r\n{}\r\n \r\n{}"),
                    [&](const Field& row) { places.push_back(row.where()); });
    EXPECT_THAT(places, ElementsAre(folder.path() / "l:2", folder.path() / "l:4"));
    EXPECT_THAT(error_of([&] { read_json(folder.write("wide", std::string("\xFF\xFE{\0}\0", 6))); }),
                HasSubstr("not UTF-8"));
}

TEST(Files, PastALimitAreRefused) {
    const test::TempFolder folder;
    std::string dotted = "\n";
    for (int part = 0; part < 200'000; ++part) dotted += "\",\".";
    EXPECT_THAT(error_of([&] { parse_toml(dotted + "a = 1", "t"); }), StartsWith("t:2: nested deeper than 64"));
    EXPECT_THAT(error_of([] { parse_toml("a = " + std::string(100'000, '['), "t"); }), StartsWith("t:1: "));
    EXPECT_THAT(error_of([] { parse_json(std::string(100'000, '['), "j"); }), StartsWith("j:1: nested deeper than 64"));
    EXPECT_THAT(error_of([&] { read_toml(folder.write("big", std::string(5 << 20, '#'))); }),
                HasSubstr("larger than 4 MiB"));

    const std::string dots(100, '.');
    EXPECT_NO_THROW(parse_toml(
        "# it's" + dots + "\na = \"\\\"" + dots + "\"\nb = '''\n'" + dots + "''''\nc = '" + dots + "'", "t"));
}

TEST(Plans, AreWrittenWithNamesAndIndices) {
    const Plan plan{.launch = {{0, 3, true, {{{Kind::demand}, 8}, {{Kind::gang}, 1}}}},
                    .reuse = {{0, {{{Kind::headroom}, 1}}}},
                    .terminate = {{2, Termination::Reason::unneeded}},
                    .unmet = {{{Kind::minimum}, 1, true, "too big"}, {{Kind::headroom}, 1, false, "capped"}},
                    .cost_per_hour = 1.5,
                    .explanation = {.kept = {{"b", "it is the head"}}}};
    const Snapshot snapshot = snapshot_from(full_snapshot);
    EXPECT_EQ(to_json(plan_value(plan, rules, snapshot)), to_json(parse_json(R"({
        "launch": [{"type": "gpu", "count": 3, "leader": true,
                    "holds": [{"demand": 0, "count": 8}, {"gang": 0, "bundle": 0, "count": 1}]}],
        "reuse": [{"node": "a", "holds": [{"headroom": 0, "count": 1}]}],
        "terminate": [{"node": "c", "reason": "unneeded"}],
        "unmet": [{"minimum": 0, "count": 1, "infeasible": true, "reason": "too big"}],
        "unmet_headroom": [{"headroom": 0, "count": 1, "infeasible": false, "reason": "capped"}],
        "cost_per_hour": 1.5})",
                                                                             "expected")
                                                                      .value()));
    EXPECT_THAT(plan_table(plan, rules, snapshot),
                AllOf(HasSubstr("1 x {GPU: 1} of gang g"), HasSubstr("it is the head"),
                      HasSubstr("Launch 3 hosts at 1.5 an hour, and terminate 1.")));
}

TEST(Output, UsersTextCannotBreakIt) {
    Table table({"ID", "NOTE"});
    table.add({"a\n\x1b[2J", "b"});
    EXPECT_EQ(table.text(), "ID      NOTE\na  [2J  b\n");
    EXPECT_EQ(to_json_line("\"\xFF"), "\"\\\"\xEF\xBF\xBD\"");
}

}  // namespace
}  // namespace trimtab::planner
