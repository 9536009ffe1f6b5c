"""Each worker, its work and its history, from a real daemon on real Ray."""

import json
import re
import signal

import pytest

from browser import Browser
from harness import Head, Trimtab, wait_until

CONFIG = """
[reconciler]
list_settle_s = 0
list_interval_s = 0.5

[node_types.box]
resources = { CPU = 5, object_store_memory = "100MiB" }
price = 1.5
max_workers = 1
"""

WORK = """
import time
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

@ray.remote(num_cpus=1)
class Cache:
    def work(self):
        time.sleep(3600)

print("job", ray.get_runtime_context().get_job_id(), flush=True)
group = ray.util.placement_group([{"CPU": 1}])
sleep = ray.remote(lambda: time.sleep(3600))
in_group = sleep.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group))
cache = Cache.remote()
ray.get([cache.work.remote(), sleep.remote(), sleep.remote(), in_group.remote()])
"""


def nodes(trimtab, *arguments):
    return json.loads(trimtab.command("nodes", *arguments, "--format", "json").stdout)


@pytest.fixture(scope="module")
def running(module_lab):
    """The daemon, its one worker once all the work shows, and the job."""
    head = Head(module_lab)
    trimtab = Trimtab(module_lab, head.address, CONFIG, head.env)
    trimtab.start().wait_for("Started")
    driver = head.start_driver(WORK)

    def all_listed():
        for node in json.loads(trimtab.get("/v1/nodes"))["nodes"]:
            if sum(work["count"] for work in node["work"] if work["kind"] != "other") == 5:
                return node

    node = wait_until(all_listed, "an actor, a bundle and three tasks", every=0.5)
    return trimtab, node, re.search(r"job (\w+)", driver.output())[1]


def test_a_worker_shows_its_actor_tasks_and_bundle_with_their_job(running):
    trimtab, node, job = running
    assert [(work["kind"], work["name"], work["job"], work["count"], work["resources"]) for work in node["work"]] == [
        ("bundle", "bundle", job, 1, {"CPU": 1}),
        ("actor", "Cache", job, 1, {"CPU": 1}),
        ("task", "task", job, 1, {}),
        ("task", "task", job, 2, {"CPU": 1}),
    ]
    assert (node["type"], node["state"], node["price"], node["available"]["CPU"]) == ("box", "running", 1.5, 1)
    assert nodes(trimtab)["nodes"][0]["id"] == node["id"]
    row = rf"^{node['machine']} +box .* running .* CPU 4/5 +{job} +it holds the actor Cache; 1 bundle .*; 3 tasks$"
    assert re.search(row, trimtab.command("nodes").stdout, re.M)


def test_one_workers_history_begins_with_why_it_was_bought_and_outlasts_a_kill(running):
    trimtab, node, _ = running
    history = nodes(trimtab, node["machine"])["history"]
    assert history[0]["reason"].startswith("bought for") and history[-1]["state"] == "running"
    trimtab.process.stop(signal.SIGKILL)
    trimtab.start().wait_for("Started")
    assert nodes(trimtab, node["machine"])["history"][: len(history)] == history
    assert re.search(r"ago +queued +bought for", trimtab.command("nodes", node["machine"]).stdout)

    result = trimtab.command("nodes", "no such?node")
    assert result.returncode == 2 and "'no such?node'" in result.stderr


def test_the_pages_buttons_steer_the_daemon(running, module_lab):
    trimtab, node, _ = running
    browser = Browser(module_lab)
    browser.open(trimtab.api)
    browser.wait_for("#workers", "the actor Cache")
    browser.click("[data-action=protect]")
    browser.wait_for("#steering", f"Protected: {node['machine']}")
    browser.click("[data-action=pause]")
    browser.wait_for("#state.warning", "Paused")
    text = trimtab.command("status").stdout
    assert "PAUSED" in text and f"Protected: {node['machine']}" in text

    browser.click("[data-action=resume]")
    browser.wait_for("#state", "In charge")
    browser.click("[data-action=unprotect]")
    wait_until(lambda: not browser.text("#steering"), "the protection to end")
    browser.click("[data-action=drain]")
    browser.post("/alert/accept")
    browser.wait_for("#steering", f"Draining: {node['machine']}")
    browser.wait_for("#spending", "in the last 30 days")
    browser.assert_sound()
