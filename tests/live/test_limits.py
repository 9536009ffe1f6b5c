"""Each kind of file, past the limits that docs/file-limits.md states. The importer's tests cover YAML aliases."""

import json
import re
import struct
import subprocess

import pytest

from harness import PATIENCE_S, ROOT, TRIMTAB

PAGE = (ROOT / "docs/file-limits.md").read_text()
SCENARIO = """
[workloads.w]
kind = "{kind}"
file = "input"
[providers.cloud]
plugin = "sim"
[node_types.a]
resources = {{ CPU = 1 }}
"""
COMMANDS = {
    "Configuration": "check --config input",
    "Scenario": "simulate input",
    "Snapshot": "plan --config empty.toml --snapshot input",
    "Requests": "place --config empty.toml --snapshot empty.json --requests input",
    "Trace": "simulate trace.toml",
    "Recording": "simulate recording.toml",
    "Ray cluster file": "import input",
    "API token": "check --config token.toml",
}
RECORDING = '{"trimtab_recording": 1}\n'
CSV = "arrival_s,duration_s,CPU"


def stated_size(kind):
    return re.search(rf"^\| \[?{kind}[^|]*\| ([\d,]+ MiB)", PAGE, re.MULTILINE)[1].replace(",", "")


def trimtab(folder, words):
    return subprocess.run([TRIMTAB, *words.split()], cwd=folder, capture_output=True, text=True, timeout=PATIENCE_S)


@pytest.fixture
def refusal(tmp_path):
    (tmp_path / "empty.toml").write_text("")
    (tmp_path / "empty.json").write_text("{}")
    (tmp_path / "token.toml").write_text('api.token_file = "input"')
    for kind in ("trace", "recording"):
        (tmp_path / f"{kind}.toml").write_text(SCENARIO.format(kind=kind))

    def of(kind):
        result = trimtab(tmp_path, COMMANDS[kind])
        assert result.returncode == 2
        return result.stderr

    return of


@pytest.mark.parametrize("kind", COMMANDS)
def test_an_endless_file_is_refused_at_the_stated_size(tmp_path, refusal, kind):
    (tmp_path / "input").symlink_to("/dev/zero")
    assert f"input: larger than {stated_size(kind)}" in refusal(kind)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("Configuration", "a = " + "[" * 65 + "]" * 65, "input:1: nested deeper than 64"),
        ("Configuration", "a = " + "{a = " * 100_000, "input:1: "),
        ("Scenario", "[" + "a." * 100_000 + "a]", "input:1: nested deeper than 64"),
        ("Snapshot", '{"a":' * 100_000, "input:1: nested deeper than 64"),
        ("Snapshot", "[" + "0," * 4_000_000 + "0]", "input:1: more than 4000000 values"),
        ("Requests", "\n" + "[" * 100_000, "input:2: nested deeper than 64"),
        ("Recording", RECORDING + "[" * 100_000 + "\n{}", "input:2: nested deeper than 64"),
        ("Trace", CSV + "".join(f",r{n}" for n in range(254)), "input:1: more than 256 columns"),
        ("API token", "x" * 4097, "4096"),
    ],
    ids=range(9),
)
def test_too_deep_or_too_many(tmp_path, refusal, kind, text, message):
    (tmp_path / "input").write_text(text)
    assert message in refusal(kind)


def test_a_short_recording_of_very_many_tasks_on_one_node(tmp_path, refusal):
    def record(tasks):
        lines = [
            {"time_s": 0, "demand": [{"resources": {"CPU": 1}, "count": tasks}]},
            {"time_s": 1, "demand": [{"resources": {"CPU": 1}, "count": 0}]},
            {"time_s": 1, "nodes": [{"id": "a", "used": {"CPU": tasks}}]},
            {"time_s": 2, "nodes": [{"id": "a", "used": {}}]},
        ]
        (tmp_path / "input").write_text(RECORDING + "\n".join(map(json.dumps, lines)))

    record(5_000_001)
    assert "more than 5000000 tasks" in refusal("Recording")
    # Within the limit they are all read, although the scenario then leaves them out.
    record(300_000)
    (tmp_path / "recording.toml").write_text(SCENARIO.format(kind="recording").replace("file =", "from_s = 9\nfile ="))
    assert "no work" in refusal("Recording")


def test_a_library_past_a_limit_is_refused_by_name(tmp_path):
    whole = (ROOT / "build/lib/trimtab/plugins/cost.so").read_bytes()

    def with_manifest(text, segments=1):
        note = struct.pack("<3I", 8, len(text), 1) + b"Trimtab\0" + text
        segment = struct.pack("<2I6Q", 4, 4, len(whole), 0, 0, len(note), len(note), 4)
        made = bytearray(whole + note + segment * segments)
        struct.pack_into("<Q", made, 32, len(whole) + len(note))
        struct.pack_into("<H", made, 56, segments)
        return made

    (tmp_path / "segments.so").write_bytes(with_manifest(b"", segments=129))
    (tmp_path / "manifest.so").write_bytes(with_manifest(b"abi=1\nplugins=" + b"a:b " * 2**14))
    (tmp_path / "escapes.so").write_bytes(with_manifest(b"abi=1\nplugins=\x1b[2J"))
    with (tmp_path / "huge.so").open("wb") as sparse:
        sparse.truncate(2**30 + 1)

    refused = json.loads(trimtab(tmp_path, "plugins --plugin-dir . --format json").stdout)["refused"]
    assert {item["file"].rpartition("/")[2]: item["reason"] for item in refused} == {
        "segments.so": "it has more than 128 segments",
        "manifest.so": "its manifest is larger than 64 KiB",
        "escapes.so": "its manifest is not text",
        "huge.so": f"it is larger than {stated_size('Plugin library')}",
    }
