"""What `./dev run ray` shows: a Ray head with no CPUs, Trimtab beside it, and a program that needs workers."""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PATIENCE_S = 180


def say(text: str) -> None:
    print(f"\n== {text}", flush=True)


def hosts(what: str) -> int:
    with urllib.request.urlopen("http://127.0.0.1:8270/metrics", timeout=30) as reply:
        return int(re.findall(rf"^trimtab_hosts_{what}_total (\d+)", reply.read().decode(), re.MULTILINE)[0])


def show_workers() -> None:
    import ray

    ray.init(address="auto", logging_level="error", log_to_driver=False)
    for node in ray.nodes():
        if kind := node["Labels"].get("ray.io/node-group"):
            print(f"Worker {node['NodeID'][:8]} ({kind}): {'alive' if node['Alive'] else node['DeathReasonMessage']}")
    ray.shutdown()


def demonstrate() -> None:
    say("Starting an unmodified Ray head, without its own autoscaler")
    head = ["ray", "start", "--head", "--no-monitor", "--num-cpus=0", "--include-dashboard=false"]
    subprocess.run([*head, "--object-store-memory=100000000"], check=True, stdout=subprocess.DEVNULL)

    say("Starting Trimtab and examples/ray/program.py")
    trimtab = subprocess.Popen([ROOT / "build/bin/trimtab", "run", "--config", HERE / "trimtab.toml"])
    subprocess.run([sys.executable, "-u", HERE / "program.py"], check=True, timeout=PATIENCE_S)

    say("The program has finished; waiting for its workers to drain away")
    deadline = time.monotonic() + PATIENCE_S
    while hosts("terminated") < hosts("launched"):
        if time.monotonic() > deadline:
            sys.exit("The workers are still there.")
        time.sleep(0.5)

    say(f"Trimtab launched {hosts('launched')} workers and terminated {hosts('terminated')}. In Ray's words:")
    show_workers()
    trimtab.terminate()
    sys.exit(trimtab.wait())


def main() -> None:
    if sys.argv[1:2] == ["--guarded"]:
        demonstrate()
    # The guard keeps Ray off the network and ends every process afterwards. Workers need its own `ray` there.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        Path(scratch, "bin").mkdir()
        Path(scratch, "bin/ray").symlink_to(ROOT / "scripts/ray-on-loopback")
        env = {
            **os.environ,
            "PATH": f"{scratch}/bin:{os.environ['PATH']}",
            "RAY_TMPDIR": scratch,
            "RAY_enable_autoscaler_v2": "1",
            # These two only quieten Ray.
            "GRPC_VERBOSITY": "ERROR",
            "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
        }
        command = [str(ROOT / "scripts/on-loopback"), sys.executable, __file__, "--guarded"]
        sys.exit(subprocess.run(command, env=env).returncode)


if __name__ == "__main__":
    main()
