"""Real Ray clusters and Trimtab daemons, for tests and benchmarks that run under scripts/on-loopback."""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

ROOT = Path(__file__).resolve().parents[2]
TRIMTAB = ROOT / "build/bin/trimtab"
PLUGINS = ROOT / "build/lib/trimtab/plugins"
RAY = ROOT / "scripts/ray-on-loopback"

# Ray gathers demand every 100 ms instead of every second.
TUNED = {"RAY_gcs_pull_resource_loads_period_milliseconds": "100", "RAY_core_worker_internal_heartbeat_ms": "100"}
SMALL_NODE = [
    "--object-store-memory=100000000",
    "--min-worker-port=0",
    "--max-worker-port=0",
    "--dashboard-agent-listen-port=0",
]
PATIENCE_S = 180.0
# Above those of Ray's workers, and below the kernel's own.
UNUSED_PORTS = iter(random.sample(range(20_000, 32_000), 12_000))

T = TypeVar("T")
Environment = Mapping[str, str]


def on_loopback() -> bool:
    """Whether nothing but loopback can be reached, and Ray has been told not to try."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    return not routes and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") == "0"


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = PATIENCE_S, every: float = 0.1) -> T:
    """The first true result of `probe`."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(every)
    return result


def free_port() -> int:
    """One that the kernel never picks for port 0, so that a Ray process cannot take it before it is used."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(UNUSED_PORTS))) as server:
            return int(server.getsockname()[1])


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command: Sequence[str | Path], log: Path, env: Environment) -> None:
        self.log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                command,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.popen.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def wait(self, timeout: float = PATIENCE_S) -> int:
        return self.popen.wait(timeout)

    def wait_for(self, text: str) -> None:
        """Waits until the program has printed `text`."""

        def printed() -> bool:
            ended = self.popen.poll() is not None
            found = text in self.output()
            if ended and not found:
                raise RuntimeError(f"{self.log.stem} ended without printing {text!r}:\n{self.output()}")
            return found

        wait_until(printed, f"{self.log.stem} to print {text!r}")

    def send(self, number: signal.Signals) -> None:
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        """Ends the program and gives its exit status."""
        self.send(number)
        with suppress(subprocess.TimeoutExpired):
            return self.wait(20)
        self.send(signal.SIGKILL)
        return self.wait()


class Lab:
    """A scratch folder and the processes started in it. Closing it ends them, and any workers that Trimtab left."""

    def __init__(self) -> None:
        if not on_loopback():
            raise RuntimeError("Ray may only be started under scripts/on-loopback")
        # Ray's socket paths have to fit 107 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="lab", dir="/tmp"))
        self.processes: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes):
            process.stop()
        self.end_workers()
        # The daemon recovers from a crash of its own, which no test may overlook.
        crashed = [process.output() for process in self.processes if "Trimtab has failed" in process.output()]
        shutil.rmtree(self.folder, ignore_errors=True)
        if crashed:
            raise RuntimeError(crashed[0])

    def start(self, name: str, command: Sequence[str | Path], env: Environment | None = None) -> Process:
        log = self.folder / f"{len(self.processes)}-{name}.log"
        self.processes.append(Process(command, log, {"LAB": str(self.folder), **(env or {})}))
        return self.processes[-1]

    def workers(self) -> dict[str, int]:
        """The process group of each worker that a Trimtab of this lab started, by machine id."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                pid = int(entry.name)
                pairs = (entry / "environ").read_text(errors="replace").split("\0")
                env = dict(pair.partition("=")[::2] for pair in pairs)
                machine = env.get("RAY_CLOUD_INSTANCE_ID", "")
                if env.get("LAB") == str(self.folder) and machine.startswith("local-") and os.getsid(pid) == pid:
                    found[machine] = pid
        return found

    def end_workers(self) -> None:
        for group in self.workers().values():
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGTERM)
        wait_until(lambda: not self.workers(), "the workers to end")

    def logs(self, lines: int = 60) -> str:
        """The end of every log, for a failure's report."""
        files = [process.log for process in self.processes] + sorted(self.folder.rglob("local-*.log"))
        tails = ((file.name, file.read_text(errors="replace").splitlines()[-lines:]) for file in files)
        return "\n".join(f"--- {name}\n" + "\n".join(tail) for name, tail in tails)


class Head:
    """An unmodified Ray head with no CPUs. Workers, drivers and daemons started from it get its `env`."""

    def __init__(
        self,
        lab: Lab,
        env: Environment | None = None,
        flags: Sequence[str] = ("--no-monitor", "--include-dashboard=false"),
        port: int | None = None,
    ) -> None:
        self.lab = lab
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.env = {"RAY_enable_autoscaler_v2": "1", "RAY_TMPDIR": str(lab.folder), **(env or {})}
        command = ["ray", "start", "--head", "--block", f"--port={self.port}", "--num-cpus=0", *SMALL_NODE, *flags]
        self.process = lab.start("head", command, self.env)
        self.process.wait_for("Ray runtime started")
        self.env["RAY_ADDRESS"] = self.address

    def start_worker(self, resources: Mapping[str, float], env: Environment | None = None) -> Process:
        """Returns once it has joined."""
        sized = {"RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": 0, **resources})}
        command = [str(RAY), "start", "--block", f"--address={self.address}", *SMALL_NODE]
        worker = self.lab.start("worker", command, {**self.env, **sized, **(env or {})})
        worker.wait_for("Ray runtime started")
        return worker

    def start_driver(self, code: str, lab: Lab | None = None) -> Process:
        """Runs Python `code` after `import ray; ray.init()`, in `lab` or else the head's own."""
        program = "import ray\nray.init()\n" + textwrap.dedent(code)
        return (lab or self.lab).start("driver", [sys.executable, "-c", program], self.env)

    def run_driver(self, code: str) -> str:
        driver = self.start_driver(code)
        if driver.wait() != 0:
            raise RuntimeError(f"the driver failed:\n{driver.output()}")
        return driver.output()

    def status(self) -> Any:
        """The GCS's own GetClusterStatus reply, for a head without a token or TLS."""
        import grpc
        from ray.core.generated import autoscaler_pb2, autoscaler_pb2_grpc

        with grpc.insecure_channel(self.address) as channel:
            service = autoscaler_pb2_grpc.AutoscalerStateServiceStub(channel)
            return service.GetClusterStatus(autoscaler_pb2.GetClusterStatusRequest(), timeout=30)

    def wait_for_reports(self, count: int) -> None:
        """Waits until an autoscaler has reported that many more times."""
        seen = set()

        def enough() -> bool:
            seen.add(self.status().autoscaling_state.last_seen_cluster_resource_state_version)
            return len(seen) > count

        wait_until(enough, "the autoscaler to report")

    def live_workers(self) -> dict[str, Any]:
        """The NodeState of each worker that is not dead, by machine id."""
        dead = 2
        nodes = self.status().cluster_resource_state.node_states
        return {node.instance_id: node for node in nodes if node.instance_id and node.status != dead}


class Trimtab:
    """`trimtab run` on `toml`, plus tables for the API, the cluster and a `local` provider where it has none."""

    def __init__(self, lab: Lab, address: str, toml: str, env: Environment | None = None, name: str = "test") -> None:
        self.lab = lab
        self.env = env
        self.api = f"127.0.0.1:{free_port()}"
        self.config = lab.folder / f"{name}.toml"
        self.state_dir = lab.folder / f"{name}-state"
        self.preamble = f'name = "{lab.folder.name}-{name}"\nstate_dir = "{self.state_dir}"\n'
        self.tables = {
            "[api]": f'[api]\nlisten = "{self.api}"\n',
            "[cluster]": f'[cluster]\nplugin = "ray"\naddress = "{address}"\n',
            "[providers.": f'[providers.local]\nplugin = "local"\nray = "{RAY}"\n',
        }
        self.configure(toml)

    def configure(self, toml: str) -> None:
        missing = [table for header, table in self.tables.items() if header not in toml]
        self.config.write_text("\n".join([self.preamble, textwrap.dedent(toml), *missing]))

    def start(self) -> Process:
        self.process = self.lab.start("trimtab", [TRIMTAB, "run", "--config", self.config], self.env)
        return self.process

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs another of Trimtab's commands on the same configuration."""
        command = [str(TRIMTAB), *arguments, "--config", str(self.config)]
        env = {**os.environ, **(self.env or {})}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE_S)

    def get(self, path: str) -> str:
        with urllib.request.urlopen(f"http://{self.api}{path}", timeout=30) as reply:
            return str(reply.read().decode())

    def metric(self, start: str) -> float:
        """The sum of the series that begin so; 0 until the daemon answers."""
        with suppress(OSError):
            return sum(map(float, re.findall(rf"^{re.escape(start)}\S* (\S+)$", self.get("/metrics"), re.MULTILINE)))
        return 0

    def wait_for_ticks(self, count: int) -> None:
        first = wait_until(lambda: self.metric("trimtab_ticks_total"), "a tick")
        wait_until(lambda: self.metric("trimtab_ticks_total") >= first + count, f"{count} ticks")
