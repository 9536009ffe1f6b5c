"""Compares a day's bill under Ray's autoscaler v2 and under Trimtab, both simulated, on the same generated days."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from random import Random

from billing import days
from billing.audit import Audit, audit
from billing.days import Day
from peers.ray_autoscaler import run_day

TRIMTAB = Path(__file__).parents[2] / "build/bin/trimtab"
DAYS = {make.__name__: make for make in (days.bursts, days.requests, days.training, days.services, days.spot)}
NO_STRATEGIES = "strategies = []\n"


def simulate(day: Day, seed: int, settings: str = "") -> Audit:
    with tempfile.TemporaryDirectory() as folder:
        scenario, trace, log = (Path(folder, name) for name in ("day.toml", "day.csv", "events.jsonl"))
        trace.write_text(day.trace())
        scenario.write_text(settings + day.scenario(trace.name))
        command = [str(TRIMTAB), "simulate", str(scenario), f"--seed={seed}", f"--events={log}"]
        finished = subprocess.run(command, check=False, capture_output=True, text=True)
        if finished.returncode != 0:
            raise SystemExit(finished.stderr)
        return audit(day, [json.loads(line) for line in log.read_text().splitlines()])


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headings(*headings: str) -> None:
    print_row(*headings)
    print_row(*["---"] * len(headings))


def compare(names: list[str], seed: int) -> None:
    print_headings("Day", "Ray's bill", "No strategies", "Trimtab", "Trimtab / Ray", "p95 wait", "Time interrupted")
    for name in names:
        day = DAYS[name](Random(f"{name} {seed}"))
        rays, plain, ours = audit(day, run_day(day, seed)), simulate(day, seed, NO_STRATEGIES), simulate(day, seed)
        sides = (rays, plain, ours)
        print_row(
            day.title,
            *(f"{side.bill:.2f}" for side in sides),
            f"**{ours.bill / rays.bill:.2f}**",
            " / ".join(f"{side.wait_p95_s:.0f}" for side in sides) + " s",
            " / ".join(f"{100 * side.interrupted:.2f}" for side in sides) + "%" if day.restartable else "none",
        )
    print("\nThe last two columns give Ray, Trimtab with no strategies, and Trimtab.\n")


def check_simulators_agree(seed: int) -> None:
    """With one type and no strategies both sides follow the same rule, so a gap would come from the simulators."""
    print_headings("Check: Ray / no strategies", "Bill", "Launches", "p95 wait")
    for make, tolerance in ((days.waves, 0.01), (days.one_type_requests, 0.05)):
        day = make(Random(seed))
        rays, ours = audit(day, run_day(day, seed)), simulate(day, seed, NO_STRATEGIES)
        print_row(
            day.title,
            f"{rays.bill:.2f} / {ours.bill:.2f}",
            f"{rays.launches} / {ours.launches}",
            f"{rays.wait_p95_s:.0f} / {ours.wait_p95_s:.0f} s",
        )
        if abs(ours.bill / rays.bill - 1) > tolerance:
            raise SystemExit(f"the two simulators differ by more than {tolerance:.0%}")


def check_skipped_passes(names: list[str], seed: int) -> None:
    """Ray's scheduler is not called when it would do nothing. That must leave the log unchanged."""
    for name in names:
        day = DAYS[name](Random(f"{name} {seed}"))
        day.tasks = [task._replace(duration_s=min(task.duration_s, 600)) for task in day.tasks[:60]]
        if run_day(day, seed) != run_day(day, seed, every_pass=True):
            raise SystemExit(f"{day.title}: skipping passes changed what Ray did")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--days", nargs="+", choices=DAYS, default=list(DAYS))
    arguments = parser.parse_args()
    compare(arguments.days, arguments.seed)
    check_simulators_agree(arguments.seed)
    check_skipped_passes(arguments.days, arguments.seed)


if __name__ == "__main__":
    main()
