"""Usage: check_includes.py FILE...

Holds the files' includes to the table of folders in docs/architecture.md, so that no folders form a cycle.
"""

import re
import sys
from pathlib import Path

# Each may use those before it.
HOST = [f"host/{name}" for name in ("base", "model", "loading", "config", "reconciling", "loop", "api", "daemon")]
INCLUDE = re.compile(r'#\s*include\s*["<]((?:host|planner|tools|plugins|policies|providers|examples|tests)/[^">]+)')


def folder_of(path: str) -> str:
    top, second, *_ = path.split("/")
    return f"{top}/{second}" if top in ("host", "tools") else top


def may_include(user: str, used: str) -> bool:
    if user in (used, "tests") or (user.startswith("tools/") and used == "tools/namespace.hpp"):
        return True
    if user in HOST:
        return used in HOST[: HOST.index(user)]
    if user == "planner":
        return used in HOST[:3]
    # The man page is written from the command line's own options.
    if user in ("tools/cli", "packaging"):
        return used in (*HOST, "planner") or used.startswith("tools/")
    if user.startswith("tools/"):
        return used in (*HOST, "planner") or (user, used) == ("tools/simulator", "tools/traces")
    return False


def main(files: list[str]) -> int:
    faults = [
        f"{file}:{number}: {folder_of(file)} may not include {found[1]}"
        for file in files
        for number, line in enumerate(Path(file).read_text().splitlines(), 1)
        if (found := INCLUDE.match(line)) and not may_include(folder_of(file), folder_of(found[1]))
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
