"""Ordinary mistakes and changes harm no work that runs on a real Ray cluster."""

import pytest

from daemon_support import status_of
from harness import RAY, TUNED, Head, Trimtab, wait_until

ONE_CPU = "[node_types.one]\nresources = { CPU = 1 }\n"
PRELUDE = """
import os, pathlib, time
def wait_for(name):
    while not (pathlib.Path(os.environ["LAB"]) / name).exists():
        time.sleep(0.1)

@ray.remote(num_cpus=1)
class Actor:
    def node(self):
        return ray.get_runtime_context().get_node_id()
"""


@pytest.fixture(scope="module")
def head(module_lab):
    return Head(module_lab, TUNED)


@pytest.fixture
def trimtab(lab, head):
    return Trimtab(lab, head.address, "", head.env)


def states(trimtab):
    (row,) = status_of(trimtab).get("node_types") or [{"states": {}}]
    return row["states"]


@pytest.mark.parametrize(
    ("lost", "state"),
    [(["RAY_CLOUD_INSTANCE_ID"], "running"), (["RAY_CLOUD_INSTANCE_ID", "RAY_NODE_TYPE_NAME"], "starting")],
)
def test_a_worker_that_joins_without_its_machine_id_outlives_the_boot_timeout(lab, head, trimtab, lost, state):
    ray = lab.folder / "ray"
    # The shell stays, since the lab finds its workers by their machine ids.
    ray.write_text(f'#!/bin/sh\ntrap : TERM\nenv -u {" -u ".join(lost)} "{RAY}" "$@"\n')
    ray.chmod(0o755)
    toml = f'idle_timeout_s = 1\nmax_workers = 1\n{ONE_CPU}[providers.local]\nplugin = "local"\nray = "{ray}"\n'
    trimtab.configure(toml)
    trimtab.start()
    driver = head.start_driver(
        PRELUDE
        + """
actor = Actor.remote()
node = ray.get(actor.node.remote())
print("up")
wait_for("go")
assert ray.get(actor.node.remote()) == node
ray.kill(actor)
""",
        lab,
    )
    driver.wait_for("up")
    trimtab.configure(toml + "[reconciler]\nboot_timeout_s = 0.5\n")
    trimtab.process.wait_for("Reloaded")
    trimtab.wait_for_ticks(40)
    assert states(trimtab) == {state: 1}
    assert ("does not name its machine" in trimtab.process.output()) == (state == "starting")
    (lab.folder / "go").touch()
    assert driver.wait() == 0, driver.output()
    if state == "running":
        wait_until(lambda: not states(trimtab), "the idle worker to leave")


def test_a_lowered_limit_lets_a_placement_group_run_on_and_then_takes_its_node(lab, head, trimtab):
    trimtab.configure(ONE_CPU)
    trimtab.start()
    driver = head.start_driver(
        PRELUDE
        + """
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy
group = ray.util.placement_group([{"CPU": 1}] * 2, strategy="STRICT_SPREAD")
ray.get(group.ready())
print("placed")
wait_for("go")
task = ray.remote(lambda: ray.get_runtime_context().get_node_id())
in_bundles = [task.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group, i)).remote() for i in (0, 1)]
assert len(set(ray.get(in_bundles, timeout=120))) == 2
ray.util.remove_placement_group(group)
""",
        lab,
    )
    driver.wait_for("placed")
    trimtab.configure("max_workers = 1\n" + ONE_CPU)
    trimtab.process.wait_for("Keeping 1 node(s) of type one (over max_workers")
    trimtab.wait_for_ticks(20)
    (lab.folder / "go").touch()
    assert driver.wait() == 0, driver.output()
    wait_until(lambda: len(lab.workers()) == 1, "the surplus worker to leave")


def test_a_lowered_limit_takes_a_task_before_an_actor_and_forcing_it_uses_no_retry(lab, head, trimtab):
    trimtab.configure(ONE_CPU)
    trimtab.start()
    driver = head.start_driver(
        PRELUDE
        + """
actor = Actor.remote()
home = ray.get(actor.node.remote())

@ray.remote(max_retries=1)
def task(folder):
    attempt = len(list(folder.glob("attempt-*")))
    (folder / f"attempt-{attempt}").touch()
    if attempt == 0:
        time.sleep(3600)
    if attempt == 1:
        os._exit(1)
    return attempt

assert ray.get(task.remote(pathlib.Path(os.environ["LAB"]))) == 2
assert ray.get(actor.node.remote()) == home
""",
        lab,
    )
    wait_until((lab.folder / "attempt-0").exists, "the task to start")
    trimtab.configure("max_workers = 1\n" + ONE_CPU)
    draining = 4
    wait_until(lambda: any(node.status == draining for node in head.live_workers().values()), "a drain")
    trimtab.configure("force_after_s = 0\n" + ONE_CPU)
    assert driver.wait() == 0, driver.output()
