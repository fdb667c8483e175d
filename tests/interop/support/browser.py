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


class Tab:
    """It has cookies of its own. A dialog, or anything that a page's security policy blocks, fails the test."""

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

    def photograph(self, name: str) -> None:
        """Leaves screenshots for a phone and a desktop, light and dark. The page must fit each."""
        self._do("photograph", prefix=str(SCREENSHOTS / name))

    def _do(self, operation: str, **params: Any) -> None:
        assert self._node.stdin and self._node.stdout
        print(json.dumps([operation, {"profile": self._profile, **params}]), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline() or '{"thrown": "it exited"}')
        if "thrown" in answer:
            raise RuntimeError(f"Chromium, {operation}: {answer['thrown']}\nThe page last read:\n{self.text}")
        seen = answer["result"]
        self.url, self.text = seen["url"], seen["text"]
        self.visited += seen["visited"]
        assert seen["faults"] == [], self.url


@contextmanager
def chromium() -> Iterator[Callable[[], Tab]]:
    """Gives what opens a new tab."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command("support/browser.mjs"), stdin=pipe, stdout=pipe, text=True) as node:
        yield partial(Tab, node)
