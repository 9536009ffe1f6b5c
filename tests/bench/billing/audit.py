"""Works out a day's bill and waits from a log in the format of `trimtab simulate --events`, and checks the log."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from billing.days import BOOT_S, HOUR, RESTART_S, Day

Event = dict[str, Any]
LEAST_BILLED_S = 60
ROUNDING_S = 0.01


@dataclass
class Audit:
    bill: float
    launches: int
    wait_p95_s: float
    # From being cut off until making progress again, as a share of all the work's time.
    interrupted: float


def require(holds: bool, fault: str, where: object) -> None:
    if not holds:
        raise SystemExit(f"the event log is wrong: {fault}: {where}")


def audit(day: Day, events: list[Event]) -> Audit:
    bill = 0.0
    machines: dict[str, Event] = {}
    running: defaultdict[str, set[int]] = defaultdict(set)
    first_start: dict[int, float] = {}
    progress_from: dict[int, float] = {}
    left = {number: task.duration_s for number, task in enumerate(day.tasks)}
    interrupted_s = 0.0
    for event in events:
        now, machine = event["time_s"], event["machine"]
        launch = machines.setdefault(machine, event)
        node_type, age = day.types[launch["type"]], now - launch["time_s"]
        if event["event"] == "terminate":
            require(not running[machine], "work outlives its machine", event)
            bill += node_type.price * max(LEAST_BILLED_S, age) / HOUR
            del machines[machine]
        elif event["event"] == "start":
            number = event["task"]
            running[machine].add(number)
            used = map(sum, zip(*(day.tasks[each].size for each in running[machine]), strict=True))
            require(all(a <= b for a, b in zip(used, node_type.size, strict=True)), "a machine is overfull", event)
            ready = max(launch["time_s"] + BOOT_S, day.tasks[number].arrival_s)
            require(now >= ready - ROUNDING_S, "work starts too soon", event)
            progress_from[number] = now + (RESTART_S if number in first_start else 0)
            first_start.setdefault(number, now)
        elif event["event"] == "stop":
            number = event["task"]
            running[machine].remove(number)
            left[number] -= max(0, now - progress_from[number])
            require(event["done"] or day.restartable, "work is cut off", event)
            if event["done"]:
                require(abs(left.pop(number)) < ROUNDING_S, "work runs for the wrong time", event)
                interrupted_s += max(0, now - first_start[number] - day.tasks[number].duration_s)
    require(not left and not machines, "work or machines remain", day.title)
    waits = sorted(time - day.tasks[number].arrival_s for number, time in first_start.items())
    return Audit(
        bill=bill,
        launches=sum(event["event"] == "launch" for event in events),
        wait_p95_s=max(0, waits[math.ceil(0.95 * len(waits)) - 1]),
        interrupted=interrupted_s / sum(task.duration_s for task in day.tasks),
    )
