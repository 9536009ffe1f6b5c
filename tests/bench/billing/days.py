"""Generated days of work, and the cloud that they run on. All of it is made up, in the proportions that clouds use."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

HOUR = 3600
DAY = 24 * HOUR
GIB = 2**30
BOOT_S = 90
RESTART_S = 30
NOTICE_S = 120


class Size(NamedTuple):
    CPU: int
    memory: int
    GPU: int = 0

    def resources(self) -> dict[str, int]:
        return {name: amount for name, amount in self._asdict().items() if amount}


@dataclass(frozen=True)
class NodeType:
    size: Size
    price: float
    spot: bool = False


class Task(NamedTuple):
    arrival_s: float
    duration_s: float
    size: Size


# Price is in proportion to size, so that Ray, which knows no prices, pays the same for a CPU or GPU as Trimtab.
ON_DEMAND = {f"cpu-{cpus}": NodeType(Size(cpus, 4 * cpus * GIB), 0.05 * cpus) for cpus in (4, 16, 64)}
GPUS = {f"gpu-{gpus}": NodeType(Size(8 * gpus, 64 * gpus * GIB, gpus), 1.5 * gpus) for gpus in (1, 4, 8)}
SPOT = {f"spot-{each.size.CPU}": NodeType(each.size, 0.35 * each.price, spot=True) for each in ON_DEMAND.values()}


@dataclass
class Day:
    title: str
    types: dict[str, NodeType]
    tasks: list[Task] = field(default_factory=list)
    # The work is then actors that keep their progress when cut off, and lose RESTART_S.
    restartable: bool = False
    # Spot cannot be bought between these times. At the first, every spot machine gets its notice.
    outage: tuple[float, float] | None = None

    def add(self, arrival_s: float, duration_s: float, size: Size) -> None:
        """Work is added in order of arrival, and ends by midnight."""
        self.tasks.append(Task(round(arrival_s, 2), round(max(1, min(duration_s, DAY - arrival_s)), 2), size))

    def trace(self) -> str:
        kind = "actor" if self.restartable else "task"
        rows = [(kind, task.arrival_s, task.duration_s, *task.size) for task in self.tasks]
        return "".join(
            ",".join(map(str, row)) + "\n" for row in [("kind", "arrival", "duration", *Size._fields), *rows]
        )

    def scenario(self, trace_file: str) -> str:
        lines = [f"[workloads.day]\nkind = 'trace'\nfile = '{trace_file}'"]
        if self.restartable:
            lines.append(f"restartable = true\nrestart_s = {RESTART_S}")
        for name, each in self.types.items():
            amounts = ", ".join(f"{key} = {amount}" for key, amount in each.size.resources().items())
            lines.append(f"[node_types.{name}]\nresources = {{ {amounts} }}\nprice = {each.price}")
        lines.append(f"[providers.cloud]\nplugin = 'sim'\nboot_s = {BOOT_S}\ncall_s = 0")
        if self.outage:
            start, end = self.outage
            spot = json.dumps([name for name, each in self.types.items() if each.spot])
            lines.append(f"capacity = [{{ types = {spot}, from_s = {start}, until_s = {end} }}]")
            lines.append(f"preemptions = [{{ types = {spot}, at_s = {start}, notice_s = {NOTICE_S} }}]")
        return "\n".join(lines) + "\n"


def arrivals(random: Random, at_night: float, at_peak: float) -> Iterator[float]:
    """Poisson arrivals whose hourly rate follows a sine wave, with its peak at 14:00."""
    time = 0.0
    while (time := time + random.expovariate(at_peak / HOUR)) < DAY - 1:
        height = (1 + math.cos(2 * math.pi * (time - 14 * HOUR) / DAY)) / 2
        if random.random() * at_peak < at_night + height * (at_peak - at_night):
            yield time


def around(random: Random, median: float) -> float:
    return median * random.lognormvariate(0, 0.8)


def bursts(random: Random) -> Day:
    day = Day("Bursts of short tasks", ON_DEMAND)
    for time in arrivals(random, 0.5, 2.5):
        for _ in range(random.randint(100, 500)):
            day.add(time, random.uniform(5, 30), Size(1, 2 * GIB))
    return day


def requests(random: Random) -> Day:
    day = Day("Requests, day and night", ON_DEMAND)
    for time in arrivals(random, 100, 1100):
        day.add(time, around(random, 120), Size(2, 4 * GIB))
    return day


def training(random: Random) -> Day:
    day = Day("Training jobs", ON_DEMAND | GPUS)
    for time in arrivals(random, 2, 10):
        gpus = random.choices((0, 1, 2, 4, 8), weights=(3, 8, 3, 2, 1))[0]
        size = Size(6 * gpus, 40 * gpus * GIB, gpus) if gpus else Size(12, 32 * GIB)
        day.add(time, around(random, 1.5 * HOUR), size)
    return day


def services(random: Random) -> Day:
    day = Day("Restartable services", ON_DEMAND, restartable=True)
    for time in [0.0] * 20 + list(arrivals(random, 2, 14)):
        cpus = random.choice((1, 2, 2, 4, 8))
        day.add(time, around(random, 3 * HOUR), Size(cpus, cpus * random.choice((2, 4)) * GIB))
    return day


def spot(random: Random) -> Day:
    title = "Services through a spot outage"
    return replace(services(random), title=title, types=SPOT | ON_DEMAND, outage=(10 * HOUR, 12 * HOUR))


def waves(random: Random) -> Day:
    """Leaves an autoscaler without strategies no choice: one type, and an empty cluster before each wave."""
    day = Day("Waves, on one type", {"cpu-16": ON_DEMAND["cpu-16"]})
    for time in range(0, DAY, 2 * HOUR):
        duration_s = random.uniform(1200, 3600)
        for _ in range(random.randint(4, 24)):
            day.add(time + 2, duration_s, Size(4, 8 * GIB))
    return day


def one_type_requests(random: Random) -> Day:
    """Here the bill depends on where work is placed, since that decides which nodes fall idle."""
    return replace(requests(random), title="Requests, on one type", types={"cpu-16": ON_DEMAND["cpu-16"]})
