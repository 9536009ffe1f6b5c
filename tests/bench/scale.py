"""What the daemon costs from 0 to 10,000 nodes and back, beside Ray's autoscaler v2.

The real daemon, `ray` connector and `aws` provider run against a stand-in GCS and the EC2 emulator. A machine joins as
soon as it is launched. Ray's monitor, with its own AWS provider, then gets stand-ins with the same nodes and types.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import sqlite3
import statistics
import sys
import threading
import time
import urllib.request
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from aws_support import MACHINE, node_type, provider, ray_tags
from harness import Lab, Process, Trimtab, wait_until
from peers.ray_monitor import HEAD_TYPE, cpu_share, start_monitor
from scaling.ec2 import LargeEc2
from scaling.gcs import LargeGcs, task_for

ROUTES = ("/", "/v1/status", "/v1/history", "/v1/requests/none", "/metrics", "/healthz")
# Work for each needs a node of its own, whatever else runs.
TRIAL_TYPES = [f"trial{number}" for number in range(9)]
TYPES = {name: {"memory": 2**35, **task_for(name)} for name in ["box", *TRIAL_TYPES]}
LAUNCH = {**MACHINE, "SubnetId": "subnet-a"}
STEP_S = 0.5


def say(text: str) -> None:
    print(f"{time.strftime('%X')} {text}", file=sys.stderr, flush=True)


def megabytes(process: Process, key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path(f"/proc/{process.popen.pid}/status").read_text())[0]) * 1024 / 1e6


def time_routes(api: str, asking: Any, slowest: Any) -> None:
    """In a process of its own, so that the stand-ins do not hold it up."""
    while asking.wait():
        for route in ROUTES:
            began = time.monotonic()
            urllib.request.urlopen(f"http://{api}{route}", timeout=60).read()
            slowest.value = max(slowest.value, time.monotonic() - began)
        time.sleep(1)


class Cluster:
    """The daemon, and the stand-ins that it scales."""

    def __init__(self, lab: Lab) -> None:
        self.gcs, self.ec2 = LargeGcs("head"), LargeEc2()
        self.joined: set[str] = set()
        self.flipping = 0.0  # the share of the workers that is idle for a moment, at each step
        self.stopped = threading.Event()
        toml = "idle_timeout_s = 10\n[reconciler]\nlist_settle_s = 0\n" + provider(self.ec2.url)
        toml += "".join(node_type(name, LAUNCH, resources=size, price=0.4) for name, size in TYPES.items())
        self.trimtab = Trimtab(lab, self.gcs.address, toml)
        self.process = self.trimtab.start()
        self.process.wait_for("Started")
        threading.Thread(target=self.run, daemon=True).start()

    def run(self) -> None:
        idle: list[Any] = []
        shown = 0
        while not self.stopped.wait(STEP_S):
            fresh = [instance for instance in self.ec2.running() if instance.id not in self.joined]
            with self.gcs.lock:
                for instance in fresh:
                    self.joined.add(instance.id)
                    self.gcs.join(instance.id, instance.tags["ray-user-node-type"], instance.address)
                for node in idle:
                    node.set_busy(True)
                flipped, workers = bool(idle), self.workers()
                idle = random.sample(workers, round(self.flipping * len(workers) + 0.49))
                for node in idle:
                    node.set_busy(False)
                if fresh or flipped or len(workers) != shown or any(node.idle_since for node in workers):
                    self.gcs.publish()
                shown = len(workers)

    def workers(self) -> list[Any]:
        with self.gcs.lock:
            return list(self.gcs.nodes.values())[1:]

    def submit(self, name: str, count: int) -> None:
        with self.gcs.lock:
            self.gcs.waiting[name] += count
            self.gcs.publish_demand()

    def finish(self, names: list[str]) -> None:
        with self.gcs.lock:
            for node in self.workers():
                if node.node_type in names:
                    node.set_busy(False)

    def settle_at(self, size: int) -> None:
        def settled() -> bool:
            types = json.loads(self.trimtab.get("/v1/status"))["node_types"]
            states = {state for row in types for state in row["states"]}
            return states <= {"running"} and sum(row["running"] for row in types) == size == len(self.ec2.running())

        wait_until(settled, f"{size} workers", 600, every=0.5)

    def reaction(self, name: str) -> float:
        """From new demand in the GCS to the launch call's arrival."""
        time.sleep(0.7 + random.random())
        earlier, began = len(self.ec2.calls), time.monotonic()
        self.submit(name, 1)
        try:
            calls = wait_until(lambda: [c for c in self.ec2.calls[earlier:] if c.action == "RunInstances"], "it", 10)
        except TimeoutError:
            sys.exit(f"Nothing was launched:\n{self.process.output()[-3000:]}")
        wait_until(lambda: not self.gcs.waiting[name], "the node to join")
        return calls[0].at - began

    def left_behind(self) -> str:
        with closing(sqlite3.connect(self.trimtab.state_dir / "journal.sqlite")) as journal:
            rows = sum(journal.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("workers", "launches"))
        raylets = len(json.loads(next(self.trimtab.state_dir.rglob("raylets.json")).read_text())) - 1
        files, threads = (len(os.listdir(f"/proc/{self.process.popen.pid}/{part}")) for part in ("fd", "task"))
        return (
            f"{len(self.ec2.running())} machines, {rows} journal rows, {raylets} recorded raylets, "
            f"{files} descriptors, {threads} threads, {megabytes(self.process, 'VmRSS'):.0f} MB"
        )


def measure_size(cluster: Cluster, size: int, asking: Any, window: float) -> str:
    say(f"Growing to {size}")
    began = time.monotonic()
    asking.set()
    cluster.submit("box", size - len(cluster.workers()))
    cluster.settle_at(size)
    asking.clear()
    say(f"That took {time.monotonic() - began:.0f} s")
    time.sleep(7)
    reads = cluster.gcs.reads
    at_rest = cpu_share(cluster.process, window)
    reads = cluster.gcs.reads - reads
    say(f"At rest: {at_rest:.2%}")
    cluster.flipping = 0.01
    flipping = cpu_share(cluster.process, window / 2) if size > 0 else at_rest
    cluster.flipping = 0
    say(f"Flipping: {flipping:.2%}")
    asking.set()
    times = [cluster.reaction(name) for name in TRIAL_TYPES]
    cluster.finish(TRIAL_TYPES)
    cluster.settle_at(size)
    return (
        f"| {size:,} | {at_rest:.2%} | {flipping:.2%} | {reads / window:.1f} | {statistics.median(times):.3f} s "
        f"| {max(times):.3f} s | {megabytes(cluster.process, 'VmHWM'):.0f} MB |"
    )


def measure_trimtab(options: argparse.Namespace) -> None:
    spawning = multiprocessing.get_context("spawn")
    asking, slowest = spawning.Event(), spawning.Value("d", 0)
    with Lab() as lab:
        cluster = Cluster(lab)
        client = spawning.Process(target=time_routes, args=(cluster.trimtab.api, asking, slowest), daemon=True)
        client.start()
        print("| Workers | CPU at rest | CPU with 1% flipping | Reads a second | To launch | At worst | Peak memory |")
        print("| --- | --- | --- | --- | --- | --- | --- |")
        for size in options.sizes:
            print(measure_size(cluster, size, asking, options.window_s), flush=True)
        for cycle in range(options.cycles):
            if cycle > 0:
                cluster.submit("box", options.sizes[-1])
                cluster.settle_at(options.sizes[-1])
            say("Shrinking to 0")
            cluster.finish(["box"])
            cluster.settle_at(0)
            time.sleep(5)
            print(f"\nBack at 0: {cluster.left_behind()}.", flush=True)
        assert client.is_alive(), "a route has failed"
        client.terminate()
        print(f"Peak memory {megabytes(cluster.process, 'VmHWM'):.0f} MB; slowest HTTP reply {slowest.value:.3f} s.")
        cluster.stopped.set()
        say("\n".join(line for line in cluster.process.output().splitlines() if "info" not in line)[:2000])


def measure_ray(size: int, window: float) -> str:
    ec2 = LargeEc2()
    gcs = LargeGcs(ec2.add(ray_tags("head", HEAD_TYPE, "bench")).id)
    gcs.waiting["box"] = size
    for _ in range(size):
        instance = ec2.add(ray_tags("worker", "box", "bench"))
        gcs.join(instance.id, "box", instance.address)
    gcs.publish()
    with ec2, Lab() as lab:
        types = {name: {"resources": each, "node_config": LAUNCH, "max_workers": size} for name, each in TYPES.items()}
        aws = {"type": "external", "module": "ray.autoscaler._private.aws.node_provider.AWSNodeProvider"}
        monitor = start_monitor(lab, gcs.address, types, {**aws, "region": ec2.region}, {"AWS_ENDPOINT_URL": ec2.url})
        # Its first passes adopt the machines.
        with suppress(TimeoutError):
            wait_until(lambda: gcs.calls["ReportAutoscalingState"] >= 2, "two passes", 90)
        assert monitor.popen.poll() is None and "Traceback" not in monitor.output(), lab.logs()
        time.sleep(1)
        passes = gcs.calls["ReportAutoscalingState"]
        share = cpu_share(monitor, window)
        passes = gcs.calls["ReportAutoscalingState"] - passes
        row = f"| {size:,} | {share:.2%} | {passes} | {megabytes(monitor, 'VmHWM'):.0f} MB |"
    gcs.stop()
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 10, 100, 1000, 10_000], help="rising")
    parser.add_argument("--window-s", type=float, default=30, help="how long to watch each at rest")
    parser.add_argument("--cycles", type=int, default=2, help="how often to go from the largest size to 0")
    parser.add_argument("--only", choices=["trimtab", "ray"])
    options = parser.parse_args()
    if options.only != "ray":
        measure_trimtab(options)
    if options.only != "trimtab":
        print("\n| Workers | Ray's CPU at rest | Passes | Peak memory |\n| --- | --- | --- | --- |")
        for size in options.sizes:
            print(measure_ray(size, options.window_s), flush=True)


if __name__ == "__main__":
    main()
