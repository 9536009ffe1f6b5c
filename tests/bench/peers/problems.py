"""Generated planning problems. Sizes and prices are made up, in the proportions that clouds use."""

import json
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import Any

GIB = 2**30
Resources = dict[str, float]
Row = dict[str, Any]


@dataclass
class Problem:
    types: dict[str, tuple[Resources, float]]
    nodes: list[Row] = field(default_factory=list)
    demand: list[Row] = field(default_factory=list)
    gangs: list[Row] = field(default_factory=list)
    minimum: list[Row] = field(default_factory=list)
    settings: str = ""

    def config(self) -> str:
        lines = [self.settings]
        for name, (resources, price) in self.types.items():
            amounts = ", ".join(f"{key} = {json.dumps(amount)}" for key, amount in resources.items())
            lines.append(f"node_types.{name} = {{ resources = {{ {amounts} }}, price = {price} }}\n")
        return "".join(lines)

    def snapshot(self) -> Row:
        return {"nodes": self.nodes, "demand": self.demand, "gangs": self.gangs, "minimum": self.minimum}

    def price(self, launched: Counter[str]) -> float:
        return sum(self.types[name][1] * count for name, count in launched.items())

    def sizes(self, launched: Counter[str]) -> Counter[str]:
        """The launches with types of equal size taken as one."""
        return Counter(str(self.types[name][0]) for name in launched.elements())


def node_types(random: Random, count: int) -> dict[str, tuple[Resources, float]]:
    """Always with one large CPU type and one large GPU type, so that every request fits something."""
    sizes = [(64, 8, 0), (96, 8, 8)]
    while len(sizes) < count:
        cpus = random.choice((4, 8, 16, 32, 48, 64))
        gpus = max(1, cpus // 16) if random.random() < 0.25 else 0
        sizes.append((cpus, random.choice((2, 4, 8)), gpus))
    types = {}
    for index, (cpus, gib_per_cpu, gpus) in enumerate(sizes):
        resources: Resources = {"CPU": cpus, "memory": cpus * gib_per_cpu * GIB}
        if gpus:
            resources["GPU"] = gpus
        price = (cpus * (0.035 + 0.0035 * gib_per_cpu) + 0.7 * gpus) * random.uniform(0.9, 1.1)
        types[f"t{index}"] = (resources, round(price, 4))
    return types


def shape(random: Random) -> Resources:
    cpus = random.choice((1, 2, 3, 4, 6, 8, 10, 12, 16, 24))
    resources: Resources = {"CPU": cpus, "memory": round(cpus * random.uniform(1, 7)) * GIB}
    return resources | ({"GPU": random.choice((0.25, 0.5, 1, 1, 2))} if random.random() < 0.3 else {})


def requests(random: Random, shapes: int, total: int) -> list[Row]:
    weights = [random.uniform(1, 10) for _ in range(shapes)]
    return [{"resources": shape(random), "count": round(total * weight / sum(weights))} for weight in weights]


def busy_nodes(random: Random, types: dict[str, tuple[Resources, float]], count: int) -> list[Row]:
    nodes = []
    for index in range(count):
        name = random.choice(list(types))
        free = {key: int(amount * random.random() ** 2) for key, amount in types[name][0].items()}
        nodes.append({"id": f"n{index}", "type": name, "available": free})
    return nodes


def burst(random: Random, scale: int) -> Problem:
    return Problem(node_types(random, 2), demand=[{"resources": {"CPU": 64}, "count": 500 * scale}])


def empty_cluster(random: Random) -> Problem:
    return Problem(node_types(random, 12), demand=requests(random, 8, 200))


def busy_cluster(random: Random, scale: int) -> Problem:
    types = node_types(random, 12)
    demand = requests(random, 20, 600 * scale)
    return Problem(types, busy_nodes(random, types, 100 * scale), demand)


def waiting_gangs(random: Random, scale: int) -> Problem:
    types = node_types(random, 6)
    shapes = [shape(random) for _ in range(20)]
    gangs = [
        {
            "strategy": random.choice(("PACK", "SPREAD", "STRICT_SPREAD")),
            "bundles": [{"resources": random.choice(shapes), "count": random.choice((2, 4, 8))}],
        }
        for _ in range(100 * scale)
    ]
    return Problem(types, busy_nodes(random, types, 200 * scale), gangs=gangs)
