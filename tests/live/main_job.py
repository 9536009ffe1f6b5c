"""What any installed copy has to do: launch a worker for a real Ray task, and remove it once it is idle.

As a program, its arguments are the command that starts that copy.
"""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import RAY, Head, Lab, Process, Trimtab, wait_until

CONFIG = """
idle_timeout_s = 1

[providers.local]
plugin = "local"
ray = "{ray}"

[node_types.small]
resources = {{ CPU = 1, object_store_memory = "100MiB" }}
"""
TASK = """
import os
print("ran on", ray.get(ray.remote(lambda: os.environ["RAY_NODE_TYPE_NAME"]).remote()))
"""


def plugins_of(lab: Lab, command: Sequence[str | Path]) -> dict[str, Path]:
    """The file of each plugin, all of which have to load."""
    listing = lab.start("plugins", [*command, "plugins", "--format", "json"])
    assert listing.wait() == 0, listing.output()
    found = json.loads(listing.output())
    assert found["refused"] == []
    return {f"{plugin['kind']} {plugin['name']}": Path(plugin["file"]) for plugin in found["plugins"]}


def autoscale(lab: Lab, command: Sequence[str | Path]) -> tuple[Trimtab, Process]:
    """Leaves the daemon running."""
    head = Head(lab)
    # By name, so that the C library's resolver has to work.
    trimtab = Trimtab(lab, f"localhost:{head.port}", CONFIG.format(ray=shutil.copy(RAY, lab.folder)))
    daemon = lab.start("trimtab", [*command, "run", "--config", trimtab.config], head.env)
    assert "ran on small" in head.run_driver(TASK)
    wait_until(lambda: trimtab.metric("trimtab_hosts_terminated_total"), "the worker to be removed")
    assert trimtab.metric("trimtab_hosts_launched_total") == 1
    return trimtab, daemon


def main(command: Sequence[str]) -> None:
    with Lab() as lab:
        try:
            print(f"{len(plugins_of(lab, command))} plugins load.")
            _, daemon = autoscale(lab, command)
            assert daemon.stop() == 0
        except Exception:
            print(lab.logs())
            raise
    print("A worker was launched, ran a task and was removed.")


if __name__ == "__main__":
    main(sys.argv[1:])
