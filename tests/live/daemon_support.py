"""For tests of a running daemon that need no Ray: workers that never join, and plugins made to order."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from typing import Any

from harness import ROOT, TRIMTAB, Lab, Trimtab, wait_until

FIXTURES = ROOT / "build/tests/unit/host/fixtures"
IDLE_RAY = '#!/bin/sh\necho "Ray runtime started."\nexec sleep infinity\n'


def edition(name: str, version: int = 1, fault: str = "") -> bytes:
    """A library with a plugin of each kind. `name` has five letters, and fixtures/faulty.c lists the faults."""
    library = (FIXTURES / "faulty.so").read_bytes()
    for old, new in {
        b"NAMED": name.encode(),
        b"0.0.0-test": f"{version}.0.0-test".encode(),
        b"@fault goes here................": fault.encode().ljust(32, b"\0"),
    }.items():
        assert old in library and len(old) == len(new)
        library = library.replace(old, new)
    return library


def idle_provider(lab: Lab, name: str = "local") -> str:
    ray = lab.folder / "idle-ray"
    if not ray.exists():
        ray.write_text(IDLE_RAY)
        ray.chmod(0o755)
    return f'[providers.{name}]\nplugin = "local"\nray = "{ray}"\n'


def status_of(trimtab: Trimtab) -> Any:
    """Empty while the daemon does not answer."""
    try:
        return json.loads(trimtab.get("/v1/status"))
    except (OSError, ValueError, HTTPException):
        assert trimtab.process.popen.poll() is None, "the daemon has ended"
        return {}


def start_shadow(trimtab: Trimtab) -> None:
    command: list[str | Path] = [TRIMTAB, "run", "--shadow", "--config", trimtab.config]
    trimtab.process = trimtab.lab.start("shadow", command, trimtab.env)
    trimtab.process.wait_for("Started as a shadow")


def fleets(trimtab: Trimtab, would: dict[str, int], actual: dict[str, int]) -> Any:
    def probe() -> Any:
        shadow = status_of(trimtab)["shadow"]
        return (shadow["would"]["nodes"], shadow["actual"]["nodes"]) == (would, actual) and shadow

    return wait_until(probe, f"{would} in the shadow and {actual} in fact")


class Bench(Trimtab):
    """A daemon on a cluster in which one request for a CPU waits for ever."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab, "", "")
        self.plugins = lab.folder / "plugins"
        self.plugins.mkdir()
        self.install("steady.so", edition("stead"))
        self.preamble += f'plugin_dirs = ["{self.plugins}"]\n'
        # The planner asks no policy about demand that it takes to be stuck.
        self.preamble += "stuck_after_s = 3600\n"
        self.tables["[cluster]"] = '[cluster]\nplugin = "stead"\n'
        self.tables["[providers."] = idle_provider(lab)

    def text(self, toml: str = "", workers: int = 1, top: str = "") -> str:
        """The node type comes last, and its `min_workers` last of all."""
        tables = "".join(table for header, table in self.tables.items() if header not in toml)
        cpu = f'[node_types.cpu]\nprovider = "local"\nresources = {{ CPU = 1 }}\nmin_workers = {workers}\n'
        return f"{self.preamble}{top}\n{tables}{toml}\n{cpu}"

    def write(self, toml: str = "", workers: int = 1, top: str = "") -> None:
        self.config.write_text(self.text(toml, workers, top))

    def install(self, file: str, library: bytes) -> Path:
        (self.plugins / "new").write_bytes(library)
        os.replace(self.plugins / "new", self.plugins / file)
        return self.plugins / file

    def section(self, name: str) -> Any:
        return wait_until(lambda: status_of(self).get(name), f"the status of the {name}")

    def active(self, kind: str) -> dict[str, str]:
        """The major version of each plugin, by name."""
        return {row["name"]: row["version"][0] for row in self.section("plugins")["active"] if row["kind"] == kind}

    def wait_for_workers(self, count: int) -> dict[str, int]:
        wait_until(lambda: len(self.lab.workers()) == count, f"{count} worker(s)")
        return self.lab.workers()
