"""Trimtab beside other autoscalers, and across a change of cluster."""

import signal
import sys

from harness import Head, Trimtab, wait_until

QUICK_MONITOR = {"AUTOSCALER_UPDATE_INTERVAL_S": "1"}
REFUSAL = "another autoscaler"


def trimtab_for(lab, head, name="test", silence=15):
    cluster = f'[cluster]\nplugin = "ray"\naddress = "{head.address}"\nrival_silence_s = {silence}\n'
    return Trimtab(lab, head.address, cluster + "[node_types.small]\nresources = { CPU = 1 }\n", name=name)


def start_monitor(lab, head, module):
    """The program that `ray start --head` runs without `--no-monitor`."""
    command = [sys.executable, "-m", module, f"--gcs-address={head.address}", f"--logs-dir={lab.folder}"]
    return lab.start("monitor", command, {**head.env, **QUICK_MONITOR})


def assert_refused(trimtab):
    process = trimtab.start()
    assert process.wait() == 1
    assert REFUSAL in process.output().lower()


def test_run_refuses_a_head_with_its_own_autoscaler(lab):
    head = Head(lab, QUICK_MONITOR, flags=["--include-dashboard=false"])
    head.wait_for_reports(1)
    assert_refused(trimtab_for(lab, head))


def test_rivals_come_and_go_and_so_does_the_cluster(lab):
    head = Head(lab)
    first = trimtab_for(lab, head, "first")
    first.start()
    head.wait_for_reports(1)
    assert_refused(trimtab_for(lab, head, "second"))

    # Were the killed one's report taken for Ray's, its successor would wait for an hour.
    first.process.stop(signal.SIGKILL)
    successor = trimtab_for(lab, head, "first", silence=3600).start()
    head.wait_for_reports(2)
    successor.stop()

    trimtab = trimtab_for(lab, head, "first", silence=4)
    daemon = trimtab.start()
    head.wait_for_reports(2)
    for module in ("ray.autoscaler.v2.monitor", "ray.autoscaler._private.monitor"):
        before = daemon.output().lower().count(REFUSAL)
        monitor = start_monitor(lab, head, module)
        wait_until(lambda before=before: daemon.output().lower().count(REFUSAL) > before, f"{module} to be noticed")
        monitor.stop(signal.SIGKILL)
        head.wait_for_reports(3)

    head.process.stop()
    Head(lab, port=head.port).wait_for_reports(2)
    assert daemon.popen.poll() is None
