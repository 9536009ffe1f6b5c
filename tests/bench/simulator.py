"""Times a simulated day on up to 1,000 nodes, with `paced` ticks, with a hundred thousand tasks and with a million."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

TRIMTAB = Path(__file__).parents[2] / "build/bin/trimtab"
DAY = 86_400


def scenario(tasks: int) -> str:
    """The load follows the day, and at its peak asks for a little more than the 8,000 CPUs allowed."""
    per_hour = tasks / 24
    duration = 5_600 * DAY / tasks
    return f"""
max_workers = 1000
simulation = {{ duration_s = {DAY}, paced = true }}
providers.cloud = {{ plugin = "sim", boot_jitter_s = 30 }}
node_types.box = {{ resources = {{ CPU = 8, memory = "32GiB" }}, price = 0.4 }}
[workloads.day]
resources = {{ CPU = 1, memory = "2GiB" }}
per_hour = [{per_hour / 2}, {per_hour * 1.5}]
over_s = {DAY}
duration_s = [{duration / 2}, {duration * 1.5}]
"""


def main() -> None:
    print("| Tasks | Peak workers | Ticks | Wall time | CPU time | Times real time | Peak memory |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for tasks in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "day.toml")
            file.write_text(scenario(tasks))
            before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
            outcome = json.loads(subprocess.check_output([str(TRIMTAB), "simulate", str(file), "--format=json"]))
            wall, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(
            f"| {outcome['submitted']:,} | {outcome['peak_workers']:,} | {outcome['ticks']:,} | {wall:.1f} s "
            f"| {cpu:.1f} s | {DAY / wall:,.0f} | {after.ru_maxrss / 1024:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
