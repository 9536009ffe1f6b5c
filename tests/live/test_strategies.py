"""Strategies under `trimtab check`, `trimtab plan` and a running daemon. `holder` is written in plain C."""

import json
import signal

import pytest

from browser import Browser
from building import answer, run
from daemon_support import Bench, status_of
from harness import PLUGINS, ROOT, TRIMTAB, wait_until

HOLDER = ROOT / "build/tests/unit/conformance/fixtures/strategy.so"
SCHEDULE = """
[[strategies]]
plugin = "schedule"
time_zone = "Europe/Berlin"
windows = [{ resources = { CPU = 1 }, count = 3 }, { days = "sat", from = "22:00", until = "06:00", node_type = "x" }]
"""


def holder(flaw=""):
    return f'[[strategies]]\nplugin = "holder"\nflaw = "{flaw}"\n'


def install(bench, version):
    bench.install("holder.so", HOLDER.read_bytes().replace(b"0.0.0-test", f"{version}.0.0-test".encode()))


def reason(instance, version):
    return f"instance {instance} of <b>{version}.0.0-test</b>"


def wait_for_reason(bench, text):
    wait_until(lambda: text in [row["reason"] for row in status_of(bench).get("strategies", [])], text)


@pytest.fixture
def bench(lab):
    bench = Bench(lab)
    bench.preamble += "max_hold_s = 3600\ndefault_strategies = false\n"
    return bench


def faults(library, toml, folder, status):
    (folder / "trimtab.toml").write_text(toml)
    rules = answer("check", "--plugin", library, "--config", folder / "trimtab.toml", status=status)["rules"]
    return [f"{rule['rule']}: {rule['fault']}" for rule in rules if not rule["passed"]]


def test_sound_strategies_conform(tmp_path):
    assert faults(HOLDER, holder(), tmp_path, 0) == []
    assert faults(PLUGINS / "schedule.so", SCHEDULE.replace('"x"', '"gpu"'), tmp_path, 0) == []


@pytest.mark.parametrize(
    ("flaw", "rule", "fault"),
    [
        ("admits too many", "its advice is within bounds", "it admitted 2 of 1"),
        ("needs a node", "it copes with an empty fleet", "it crashed"),
        ("counts changes", "it ignores changes of an unknown kind", "changed its advice"),
        ("shares a counter", "equal rounds", "advised differently"),
        ("refuses its state", "a new instance accepts", "out of order"),
        ("refuses other state", "damaged or foreign", "out of order"),
        ("trusts any state", "damaged or foreign", "it crashed"),
    ],
)
def test_a_flaw_breaks_its_rule(tmp_path, flaw, rule, fault):
    first = faults(HOLDER, holder(flaw), tmp_path, 1)[0]
    assert first.startswith(f"strategy holder: {rule}") and fault in first


def test_plan_explains_what_each_strategy_did(tmp_path):
    types = "default_strategies = false\nnode_types.x.resources.CPU = 1\n"
    (tmp_path / "t.toml").write_text(f'plugin_dirs = ["{HOLDER.parent}"]\n{types}{holder()}{SCHEDULE}')
    demand = [{"resources": {"CPU": 1}, "count": 9, "kind": "task"}]
    (tmp_path / "s.json").write_text(json.dumps({"now_s": 1774602000, "demand": demand}))
    arguments = ["plan", "--config", "t.toml", "--snapshot", "s.json", "--explain"]

    plan = answer(*arguments, cwd=tmp_path)
    assert sum(row["count"] for row in plan["launch"]) == 3
    notes = [(row["strategy"], row["reason"]) for row in plan["explanation"]["strategies"]]
    assert notes == [("holder", reason(1, 0)), ("schedule", "scheduled until Sat 00:00 CET")]
    text = run(TRIMTAB, *arguments, cwd=tmp_path).stdout
    assert all(why in text for _, why in notes)


def test_a_strategy_is_dropped_in_and_keeps_its_state_through_replacement_and_restarts(bench):
    bench.write()
    bench.start()
    workers = bench.wait_for_workers(1)
    install(bench, 1)
    bench.write(holder())
    wait_for_reason(bench, reason(1, 1))

    install(bench, 2)
    wait_for_reason(bench, reason(2, 2))

    # An edit that leaves its settings alone keeps the instance.
    bench.write(holder(), workers=2)
    assert workers.items() <= bench.wait_for_workers(2).items()
    wait_for_reason(bench, reason(2, 2))
    assert "Restarting" not in bench.process.output()

    for instance, ending in [(3, signal.SIGTERM), (4, signal.SIGKILL)]:
        bench.wait_for_ticks(2)
        bench.process.popen.send_signal(ending)
        bench.process.wait()
        bench.start()
        wait_for_reason(bench, reason(instance, 2))


@pytest.mark.parametrize(("flaw", "fault"), [("fails", "out of order"), ("crashes", "Aborted")])
def test_scaling_goes_on_without_a_faulty_strategy_until_it_is_tried_again(bench, flaw, fault):
    outage = bench.lab.folder / "outage"
    bench.env = {"OUTAGE": str(outage)}
    install(bench, 1)
    bench.write(holder(flaw), workers=0)
    bench.start()
    wait_for_reason(bench, reason(1, 1))
    bench.wait_for_ticks(10)
    assert not bench.lab.workers()

    outage.touch()
    bench.process.wait_for("The strategy holder is set aside for 10 s")
    (row,) = bench.section("plugins")["set_aside"]
    assert (row["kind"], row["name"], row["replaced_by"]) == ("strategy", "holder", None) and fault in row["reason"]
    bench.wait_for_workers(1)
    assert bench.active("strategy") == {}

    outage.unlink()
    wait_for_reason(bench, reason(2, 1))
    wait_until(lambda: status_of(bench)["alarms"] == [], "the alarm to end")
    assert bench.section("plugins")["set_aside"] == []
    assert bench.process.stop() == 0


def test_a_replacement_that_fails_gives_way_to_the_library_before_it(bench):
    install(bench, 1)
    bench.write(holder("other"), workers=0)
    bench.start()
    wait_for_reason(bench, reason(1, 1))
    # In this edition, that setting makes it refuse the state.
    library = HOLDER.read_bytes().replace(b"refuses its state\0", b"other".ljust(18, b"\0"))
    bench.install("holder.so", library)
    wait_for_reason(bench, reason(2, 1))
    assert bench.section("plugins")["set_aside"][0]["replaced_by"] == "holder 1.0.0-test"


def test_the_status_and_its_page_show_the_reasons(bench):
    install(bench, 1)
    bench.write(holder() + SCHEDULE, workers=0)
    bench.start()
    bench.wait_for_workers(3)
    wait_for_reason(bench, reason(1, 1))

    status = json.loads(bench.command("status", "--format", "json").stdout)
    (cpu,) = [row for row in status["waiting"] if (row["kind"], row["request"]) == ("demand", "{CPU: 1}")]
    assert cpu["held"] == 1 and reason(1, 1) in cpu["reason"]
    assert ("schedule", "a minimum of 3 x {CPU: 1}") in [
        (row["strategy"], row["subject"]) for row in status["strategies"]
    ]

    browser = Browser(bench.lab)
    browser.open(bench.api)
    browser.wait_for("#strategies", "schedule")
    for shown in (bench.command("status").stdout, browser.text("#strategies")):
        for text in (reason(1, 1), "scheduled until", 'windows[1].node_type: unknown node type "x"'):
            assert text in shown
    assert browser.errors() == []
