"""A provider plugin, called through the plugin boundary with no cluster and no reconciler."""

import json
import os
import subprocess
import textwrap
import threading
import tomllib
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from harness import PATIENCE_S, PLUGINS, ROOT, TRIMTAB, Environment, on_loopback, wait_until

Result = dict[str, Any]


class Driver:
    """Runs the first provider of `toml`. tests/driver/main.cpp has the fields of an operation and of a result."""

    def __init__(self, folder: Path, toml: str, env: Environment | None = None) -> None:
        if not on_loopback():
            raise RuntimeError("a provider may only be run under scripts/on-loopback")
        self.config = folder / "driver.toml"
        self.config.write_text(f'state_dir = "state"\n{textwrap.dedent(toml)}')
        self.log = folder / "driver.log"
        self.env = {**os.environ, **(env or {})}
        self.results: dict[int, Result] = {}
        self.last_id = 0
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        command = [ROOT / "build/tests/driver/provider_driver", self.config, ROOT / "build/lib/trimtab/plugins"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
        threading.Thread(target=self.collect, args=[self.process.stdout], daemon=True).start()

    def collect(self, lines: Sequence[str]) -> None:
        for result in map(json.loads, lines):
            self.results[result["id"]] = result

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()

    def restart(self) -> None:
        """As after `kill -9`."""
        self.process.kill()
        self.process.wait()
        self.start()

    def send(self, **order: object) -> None:
        print(json.dumps(order), file=self.process.stdin, flush=True)

    def submit(self, kind: str, **fields: object) -> int:
        self.last_id += 1
        self.send(id=self.last_id, kind=kind, **fields)
        return self.last_id

    def result(self, operation: int) -> Result:
        def answer() -> Result | None:
            assert self.process.poll() is None, self.log.read_text()
            return self.results.pop(operation, None)

        return wait_until(answer, f"the result of operation {operation}", every=0.005)

    def list(self, **fields: object) -> Result:
        return self.result(self.submit("list", **fields))

    def launch(self, node_type: str, count: int = 1, **fields: object) -> Result:
        """As the host does, list first if the provider fills in node types."""
        defaults = {"key": str(uuid.uuid4()), "address": "127.0.0.1:6379"}
        return self.result(self.submit("launch", type=node_type, count=count, **(defaults | fields)))

    def terminate(self, machines: Sequence[str]) -> Result:
        return self.result(self.submit("terminate", machines=machines))

    def assert_conforms(self, node_type: str) -> None:
        """Runs the conformance suite, in a process of its own."""
        plugin = next(iter(tomllib.loads(self.config.read_text())["providers"].values()))["plugin"]
        command = [str(TRIMTAB), "check", "--config", str(self.config), "--launch", node_type]
        command += ["--plugin", str(PLUGINS / f"{plugin}.so")]
        ended = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=PATIENCE_S)
        assert ended.returncode == 0, ended.stdout + ended.stderr
