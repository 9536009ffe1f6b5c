"""A stand-in GCS for thousands of nodes, which also answers for their raylets. Each node runs one long task."""

import hashlib
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import grpc
from ray.core.generated import autoscaler_pb2, gcs_service_pb2

from peers.ray_monitor import HEAD_TYPE

CPUS = 8
Status = autoscaler_pb2.NodeStatus


def framed(number: int, content: bytes) -> bytes:
    """As a protobuf field."""
    prefix, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes(prefix) + bytes([size]) + content


def encoded(**fields: Any) -> bytes:
    return bytes(autoscaler_pb2.NodeState(**fields).SerializeToString())


def task_for(node_type: str) -> dict[str, int]:
    return {"CPU": CPUS, node_type: 1}


@dataclass
class Node:
    machine: str
    node_type: str
    address: str
    idle_since: float | None = None
    # Like the real one, the stand-in gives maps in another order, and another version, from one reply to the next.
    encodings: list[bytes] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.id = hashlib.sha224(self.machine.encode()).digest()
        self.set_busy(self.node_type != HEAD_TYPE)

    def set_busy(self, busy: bool) -> None:
        self.idle_since = None if busy else time.monotonic()
        own = {"node:__internal_head__": 1.0} if self.node_type == HEAD_TYPE else task_for(self.node_type)
        rest = {"memory": 2.0**35, "object_store_memory": 2.0**33, f"node:{self.address}": 1.0}
        labels = {"ray.io/node-id": self.id.hex(), "ray.io/node-group": self.node_type}
        labels |= {"ray.io/availability-region": "us-east-1", "ray.io/availability-zone": "us-east-1a"}
        entries = [encoded(total_resources={name: amount}) for name, amount in (own | rest).items()]
        entries += [encoded(available_resources=dict([each])) for each in (rest if busy else own | rest).items()]
        entries += [encoded(labels={key: value}) for key, value in labels.items()]
        fixed = self.identity() + encoded(status=Status.RUNNING if busy else Status.IDLE)
        orders = enumerate([entries, entries[::-1]], 1)
        self.encodings = [fixed + encoded(node_state_version=version) + b"".join(order) for version, order in orders]

    def identity(self) -> bytes:
        names = {"instance_id": self.machine, "ray_node_type_name": self.node_type}
        return encoded(node_id=self.id, node_ip_address=self.address, **names)


class LargeGcs:
    """Change it under `lock`. Its replies are made by `publish`."""

    def __init__(self, head_machine: str) -> None:
        self.lock = threading.RLock()
        self.nodes: dict[bytes, Node] = {}
        self.dead: list[bytes] = []
        self.waiting: Counter[str] = Counter()  # tasks, by the node type that they need
        self.calls: Counter[str] = Counter()
        self.report = b""
        self.reads = 0
        self.server = grpc.server(ThreadPoolExecutor(4), [self], options=[("grpc.max_receive_message_length", -1)])
        self.port = self.server.add_insecure_port("127.0.0.1:0")
        self.address = f"127.0.0.1:{self.port}"
        self.join(head_machine, HEAD_TYPE, "127.0.0.1")
        self.publish()
        self.server.start()

    def stop(self) -> None:
        self.server.stop(None).wait()

    def join(self, machine: str, node_type: str, address: str) -> None:
        node = Node(machine, node_type, address)
        self.nodes[node.id] = node
        if self.waiting[node_type] > 0:
            self.waiting[node_type] -= 1
        else:
            node.set_busy(False)

    def publish(self) -> None:
        with self.lock:
            now = time.monotonic()
            records: list[list[bytes]] = [self.dead[-1000:], self.dead[-1000:]]
            for node in self.nodes.values():
                idle = encoded(idle_duration_ms=int(1000 * (now - node.idle_since)) + 1) if node.idle_since else b""
                for listed, encoding in zip(records, node.encodings, strict=True):
                    listed.append(framed(3, encoding + idle))
            self.records = [b"".join(listed) for listed in records]
            self.publish_demand()

    def publish_demand(self) -> None:
        with self.lock:
            rest = autoscaler_pb2.ClusterResourceState(cluster_session_name="bench")
            for node_type, count in (+self.waiting).items():
                rest.pending_resource_requests.add(count=count).request.resources_bundle.update(task_for(node_type))
            self.states = [records + rest.SerializeToString() for records in self.records]

    def state(self) -> bytes:
        self.reads += 1
        count = autoscaler_pb2.ClusterResourceState(cluster_resource_state_version=self.reads)
        return b"".join([count.SerializeToString(), self.states[self.reads % 2]])

    def GetClusterResourceState(self, _: bytes) -> bytes:
        return framed(1, self.state())

    def GetClusterStatus(self, _: bytes) -> bytes:
        return self.report + framed(2, self.state())

    def ReportAutoscalingState(self, request: bytes) -> bytes:
        self.report = request
        return b""

    def GetClusterId(self, _: bytes) -> bytes:
        return bytes(gcs_service_pb2.GetClusterIdReply(cluster_id=b"b" * 28).SerializeToString())

    def InternalKVGet(self, _: bytes) -> bytes:
        return bytes(gcs_service_pb2.InternalKVGetReply(status={"code": 17}).SerializeToString())

    def GetAllNodeInfo(self, _: bytes) -> bytes:
        reply = gcs_service_pb2.GetAllNodeInfoReply()
        for node_id in list(self.nodes):
            reply.node_info_list.add(node_id=node_id, node_manager_address="127.0.0.1", node_manager_port=self.port)
        return bytes(reply.SerializeToString())

    def DrainNode(self, request: bytes) -> bytes:
        with self.lock:
            node = self.nodes.get(autoscaler_pb2.DrainNodeRequest.FromString(request).node_id)
            if node and node.idle_since:
                del self.nodes[node.id]
                self.dead.append(framed(3, node.identity() + encoded(status=Status.DEAD)))
        return bytes(autoscaler_pb2.DrainNodeReply(is_accepted=not node or bool(node.idle_since)).SerializeToString())

    def service(self, details: Any) -> Any:
        name = details.method.rpartition("/")[2]
        self.calls[name] += 1
        return grpc.unary_unary_rpc_method_handler(lambda request, _: getattr(self, name, lambda _: b"")(request))
