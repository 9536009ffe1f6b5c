"""How the time and memory of `trimtab plan` grow when one axis of its input is made ten times as long."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

from peers.problems import GIB, Problem, Row, busy_cluster, busy_nodes, node_types, requests, waiting_gangs

TRIMTAB = Path(__file__).parents[2] / "build/bin/trimtab"


def memory_shapes(random: Random, size: int) -> Problem:
    demand = [{"resources": {"CPU": 1, "memory": GIB + index * 7 * GIB // size}, "count": 100} for index in range(size)]
    return Problem(node_types(random, 12), demand=demand)


def distinct_shapes(random: Random, size: int) -> Problem:
    types = node_types(random, 12)
    demand = requests(random, size, 10 * size)
    for row in demand:
        row["resources"]["memory"] += random.randrange(GIB)
    return Problem(types, busy_nodes(random, types, size), demand)


def named_nodes(size: int) -> list[Row]:
    return [
        {
            "id": f"n{index}",
            "type": "t0",
            "total": {"CPU": 64, "memory": 512 * GIB, f"node:10.0.{index // 256}.{index % 256}": 1},
            "labels": {"ray.io/node-id": f"n{index}"},
        }
        for index in range(size)
    ]


def by_node_id(random: Random, size: int) -> Problem:
    nodes = named_nodes(size)
    demand = [{"resources": {"CPU": 1}, "selectors": [{"ray.io/node-id": {"in": [node["id"]]}}]} for node in nodes]
    return Problem(node_types(random, 2), nodes, demand)


def minimum_by_address(random: Random, size: int) -> Problem:
    nodes = named_nodes(size)
    return Problem(node_types(random, 2), nodes, minimum=[{"resources": node["total"]} for node in nodes])


def own_resources(random: Random, size: int, prefix: str = "r") -> Problem:
    types = node_types(random, 12)
    demand = [{"resources": {"CPU": 1, f"{prefix}{index}": 1}, "count": 3} for index in range(size)]
    return Problem(types, busy_nodes(random, types, size // 20), demand)


def one_gang(random: Random, size: int) -> Problem:
    types = node_types(random, 6)
    gang = {"strategy": "STRICT_SPREAD", "bundles": [{"resources": {"CPU": 4}}] * size}
    return Problem(types, busy_nodes(random, types, size), gangs=[gang])


def limited(problem: Problem) -> Problem:
    return replace(problem, settings=f"max_workers = {len(problem.nodes) * 21 // 20}\n")


# Each with its smaller size.
AXES: dict[str, tuple[Callable[[Random, int], Problem], int]] = {
    "Shapes that differ in memory, 100 requests each": (memory_shapes, 1000),
    "Shapes and nodes": (distinct_shapes, 1000),
    "Requests that each select a node by id, and nodes": (by_node_id, 1000),
    "`minimum` rows with a `node:IP` each, and nodes": (minimum_by_address, 1000),
    "Requests for a resource of their own": (own_resources, 20_000),
    "The same for implicit resources": (
        lambda random, size: own_resources(random, size, "node:__internal_implicit_resource_"),
        1000,
    ),
    "Gangs, on twice as many nodes": (lambda random, size: waiting_gangs(random, size // 100), 1000),
    "The same under a `max_workers` that binds": (
        lambda random, size: limited(waiting_gangs(random, size // 100)),
        1000,
    ),
    "Bundles of one gang, and nodes": (one_gang, 1000),
    "Nodes, and requests of 20 shapes": (lambda random, size: busy_cluster(random, size // 100), 1000),
    "Node types, for 100 shapes": (
        lambda random, size: Problem(node_types(Random(1), size), demand=requests(random, 100, 10_000)),
        100,
    ),
}


def measure(problem: Problem, runs: int) -> tuple[float, float]:
    """The least planning time over fresh processes, and the peak memory of one in MB."""
    with tempfile.TemporaryDirectory() as folder:
        config, snapshot, plan = (Path(folder, name) for name in ("trimtab.toml", "snapshot.json", "plan.json"))
        config.write_text(problem.config())
        snapshot.write_text(json.dumps(problem.snapshot()))
        command = [str(TRIMTAB), "plan", f"--config={config}", f"--snapshot={snapshot}", "--format=json"]
        times = []
        for _ in range(runs):
            # A child's peak memory starts from its parent's, so a small process stands between.
            with plan.open("w") as output:
                timed = subprocess.run(
                    ["time", "--format=%M", *command], stdout=output, stderr=subprocess.PIPE, check=True
                )
            times.append(json.loads(plan.read_text())["plan_seconds"])
    return min(times), int(timed.stderr.split()[-1]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="the axes whose titles contain this")
    arguments = parser.parse_args()
    print("| Input | Size | Time | At ten times | Ratio | Memory | At ten times |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for title, (make, size) in AXES.items():
        if arguments.only not in title:
            continue
        (time, memory), (more_time, more_memory) = (
            measure(make(Random(1), each), arguments.runs) for each in (size, 10 * size)
        )
        print(
            f"| {title} | {size:,} | {time * 1e3:.1f} ms | {more_time * 1e3:.0f} ms | {more_time / time:.1f} "
            f"| {memory:.0f} MB | {more_memory:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
