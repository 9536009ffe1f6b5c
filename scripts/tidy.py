"""Usage: tidy.py BUILD_DIR CACHE_DIR [SOURCE...]

Runs clang-tidy on the sources of a finished Ninja build, except those that have passed before with the same text,
headers, flags and configuration. Where the checkout lies plays no part in that. Most of clang-tidy's time goes on
library headers, so the sources of one target are checked together, as one translation unit.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The flags are g++'s, and its warnings are the build's business.
TIDY = ["clang-tidy-16", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def configuration(folder: Path) -> str:
    return output_of(*TIDY, "--version").splitlines()[0] + output_of(*TIDY, "--dump-config", folder / "any.cpp", "--")


def fingerprint(build: Path, source: Path, command: str) -> str:
    flags = [flag.replace(str(ROOT), "") for flag in shlex.split(command) if flag != "-Werror"]
    listing = output_of("ninja", "-C", build, "-t", "deps", flags[flags.index("-o") + 1]).splitlines()
    inputs = {build / line.strip() for line in listing if line.startswith(" ")}
    if not inputs:
        sys.exit(f"{source} has not been built")
    parts = [*TIDY, configuration(source.parent), *flags, *sorted(map(digest, inputs))]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def unit_of(command: str) -> tuple[str, ...]:
    """Equal for the sources that one target compiles with the same flags."""
    *flags, _, output, _, _ = shlex.split(command)
    return (output.partition(".dir/")[0], *flags)


def check(build: Path, stamps: dict[Path, Path]) -> bool:
    first, *others = stamps
    includes = [f"--extra-arg=-include{source}" for source in others]
    result = subprocess.run([*TIDY, "-p", build, *includes, first], capture_output=True, text=True)
    if result.returncode == 0:
        for stamp in stamps.values():
            stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path, passed: Path, *only: Path) -> int:
    passed.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    sources = [source for source in only or commands if not source.is_relative_to(build)]
    due: dict[tuple[str, ...], dict[Path, Path]] = {}
    for source in sources:
        stamp = passed / fingerprint(build, source, commands[source])
        if not stamp.exists():
            due.setdefault(unit_of(commands[source]), {})[source] = stamp
    count = sum(map(len, due.values()))
    print(f"clang-tidy: checking {count} of {len(sources)} files; the rest have passed as they are", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda stamps: check(build, stamps), sorted(due.values(), key=len, reverse=True)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(*(Path(argument).resolve() for argument in sys.argv[1:])))
