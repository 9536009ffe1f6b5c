"""Starts Ray's autoscaler v2 as a process of its own. It finds modules in `support`."""

import importlib.util
import json
import sys
import time
from pathlib import Path
from typing import Any

from harness import Environment, Lab, Process

Table = dict[str, Any]

HEAD_TYPE = "ray.head.default"


def start_monitor(lab: Lab, address: str, workers: Table, provider: Table, env: Environment) -> Process:
    types = {HEAD_TYPE: {"resources": {"CPU": 0}, "max_workers": 0}, **workers}
    config = {
        "cluster_name": "bench",
        "max_workers": sum(each["max_workers"] for each in workers.values()),
        "provider": {**provider, "disable_node_updaters": True, "disable_launch_config_check": True},
        "head_node_type": HEAD_TYPE,
        "available_node_types": {name: {"node_config": {}, **each} for name, each in types.items()},
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "setup_commands": [],
        "head_setup_commands": [],
        "worker_setup_commands": [],
    }
    file = lab.folder / "ray-autoscaler.yaml"
    file.write_text(json.dumps(config))
    ray = importlib.util.find_spec("ray")
    assert ray and ray.origin
    monitor = Path(ray.origin).parent / "autoscaler/v2/monitor.py"
    flags = [f"--gcs-address={address}", f"--autoscaling-config={file}", f"--logs-dir={lab.folder}"]
    env = {**env, "RAY_FAKE_CLUSTER": "1", "PYTHONPATH": str(Path(__file__).parents[1] / "support")}
    return lab.start("monitor", [sys.executable, monitor, *flags, "--monitor-ip=127.0.0.1"], env)


def cpu_share(process: Process, seconds: float) -> float:
    """Of one core, over the coming `seconds`."""
    # Linux's id for the clock of a process. /proc counts only hundredths of a second.
    clock = ~process.popen.pid << 3 | 2
    before = time.clock_gettime(clock)
    time.sleep(seconds)
    return (time.clock_gettime(clock) - before) / seconds
