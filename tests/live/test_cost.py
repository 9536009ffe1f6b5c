"""The accounts of a real Ray cluster, and the metrics, alert rules and dashboard that go with them."""

import csv
import json
import re
import signal
import time
import urllib.error

import pytest

from building import run
from daemon_support import Bench, start_shadow
from harness import ROOT, TUNED, Head, Trimtab, wait_until

MONITORING = ROOT / "packaging/monitoring"
RULES = MONITORING / "prometheus-alerts.yml"
# A worker costs 1 a second.
ONE_TYPE = "idle_timeout_s = 600\n[node_types.cpu]\nresources = { CPU = 1 }\nprice = 3600\nmax_workers = 1\n"
JOB = """
import os, pathlib, time

@ray.remote(num_cpus=1)
def wait_for(file):
    while not file.exists():
        time.sleep(0.1)

print(f"job {ray.get_runtime_context().get_job_id()} is up")
ray.get(wait_for.remote(pathlib.Path(os.environ["LAB"]) / "go"))
"""
SLOW_SCORER = """
#include <unistd.h>
#include <trimtab/scorer.hpp>

struct Slow : trimtab::Scorer {
    explicit Slow(const trimtab::Context&) {}
    trimtab::Verdict score(const trimtab::Candidate&) override { return sleep(2), trimtab::Verdict{}; }
};
TRIMTAB_SCORER(Slow, "slow", "Takes its time");
"""


def dashboard_queries():
    panels = json.loads((MONITORING / "grafana-dashboard.json").read_text())["panels"]
    return [re.sub(r"\$__\w+", "5m", target["expr"]) for panel in panels for target in panel["targets"]]


def costs(trimtab, by):
    done = trimtab.command("cost", "--by", by, "--since", "1d", "--format", "json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    rows = {row["key"]: row["cost"] for row in report["rows"]}
    assert sum(rows.values()) == pytest.approx(report["total"])
    return rows


def test_the_alert_rules_pass_their_tests_and_the_dashboards_queries_parse(tmp_path):
    run("promtool", "check", "rules", RULES)
    run("promtool", "test", "rules", MONITORING / "prometheus-alerts.test.yml")
    rules = [{"record": f"query_{index}", "expr": query} for index, query in enumerate(dashboard_queries())]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    run("promtool", "check", "rules", tmp_path / "queries.yml")


def test_the_money_is_followed_through_a_job_and_a_crash(lab):
    head = Head(lab, TUNED)
    trimtab = Trimtab(lab, head.address, ONE_TYPE, head.env)
    began = time.monotonic()
    trimtab.start()
    driver = head.start_driver(JOB, lab)
    driver.wait_for("is up")
    job = re.search(r"job (\w+) is up", driver.output())[1]
    wait_until(lambda: job in costs(trimtab, "job"), "the job's row")
    (lab.folder / "go").touch()
    assert driver.wait() == 0
    wait_until(lambda: {"boot", job, "idle"} <= costs(trimtab, "job").keys(), "the other rows")

    served = trimtab.get("/metrics")
    named = set(re.findall(r"\b(?:trimtab|autoscaler|process)_\w+", RULES.read_text() + " ".join(dashboard_queries())))
    assert len(named) > 15 and named <= set(re.findall(r"^\w+", served, re.MULTILINE))
    assert trimtab.metric("process_resident_memory_bytes") == pytest.approx(trimtab.process.resident_bytes(), rel=0.3)
    assert trimtab.metric('trimtab_time_in_plugin_seconds_count{kind="scorer",plugin="cost"') > 0
    with pytest.raises(urllib.error.HTTPError, match="400"):
        trimtab.get("/v1/cost?by=week")
    assert json.loads(trimtab.get("/v1/cost?&by=%74ype&since=30d"))["rows"][0]["key"] == "cpu"

    before = costs(trimtab, "type")["cpu"]
    noted = time.monotonic()
    trimtab.process.stop(signal.SIGKILL)
    offline = trimtab.command("cost", "--by", "type", "--format", "csv")
    (row,) = csv.DictReader(offline.stdout.splitlines())
    assert row["key"] == "cpu" and float(row["cost"]) >= before - 1e-6
    assert "1 machine(s) were running" in offline.stderr
    assert trimtab.command("cost", "--since", "soon").returncode == 2

    trimtab.start().wait_for("Started")
    wait_until(lambda: "daemon down" in costs(trimtab, "job"), "the time without a daemon")
    passed = time.monotonic() - noted
    total = sum(costs(trimtab, "day").values())
    assert before + passed <= total <= time.monotonic() - began
    assert trimtab.metric("trimtab_cost_total") >= total - 1e-3
    assert re.search(r"^daemon down +\d", trimtab.command("cost", "--by", "job").stdout, re.MULTILINE)


def test_a_slow_scorer_is_named_and_a_shadow_keeps_no_accounts(lab):
    bench = Bench(lab)
    (lab.folder / "slow.cpp").write_text(SLOW_SCORER)
    flags = ["-std=c++20", "-shared", "-fPIC", "-I", ROOT / "sdk/include"]
    run("g++", *flags, lab.folder / "slow.cpp", "-o", bench.plugins / "slow.so")
    bench.write('[[scorers]]\nplugin = "slow"\n', workers=0)
    start_shadow(bench)
    bench.process.wait_for('The scorer plugin "slow" is slow')
    assert bench.metric('trimtab_time_in_plugin_seconds_sum{kind="scorer",plugin="slow"') > 2
    assert not list(bench.state_dir.rglob("cost.sqlite"))
