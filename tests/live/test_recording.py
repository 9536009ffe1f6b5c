"""A real Ray program, recorded by `trimtab run --record` and replayed by `trimtab simulate`."""

import json
import signal
import subprocess

from harness import TRIMTAB, Head, Trimtab, wait_until

NODE_TYPE = """
[node_types.small]
resources = { CPU = 2, object_store_memory = "100MiB" }
max_workers = 1
"""

PROGRAM = """
import time

@ray.remote(num_cpus=1)
def work():
    time.sleep(2)

ray.get([work.remote() for _ in range(4)])
group = ray.util.placement_group([{"CPU": 2}])
group.wait(120)
time.sleep(2)
ray.util.remove_placement_group(group)
"""

# Its nodes are unlike the recorded ones.
SCENARIO = """
providers.cloud = { plugin = "sim" }
node_types.big = { resources = { CPU = 16 } }
workloads.recorded = { kind = "recording", file = "demand.jsonl" }
"""


def test_a_recording_cut_short_by_a_kill_replays_on_other_nodes(lab):
    head = Head(lab)
    recording = lab.folder / "demand.jsonl"
    config = Trimtab(lab, head.address, NODE_TYPE, head.env).config
    daemon = lab.start("trimtab", [TRIMTAB, "run", "--config", config, "--record", recording], head.env)
    head.run_driver(PROGRAM)
    wait_until(lambda: '"used":{}' in recording.read_text().rpartition('"used":{"CPU"')[2], "the work to end")
    daemon.stop(signal.SIGKILL)

    scenario = lab.folder / "replay.toml"
    scenario.write_text(SCENARIO)
    outcome = json.loads(subprocess.check_output([TRIMTAB, "simulate", scenario, "--format", "json"]))
    # The group may show as two one-CPU tasks, or blend with the last tasks if Ray reports no gap between them.
    assert 4 <= outcome["submitted"] <= 8
    assert outcome["completed"] == outcome["submitted"]
    assert outcome["launches"] == 1

    # With configurations to compare, the scenario needs nothing but the recording.
    scenario.write_text(SCENARIO.splitlines()[-1])
    other = lab.folder / "other.toml"
    other.write_text(config.read_text().replace("CPU = 2", "CPU = 4"))
    command = [TRIMTAB, "simulate", scenario, "--config", config, "--config", other, "--format", "json"]
    compared = json.loads(subprocess.check_output(command))
    assert [(each["name"], each["completed"]) for each in (compared, *compared["variants"])] == [
        (str(file), outcome["submitted"]) for file in (config, other)
    ]
