"""A cloud and a Ray cluster on a virtual clock, with the rules of `trimtab simulate`, for a peer to drive."""

import heapq
import itertools
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from random import Random

from billing.audit import Event
from billing.days import BOOT_S, NOTICE_S, RESTART_S, Day, Size

SPREAD_THRESHOLD = 0.5
TOP_K_FRACTION = 0.2


@dataclass
class Machine:
    id: str
    type: str
    total: Size
    free: Size
    joined: bool = False
    idle_since: float = 0
    # For each running task, when it began or will begin to make progress.
    tasks: dict[int, float] = field(default_factory=dict)

    def room_for(self, size: Size) -> int:
        return min(free // need for free, need in zip(self.free, size, strict=True) if need)

    def take(self, size: Size, count: int) -> None:
        self.free = Size(*(free - count * need for free, need in zip(self.free, size, strict=True)))

    def score(self) -> float:
        used = max(1 - self.free.CPU / self.total.CPU, 1 - self.free.memory / self.total.memory)
        return used if used >= SPREAD_THRESHOLD else 0


class World:
    def __init__(self, day: Day, seed: int) -> None:
        self.day = day
        self.now = 0.0
        self.events: list[Event] = []
        self.machines: dict[str, Machine] = {}
        self.waiting: dict[Size, list[int]] = {}
        # The seconds that each unfinished task has still to run.
        self.left = {number: task.duration_s for number, task in enumerate(day.tasks)}
        self._has_run: set[int] = set()
        self._random = Random(seed)
        self._order = itertools.count()
        self._due: list[tuple[float, int, Callable[[], None]]] = []
        for number, task in enumerate(day.tasks):
            self._at(task.arrival_s, partial(self._arrive, number))
        if day.outage:
            self._at(day.outage[0] + NOTICE_S, self._take_back_spot)

    def advance_to(self, time: float) -> None:
        while self._due and self._due[0][0] <= time:
            self.now, _, action = heapq.heappop(self._due)
            action()
        self.now = time

    def on_sale(self, type_name: str) -> bool:
        outage = self.day.outage
        return not (outage and self.day.types[type_name].spot and outage[0] <= self.now < outage[1])

    def launch(self, type_name: str) -> None:
        size = self.day.types[type_name].size
        machine = Machine(self._random.randbytes(8).hex(), type_name, size, size)
        self.machines[machine.id] = machine
        self._log("launch", machine, type=type_name)
        self._at(self.now + BOOT_S, partial(self._join, machine))

    def terminate(self, machine: Machine) -> None:
        for number, progress_from in machine.tasks.items():
            self.left[number] -= max(0, self.now - progress_from)
            self._log("stop", machine, task=number, done=False)
            self._queue(number)
        machine.tasks.clear()
        del self.machines[machine.id]
        self._log("terminate", machine)

    def _at(self, time: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._due, (time, next(self._order), action))

    def _log(self, event: str, machine: Machine, **keys: object) -> None:
        self.events.append({"time_s": self.now, "event": event, "machine": machine.id, **keys})

    def _queue(self, number: int) -> None:
        insort(self.waiting.setdefault(self.day.tasks[number].size, []), number)

    def _arrive(self, number: int) -> None:
        self._queue(number)
        self._start_waiting()

    def _join(self, machine: Machine) -> None:
        machine.joined, machine.idle_since = True, self.now
        self._start_waiting()

    def _take_back_spot(self) -> None:
        for machine in list(self.machines.values()):
            if self.day.types[machine.type].spot:
                self.terminate(machine)
        self._start_waiting()

    def _finish(self, number: int, machine: Machine) -> None:
        if machine.tasks.pop(number, None) is None:
            return  # It was cut off.
        del self.left[number]
        machine.take(self.day.tasks[number].size, -1)
        machine.idle_since = self.now
        self._log("stop", machine, task=number, done=True)
        self._start_waiting()

    def _start_waiting(self) -> None:
        """The shape that has waited longest goes first."""
        for size, queue in sorted(self.waiting.items(), key=lambda entry: entry[1][0]):
            while queue and (machine := self._place(size)):
                number = queue.pop(0)
                machine.take(size, 1)
                machine.tasks[number] = self.now + (RESTART_S if number in self._has_run else 0)
                self._has_run.add(number)
                self._log("start", machine, task=number)
                self._at(machine.tasks[number] + self.left[number], partial(self._finish, number, machine))
            if not queue:
                del self.waiting[size]

    def _place(self, size: Size) -> Machine | None:
        """Ray's hybrid rule. The head takes no work, but counts as a node."""
        nodes = [machine for machine in self.machines.values() if machine.joined]
        fitting = [node for node in nodes if node.room_for(size)]
        fitting = [node for node in fitting if not node.total.GPU] or fitting
        fitting.sort(key=lambda node: (node.score(), node.id))
        best = fitting[: max(1, int(TOP_K_FRACTION * (len(nodes) + 1)))]
        return self._random.choice(best) if best else None
