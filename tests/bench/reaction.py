"""How soon Trimtab and Ray's autoscaler v2 ask for a machine, and what they cost while idle.

Both take turns on the same head. Each trial submits one task that needs a node type of its own, so no node has to boot:
the providers note the time of the launch call and start nothing.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import TUNED, Head, Lab, Process, Trimtab, wait_until
from peers.ray_monitor import HEAD_TYPE, cpu_share, start_monitor

HEAD_IDENTITY = {
    "RAY_CLOUD_INSTANCE_ID": "fffffffffffffffffffffffffffffffffffffffffffffffffff00000",
    "RAY_NODE_TYPE_NAME": HEAD_TYPE,
}
# Stands in for `ray start`. Its clock is read after Trimtab has started three processes, which counts against Trimtab.
RECORDING_RAY = """#!/bin/bash
echo "$EPOCHREALTIME" >"$LAUNCHES/$RAY_NODE_TYPE_NAME"
echo "Ray runtime started."
exec sleep infinity
"""
WATCH_INTERVAL_S = 0.005

Figures = dict[str, float]


def start_trimtab(head: Head, types: list[str]) -> Process:
    ray = head.lab.folder / "recording-ray"
    ray.write_text(RECORDING_RAY)
    ray.chmod(0o755)
    toml = f'[providers.local]\nplugin = "local"\nray = "{ray}"\nmax_machines = 500\n'
    toml += "".join(f"[node_types.{name}]\nresources = {{ CPU = 1, {name} = 1 }}\n" for name in types)
    return Trimtab(head.lab, head.address, toml, {**head.env, "LC_ALL": "C"}).start()


def start_ray_autoscaler(head: Head, types: list[str], period: float) -> Process:
    workers = {name: {"resources": {"CPU": 1, name: 1}, "max_workers": 1} for name in types}
    env = {**head.env, "AUTOSCALER_UPDATE_INTERVAL_S": f"{period:g}"}
    provider = {"type": "external", "module": "recording_provider.RecordingProvider", "use_node_id_as_ip": True}
    return start_monitor(head.lab, head.address, workers, provider, env)


def drive(period: float, types: list[str]) -> None:
    """Runs in a driver, and prints each trial's times of submission, of showing in the GCS and of the launch call."""
    import ray
    from ray.autoscaler.v2.sdk import get_cluster_resource_state

    ray.init(logging_level="error", log_to_driver=False)
    gcs = ray._raylet.GcsClient(os.environ["RAY_ADDRESS"])
    task = ray.remote(lambda: None)

    def trial(name: str) -> list[float]:
        def shows() -> bool:
            waiting = get_cluster_resource_state(gcs).pending_resource_requests
            return any(name in row.request.resources_bundle for row in waiting)

        record = Path(os.environ["LAUNCHES"], name)
        submitted = time.time()
        result = task.options(resources={name: 1}).remote()
        wait_until(shows, "the demand to show", every=WATCH_INTERVAL_S)
        shown = time.time()
        launched = float(wait_until(lambda: record.read_text() if record.exists() else "", "a launch", 60, every=0.01))
        ray.cancel(result)
        return [submitted, shown, launched]

    # The first trial only warms up. Each launch marks the start of a cycle, and the trials are spread evenly over it.
    times = [trial(types[0])]
    for index, name in enumerate(types[1:]):
        time.sleep(period * (index + 0.5) / len(types[1:]))
        times.append(trial(name))
    print(json.dumps(times[1:]))


def measure(
    head: Head, label: str, start: Callable[[list[str]], Process], period: float, options: argparse.Namespace
) -> Figures:
    print(f"Measuring {label}", file=sys.stderr, flush=True)
    types = [f"t{len(head.lab.processes)}x{index}" for index in range(options.trials + 1)]
    earlier = head.status().autoscaling_state
    autoscaler = start(types)
    wait_until(lambda: head.status().autoscaling_state != earlier, "its first report")
    time.sleep(1)
    idle_cpu = cpu_share(autoscaler, options.idle_s)

    driver = head.lab.start("driver", [sys.executable, __file__, "--drive", str(period), *types], head.env)
    if driver.wait(60 + 3 * period * len(types)) != 0:
        sys.exit(head.lab.logs())
    times = json.loads(next(line for line in driver.output().splitlines() if line.startswith("[[")))
    memory = autoscaler.resident_bytes()
    autoscaler.stop()
    head.lab.end_workers()
    return {
        "shown_to_launch_s": statistics.median(launched - shown for _, shown, launched in times),
        "submitted_to_launch_s": statistics.median(launched - submitted for submitted, _, launched in times),
        "resident_mb": memory / 1e6,
        "idle_cpu_percent": 100 * idle_cpu,
    }


def compare(settings: str, env: dict[str, str], ray_loop: float, options: argparse.Namespace) -> dict[str, Figures]:
    with Lab() as lab:
        head = Head(lab, {**env, **HEAD_IDENTITY, "LAUNCHES": str(lab.folder)})
        theirs, ours = f"Ray, {ray_loop:g} s loop, {settings}", f"Trimtab, {settings}"
        return {
            ours: measure(head, ours, lambda types: start_trimtab(head, types), 1, options),
            theirs: measure(head, theirs, lambda types: start_ray_autoscaler(head, types, ray_loop), ray_loop, options),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10, help="for each of the four rows")
    parser.add_argument("--idle-s", type=float, default=15, help="how long to watch each autoscaler idle")
    options = parser.parse_args()
    rows = compare("default settings", {}, 5, options) | compare("tuned settings", TUNED, 1, options)

    print(f"Medians of {options.trials} trials; load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores\n")
    print("| Autoscaler | In the GCS to launch call | Submission to launch call | Resident memory | Idle CPU |")
    print("| --- | --- | --- | --- | --- |")
    for label, figures in rows.items():
        print("| {} | {:.3f} s | {:.3f} s | {:.0f} MB | {:.2f}% |".format(label, *figures.values()))
    _, ray_default, trimtab, ray_tuned = rows.values()
    quicker = [ray["submitted_to_launch_s"] / trimtab["submitted_to_launch_s"] for ray in (ray_default, ray_tuned)]
    print(
        f"\nTuned, Trimtab is {quicker[0]:.1f} times as quick as Ray's default and {quicker[1]:.1f} times as quick as"
    )
    print(f"its 1 s loop, in {trimtab['resident_mb'] / ray_default['resident_mb']:.2f} of the memory.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--drive"]:
        drive(float(sys.argv[2]), sys.argv[3:])
    else:
        main()
