"""What Trimtab reads from a real Ray head, and what Ray's own tools show of Trimtab. The tests share one head."""

import json
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from certificates import make_certificate
from harness import PLUGINS, TUNED, Head, Trimtab, free_port, wait_until

IDLE, DRAINING = 3, 4
SMALL_TYPE = """
[node_types.small]
resources = { CPU = 1, memory = 1000000 }
"""


@pytest.fixture(scope="module")
def head(module_lab):
    port, client_port = free_port(), free_port()
    # The v2 flag is left for Trimtab to set.
    env = {**TUNED, "RAY_enable_autoscaler_v2": "0", "RAY_enable_infeasible_task_early_exit": "1"}
    head = Head(
        module_lab, env, ["--no-monitor", f"--dashboard-port={port}", f"--ray-client-server-port={client_port}"]
    )
    head.client_address = f"127.0.0.1:{client_port}"
    head.dashboard = f"http://127.0.0.1:{port}"
    return head


@pytest.fixture(autouse=True)
def no_driver_outlives_its_test(head):
    before = len(head.lab.processes)
    yield
    for driver in head.lab.processes[before:]:
        driver.stop()

    def quiet():
        state = head.status().cluster_resource_state
        return not state.pending_resource_requests and not state.pending_gang_resource_requests

    wait_until(quiet, "the demand to go")


def run_trimtab(lab, head, toml):
    """Returns once it has reported twice, so that all of its first report is in place."""
    trimtab = Trimtab(lab, head.address, toml, head.env)
    trimtab.start()
    head.wait_for_reports(2)
    return trimtab


def gcs_client(head):
    from ray._raylet import GcsClient

    return GcsClient(address=head.address)


def snapshot(trimtab):
    result = trimtab.command("snapshot")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def rows(listed):
    """Independent of order, and of which defaults are written out."""
    full = [[row.get("resources", {}), row.get("count", 1), row.get("selectors", [])] for row in listed]
    return sorted(full, key=lambda row: (sorted(row[0].items()), len(row[2])))


def test_a_snapshot_shows_each_kind_of_demand_and_changes_nothing(lab, head):
    before = head.status().autoscaling_state
    head.start_driver("""
        import time
        from ray.util.placement_group import placement_group
        from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

        task = ray.remote(lambda: None)
        @ray.remote(resources={"my_group_a": 2})
        class Actor: pass

        groups = [placement_group([{"CPU": 2}] * 3, strategy) for strategy in ("PACK", "SPREAD", "STRICT_PACK")]
        groups.append(placement_group(
            [{"GPU": 1}, {"GPU": 1}], "STRICT_SPREAD", bundle_label_selector=[{"zone": "a"}, {}]))
        held = [task.options(num_cpus=4).remote() for _ in range(50)] + [
            Actor.remote(),
            task.options(num_gpus=0.12345, memory=10**12, accelerator_type="A100").remote(),
            task.options(label_selector={"zone": "in(c,b)", "market": "!spot"}).remote(),
            task.options(num_cpus=0, label_selector={"zone": "z"}).remote(),
            task.options(scheduling_strategy=PlacementGroupSchedulingStrategy(groups[0], 1)).remote(),
            groups[1].ready(),
        ]
        print("submitted")
        time.sleep(600)
    """).wait_for("submitted")

    def all_counted():
        pending = head.status().cluster_resource_state.pending_resource_requests
        return sum(row.count for row in pending) == 56

    wait_until(all_counted, "Ray to count the demand")
    seen = snapshot(Trimtab(lab, head.address, SMALL_TYPE))

    assert rows(seen["demand"]) == [
        [{}, 1, [{"zone": {"in": ["z"]}}]],
        [{"CPU": 1}, 1, [{"market": {"not_in": ["spot"]}, "zone": {"in": ["b", "c"]}}]],
        [{"CPU": 1, "GPU": 0.1234, "accelerator_type:A100": 0.001, "memory": 10**12}, 1, []],
        [{"CPU": 1, "my_group_a": 2}, 1, []],
        [{"CPU": 4}, 50, []],
    ]
    assert {gang["strategy"]: rows(gang["bundles"]) for gang in seen["gangs"]} == {
        "PACK": [[{"CPU": 2}, 3, []]],
        "SPREAD": [[{"CPU": 2}, 3, []]],
        "STRICT_PACK": [[{"CPU": 2}, 3, []]],
        "STRICT_SPREAD": [[{"GPU": 1}, 1, []], [{"GPU": 1}, 1, [{"zone": {"in": ["a"]}}]]],
    }
    [node] = [node for node in seen["nodes"] if node.get("head")]
    assert node["total"]["node:__internal_head__"] == 1
    assert head.status().autoscaling_state == before


def test_rays_tools_show_launches_failures_and_events(lab, head):
    never_joins = lab.folder / "never-joins"
    never_joins.write_text("#!/bin/sh\nexec sleep 600\n")
    never_joins.chmod(0o755)
    port = free_port()
    trimtab = run_trimtab(
        lab,
        head,
        f"""
        [metrics]
        listen = "0.0.0.0:{port}"
        [providers.local]
        plugin = "local"
        ray = "{never_joins}"
        max_machines = 1
        [node_types.small]
        resources = {{ CPU = 1, memory = 1000000 }}
        max_workers = 7
        """,
    )
    driver = head.start_driver("""
        import time
        from ray.autoscaler.sdk import request_resources
        print("at most", ray._private.state.state.get_max_resources_from_cluster_config()["CPU"], "CPUs")
        request_resources(num_cpus=2, bundles=[{"CPU": 1, "GPU": 0, "object_store_memory": 5}])
        time.sleep(600)
    """)
    try:
        driver.wait_for("at most 7 CPUs")
        driver.wait_for("(autoscaler +")
        wait_until(lambda: "small" in driver.output(), "the driver to hear of the launch")
        assert rows(snapshot(trimtab)["minimum"]) == [[{"CPU": 1}, 3, []]]

        [failure] = wait_until(lambda: head.status().autoscaling_state.failed_instance_requests, "a failure")
        [machine] = wait_until(lab.workers, "the one machine")
        command = ["ray", "status", "-v", "--address", head.address]
        status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert f"{machine}: small, " in status
        assert "small: LaunchFailed" in status
        assert failure.reason.startswith("capacity: ") and failure.reason in status
        with urllib.request.urlopen(f"{head.dashboard}/api/cluster_status?format=1", timeout=60) as reply:
            assert "small: LaunchFailed" in json.load(reply)["data"]["clusterStatus"]
        assert gcs_client(head).internal_kv_get(b"AutoscalerMetricsAddress") == f"127.0.0.1:{port}".encode()
    finally:
        gcs_client(head).request_cluster_resource_constraint([], [], [])


def test_only_a_task_that_nothing_could_ever_hold_is_failed(lab, head):
    toml = """
        max_workers = 0
        [node_types.gpu]
        resources = { CPU = 2, GPU = 1 }
        labels = { zone = "a" }
    """
    run_trimtab(lab, head, toml)
    output = head.run_driver("""
        task = ray.remote(lambda: None)
        possible = {
            "capped": task.options(num_cpus=2).remote(),
            "shared shape": task.options(label_selector={"zone": "a"}).remote(),
            "no such zone": task.options(label_selector={"zone": "x"}).remote(),
            "fallback": task.options(
                num_cpus=0.5, label_selector={"zone": "x"}, fallback_strategy=[{"label_selector": {"zone": "a"}}]
            ).remote(),
            "undeclared memory": task.options(memory=10**9).remote(),
            "undeclared model": task.options(num_gpus=1, accelerator_type="A100").remote(),
        }
        # By the time the second has failed, all the others have been judged too.
        for impossible in ({"num_cpus": 64}, {"num_gpus": 0.0003, "resources": {"unobtainium": 1}}):
            try:
                ray.get(task.options(**impossible).remote())
            except ray.exceptions.TaskUnschedulableError:
                print("unschedulable")
        print("ended:", [name for name, result in possible.items() if ray.wait([result], timeout=0.1)[0]])
    """)
    assert output.splitlines().count("unschedulable") == 2
    assert "ended: []" in output
    # Ray Train would take the undeclared memory for none.
    assert gcs_client(head).internal_kv_get(b"__autoscaler_cluster_config", b"__autoscaler") is None


@contextmanager
def stale_view(head, drain_replies):
    """A relay to the GCS through which every worker looks long idle, as one does just after it has taken work."""
    import grpc
    from ray.core.generated import autoscaler_pb2 as messages

    states = {"GetClusterResourceState": messages.GetClusterResourceStateReply}
    states["GetClusterStatus"] = messages.GetClusterStatusReply

    def relay(method, request):
        reply = channel.unary_unary(method)(request, timeout=30)
        name = method.rpartition("/")[2]
        if name == "DrainNode":
            drain_replies.append(messages.DrainNodeReply.FromString(reply))
        if name not in states:
            return reply
        message = states[name].FromString(reply)
        for node in message.cluster_resource_state.node_states:
            if node.total_resources:
                node.status, node.idle_duration_ms = IDLE, 3_600_000
                node.available_resources.update(node.total_resources)
        return message.SerializeToString()

    class Handler(grpc.GenericRpcHandler):
        def service(self, call):
            return grpc.unary_unary_rpc_method_handler(lambda request, _: relay(call.method, request))

    with grpc.insecure_channel(head.address) as channel:
        server = grpc.server(ThreadPoolExecutor(4), [Handler()])
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            yield address
        finally:
            server.stop(0).wait()


def test_a_busy_node_refuses_an_idle_drain_and_finishes_its_work_under_the_other_kind(lab, head):
    trimtab = run_trimtab(lab, head, SMALL_TYPE)
    finish = lab.folder / "finish"
    driver = head.start_driver(f"""
        import os, time
        @ray.remote(max_retries=0)
        def work():
            print("working")
            while not os.path.exists("{finish}"):
                time.sleep(0.1)
        ray.get(work.remote())
    """)
    driver.wait_for("working")
    [machine] = head.live_workers()
    trimtab.process.stop()

    replies = []
    with stale_view(head, replies) as address:
        cluster = f'[cluster]\nplugin = "ray"\naddress = "{address}"\njoin_address = "{head.address}"\n'
        trimtab.configure("idle_timeout_s = 1\n[reconciler]\nmin_age_s = 0\n" + cluster + SMALL_TYPE)
        trimtab.start()
        wait_until(lambda: replies, "a drain")
        head.wait_for_reports(2)
        trimtab.process.stop()
    assert not any(reply.is_accepted for reply in replies)
    assert list(lab.workers()) == [machine]

    trimtab.configure("max_workers = 0\n" + SMALL_TYPE)
    trimtab.start()
    wait_until(lambda: head.live_workers()[machine].status == DRAINING, "the node to drain")
    head.wait_for_reports(2)
    finish.touch()
    assert driver.wait() == 0
    wait_until(lambda: not head.live_workers() and not lab.workers(), "the node to leave")


def test_a_node_that_is_forced_after_its_drain_began_costs_its_task_no_retry(lab, head):
    trimtab = run_trimtab(lab, head, SMALL_TYPE)
    driver = head.start_driver("""
        import time
        @ray.remote(max_retries=0)
        def work():
            print("working")
            time.sleep(600)
        ray.get(work.remote())
    """)
    driver.wait_for("working")
    [(machine, node)] = head.live_workers().items()
    trimtab.configure("max_workers = 0\n" + SMALL_TYPE)
    wait_until(lambda: head.live_workers()[machine].status == DRAINING, "the node to drain")
    trimtab.configure("max_workers = 0\nforce_after_s = 1\n" + SMALL_TYPE)
    wait_until(lambda: not head.live_workers() and not lab.workers(), "the node to be ended")

    from ray.core.generated.common_pb2 import NodeDeathInfo

    [dead] = (info for info in gcs_client(head).get_all_node_info().values() if info.node_id == node.node_id)
    assert dead.death_info.reason == NodeDeathInfo.AUTOSCALER_DRAIN_PREEMPTED


def test_the_connector_conforms(lab, head):
    library = PLUGINS / "ray.so"
    result = Trimtab(lab, head.address, SMALL_TYPE, head.env).command("check", "--plugin", str(library))
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_wrong_port_or_needless_tls_is_told_from_an_outage(lab, head):
    def complaint(address, env=None):
        result = Trimtab(lab, address, SMALL_TYPE, env).command("snapshot")
        assert result.returncode != 0
        return result.stderr

    # Ray Client's server is the last to start.
    wait_until(lambda: "nothing listens" not in complaint(head.client_address), "Ray Client's port")
    assert "such as Ray Client (10001). Set cluster.address" in complaint(head.client_address)
    assert "dashboard (8265) does. Set cluster.address" in complaint(head.dashboard.removeprefix("http://"))
    assert "but Ray Client's address" in complaint(f"ray://{head.client_address}")
    assert "nothing listens there" in complaint(f"127.0.0.1:{free_port()}")
    certificate, key = map(str, make_certificate(lab.folder, "needless"))
    tls = {"RAY_TLS_SERVER_CERT": certificate, "RAY_TLS_SERVER_KEY": key, "RAY_TLS_CA_CERT": certificate}
    assert "does not speak TLS. Set cluster.tls = false" in complaint(head.address, {"RAY_USE_TLS": "1", **tls})
