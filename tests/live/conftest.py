"""Fixtures for the live tests. Run them with `./dev test`, or `./dev test live -k NAME`."""

import importlib.util
import os
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from fake_google import Google
from harness import Lab, on_loopback


def open_lab() -> Iterator[Lab]:
    if not on_loopback():
        pytest.skip("live tests run only under scripts/on-loopback")
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    with Lab() as opened:
        yield opened


lab = pytest.fixture(open_lab, name="lab")
# For a head that the tests of one file share.
module_lab = pytest.fixture(open_lab, name="module_lab", scope="module")


@pytest.fixture
def google(lab: Lab) -> Iterator[Google]:
    with Google() as emulator:
        yield emulator


@pytest.fixture
def gcs(lab: Lab) -> Iterator[Any]:
    # It needs Ray, without which `lab` has skipped the test.
    from fake_gcs import FakeGcs

    with FakeGcs() as emulator:
        yield emulator


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: Any) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
    elif report.failed:
        for name, value in item.funcargs.items():
            if isinstance(value, Lab):
                report.sections.append((f"logs of {name}", value.logs()))
    return report
