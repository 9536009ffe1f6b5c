"""Usage: tidy.py BUILD_DIR CACHE_DIR

Runs clang-tidy on every source of a finished Ninja build, except those that have passed before with the same text,
headers, flags and configuration. Where the checkout lies plays no part in that.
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


def check(build: Path, source: Path, stamp: Path) -> bool:
    result = subprocess.run([*TIDY, "-p", build, source], capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path, passed: Path) -> int:
    passed.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    stamps = {
        source: passed / fingerprint(build, source, command)
        for source, command in commands.items()
        if not source.is_relative_to(build)
    }
    due = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(f"clang-tidy: checking {len(due)} of {len(stamps)} files; the rest have passed as they are", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(build, source, stamps[source]), due))
    return 0 if all(results) else 1


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
