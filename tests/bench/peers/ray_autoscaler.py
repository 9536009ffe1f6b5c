"""Runs a simulated day under Ray's autoscaler v2. Its own code decides what to launch, how fast, and what to terminate.

Every doubt goes Ray's way: a pass takes no time, sees the cluster with no delay, and its launches and terminations
take effect at once.
"""

import logging
from collections import Counter
from typing import Any

from ray.autoscaler._private.constants import AUTOSCALER_MAX_CONCURRENT_LAUNCHES, AUTOSCALER_UPDATE_INTERVAL_S
from ray.autoscaler.v2 import scheduler
from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
from ray.autoscaler.v2.instance_manager.reconciler import Reconciler
from ray.autoscaler.v2.schema import AutoscalerInstance
from ray.core.generated import autoscaler_pb2
from ray.core.generated.instance_manager_pb2 import Instance, NodeKind

from billing.audit import Event
from billing.days import Day
from billing.world import Machine, World
from peers.ray_scheduler import NO_LIMIT

# As in Ray's aws/defaults.yaml.
IDLE_TIMEOUT_S = 300
UPSCALING_SPEED = 1.0


class RayAutoscaler:
    def __init__(self, world: World, every_pass: bool) -> None:
        self.world = world
        self.every_pass = every_pass
        self.queued: list[Any] = []

    def run_pass(self) -> None:
        self.queued = [record for record in self.queued if self.world.on_sale(record.instance_type)]
        if self.every_pass or self.may_act():
            answer = scheduler.ResourceDemandScheduler().schedule(self.question())
            for request in answer.to_terminate:
                self.world.terminate(self.world.machines[request.instance_id])
            for launch in answer.to_launch:
                self.queued += [record_of(launch.instance_type, Instance.QUEUED) for _ in range(launch.count)]
        if self.queued:
            self.launch_queued()

    def idle_s(self, machine: Machine) -> float:
        return self.world.now - machine.idle_since if machine.joined and not machine.tasks else 0

    def may_act(self) -> bool:
        """False only where the scheduler, which is slow, is sure to do nothing."""
        machines, waiting = self.world.machines.values(), self.world.waiting
        if any(self.idle_s(machine) > IDLE_TIMEOUT_S for machine in machines):
            return True
        if len(waiting) > 1:
            return True
        # Requests of one shape fill whatever room there is, in any order.
        sizes = [self.world.day.types[record.instance_type].size for record in self.queued]
        nodes = [*machines, *(Machine("", "", size, size) for size in sizes)]
        return any(len(queue) > sum(node.room_for(size) for node in nodes) for size, queue in waiting.items())

    def offered_types(self) -> set[str]:
        """The cheapest type on sale of each size, as if someone edited Ray's configuration the moment that changed.

        Left to itself, Ray would buy on-demand as gladly as spot, and keep asking for a type that is sold out.
        """
        dearest_first = sorted(self.world.day.types.items(), key=lambda entry: -entry[1].price)
        return set({each.size: name for name, each in dearest_first if self.world.on_sale(name)}.values())

    def question(self) -> Any:
        question = scheduler.SchedulingRequest(disable_launch_config_check=True, idle_timeout_s=IDLE_TIMEOUT_S)
        question.current_instances += [self.as_instance(machine) for machine in self.world.machines.values()]
        question.current_instances += [AutoscalerInstance(im_instance=record) for record in self.queued]
        owned = Counter(instance.im_instance.instance_type for instance in question.current_instances)
        offered = self.offered_types()
        for name, each in self.world.day.types.items():
            question.node_type_configs[name] = NodeTypeConfig(
                name=name,
                min_worker_nodes=0,
                max_worker_nodes=NO_LIMIT if name in offered else owned[name],
                resources=each.size.resources(),
            )
        # Autoscaler v2 sees every waiting request: the cap of 1,000 is v1's.
        for size, queue in self.world.waiting.items():
            counted = autoscaler_pb2.ResourceRequestByCount(count=len(queue))
            counted.request.resources_bundle.update(size.resources())
            question.resource_requests.append(counted)
        return question

    def as_instance(self, machine: Machine) -> Any:
        record = record_of(machine.type, Instance.RAY_RUNNING if machine.joined else Instance.ALLOCATED, machine.id)
        state = autoscaler_pb2.NodeState(idle_duration_ms=int(1000 * self.idle_s(machine)))
        state.total_resources.update(machine.total.resources())
        state.available_resources.update(machine.free.resources())
        return AutoscalerInstance(im_instance=record, ray_node=state if machine.joined else None)

    def launch_queued(self) -> None:
        """The cloud answers at once, so no launch of an earlier pass is still in flight."""
        running = [record_of(each.type, Instance.RAY_RUNNING) for each in self.world.machines.values() if each.joined]
        allowed = Reconciler._compute_to_launch(
            self.queued, [], running, UPSCALING_SPEED, AUTOSCALER_MAX_CONCURRENT_LAUNCHES
        )
        for records in allowed.values():
            for record in records:
                self.queued.remove(record)
                self.world.launch(record.instance_type)


def record_of(type_name: str, status: Any, name: str = "") -> Any:
    return Instance(instance_id=name, node_id=name, instance_type=type_name, status=status, node_kind=NodeKind.WORKER)


def run_day(day: Day, seed: int, every_pass: bool = False) -> list[Event]:
    """The day's event log. `every_pass` calls the scheduler even where it will do nothing."""
    logging.disable(logging.WARNING)
    world = World(day, seed)
    autoscaler = RayAutoscaler(world, every_pass)
    while world.left or world.machines:
        world.advance_to(world.now + AUTOSCALER_UPDATE_INTERVAL_S)
        autoscaler.run_pass()
    return world.events
