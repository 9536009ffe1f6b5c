"""The answers to placement requests, and how to hand them to Ray."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Placement:
    """Where one request goes. Without a `node`, `reason` is "full" or "infeasible"."""

    node: str | None
    gpus: tuple[int, ...] = ()
    reason: str | None = None
    queue_on: str | None = None

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Placement:
        return cls(entry["node"], tuple(entry.get("gpus", ())), entry.get("reason"), entry.get("queue_on"))


@dataclass(frozen=True)
class GangPlacement:
    """Where each bundle of a gang goes. Without `bundles`, `reason` is "full" or "infeasible"."""

    bundles: tuple[Placement, ...] | None
    reason: str | None = None

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> GangPlacement:
        bundles = entry["bundles"]
        return cls(None if bundles is None else tuple(map(Placement.from_json, bundles)), entry.get("reason"))


def scheduling_strategy(placement: Placement, soft: bool = True) -> Any:
    """The value for the `scheduling_strategy` option of a Ray task or actor. Only this function needs Ray.

    If `soft`, Ray goes elsewhere when the node has left or filled up meanwhile. Work that got no node is left to Ray's
    own rule, so that it waits as ordinary demand and the cluster grows for it.
    """
    if placement.node is None:
        return "DEFAULT"
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(placement.node, soft=soft, _spill_on_unavailable=soft)
