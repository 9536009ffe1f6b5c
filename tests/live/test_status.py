"""The status as JSON, in a terminal, as metrics and in Chromium, from a real daemon on a real head."""

import json
import re
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from browser import Browser
from harness import RAY, Head, Trimtab, free_port, wait_until
from stand_in import StandIn

MARKUP = "<img src=x onerror=alert(1)>"

TRACEBACK = f"""Traceback (most recent call last):
  File "ray", line 8, in main
    start()
\x1b[31mOSError: sold out {MARKUP}\x1b[0m
"""

CONFIG = f"""
[reconciler]
list_settle_s = 0
list_interval_s = 0.5

[providers.local]
plugin = "local"
ray = "{RAY}"

[providers.broken]
plugin = "local"
ray = "./broken-ray"

[[scorers]]
plugin = "availability"
backoff_s = 900
max_backoff_s = 900
ttl_s = 2000

[[scorers]]
plugin = "cost"

[node_types.spot]
provider = "broken"
resources = {{ CPU = 1 }}
price = 0.5

[node_types.steady]
provider = "local"
resources = {{ CPU = 1, object_store_memory = "100MiB" }}
price = 1.5
max_workers = 1
"""

SMALL = "[node_types.small]\nresources = { CPU = 1 }\n"

WORK = f"""
import time
sleep = ray.remote(lambda: time.sleep(3600))
ray.get([sleep.remote(), sleep.remote(), sleep.options(resources={{{MARKUP!r}: 1}}).remote()])
"""


def status(trimtab):
    with suppress(OSError):
        return json.loads(trimtab.get("/v1/status"))


def samples(trimtab):
    return json.loads(trimtab.get("/v1/history"))["samples"]


def start(trimtab):
    trimtab.start().wait_for("Started")
    return trimtab


def headless(lab, name, toml=SMALL, env=None):
    """A daemon whose cluster is not there."""
    return Trimtab(lab, f"127.0.0.1:{free_port()}", toml, env, name=name)


@pytest.fixture(scope="module")
def browser(module_lab):
    return Browser(module_lab)


@pytest.fixture(scope="module")
def busy(module_lab):
    """The cheap type has failed, the other runs one task and is at its limit, and two tasks wait."""
    broken = module_lab.folder / "broken-ray"
    broken.write_text(f"#!/bin/sh\nprintf '{TRACEBACK}'\nexit 1\n")
    broken.chmod(0o755)
    head = Head(module_lab)
    trimtab = start(Trimtab(module_lab, head.address, CONFIG, head.env))
    head.start_driver(WORK)

    def settled():
        now = status(trimtab)
        waiting = [(row["count"], row["unmet"]) for row in now["waiting"]]
        return now["node_types"] and now["node_types"][1]["running"] == 1 and waiting == [(1, 1), (1, 1)]

    wait_until(settled, "one task to run and two to wait")
    wait_until(lambda: samples(trimtab)[-1]["by_type"] == {"steady": 1}, "a sample")
    return trimtab


def test_the_command_says_what_runs_what_waits_and_why(busy):
    now = json.loads(busy.command("status", "--format", "json").stdout)
    assert now["in_charge"] and now["alarms"] == [] and now["cost_per_hour"] == 1.5
    assert now["node_types"][1]["states"] == {"running": 1}

    impossible, capped = sorted(now["waiting"], key=lambda row: not row["infeasible"])
    assert impossible["reason"] == f"no node type has {MARKUP}"
    assert "max_workers" in capped["reason"] and not capped["infeasible"]

    (avoided,) = now["avoided"]
    assert avoided["type"] == "spot" and avoided["blocked"] and "sold out" in avoided["reason"]
    assert now["started_at"] < avoided["retry_at"] - 900 < now["now"] + 1
    assert not re.search(r"Traceback|line 8|\[31m", json.dumps(now))
    assert avoided["until"] - avoided["retry_at"] == pytest.approx(1100, abs=1)

    launches = [decision for decision in now["decisions"] if decision["action"] == "launch"]
    assert [launches[index]["nodes"][0]["type"] for index in (0, -1)] == ["spot", "steady"]
    assert "availability" in launches[-1]["passed_over"][0]["reason"]

    text = busy.command("status").stdout
    assert "in charge" in text and "1.50 an hour" in text
    assert re.search(r"^steady +0 +0 +1 +0 +1 +1.50$", text, re.M)
    assert re.search(r"^spot +in \d+ min +in \d+ min +boot failure", text, re.M)
    assert re.search(r"launch 1 +steady +1 host at 1.5 an hour, for 1 x \{CPU: 1\}", text)


def test_the_metrics_have_all_that_rays_panels_query_and_two_histograms(busy):
    import ray

    families = {family.name: family for family in text_string_to_metric_families(busy.get("/metrics"))}
    panels = (Path(ray.__file__).parent / "dashboard/modules/metrics/dashboards").glob("*.py")
    queried = {name for file in panels for name in re.findall(r"\((autoscaler_\w+)\{", file.read_text())}
    assert len(queried) == 5
    for name in queried:
        for sample in families[name].samples:
            assert sample.labels.keys() == {"SessionName", "NodeType" if name.endswith("nodes") else "resource"}
        assert families[name].samples

    for name, least in (("trimtab_tick_duration_seconds", 10), ("trimtab_launch_latency_seconds", 1)):
        assert families[name].type == "histogram"
        values = {sample.labels.get("le", sample.name[len(name) :]): sample.value for sample in families[name].samples}
        assert values["+Inf"] == values["_count"] >= least and values["_sum"] > 0


@pytest.mark.parametrize(
    ("width", "scheme", "background"), [(1200, "light", "255, 255, 255"), (360, "dark", "20, 23, 28")]
)
def test_the_page_shows_the_same_and_keeps_text_as_text(busy, browser, width, scheme, background):
    browser.open(busy.api, width, scheme=scheme)
    browser.wait_for("#state", "In charge")
    assert browser.text("#figures").split("\n")[1::2] == ["1", "0", "2", "1.50"]
    assert f"no node type has {MARKUP}" in browser.text("#waiting")
    assert f"sold out {MARKUP}" in browser.text("#avoided")
    assert "Launch 1 × steady" in browser.text("#decisions")
    assert "steady" in browser.text("#plots .legend")
    browser.click("#ranges button")
    assert browser.text("#ranges [aria-pressed=true]") == "15 min"
    assert (
        browser.evaluate("[...document.querySelectorAll('.plot')].map(plot => !!plot.querySelector('path'))")
        == [True] * 3
    )
    assert browser.evaluate("getComputedStyle(document.body).backgroundColor") == f"rgb({background})"
    fetched = browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert fetched and all(address.startswith(f"http://{busy.api}/v1/") for address in fetched)
    browser.assert_sound()


def test_requesters_plugins_configuration_and_shadow_are_shown(busy, browser, module_lab):
    now = status(busy)
    side = {"cost": 12.5, "cost_per_hour": 3, "launches": 4, "removals": 2, "nodes": {f"gpu{MARKUP}": 2}}
    plugin = {"kind": "policy", "name": "mine", "file": "/" + "long" * 40 + ".so"}
    now["shadow"] = {"since": now["now"] - 60, "would": side, "actual": side | {"cost": 20.25}}
    now["configuration"] = {"file": "a.toml", "loaded_at": 0, "error": f"a.toml:3: {MARKUP}", "needs_restart": ["name"]}
    now["plugins"] = {
        "active": [plugin | {"name": "hybrid", "version": "1.0"}],
        "set_aside": [plugin | {"reason": "it threw \x1b[2J", "replaced_by": "hybrid"}],
        "refused": [{"file": "bad.so", "reason": "not a library"}],
    }
    asked = {"requested": {"CPU": 8, "memory": 2**31}, "allocated": {"CPU": 0.5}}
    now["requesters"] = [{"id": "train", "priority": 0, "request_remaining": True, "expires_in_s": 42, **asked}]

    with StandIn(busy.get("/"), now) as daemon:
        browser.open(daemon.address, 360)
        browser.wait_for("#state", "Needs attention")
        page = browser.text()
        browser.assert_sound()
        result = headless(module_lab, "stand-in", f'[api]\nlisten = "{daemon.address}"').command("status")
    for text in (
        "12.50",
        "20.25",
        f"gpu{MARKUP}",
        f"a.toml:3: {MARKUP}",
        "restart",
        "it threw",
        "not a library",
        "train",
        "42 s",
        "CPU 8, memory 2",
        "CPU 0.5",
    ):
        assert text in page and text in result.stdout
    assert "\x1b" not in result.stdout


def test_history_outlasts_a_kill_and_the_page_says_when_nothing_answers(busy, browser):
    browser.open(busy.api)
    browser.wait_for("#state", "In charge")
    before, sampled = status(busy), samples(busy)
    with closing(sqlite3.connect(busy.state_dir / "history.sqlite")) as file:
        total = len(sampled) + len(before["decisions"]) + len(before["events"])
        wait_until(lambda: file.execute("SELECT count(*) FROM entries").fetchall()[0][0] >= total, "a save")

    busy.process.stop(signal.SIGKILL)
    browser.wait_for("#state", "No answer")
    result = busy.command("status")
    assert result.returncode == 1 and f"no Trimtab answers on {busy.api}" in result.stderr

    start(busy)
    browser.wait_for("#state", "In charge")
    for key in ("decisions", "events"):
        assert status(busy)[key][: len(before[key])] == before[key]
    assert samples(busy)[: len(sampled)] == sampled


def test_with_a_token_the_page_asks_for_it_and_the_command_sends_it(module_lab, browser):
    trimtab = start(headless(module_lab, "guarded", env={"TRIMTAB_API_TOKEN": "sesame"}))
    assert "guarded" not in trimtab.get("/")
    browser.open(trimtab.api)
    browser.wait_for("body", "asks for its API token")
    browser.evaluate("document.querySelector('#token').value = 'x'.repeat(9000)")
    browser.enter("#token", "")
    browser.wait_for("#refusal", "too long")
    browser.enter("#token", "wrong")
    browser.wait_for("#refusal", "That token was refused")
    browser.enter("#token", "sesame")
    browser.wait_for("#alarms", "The cluster is unreachable")
    assert "guarded" in browser.text("h1")
    assert browser.count("#alarms p") == 1 and "unknown" in browser.text("#figures")

    assert "ALARM: The cluster is unreachable" in trimtab.command("status").stdout
    trimtab.env = None
    result = trimtab.command("status")
    assert result.returncode == 1 and "needs a token" in result.stderr
    assert trimtab.process.stop() == 0


def test_a_damaged_history_is_set_aside_and_a_newer_one_left_alone(lab):
    trimtab = headless(lab, "files")
    trimtab.state_dir.mkdir()
    file = trimtab.state_dir / "history.sqlite"
    file.write_text("not a database" * 100)
    start(trimtab)
    wait_until(lambda: samples(trimtab), "a sample")
    assert trimtab.process.stop() == 0 and "is damaged" in trimtab.process.output()
    assert file.with_suffix(".sqlite.damaged-1").read_text().startswith("not a database")

    with closing(sqlite3.connect(file)) as database, database:
        database.execute("REPLACE INTO entries VALUES (0, 0, '{')")
        kept = json.loads(database.execute("SELECT json FROM entries WHERE kind = 0 AND number = 1").fetchone()[0])
    start(trimtab)
    assert samples(trimtab)[0] == kept
    assert trimtab.process.stop() == 0 and "skipping an entry" in trimtab.process.output()

    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA user_version").fetchall() == [(1,)]
        database.execute("PRAGMA user_version = 2")
    newer = file.read_bytes()
    start(trimtab)
    wait_until(lambda: samples(trimtab), "a sample")
    assert trimtab.process.stop() == 0 and "history.sqlite has format 2" in trimtab.process.output()
    assert file.read_bytes() == newer
