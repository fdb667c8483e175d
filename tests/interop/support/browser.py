"""Real Chromium, used as a person uses it: by labels and buttons."""

import json
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from .commands import CHECKOUT, beside_packages, installed

SCREENSHOTS = CHECKOUT / "target/interop/screenshots"


def command(script: str) -> list[str | Path]:
    """Runs one of the scripts that drive Chromium."""
    beside_packages("support/chromium.mjs", "node")
    return ["node", beside_packages(script, "node"), installed("chromium") / "bin/chromium"]


class Remote:
    """An object of Playwright, whose methods take and give JSON."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args: self._call(method=method, args=args)


class Tab:
    """It has cookies of its own. A dialog, an uncaught error, or what a security policy blocks fails the test."""

    def __init__(self, node: subprocess.Popen[str]) -> None:
        self._node = node
        self._profile = uuid.uuid4().hex
        self.url = self.text = ""
        # Every address that it went to, also in passing.
        self.visited: list[str] = []

    def open(self, url: str) -> None:
        self._do("open", url=url)

    def fill(self, label: str, text: str) -> None:
        self._do("fill", label=label, text=text)

    def press(self, name: str, beside: str = "", stays: bool = False) -> None:
        """Presses a button, in the list item that has the text `beside`. Unless the page stays, waits for the next."""
        self._do("press", name=name, beside=beside, stays=stays)

    def at(self, selector: str) -> Remote:
        """Playwright's locator: `tab.at("article").count()`."""
        return Remote(partial(self._do, "playwright", selector=selector))

    def device(self, name: str = "") -> Remote:
        """Playwright's `mouse` or `keyboard`, or else its page."""
        return Remote(partial(self._do, "playwright", device=name))

    def disturb(self, method: str = "", fault: str = "") -> None:
        """From now on, the API's calls with this method lose their `request` or their `reply`. Without, none do."""
        self._do("disturb", method=method, fault=fault)

    def photograph(self, name: str, whole: bool = True) -> None:
        """Leaves screenshots for a phone and a desktop, light and dark. The page must fit each."""
        self._do("photograph", prefix=str(SCREENSHOTS / name), fullPage=whole)

    def close(self) -> None:
        """An open page would go on polling."""
        self.open("about:blank")

    def _do(self, operation: str, **params: Any) -> Any:
        assert self._node.stdin and self._node.stdout
        print(json.dumps([operation, {"profile": self._profile, **params}]), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline() or '{"thrown": "it exited"}')
        if "thrown" in answer:
            raise RuntimeError(f"Chromium, {operation}: {answer['thrown']}\nThe page last read:\n{self.text}")
        seen = answer["result"]
        self.url, self.text = seen["url"], seen["text"]
        self.visited += seen["visited"]
        assert seen["faults"] == [], self.url
        return seen.get("value")


@contextmanager
def chromium() -> Iterator[Callable[[], Tab]]:
    """Gives what opens a new tab."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command("support/browser.mjs"), stdin=pipe, stdout=pipe, text=True) as node:
        yield partial(Tab, node)
