"""As much of Ray's GCS as the connector needs, with made-up nodes, for clusters that would not fit one machine."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import grpc
from ray.core.generated import autoscaler_pb2, gcs_service_pb2

from harness import Lab, Trimtab, wait_until

Amounts = Mapping[str, float]

HEAD = {"node:__internal_head__": 1, "memory": 2**30}
NO_LAUNCHES = "[node_types.none]\nresources = { CPU = 1 }\nmax_workers = 0\n"
LOOKS = ("GetClusterStatus",)


def node_id(number: int) -> str:
    return f"{number:056x}"


class FakeGcs:
    """Has a head without CPUs. Workers are numbered from 0, which is also the order of their ids."""

    def __init__(self) -> None:
        self.state = autoscaler_pb2.ClusterResourceState()
        self.calls: list[tuple[float, str]] = []
        self.report = autoscaler_pb2.AutoscalingState()
        self.set_workers([])
        self.server = grpc.server(ThreadPoolExecutor(2), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.server.stop(None).wait()

    def set_workers(self, totals: list[Amounts]) -> None:
        del self.state.node_states[:]
        for number, total in [*enumerate(totals), (2**200, HEAD)]:
            node = self.state.node_states.add(node_id=bytes.fromhex(node_id(number)), node_ip_address="127.0.0.1")
            node.status = autoscaler_pb2.NodeStatus.RUNNING
            node.total_resources.update(total)
            node.available_resources.update(total)
        self.publish()

    def publish(self) -> None:
        """Serves `state` as it now is."""
        self.replies = self.serialized()

    def serialized(self) -> dict[str, bytes]:
        state = {"cluster_resource_state": self.state}
        return {
            "GetClusterId": gcs_service_pb2.GetClusterIdReply(cluster_id=b"fake").SerializeToString(),
            "InternalKVGet": gcs_service_pb2.InternalKVGetReply(status={"code": 17}).SerializeToString(),
            "GetClusterStatus": autoscaler_pb2.GetClusterStatusReply(**state).SerializeToString(),
        }

    def show(self) -> None:
        """Publishes, and waits until a daemon has taken it in. A pass looks at most three times."""
        self.publish()
        earlier = len(self.calls)
        wait_until(lambda: sum(name in LOOKS for _, name in self.calls[earlier:]) > 3, "a tick", every=0.01)

    def watched_by(self, lab: Lab, toml: str = NO_LAUNCHES, lease_s: float = 5) -> Trimtab:
        """A daemon that has seen the nodes. The machines that it launches never join."""
        trimtab = Trimtab(lab, self.address, "")
        trimtab.tables["[api]"] += f"placement_lease_s = {lease_s}\n"
        trimtab.tables["[providers."] = '[providers.cloud]\nplugin = "sim"\n'
        trimtab.configure(toml)
        trimtab.start().wait_for("Started")
        self.show()
        return trimtab

    def service(self, details: Any) -> Any:
        name = details.method.rpartition("/")[2]

        def answer(request: bytes, _: object) -> bytes:
            self.calls.append((time.monotonic(), name))
            if name == "ReportAutoscalingState":
                self.report = autoscaler_pb2.ReportAutoscalingStateRequest.FromString(request).autoscaling_state
            return bytes(self.replies.get(name, b""))

        return grpc.unary_unary_rpc_method_handler(answer)
