"""The loop's pace and the daemon's memory, at rest and while clients call the API without a pause.

The pace is seen from outside: a stand-in for the GCS notes when each tick's first call arrives.
"""

import argparse
import itertools
import os
import random
import statistics
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from trimtab import Client

from harness import Lab

ONE_CPU = {"CPU": 1}
SAME_PASS_S = 0.02


def keep_calling(api: str, number: int, seconds: float) -> int:
    """Gives the number of calls. Any that fails ends the benchmark."""
    client, rng = Client(api), random.Random(number)
    end = time.monotonic() + seconds
    for rounds in itertools.count():
        if time.monotonic() > end:
            break
        # Ids and shapes never come again, so that whatever the daemon kept of them would show.
        name = f"client-{number}-{rounds}"
        client.request_resources(name, [ONE_CPU] * rng.randint(1, 100), 60)
        client.get_allocated_resources(name)
        client.place([{"resources": ONE_CPU | {"memory": rng.randint(1, 2**20)}}] * 10)
        with urllib.request.urlopen(f"http://{api}{rng.choice(('/v1/status', '/metrics'))}") as reply:
            reply.read()
        client.cancel_request(name)
    return 5 * rounds


def main() -> None:
    # The clients' processes do without Ray.
    from fake_gcs import LOOKS, FakeGcs

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--period-s", type=float, default=30, help="of each row")
    parser.add_argument("--periods", type=int, default=4, help="rows under load")
    options = parser.parse_args()

    with Lab() as lab, FakeGcs() as gcs:
        gcs.set_workers([{"CPU": 64, "memory": 2**38}] * options.nodes)
        daemon = gcs.watched_by(lab)

        def row(title: str) -> None:
            first = len(gcs.calls)
            time.sleep(options.period_s)
            calls = gcs.calls[first:]
            # A pass may read the status again for its report.
            looks = [0.0, *(at for at, name in calls if name in LOOKS)]
            ticks = [at for before, at in itertools.pairwise(looks) if at - before > SAME_PASS_S]
            gaps = [1e3 * (later - at) for at, later in itertools.pairwise(ticks)]
            cuts = statistics.quantiles(gaps, n=100, method="inclusive")
            memory = daemon.process.resident_bytes() / 1e6
            print(f"| {title} | {len(ticks)} | {cuts[49]:.0f} | {cuts[98]:.0f} | {max(gaps):.0f} | {memory:.1f} MB |")

        print(
            "| Period | Passes | Median gap, ms | 99th percentile | Longest | Resident memory |\n" + "| --- " * 6 + "|"
        )
        row("At rest")
        seconds = options.periods * options.period_s
        load = lab.start(
            "clients", [sys.executable, __file__, "--call", daemon.api, f"{options.clients}", f"{seconds}"]
        )
        for period in range(options.periods):
            row(f"Under load, to {(period + 1) * options.period_s:g} s")
        if load.wait() != 0:
            sys.exit(lab.logs())
        row("At rest again")
        rate = int(load.output()) / seconds
        print(f"\n{rate:,.0f} calls a second; load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


def call(api: str, clients: int, seconds: float) -> None:
    with ThreadPoolExecutor(clients) as pool:
        print(sum(pool.map(lambda number: keep_calling(api, number, seconds), range(clients))))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        call(sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
    else:
        main()
