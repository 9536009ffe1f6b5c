"""Ray Data's coordinator class, on made-up nodes and with no cluster."""

import importlib
import itertools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import ray

from fake_gcs import HEAD, node_id


def ray_coordinator(totals: Sequence[Mapping[str, float]]) -> Any:
    """Sees what a FakeGcs with these workers shows."""
    # Importing it as part of ray.data would need NumPy and Arrow, which it does not use.
    package = sys.modules.setdefault("ray_data_autoscaling", ModuleType("ray_data_autoscaling"))
    package.__path__ = [str(Path(ray.__file__).parent / "data/_internal/cluster_autoscaler")]
    module = importlib.import_module("ray_data_autoscaling.default_autoscaling_coordinator")
    nodes = [{"NodeID": node_id(n), "Alive": True, "Resources": dict(each)} for n, each in enumerate([*totals, HEAD])]
    clock = itertools.count(step=1e-6)
    return module._AutoscalingCoordinatorActor(lambda: next(clock), lambda bundles: None, lambda: nodes)
