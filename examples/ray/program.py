"""An ordinary Ray program: tasks, a GPU actor and a placement group. It knows nothing of Trimtab."""

import os

import ray
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy


def square(number: int) -> tuple[int, str]:
    return number * number, os.environ["RAY_NODE_TYPE_NAME"]


def node_id() -> str:
    return str(ray.get_runtime_context().get_node_id())


class Model:
    def describe(self) -> str:
        return f"holds GPU {ray.get_gpu_ids()[0]} of a {os.environ['RAY_NODE_TYPE_NAME']} node"


def main() -> None:
    ray.init(address="auto", logging_level="error")

    task = ray.remote(num_cpus=1)(square)
    squares, types = zip(*ray.get([task.remote(number) for number in range(8)]), strict=True)
    print(f"Tasks: the squares add up to {sum(squares)}, on {' and '.join(sorted(set(types)))} nodes")

    model = ray.remote(num_gpus=1)(Model).remote()
    print(f"Actor: {ray.get(model.describe.remote())}")

    group = placement_group([{"CPU": 2}, {"CPU": 2}], strategy="STRICT_SPREAD")
    member = ray.remote(num_cpus=2)(node_id)
    bundles = [PlacementGroupSchedulingStrategy(group, index) for index in range(2)]
    nodes = ray.get([member.options(scheduling_strategy=bundle).remote() for bundle in bundles])
    print(f"Placement group: 2 bundles on {len(set(nodes))} nodes")
    remove_placement_group(group)


if __name__ == "__main__":
    main()
