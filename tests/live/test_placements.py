"""Live placement, through the Python client and a real daemon."""

import json
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from trimtab import Client, GangPlacement, Placement, TrimtabError

from fake_gcs import NO_LAUNCHES, node_id
from harness import ROOT, Head, Trimtab, wait_until

ONE_CPU = {"resources": {"CPU": 1}}

ACTORS = """
import json, sys
sys.path.insert(0, {site!r})
import trimtab

@ray.remote(num_cpus=1)
class Actor:
    def node(self):
        return ray.get_runtime_context().get_node_id()

client = trimtab.Client({api!r})
placements = [client.place([{{"resources": {{"CPU": 1}}}}])[0] for _ in range(3)]
actors = [Actor.options(scheduling_strategy=trimtab.scheduling_strategy(each)).remote() for each in placements]
nodes = ray.get([actor.node.remote() for actor in actors])
assert nodes == [each.node for each in placements]
assert trimtab.scheduling_strategy(client.place([{{"resources": {{"GPU": 1}}}}])[0]) == "DEFAULT"
print("nodes:", json.dumps(nodes))
"""


def selecting(policy):
    return f'[policy]\nplugin = "{policy}"\n{NO_LAUNCHES}'


def start(lab, gcs, workers, policy="binpack", lease=600):
    gcs.set_workers(workers)
    daemon = gcs.watched_by(lab, selecting(policy), lease)
    return daemon, Client(daemon.api)


def numbers(placements):
    return [each.node and int(each.node, 16) for each in placements]


def room(client):
    """Takes every CPU that is left."""
    return Counter(number for number in numbers(client.place([ONE_CPU] * 50)) if number is not None)


def set_free(gcs, number, **amounts):
    gcs.state.node_states[number].available_resources.update(amounts)
    gcs.show()


def test_a_burst_from_32_clients_fills_every_node_once(lab, gcs):
    _, client = start(lab, gcs, [{"CPU": 64}] * 50)
    with ThreadPoolExecutor(32) as pool:
        batches = list(pool.map(client.place, [[ONE_CPU] * 26] * 128))
    counts = Counter(number for batch in batches for number in numbers(batch))
    assert counts == {None: 128, **dict.fromkeys(range(50), 64)}


def test_a_reservation_lasts_until_it_shows_as_used_and_is_not_counted_twice(lab, gcs):
    _, client = start(lab, gcs, [{"CPU": 4}, {"CPU": 8}])
    assert numbers(client.place([ONE_CPU] * 3)) == [0, 0, 0]
    set_free(gcs, 0, CPU=2)
    assert room(client) == {0: 1, 1: 8}
    # The work starts and ends while nobody asks.
    set_free(gcs, 0, CPU=0)
    set_free(gcs, 0, CPU=4)
    assert room(client) == {0: 4}


def test_a_reservation_that_is_never_used_ends_with_its_lease(lab, gcs):
    _, client = start(lab, gcs, [{"CPU": 4}], lease=0.3)
    assert room(client) == {0: 4}
    assert wait_until(lambda: room(client), "the lease to end") == {0: 4}


def test_gpus_selectors_gangs_and_refusals(lab, gcs):
    _, client = start(lab, gcs, [{"CPU": 2}, {"CPU": 2}, {"CPU": 2, "GPU": 2}], "hybrid")
    gcs.state.node_states[1].labels["zone"] = "west"
    gcs.show()
    _, west, gpu = (node.node_id.hex() for node in gcs.state.node_states[:3])

    share = {"resources": {"GPU": 0.6}}
    assert client.place([share]) == [Placement(gpu, (0,))]
    set_free(gcs, 2, CPU=1)
    assert client.place([share, share, {"resources": {"GPU": 3}}]) == [
        Placement(gpu, (1,)),
        Placement(None, reason="full", queue_on=gpu),
        Placement(None, reason="infeasible"),
    ]
    assert client.place([ONE_CPU | {"selectors": [{"zone": {"in": ["west"]}}]}]) == [Placement(west)]

    gang = [ONE_CPU | {"count": 3}]
    assert sorted(numbers(client.place_gang(gang, "STRICT_SPREAD").bundles)) == [0, 1, 2]
    assert client.place_gang(gang, "STRICT_SPREAD") == GangPlacement(None, "full")
    with pytest.raises(TrimtabError, match=r"requests\[1\].resources.CPU"):
        client.place([ONE_CPU, {"resources": {"CPU": -1}}])
    assert room(client) == {0: 1}


def test_placement_follows_the_nodes_and_stops_when_the_cluster_is_silent(lab, gcs):
    daemon, client = start(lab, gcs, [{"CPU": 2}] * 3, "spread")
    assert numbers(client.place([ONE_CPU])) == [0]
    gcs.set_workers([{"CPU": 2}] * 4)
    gcs.state.node_states[1].status = "DEAD"
    gcs.state.node_states[2].status = "DRAINING"
    gcs.show()
    assert numbers(client.place([ONE_CPU] * 4)) == [3, 0, 3, None]

    gcs.stop()
    wait_until(lambda: "\ntrimtab_cluster_reachable 0" in daemon.get("/metrics"), "the cluster to be missed")
    with pytest.raises(TrimtabError, match="not answering") as refused:
        client.place([ONE_CPU])
    assert refused.value.status == 503


def test_a_reload_changes_the_policy_and_keeps_the_reservations(lab, gcs):
    daemon, client = start(lab, gcs, [{"CPU": 4}] * 2)
    assert numbers(client.place([ONE_CPU] * 2)) == [0, 0]
    daemon.configure(selecting("spread"))
    wait_until(lambda: '"spread"' in daemon.get("/v1/status"), "the reload")
    assert numbers(client.place([ONE_CPU] * 7)) == [0, 1, 0, 1, 1, 1, None]


def test_a_large_cluster_is_placed_on_from_the_first_request(lab, gcs):
    gcs.set_workers([{"CPU": 1}] * 2500 + [{"GPU": 1}])
    client = Client(gcs.watched_by(lab).api)
    assert client.place([{"resources": {"GPU": 1}}])[0].node == node_id(2500)


def test_real_actors_are_packed_or_spread_with_only_the_toml_changed(lab):
    source, site = shutil.copytree(ROOT / "sdk/python", lab.folder / "source"), lab.folder / "site"
    flags = ["--no-index", "--no-build-isolation", "--disable-pip-version-check", f"--target={site}"]
    pip = lab.start("pip", [sys.executable, "-m", "pip", "install", *flags, source])
    head = Head(lab)
    assert pip.wait() == 0 and (site / "trimtab/py.typed").exists()
    for _ in range(3):
        head.start_worker({"CPU": 3})

    def free_cpus():
        return sum(node.available_resources["CPU"] for node in head.status().cluster_resource_state.node_states)

    daemon = Trimtab(lab, head.address, "", head.env)
    for policy, expected in (("binpack", [3]), ("spread", [1, 1, 1])):
        wait_until(lambda: free_cpus() == 9, "the cluster to be empty")
        daemon.configure(selecting(policy))
        daemon.start()
        wait_until(lambda: daemon.metric("trimtab_cluster_reachable"), "the first look")
        output = head.run_driver(ACTORS.format(site=str(site), api=daemon.api))
        nodes = json.loads(output.partition("nodes:")[2].splitlines()[0])
        assert list(Counter(nodes).values()) == expected
        daemon.process.stop()
