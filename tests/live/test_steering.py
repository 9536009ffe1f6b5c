"""An operator steers a real Ray cluster, and takes it down."""

import json
import os
import signal
from pathlib import Path

import pytest
from trimtab import Client, TrimtabError

from daemon_support import idle_provider, status_of
from harness import ROOT, TRIMTAB, TUNED, Head, Trimtab, wait_until

JOB = """
import os, pathlib, time, trimtab
def wait_for(name):
    while not (pathlib.Path(os.environ["LAB"]) / name).exists():
        time.sleep(0.1)

@ray.remote(num_cpus=1)
class Keeper:
    def protect(self):
        return trimtab.Client("{api}").protect_own_node()

assert trimtab.Client("{api}").protect_own_node() == [], "the head needs no protection"
keeper = Keeper.remote()
print("protected", ray.get(keeper.protect.remote()))
wait_for("drained")
assert ray.get(keeper.__ray_ready__.remote())
"""


def steering(daemon):
    return wait_until(lambda: status_of(daemon).get("steering"), "the status")


def succeed(daemon, *arguments):
    done = daemon.command(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_protect_pause_drain_and_down(lab):
    head = Head(lab, {**TUNED, "PYTHONPATH": str(ROOT / "sdk/python")})
    toml = "idle_timeout_s = 1\n[node_types.one]\nresources = { CPU = 1 }\nmin_workers = 1\n"
    daemon = Trimtab(lab, head.address, toml, head.env)
    client = Client(daemon.api)
    daemon.start()
    job = head.start_driver(JOB.format(api=daemon.api))
    job.wait_for("protected [")
    ((machine, node),) = head.live_workers().items()
    assert f"protected ['{machine}']" in job.output()

    client.pause()
    daemon.process.stop(signal.SIGKILL)
    daemon.start()
    assert steering(daemon) == {"paused": True, "down": False, "protected": [machine], "draining": []}
    assert daemon.command("drain", "no/such node").returncode == 2
    assert machine in succeed(daemon, "unprotect", node.node_id.hex()[:12])
    assert steering(daemon)["protected"] == []
    succeed(daemon, "resume")

    # Another cluster's file that gives the same address must not reach this one.
    other = Trimtab(lab, head.address, f'[api]\nlisten = "{daemon.api}"\n', name="other")
    assert "runs the cluster" in other.command("down").stderr
    namesake = lab.folder / "namesake.toml"
    namesake.write_text(
        f'name = "{status_of(daemon)["name"]}"\nstate_dir = "{lab.folder}"\napi.listen = "{daemon.api}"\n'
    )
    assert lab.start("drain", [TRIMTAB, "drain", "--config", namesake, machine]).wait() == 1
    assert steering(daemon) == {"paused": False, "down": False, "protected": [], "draining": []}

    down = lab.start("down", [TRIMTAB, "down", "--config", daemon.config])
    down.wait_for(f"{machine} (one): it holds the actor Keeper")
    assert steering(daemon) == {"paused": False, "down": True, "protected": [], "draining": [machine]}
    assert client.drain(machine[:-1]) == [machine]
    with pytest.raises(TrimtabError, match="being removed"):
        client.protect(machine)
    (lab.folder / "drained").touch()
    assert job.wait() == 0
    assert down.wait() == 0
    assert not lab.workers()

    client.resume()
    (second,) = wait_until(head.live_workers, "min_workers to be met again")
    assert json.loads(succeed(daemon, "drain", second, "--format", "json")) == {"machines": [second]}
    wait_until(lambda: set(head.live_workers()) - {second} and second not in lab.workers(), "another worker")
    client.down(force=True)
    assert not lab.workers()


def test_a_dead_head_is_an_alarm_and_down_by_force_needs_neither_it_nor_a_daemon(lab):
    head = Head(lab, TUNED)
    # These workers never join, so they do not end with the head.
    toml = f"[node_types.one]\nresources = {{ CPU = 1 }}\nmin_workers = 2\n{idle_provider(lab)}"
    daemon = Trimtab(lab, head.address, toml, head.env)
    daemon.start()
    wait_until(lambda: len(lab.workers()) == 2, "two workers")
    # Left running, `ray start --block` would end the GCS too.
    starter = head.process.popen.pid
    os.kill(starter, signal.SIGSTOP)
    children = Path(f"/proc/{starter}/task/{starter}/children").read_text().split()
    (raylet,) = (child for child in children if Path(f"/proc/{child}/comm").read_text() == "raylet\n")
    os.kill(int(raylet), signal.SIGTERM)
    daemon.process.wait_for("The head's raylet is dead")

    succeed(daemon, "cost")  # which saves the accounts
    daemon.process.stop(signal.SIGKILL)
    head.process.stop(signal.SIGKILL)
    assert "--force" in daemon.command("down").stderr
    assert len(lab.workers()) == 2
    assert "were running" in daemon.command("cost").stderr
    assert "No worker is left" in succeed(daemon, "down", "--force")
    assert "were running" not in daemon.command("cost").stderr
    assert not lab.workers()
    daemon.start()
    assert steering(daemon)["down"]
