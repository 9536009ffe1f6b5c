import re
import sys

from harness import ROOT


def test_the_demo_launches_workers_for_a_real_program_and_drains_them(lab):
    demo = lab.start("demo", [sys.executable, ROOT / "examples/ray/demo.py"])
    assert demo.wait(600) == 0

    output = demo.output()
    assert "Tasks: the squares add up to 140, on cpu nodes" in output
    assert "Actor: holds GPU 0 of a gpu node" in output
    assert "Placement group: 2 bundles on 2 nodes" in output
    assert re.search(r"\(autoscaler \+\d+s\)", output)

    # Ray's own record of each worker and of how it ended.
    workers = re.findall(r"^Worker \w+ \((\w+)\): (.*)$", output, re.MULTILINE)
    assert {kind for kind, _ in workers} == {"cpu", "gpu"}
    assert all("idle" in ending for _, ending in workers)
    assert f"launched {len(workers)} workers and terminated {len(workers)}" in output
