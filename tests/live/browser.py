"""Headless Chromium, driven over WebDriver."""

import base64
import json
import os
import re
import shutil
import urllib.error
import urllib.request
from typing import Any

from harness import PATIENCE_S, Lab, free_port, wait_until

TAB, ENTER, LEFT = "\ue004", "\ue007", "\ue012"
QUIET = ["--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"]


class Browser:
    """It ends with its lab."""

    def __init__(self, lab: Lab) -> None:
        port = free_port()
        lab.start("chromedriver", ["chromedriver", f"--port={port}"]).wait_for("started successfully")
        flags = ["--headless", "--disable-gpu", "--disable-sync", "--lang=en-US", *QUIET]
        flags.append(f"--user-data-dir={lab.folder}/chromium")
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        self.url = f"http://127.0.0.1:{port}/session"
        self.url += "/" + self.post("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def post(self, path: str, /, **body: object) -> Any:
        return self.call(path, json.dumps(body).encode())

    def call(self, path: str, body: bytes | None = None) -> Any:
        try:
            with urllib.request.urlopen(self.url + path, body, timeout=PATIENCE_S) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as error:
            raise RuntimeError(json.load(error)["value"]["message"]) from None

    def open(self, address: str, width: int = 1200, height: int = 900, scheme: str = "light") -> None:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.post("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=screen)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.post("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params=media)
        self.post("/url", url="about:blank")
        self.errors()
        self.post("/url", url=f"http://{address}/")

    def evaluate(self, expression: str) -> Any:
        return self.post("/execute/sync", script=f"return {expression}", args=[])

    def text(self, selector: str = "body") -> str:
        return str(self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText ?? ''"))

    def wait_for(self, selector: str, text: str) -> None:
        wait_until(lambda: text in self.text(selector), f"{selector} to show {text!r}", every=0.25)

    def element(self, selector: str) -> str:
        (reference,) = self.post("/element", using="css selector", value=selector).values()
        return f"/element/{reference}"

    def click(self, selector: str) -> None:
        self.post(self.element(selector) + "/click")

    def enter(self, selector: str, text: str) -> None:
        self.post(self.element(selector) + "/value", text=text + "\n")

    def press(self, *keys: str) -> None:
        """Types at whatever has the focus."""
        strokes = [{"type": way, "value": key} for key in "".join(keys) for way in ("keyDown", "keyUp")]
        self.post("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def tab_to(self, selector: str) -> None:
        for _ in range(100):
            self.press(TAB)
            if self.has_focus(selector):
                return
        raise AssertionError(f"the Tab key does not reach {selector}")

    def has_focus(self, selector: str) -> bool:
        return bool(self.evaluate(f"document.activeElement.matches({json.dumps(selector)})"))

    def point_at(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        origin = self.post("/element", using="css selector", value=selector)
        move = {"type": "pointerMove", "origin": origin, "x": 0, "y": 0}
        self.post("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": [move]}])

    def count(self, selector: str) -> int:
        return int(self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length"))

    def assert_sound(self) -> None:
        """No error, no text that became markup, nothing wider than the screen, and no value that went astray."""
        errors = self.errors()
        assert not errors, errors
        assert self.count("img") == 0
        assert self.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
        text = self.evaluate("document.querySelector('main').textContent")
        assert not re.search(r"undefined|NaN|null|Invalid Date|\[object", text), text

    def errors(self) -> list[str]:
        """Since the last call: exceptions, failed requests and breaches of the content security policy."""
        return [entry["message"] for entry in self.post("/se/log", type="browser")]

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("/screenshot"))
