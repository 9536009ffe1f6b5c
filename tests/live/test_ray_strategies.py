"""The default strategies on a real Ray cluster."""

import json
import signal

import pytest
from trimtab import Client

from harness import TUNED, Head, Trimtab, free_port, wait_until

PRELUDE = """
import os, pathlib, time
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
lab = pathlib.Path(os.environ["LAB"])

def wait_for(name):
    while not (lab / name).exists():
        time.sleep(0.1)

def workers():
    return [node["NodeID"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]]
"""


@pytest.fixture(scope="module")
def head(module_lab):
    env = {
        "RAY_enable_infeasible_task_early_exit": "1",
        # Serve keeps a proxy for 30 s after its node's last replica.
        "RAY_SERVE_PROXY_MIN_DRAINING_PERIOD_S": "1",
        # The proxies would otherwise share a port, and a request could reach one that is ending.
        "TEST_WORKER_NODE_HTTP_PORT": str(free_port()),
    }
    return Head(module_lab, TUNED | env)


@pytest.fixture
def trimtab(lab, head):
    daemon = Trimtab(lab, head.address, "", head.env)
    daemon.preamble += "reconciler.min_age_s = 1\n"
    return daemon


def reload(trimtab, toml):
    before = trimtab.process.output().count("Reloaded")
    trimtab.configure(toml)
    wait_until(lambda: trimtab.process.output().count("Reloaded") > before, "the reload")


def consolidation(**settings):
    """A test's work is seconds old, and loses no time by a move."""
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in {"restart_s": 0, **settings}.items()]
    return '[[strategies]]\nplugin = "consolidation"\n' + "".join(lines)


def two_cpus(name, price, **keys):
    lines = [f"{key} = {value}\n" for key, value in {"price": price, **keys}.items()]
    return f"[node_types.{name}]\nresources = {{ CPU = 2 }}\n" + "".join(lines)


def types_of_workers(head):
    return sorted(node.ray_node_type_name for node in head.live_workers().values())


def launches(trimtab):
    return trimtab.metric("trimtab_hosts_launched_total")


def test_a_burst_of_short_tasks_buys_few_nodes(lab, head, trimtab):
    # A loaded machine starts Ray's worker processes so slowly that the tasks would seem long.
    pacing = '[[strategies]]\nplugin = "pacing"\npatience = 10\n'
    trimtab.configure(pacing + "[node_types.eight]\nresources = { CPU = 8 }\nprice = 1\n")
    trimtab.start().wait_for("Started")
    head.run_driver("ray.get([task.remote() for task in [ray.remote(lambda: None)] * 64])")
    # A CPU for each task would be eight nodes.
    assert 1 <= launches(trimtab) <= 2


ACTORS = """
class Base:
    def where(self):
        context = ray.get_runtime_context()
        return context.get_node_labels()["ray.io/node-group"], os.getpid(), context.was_current_actor_reconstructed

@ray.remote(num_cpus=1, max_restarts=1, max_task_retries=-1)
class Cache(Base): pass

# Ray would restart it too, but the user has not allowed that.
@ray.remote(num_cpus=1, max_restarts=-1)
class Trainer(Base): pass

def where(actors):
    return ray.get([actor.where.remote() for actor in actors])

movable = [Cache.remote(), Cache.remote()]
where(movable)
pinned = [Cache.remote(), Trainer.remote()]
before = where(pinned)
print("placed")
wait_for("moved")
assert [(kind, restarted) for kind, pid, restarted in where(movable)] == [("spot", True)] * 2
assert where(pinned) == before and not any(restarted for kind, pid, restarted in before)
# The move has not used up the only restart.
ray.kill(movable[0], no_restart=False)
where(movable)
"""


def test_on_demand_gives_way_to_spot_except_under_an_actor_that_is_not_restartable(lab, head, trimtab):
    trimtab.tables["[cluster]"] += 'restartable_classes = ["Cache"]\n'
    trimtab.configure(two_cpus("on-demand", 1) + two_cpus("spot", 0.1, max_workers=0))
    trimtab.start()
    driver = head.start_driver(PRELUDE + ACTORS, lab)
    driver.wait_for("placed")
    assert types_of_workers(head) == ["on-demand"] * 2

    reload(trimtab, consolidation() + two_cpus("on-demand", 1) + two_cpus("spot", 0.1))
    wait_until(lambda: types_of_workers(head) == ["on-demand", "spot"], "one node to be replaced")
    trimtab.wait_for_ticks(20)
    (lab.folder / "moved").touch()
    assert driver.wait() == 0, driver.output()
    assert launches(trimtab) == 3


TASKS = """
@ray.remote(num_cpus=1, max_retries=0)
def hold(name):
    (lab / name).touch()
    wait_for("done")

while len(workers()) < 2:
    time.sleep(0.1)
tasks = [hold.options(scheduling_strategy=NodeAffinitySchedulingStrategy(id, False)).remote(id) for id in workers()]
for id in workers():
    wait_for(id)
print("running")
wait_for("more")
tasks += [hold.remote("third"), hold.remote("fourth")]
wait_for("third")
wait_for("fourth")
print("all four run")
ray.get(tasks)
"""


def test_a_cordon_is_lifted_after_a_crash_at_a_stop_and_when_work_waits(lab, head, trimtab):
    def wait_for_cpus(*totals):
        def seen():
            return sorted(node.total_resources.get("CPU", 0) for node in head.live_workers().values())

        wait_until(lambda: seen() == list(totals), f"nodes of {totals} CPUs in Ray")

    def start_without_cordons(**keys):
        trimtab.configure(consolidation(cordon=False) + two_cpus("box", 1, **keys))
        trimtab.start().wait_for("Started")

    def cordon():
        # A strategy with new settings looks at once, by when the raylets should have been tried.
        trimtab.wait_for_ticks(50)
        reload(trimtab, consolidation() + two_cpus("box", 1))
        wait_for_cpus(1, 2)

    start_without_cordons(min_workers=2)
    driver = head.start_driver(PRELUDE + TASKS, lab)
    driver.wait_for("running")
    cordon()
    snapshot = json.loads(trimtab.command("snapshot", "--format", "json").stdout)
    rooms = [(node["total"]["CPU"], node["available"]["CPU"]) for node in snapshot["nodes"] if not node.get("head")]
    assert rooms == [(2, 1)] * 2
    trimtab.wait_for_ticks(3)
    assert [each.node is not None for each in Client(trimtab.api).place([{"resources": {"CPU": 1}}] * 2)] == [
        True,
        False,
    ]

    trimtab.process.stop(signal.SIGKILL)
    wait_for_cpus(1, 2)
    start_without_cordons()
    wait_for_cpus(2, 2)

    cordon()
    assert trimtab.process.stop() == 0
    wait_for_cpus(2, 2)

    start_without_cordons()
    cordon()
    (lab.folder / "more").touch()
    driver.wait_for("all four run")
    assert len(lab.workers()) == 2
    (lab.folder / "done").touch()
    assert driver.wait() == 0, driver.output()


SERVE = """
import urllib.request
from ray import serve

@serve.deployment(num_replicas=2, health_check_period_s=1, ray_actor_options={{"num_cpus": 1}})
class Where:
    def __init__(self):
        if (lab / "moving").exists():
            time.sleep(2)

    def __call__(self, request):
        return f"{{ray.get_runtime_context().get_node_id()}} {{os.getpid()}}"

def ask():
    return tuple(urllib.request.urlopen("http://127.0.0.1:{port}/", timeout=120).read().decode().split())

def replicas():
    found = set()
    while len(found) < 2:
        found.add(ask())
    return found

while len(workers()) < 2:
    time.sleep(0.1)
serve.start(http_options={{"port": {port}, "location": "EveryNode"}})
serve.run(Where.bind())
before = replicas()
assert len({{node for node, pid in before}}) == 2
(lab / "moving").touch()
print("serving")
while len(workers()) > 1:
    ask()
    time.sleep(0.1)
after = replicas()
assert {{node for node, pid in after}} == set(workers()) and len(after & before) == 1
serve.shutdown()
"""


def test_two_half_empty_nodes_become_one_while_serve_answers(lab, head, trimtab):
    trimtab.tables["[cluster]"] += 'restartable_classes = ["ServeReplica:default:*"]\n'
    trimtab.configure(two_cpus("box", 1, min_workers=2))
    trimtab.start()
    driver = head.start_driver(PRELUDE + SERVE.format(port=free_port()), lab)
    driver.wait_for("serving")
    reload(trimtab, consolidation() + two_cpus("box", 1))
    assert driver.wait() == 0, driver.output()
    wait_until(lambda: len(lab.workers()) == 1, "the emptied machine to go")
    assert launches(trimtab) == 2
    assert trimtab.process.output().count("moving actor") == 1
