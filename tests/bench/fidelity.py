"""Runs one workload on real Ray with the `local` provider, and in the simulator, with the default strategies."""

import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import TRIMTAB, Head, Lab, Trimtab

# Arrival, duration, count and kind: a burst, a few actors, a trickle, and a smaller burst. Each takes one CPU.
WORK = [
    (0, 1, 60, "task"),
    (15, 60, 3, "actor"),
    *((arrival, 6, 1, "task") for arrival in range(30, 90, 4)),
    (95, 1, 20, "task"),
]
NODE_TYPE = "[node_types.box]\nresources = { CPU = 4 }\nprice = 1\nmax_workers = 6\n"
DRIVER = """
import json, time

@ray.remote(num_cpus=1)
def task(arrived, duration):
    wait = time.time() - arrived
    time.sleep(duration)
    return wait

@ray.remote(num_cpus=1)
class Actor:
    def live(self, arrived, duration):
        wait = time.time() - arrived
        time.sleep(duration)
        return wait

began, waits = time.time(), []
for arrival, duration, count, kind in sorted({work}):
    time.sleep(max(0, began + arrival - time.time()))
    for _ in range(count):
        # With no handle left, an actor ends when its call does.
        call = task if kind == "task" else Actor.remote().live
        waits.append(call.remote(began + arrival, duration))
del call
print("waits:", json.dumps(ray.get(waits)))
"""


@dataclass
class Run:
    lifetimes: list[float]
    waits: list[float]

    def figures(self) -> dict[str, float]:
        return {
            "Node-seconds": sum(self.lifetimes),
            "Launches": len(self.lifetimes),
            "Mean wait (s)": statistics.mean(self.waits),
            "Median wait (s)": statistics.median(self.waits),
            "95th percentile wait (s)": statistics.quantiles(self.waits, n=20)[-1],
        }


def run_on_ray(lab: Lab) -> tuple[Run, float]:
    """Gives the mean boot time too."""
    head = Head(lab)
    trimtab = Trimtab(lab, head.address, NODE_TYPE, head.env)
    trimtab.start().wait_for("Started")
    driver = head.start_driver(DRIVER.format(work=WORK))
    first_seen: dict[str, float] = {}
    last_seen: dict[str, float] = {}
    while (workers := lab.workers()) or driver.popen.poll() is None:
        for machine in workers:
            last_seen[machine] = time.monotonic()
            first_seen.setdefault(machine, last_seen[machine])
        time.sleep(0.25)
    if driver.wait() != 0:
        raise RuntimeError(driver.output())
    waits = json.loads(driver.output().partition("waits:")[2].splitlines()[0])
    latency = "trimtab_launch_latency_seconds"
    boot = trimtab.metric(f"{latency}_sum") / trimtab.metric(f"{latency}_count")
    return Run([last_seen[machine] - first_seen[machine] for machine in first_seen], waits), boot


def simulate(folder: Path, boot: float) -> Run:
    rows = [f"{arrival},{duration},{count},{kind},1" for arrival, duration, count, kind in WORK]
    (folder / "work.csv").write_text("\n".join(["arrival,duration,count,kind,CPU", *rows]))
    scenario, events = folder / "scenario.toml", folder / "events.jsonl"
    scenario.write_text(
        f'providers.cloud = {{ plugin = "sim", boot_s = {boot}, boot_jitter_s = 0 }}\n'
        f'workloads.same = {{ kind = "trace", file = "work.csv" }}\n{NODE_TYPE}'
    )
    subprocess.run([TRIMTAB, "simulate", scenario, "--events", events], check=True, capture_output=True)

    times: dict[str, dict[int | str, float]] = {"launch": {}, "terminate": {}, "start": {}, "stop": {}}
    for event in map(json.loads, events.read_text().splitlines()):
        times[event["event"]].setdefault(event.get("task", event["machine"]), event["time_s"])
    arrivals = [arrival for arrival, _, count, _ in WORK for _ in range(count)]
    return Run(
        [times["terminate"][machine] - launched for machine, launched in times["launch"].items()],
        [times["start"][task] - arrival for task, arrival in enumerate(arrivals)],
    )


def main() -> None:
    with Lab() as lab:
        real, boot = run_on_ray(lab)
        simulated = simulate(lab.folder, boot).figures()
    print(f"Nodes took {boot:.1f} s to boot on average, which the simulator was given.\n")
    print("| | Real Ray | Simulated |\n| --- | --- | --- |")
    for name, figure in real.figures().items():
        print(f"| {name} | {figure:.3g} | {simulated[name]:.3g} |")


if __name__ == "__main__":
    main()
