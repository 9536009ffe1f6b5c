"""The status page in Chromium, before a stand-in for a large fleet and a long past."""

import json
import re

import pytest

from browser import ENTER, LEFT, Browser
from harness import Trimtab, free_port, wait_until
from stand_in import COST, StandIn

MARKUP = "<img src=x onerror=alert(1)>"
ROWS = "#workers tbody tr"


def worker(number):
    actor = {"kind": "actor", "name": f"Model{number}{MARKUP}", "job": "02000000", "count": 1, "resources": {"CPU": 1}}
    return {
        **{"id": f"{number:056x}", "machine": f"i/{number}", "type": "gpu", "zone": "east-1a", "price": 0.5},
        **{"state": "running", "state_s": 5, "age_s": number, "total": {"CPU": 8}, "available": {"CPU": number % 8}},
        **{"work": [actor], "kept_by": f"it holds the actor {actor['name']}"},
    }


@pytest.fixture(scope="module")
def browser(module_lab):
    return Browser(module_lab)


@pytest.fixture(scope="module")
def real_replies(module_lab):
    trimtab = Trimtab(module_lab, f"127.0.0.1:{free_port()}", "[node_types.small]\nresources = { CPU = 1 }\n")
    trimtab.start().wait_for("unreachable")
    replies = trimtab.get("/"), trimtab.get("/v1/status")
    trimtab.process.stop()
    return replies


@pytest.fixture
def daemon(real_replies):
    page, status = real_replies
    healthy = {"reachable": True, "in_charge": True, "alarms": [], "waiting_count": 0}
    steering = {"paused": False, "down": False, "protected": [], "draining": []}
    with StandIn(page, json.loads(status) | healthy | {"steering": steering}) as stand_in:
        yield stand_in


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_ten_thousand_workers_are_searched_sorted_and_steered_by_keyboard(daemon, browser, width, scheme):
    daemon.replies["/v1/nodes"] = {"nodes": [worker(number) for number in range(10_000)]}
    daemon.replies["/v1/nodes/i%2F4321"] = {"history": [{"time": 0, "state": "queued", "reason": f"bought {MARKUP}"}]}
    browser.open(daemon.address, width, scheme=scheme)
    browser.wait_for("#workers nav", "1 to 25 of 10,000")
    assert browser.count(ROWS) == 25 and browser.text(f"{ROWS} button") == "i/9999"
    browser.click("[data-action=turn][data-subject='1']")
    assert browser.text(f"{ROWS} button") == "i/9974"
    browser.click("[data-subject=Machine]")
    assert browser.text(f"{ROWS}:nth-child(11) button") == "i/10"
    browser.assert_sound()

    browser.click("#search")
    browser.press("EAST model4321")
    assert browser.count(ROWS) == 1
    browser.tab_to("[data-action=open]")
    browser.press(ENTER)
    browser.wait_for("#workers .details", f"queued: bought {MARKUP}")

    browser.tab_to("[data-action=protect]")
    daemon.status["steering"]["protected"] = ["i/4321"]
    browser.press(ENTER)
    browser.wait_for("#steering", "Protected: i/4321")
    assert browser.has_focus("[data-action=unprotect]")
    browser.tab_to("[data-action=drain]")
    for answer in ("dismiss", "accept"):
        browser.press(ENTER)
        browser.post(f"/alert/{answer}")
    wait_until(lambda: len(daemon.posts) >= 2, "the drain")
    assert daemon.posts == ["/v1/nodes/i%2F4321/protect", "/v1/nodes/i%2F4321/drain"]
    browser.assert_sound()


def test_a_button_asks_for_the_token_that_it_needs_and_says_why_it_failed(daemon, browser):
    daemon.token_for_posts = "sesame"
    daemon.replies["/v1/pause"] = {"error": "the journal cannot be written"}
    browser.open(daemon.address)
    browser.wait_for("#controls", "Pause")
    browser.click("#controls button")
    browser.wait_for("body", "asks for its API token")
    browser.enter("#token", "sesame")
    browser.wait_for("#outcome", "Could not pause: the journal cannot be written")


def test_the_page_is_not_green_under_an_alarm_and_an_outage_is_one_banner(daemon, browser):
    browser.open(daemon.address)
    browser.wait_for("#state.good", "In charge")
    daemon.status["alarms"] = ["Every boot fails."]
    browser.wait_for("#state.error", "Needs attention")
    daemon.status.update(reachable=False, alarms=["The cluster is unreachable."], now=daemon.status["now"] + 60)
    browser.wait_for("#state.error", "Cluster unreachable")
    assert browser.count("#alarms p") == 1 and "The loop last turned" in browser.text("#alarms")


def test_plots_mark_an_outage_and_update_under_the_pointer(daemon, browser):
    now = daemon.status["updated_at"]
    # Samples in an older file lack `reachable`.
    sample = {"machines": 2, "by_type": {"gpu": 2}, "cost_per_hour": 1, "waiting": 7}
    outage = sample | {"reachable": False, "waiting": None}
    times = {-120: sample, -80: outage, -40: sample | {"reachable": True}}
    daemon.replies["/v1/history"] = {"samples": [each | {"time": now + ago} for ago, each in times.items()]}
    browser.open(daemon.address, 360, scheme="dark")
    browser.wait_for("#plots", "cluster unreachable")
    waiting = "#plots figure:nth-child(2)"
    assert browser.count("path.outage") == 3 and browser.count(f"{waiting} .edge") == 2

    browser.point_at(f"{waiting} .plot")
    browser.wait_for(f"{waiting} figcaption", "unknown at")
    daemon.status.update(updated_at=now + 100, now=now + 100)
    browser.wait_for(f"{waiting} figcaption", "7 at")

    browser.tab_to(f"{waiting} .plot")
    browser.press(LEFT * 36)
    browser.wait_for(f"{waiting} figcaption", "unknown at")
    browser.assert_sound()


def test_money_is_plotted_by_day_and_savings_are_called_an_estimate(daemon, browser):
    days = [{"key": "2026-12-22", "cost": 11}, {"key": "2026-12-31", "cost": 1.5}]
    savings = {"total": 3.1, "rows": [{"key": "pacing", "cost": 3.1}]}
    daemon.replies[COST] = {"total": 12.5, "rows": days, "estimated_savings": savings}
    browser.open(daemon.address, 360)
    browser.wait_for("#spending", "12.50 in the last 30 days")
    assert "3.10, which is an estimate: pacing 3.10" in browser.text("#spending")
    assert browser.count("#spending rect") == 10
    browser.tab_to("#spending summary")
    browser.press(ENTER)
    assert re.search(r"Dec 31\s+1.50\s+Dec 30\s+0.00", browser.text("#spending table"))
    browser.assert_sound()
