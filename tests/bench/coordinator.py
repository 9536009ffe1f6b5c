"""Times a reallocation in Trimtab and in Ray Data's coordinator class, on the same made-up nodes.

Trimtab's time is a whole call of the Python client to a running daemon, with its commit to disk. Ray's is the method
that reallocates, and nothing else.
"""

import argparse
import os
import random
import statistics
import time

from trimtab import Bundle, Client

from fake_gcs import FakeGcs
from harness import Lab
from ray_coordinator import ray_coordinator

CALLS = 25
LONG = 3600


def compare(gcs: FakeGcs, client: Client, nodes: list[Bundle], lists: list[list[Bundle]]) -> list[float]:
    """The medians of Ray's processor time, its wall time, and Trimtab's wall time."""
    gcs.set_workers([*nodes])
    gcs.show()
    peer = ray_coordinator(nodes)
    names = [f"r{number}" for number in range(len(lists))]
    reallocate, peer._reallocate_resources = peer._reallocate_resources, lambda: None
    for name, bundles in zip(names, lists, strict=True):
        peer.request_resources(name, bundles, LONG)
        client.request_resources(name, bundles, LONG)

    rays_cpu, rays, ours = [], [], []
    for _ in range(3):
        began, used = time.perf_counter(), time.thread_time()
        reallocate()
        rays_cpu.append(time.thread_time() - used)
        rays.append(time.perf_counter() - began)
        for _ in range(CALLS):
            # The first requester's list changes each time, which moves everyone behind it.
            for bundles in (lists[0][1:], lists[0]):
                began = time.perf_counter()
                client.request_resources(names[0], bundles, LONG)
                ours.append(time.perf_counter() - began)
    if any(client.get_allocated_resources(name) != peer.get_allocated_resources(name) for name in names):
        raise SystemExit("the allocations differ")
    for name in names:
        client.cancel_request(name)
    return [statistics.median(times) for times in (rays_cpu, rays, ours)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--requesters", type=int, default=8)
    options = parser.parse_args()
    count = options.requesters

    def size(cpus: int) -> Bundle:
        return {"CPU": cpus, "GPU": cpus // 16, "memory": cpus * 2**32}

    rng = random.Random(1)
    equal = [size(16)] * options.nodes
    mixed = [size(rng.choice((8, 16, 32, 64))) for _ in equal]
    problems: dict[str, tuple[list[Bundle], list[Bundle]]] = {
        "Equal nodes, bundles that all fit": ([size(count)] * options.nodes, [size(1)] * options.nodes),
        "Equal nodes, each requester asks for all of them": (equal, equal),
        "Four sizes, each requester asks for all of them": (mixed, mixed),
    }
    print("| Problem | Ray | Trimtab | Times as fast | Against Ray's processor time |\n" + "| --- " * 5 + "|")
    with Lab() as lab, FakeGcs() as gcs:
        client = Client(gcs.watched_by(lab).api)
        for title, (nodes, bundles) in problems.items():
            cpu, rays, ours = compare(gcs, client, nodes, [bundles] * count)
            print(f"| {title} | {rays:.2f} s | {ours * 1e3:.1f} ms | {rays / ours:,.0f} | {cpu / ours:,.0f} |")
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
