"""Building plugins as their authors would."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import PATIENCE_S, ROOT, TRIMTAB

ABI_TESTS = ROOT / "tests/abi"


def run(
    *command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None, status: int = 0
) -> subprocess.CompletedProcess[str]:
    ended = subprocess.run(
        command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True, timeout=5 * PATIENCE_S
    )
    assert ended.returncode == status, f"{command} gave {ended.returncode}:\n{ended.stdout}{ended.stderr}"
    return ended


def answer(*arguments: str | Path, cwd: Path | None = None, status: int = 0, program: Path = TRIMTAB) -> Any:
    return json.loads(run(program, *arguments, "--format", "json", cwd=cwd, status=status).stdout)


def build_old_plugins(folder: Path, *flags: str, release: str = "1") -> Path:
    """By clang, where the host is built by g++, and against frozen headers alone."""
    library = folder / "old.so"
    source = ABI_TESTS / "every_kind.c"
    run("clang-16", "-shared", "-fPIC", "-Wall", "-Werror", "-I", ABI_TESTS / release, *flags, source, "-o", library)
    return library


def select_old_plugins(folder: Path, flaws: Mapping[str, str] | None = None, more: str = "") -> Path:
    """A configuration, with a flaw for some kinds."""
    headers = {"policy": "[policy]", "scorer": "[[scorers]]", "provider": "[providers.p]", "cluster": "[cluster]"}
    config = folder / "trimtab.toml"
    config.write_text(
        f'name = "test"\nstate_dir = "state"\nplugin_dirs = ["."]\n{more}\n'
        "node_types.cheap = { resources = { CPU = 4 }, price = 1 }\n"
        "node_types.dear = { resources = { CPU = 4 }, price = 2 }\n"
        + "".join(f'{head}\nplugin = "old"\nflaw = "{(flaws or {}).get(kind, "")}"\n' for kind, head in headers.items())
    )
    return config
