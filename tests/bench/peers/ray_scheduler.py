"""Calls the scheduler of Ray's autoscaler v2 directly. No cluster is started."""

import logging
import time
from collections import Counter
from typing import Any

from ray.autoscaler.v2 import scheduler
from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
from ray.autoscaler.v2.schema import AutoscalerInstance
from ray.core.generated import autoscaler_pb2, instance_manager_pb2

from peers.problems import Problem, Row

NO_LIMIT = 10**8


def as_instance(problem: Problem, node: Row) -> Any:
    record = instance_manager_pb2.Instance(instance_id=node["id"], node_id=node["id"], instance_type=node["type"])
    record.status = record.RAY_RUNNING
    record.node_kind = instance_manager_pb2.NodeKind.WORKER
    state = autoscaler_pb2.NodeState()
    state.total_resources.update(problem.types[node["type"]][0])
    state.available_resources.update(node["available"])
    return AutoscalerInstance(im_instance=record, ray_node=state)


def as_gang(name: str, gang: Row) -> Any:
    message = autoscaler_pb2.GangResourceRequest(details=name)
    for bundle in gang["bundles"]:
        for _ in range(bundle["count"]):
            request = message.requests.add(resources_bundle=bundle["resources"])
            if gang["strategy"] == "STRICT_SPREAD":
                request.placement_constraints.add().anti_affinity.label_name = f"_PG_{name}"
    return message


def schedule(problem: Problem) -> tuple[float, Counter[str]]:
    """The processor time of one decision, and the hosts launched by type."""
    logging.disable(logging.WARNING)
    question = scheduler.SchedulingRequest(disable_launch_config_check=True, max_num_nodes=NO_LIMIT)
    for name, (resources, _) in problem.types.items():
        question.node_type_configs[name] = NodeTypeConfig(
            name=name, min_worker_nodes=0, max_worker_nodes=NO_LIMIT, resources=resources
        )
    for row in problem.demand:
        counted = autoscaler_pb2.ResourceRequestByCount(count=row["count"])
        counted.request.resources_bundle.update(row["resources"])
        question.resource_requests.append(counted)
    question.gang_resource_requests.extend(as_gang(str(index), gang) for index, gang in enumerate(problem.gangs))
    question.current_instances.extend(as_instance(problem, node) for node in problem.nodes)

    before = time.process_time()
    answer = scheduler.ResourceDemandScheduler().schedule(question)
    taken = time.process_time() - before
    if answer.infeasible_resource_requests or answer.infeasible_gang_resource_requests:
        raise SystemExit("Ray left work unmet")
    return taken, Counter({launch.instance_type: launch.count for launch in answer.to_launch})
