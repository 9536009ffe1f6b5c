"""The C ABI stays as it was released. docs/abi.md has the rules."""

import re
import shutil
import subprocess

import pytest

from building import ABI_TESTS, answer, build_old_plugins, run, select_old_plugins
from harness import ROOT, TRIMTAB

TODAY = ROOT / "sdk/include"
STRUCT = re.compile(r"typedef struct trimtab_(\w+) \{(.*?)\n\}", re.DOTALL)


def source_of(include):
    text = "".join(header.read_text() for header in sorted((include / "trimtab/abi").glob("*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


VERSION = int(re.search(r"#define TRIMTAB_ABI_VERSION (\d+)", source_of(TODAY))[1])


def probe(include, folder):
    """A library whose exported functions name every type, since abidiff sees no other."""
    folder.mkdir(exist_ok=True)
    functions = "".join(
        f"void probe_{name}(trimtab_{name}* it) {{}}\n" for name, _ in STRUCT.findall(source_of(include))
    )
    (folder / "probe.c").write_text(f"#include <trimtab/abi.h>\n{functions}")
    run("gcc", "-g", "-shared", "-fPIC", "-I", include, "probe.c", "-o", "probe.so", cwd=folder)
    return folder / "probe.so"


def differences(frozen, include, folder):
    ended = subprocess.run(["abidiff", "--harmless", frozen, probe(include, folder)], capture_output=True, text=True)
    assert ended.returncode & 3 == 0, ended.stderr
    return ended.stdout if ended.returncode else ""


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    assert (ABI_TESTS / str(VERSION)).is_dir(), f"freeze the headers of ABI {VERSION}, as docs/abi.md describes"
    return probe(ABI_TESTS / str(VERSION), tmp_path_factory.mktemp("frozen"))


def test_the_headers_are_those_frozen_for_their_version(frozen, tmp_path):
    assert differences(frozen, TODAY, tmp_path) == ""


@pytest.mark.parametrize(
    ("header", "before", "after", "named"),
    [
        ("policy.h", "uint64_t* pick_count;", "uint64_t* pick_count; uint64_t appended;", "appended"),
        ("policy.h", "int64_t max_per_node;", "int32_t max_per_node;", "max_per_node"),
        ("entry.h", "double minimum;\n    double maximum;", "double maximum; double minimum;", "maximum"),
        ("provider.h", "(void* instance, uint64_t id)", "(void* instance, uint32_t id)", "cancel"),
        ("model.h", "typedef int64_t trimtab_amount;", "typedef double trimtab_amount;", "trimtab_amount"),
    ],
)
def test_abidiff_sees_a_change(frozen, tmp_path, header, before, after, named):
    changed = shutil.copytree(ABI_TESTS / str(VERSION), tmp_path / "include")
    file = changed / "trimtab/abi" / header
    file.write_text(file.read_text().replace(before, after))
    assert named in differences(frozen, changed, tmp_path)


def test_the_layout_assertions_leave_out_no_field_or_constant():
    source, layout = source_of(TODAY), (ABI_TESTS / "layout.c").read_text()
    wanted = [f"IS({name}," for name in re.findall(r"\bTRIMTAB_(\w+) = \d", source)]
    for name, body in STRUCT.findall(source):
        for pointer, field in re.findall(r"\(\*(\w+)\)\([^;]*;|(\w+)(?:\[\w+\])?;", body):
            wanted.append(f"GROWS({name}," if field == "struct_size" else f"AT({name}, {pointer or field},")
    assert len(wanted) > 300
    assert [assertion for assertion in wanted if assertion not in layout] == []


@pytest.mark.parametrize("compiler", [["gcc", "-xc", "-std=c99"], ["clang-16", "-xc++", "-std=c++11"]], ids=" ".join)
def test_the_header_is_plain_c_with_no_hidden_padding(compiler):
    run(*compiler, "-fsyntax-only", "-Wall", "-Wpedantic", "-Wpadded", "-Werror", "-I", TODAY, TODAY / "trimtab/abi.h")


@pytest.mark.parametrize("release", [str(number) for number in range(1, VERSION + 1)])
def test_plugins_built_for_a_release_run_today(tmp_path, release):
    library = build_old_plugins(tmp_path, release=release)
    config = select_old_plugins(tmp_path)
    assert "clang version" in run("readelf", "-p", ".comment", library).stdout

    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(run(TRIMTAB, "snapshot", "--config", config, "--format", "json").stdout)
    plan = answer("plan", "--config", config, "--snapshot", snapshot)
    assert {row["type"] for row in plan["launch"]} == {"dear"}
    assert sum(row["count"] for row in plan["launch"]) == 3

    snapshot.write_text('{"nodes": [{"id": "a", "type": "cheap"}, {"id": "b", "type": "cheap"}]}')
    (tmp_path / "requests").write_text('{"resources": {"CPU": 3}}\n' * 3)
    placed = answer("place", "--config", config, "--snapshot", snapshot, "--requests", tmp_path / "requests")
    assert [row["node"] for row in placed["placements"]] == ["b", "a", None]

    rules = answer("check", "--plugin", library, "--config", config, "--launch", "cheap")["rules"]
    assert all(rule["passed"] for rule in rules)
    assert "no machine" in rules[-1]["rule"]


def test_a_plugin_for_a_newer_host_is_refused_with_both_versions(tmp_path):
    library = build_old_plugins(tmp_path, f"-DTRIMTAB_ABI_NEEDED={VERSION + 1}")
    reason = f"it needs plugin ABI {VERSION + 1}, and this Trimtab has ABI {VERSION}"
    assert answer("plugins", "--plugin-dir", tmp_path)["refused"] == [{"file": str(library), "reason": reason}]
    assert reason in run(TRIMTAB, "check", "--config", select_old_plugins(tmp_path), status=2).stderr
    assert [rule["fault"] for rule in answer("check", "--plugin", library, status=1)["rules"]] == [reason]
