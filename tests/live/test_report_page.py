"""The simulator's report, in Chromium."""

import subprocess
import sys

from browser import Browser
from harness import ROOT, TRIMTAB, free_port, wait_until

MORE = """
[variants."/etc/trimtab/a_configuration_with_a_very_long_name_and_nowhere_to_break_it/production_cluster_eu_west.toml"]
max_workers = 0
changes = []
[variants.unpriced]
node_types.unpriced = { resources = { CPU = 4 }, priority = 1 }
"""
# Each piece of text that is outside the window or its own cell, and each figure that is not shown.
CUT = """[...document.querySelectorAll('h1, p, li, tbody th, td, figcaption, svg text')].filter(each => {
    const box = each.getBoundingClientRect()
    const spills = each instanceof HTMLElement && each.scrollWidth > each.clientWidth
    return !box.width || box.left < 0 || box.right > document.documentElement.clientWidth || spills
}).map(each => each.textContent)"""
COLOURS = """[getComputedStyle(document.body).backgroundColor,
    ...[...document.querySelectorAll('p, td, small, .better, .worse')].map(each => getComputedStyle(each).color)]"""
TAB, END = "\ue004", "\ue010"


def luminance(colour):
    """As WCAG defines it, plus the 0.05 of its contrast ratio."""
    shares = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    red, green, blue = (x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


def test_every_figure_can_be_read_at_any_width_in_the_dark_and_by_keyboard(lab):
    scenario = lab.folder / "scenario.toml"
    scenario.write_text((ROOT / "examples/scenarios/lowered-limit.toml").read_text() + MORE)
    command = [TRIMTAB, "simulate", scenario, "--seeds", "2", "--report", lab.folder / "index.html"]
    text = subprocess.check_output(command, text=True)
    port = free_port()
    serve = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", lab.folder, str(port)]
    lab.start("server", serve).wait_for("Serving")
    browser = Browser(lab)

    for width, scheme in (1200, "light"), (980, "dark"), (390, "light"), (360, "dark"):
        browser.open(f"127.0.0.1:{port}", width, 700, scheme)
        assert browser.evaluate("document.querySelectorAll('td').length") == 5 * 8
        assert browser.evaluate(CUT) == []
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page, *inks = map(luminance, browser.evaluate(COLOURS))
        assert (page < 0.5) == (scheme == "dark")
        assert min(max(page / ink, ink / page) for ink in inks) >= 4.5

    assert browser.evaluate("getComputedStyle(document.querySelector('td'), '::before').content") == '"Tasks done"'
    assert "is cheapest" in browser.text(".cheapest")
    assert browser.text(".cheapest") in text
    # Nothing needs a pointer: the marks are words, and the page itself is all that scrolls.
    assert "worse" in browser.text("table")
    keys = [{"type": kind, "value": key} for key in (TAB, END) for kind in ("keyDown", "keyUp")]
    browser.post("/actions", actions=[{"type": "key", "id": "keyboard", "actions": keys}])
    wait_until(lambda: browser.evaluate("scrollY + innerHeight + 1 >= document.body.scrollHeight"), "the page's end")
