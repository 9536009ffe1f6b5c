"""`trimtab run` and `trimtab snapshot` with the `local` provider, against one real head."""

import json
import re
import shutil
import signal
import socket
import urllib.request
from pathlib import Path

import pytest

from harness import Head, Trimtab, free_port, wait_until

CONFIG = """
idle_timeout_s = {idle}

[reconciler]
min_age_s = 1
list_interval_s = 1

[node_types.east]
resources = {{ CPU = 1, object_store_memory = "100MiB" }}
labels = {{ zone = "east" }}
price = 1.0
max_workers = {most}

[node_types.west]
resources = {{ CPU = 1, object_store_memory = "100MiB" }}
labels = {{ zone = "west" }}
price = 2.0
max_workers = {most}
"""

# A task that runs until the test creates the file `done`.
LONG_TASK = """
import os, time

@ray.remote(num_cpus=1, max_retries=0)
def work(folder):
    open(folder + "/busy", "w").close()
    while not os.path.exists(folder + "/done"):
        time.sleep(0.1)
    return "work finished"

print(ray.get(work.remote(os.environ["LAB"] + "/{}")))
"""


def config(idle=600, most=4):
    return CONFIG.format(idle=idle, most=most)


def metric(trimtab, name):
    try:
        found = re.search(rf"^{re.escape(name)}\S* (\S+)$", trimtab.get("/metrics"), re.MULTILINE)
    except OSError:
        return None
    return found and float(found[1])


def take_charge(trimtab):
    trimtab.start()
    wait_until(lambda: metric(trimtab, "trimtab_in_charge") == 1, "Trimtab to take charge")


def let_it_think(trimtab, ticks=60):
    """Waits for what would be three seconds of ticks on an idle machine: several of Ray's load periods."""
    first = wait_until(lambda: metric(trimtab, "trimtab_ticks_total"), "a tick")
    wait_until(lambda: metric(trimtab, "trimtab_ticks_total") >= first + ticks, f"{ticks} ticks")


@pytest.fixture(scope="module")
def head(module_lab):
    return Head(module_lab)


@pytest.fixture
def trimtab(module_lab, head, request):
    """Not yet started. Each test leaves the head as it found it."""
    earlier = len(module_lab.processes)
    yield Trimtab(module_lab, head.address, config(), head.env, name=request.node.name)
    for process in module_lab.processes[earlier:]:
        process.stop()
    module_lab.end_workers()
    wait_until(lambda: not head.live_workers(), "Ray to miss the workers")
    wait_until(lambda: not head.status().cluster_resource_state.pending_resource_requests, "the demand to end")


def start_long_task(head, name):
    folder = head.lab.folder / name
    folder.mkdir()
    return head.start_driver(LONG_TASK.format(name)), folder


def test_a_restart_adopts_the_workers_and_launches_nothing_twice(head, trimtab):
    take_charge(trimtab)
    driver, folder = start_long_task(head, "restart")
    launched = wait_until(head.lab.workers, "a launch")

    # The first kills come while the worker is still starting, so its demand is still waiting.
    for keep_journal in (True, False, True):
        trimtab.process.stop(signal.SIGKILL)
        if not keep_journal:
            shutil.rmtree(trimtab.state_dir)
        take_charge(trimtab)
        let_it_think(trimtab, ticks=20)
        assert metric(trimtab, "trimtab_hosts_adopted_total") == (0 if keep_journal else 1)
        assert head.lab.workers() == launched

    wait_until((folder / "busy").exists, "the task to start")
    assert trimtab.process.stop(signal.SIGTERM) == 0
    assert head.lab.workers() == launched
    assert head.live_workers().keys() == launched.keys()
    (folder / "done").touch()
    driver.wait_for("work finished")

    # An adopted worker is removed like any other.
    shutil.rmtree(trimtab.state_dir)
    trimtab.configure(config(idle=1))
    trimtab.start()
    wait_until(lambda: not head.lab.workers(), "the adopted worker to go")


def test_selectors_and_requested_resources_drive_launches_and_short_tasks_do_not(head, trimtab):
    exporter = f"127.0.0.1:{free_port()}"
    # A queue that outlasts the report period is real demand, and a busy machine takes seconds over a burst.
    trimtab.tables["[cluster]"] += "report_period_s = 20\n"
    trimtab.configure(config() + f'[metrics]\nlisten = "{exporter}"')
    take_charge(trimtab)

    def types():
        return sorted(node.ray_node_type_name for node in head.live_workers().values())

    head.run_driver("""
        import time
        ray.get(ray.remote(label_selector={"zone": "west"})(lambda: 1).remote())
        short = ray.remote(lambda: 1)
        ray.get(short.remote())
        for _ in range(4):
            time.sleep(2.3)
            ray.get([short.remote() for _ in range(100)])
    """)
    let_it_think(trimtab)
    assert types() == ["west"]
    assert metric(trimtab, "trimtab_hosts_launched_total") == 1

    request = "from ray.autoscaler.sdk import request_resources; request_resources(num_cpus={})"
    head.run_driver(request.format(3))
    wait_until(lambda: len(types()) == 3, "two more workers, started together")
    assert types() == ["east", "east", "west"]

    snapshot = trimtab.command("snapshot")
    seen = json.loads(snapshot.stdout)
    assert sorted(node["type"] for node in seen["nodes"] if not node.get("head")) == types()
    assert [(row["resources"], row["count"]) for row in seen["minimum"]] == [({"CPU": 1}, 3)]
    (head.lab.folder / "snapshot.json").write_text(snapshot.stdout)
    plan = trimtab.command("plan", "--snapshot", str(head.lab.folder / "snapshot.json"), "--format", "json")
    assert json.loads(plan.stdout)["launch"] == []

    wait_until(lambda: metric(trimtab, 'autoscaler_active_nodes{NodeType="east"') == 2, "the gauges")
    text = urllib.request.urlopen(f"http://{exporter}/metrics").read().decode()
    session = head.status().cluster_resource_state.cluster_session_name
    assert f'autoscaler_cluster_resources{{resource="CPU",SessionName="{session}"}} 3\n' in text
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.urlopen(f"http://{exporter}/healthz")

    status = Path(f"/proc/{trimtab.process.popen.pid}/status").read_text()
    assert int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 <= 40e6
    head.run_driver(request.format(0))


def test_a_busy_node_over_a_lowered_limit_finishes_its_work(head, trimtab):
    take_charge(trimtab)
    driver, folder = start_long_task(head, "limit")
    wait_until((folder / "busy").exists, "the task to start")

    assert trimtab.process.stop(signal.SIGINT) == 0
    trimtab.configure(config(most=0))
    take_charge(trimtab)
    draining = 4
    wait_until(lambda: [node.status for node in head.live_workers().values()] == [draining], "a drain")
    let_it_think(trimtab)

    (folder / "done").touch()
    driver.wait_for("work finished")
    wait_until(lambda: not head.lab.workers(), "the drained worker to go")


def test_nothing_is_launched_until_the_gcs_answers(head, trimtab):
    trimtab.configure(config() + "min_workers = 1")
    head.process.send(signal.SIGSTOP)
    try:
        trimtab.start()
        wait_until(lambda: metric(trimtab, "trimtab_alarm") == 1, "an alarm")
        assert trimtab.get("/healthz") == "ok\n"
        assert metric(trimtab, "trimtab_launch_calls_total") == 0
    finally:
        head.process.send(signal.SIGCONT)
    wait_until(head.lab.workers, "the minimum to be launched")


def test_a_second_autoscaler_is_refused(head, trimtab):
    take_charge(trimtab)

    same_state = trimtab.command("run")
    assert same_state.returncode == 1
    assert f"is in use by another Trimtab (process {trimtab.process.popen.pid})" in same_state.stderr

    other_state = Trimtab(head.lab, head.address, config(), head.env, name="rival").command("run")
    assert other_state.returncode == 1
    assert "autoscaler" in other_state.stderr
    assert trimtab.process.popen.poll() is None


def test_a_signal_ends_it_while_the_gcs_hangs(lab):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        patient = config().replace("[reconciler]", "[reconciler]\ncluster_timeout_s = 600")
        trimtab = Trimtab(lab, f"127.0.0.1:{silent.getsockname()[1]}", patient)
        trimtab.start()
        silent.settimeout(60)
        with silent.accept()[0]:
            assert trimtab.process.stop(signal.SIGTERM) == 0


def test_addresses_that_cannot_be_used(lab):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        trimtab = Trimtab(lab, f"127.0.0.1:{free_port()}", config() + f'[api]\nlisten = "{address}"')
        result = trimtab.command("run")
    assert result.returncode == 1
    assert f"cannot listen on {address}" in result.stderr

    result = trimtab.command("snapshot")
    assert (result.returncode, result.stdout) == (1, "")

    trimtab.configure(config() + '[api]\nlisten = "0.0.0.0:8270"')
    result = trimtab.command("run")
    assert result.returncode == 2
    assert re.search(r"test\.toml:\d+: api\.listen.*loopback", result.stderr)
