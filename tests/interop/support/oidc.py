"""A real OpenID provider, and a person at its pages. They import a web font, so no browser opens them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any

import httpx2

from .commands import beside_packages
from .replica import fetch
from .servers import free_port, serving


@dataclass(frozen=True)
class Provider:
    url: str

    def seen(self) -> Any:
        """The counts that oidc/provider.mjs keeps."""
        return fetch(f"{self.url}/seen").json()

    def visit(self, url: str, name: str, agrees: bool = True) -> str:
        """Sends the first form of each page as the person `name`, and gives the text of the last page."""
        with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
            page = browser.get(url)
            for _ in range(10):
                form = _FirstForm(page.text)
                if form.action is None:
                    return page.text
                if not agrees and "login" in form.fields:
                    return browser.get(f"{page.url}/abort").text
                typed = {"login": name, "password": "any"} if "login" in form.fields else {}
                page = browser.post(page.url.join(form.action), data=form.fields | typed)
        raise AssertionError(f"the pages go on and on: {page.text}")


@contextmanager
def provider() -> Iterator[Provider]:
    """Knows the public client `laptop`, and registers any other."""
    port = free_port()
    with serving(["node", beside_packages("oidc/provider.mjs", "oidc"), str(port)], port):
        yield Provider(f"http://127.0.0.1:{port}")


class _FirstForm(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.action: str | None = None
        self.fields: dict[str, str] = {}
        self.feed(page.partition("</form>")[0])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.action = attributes.get("action", "")
        elif tag == "input" and "name" in attributes:
            self.fields[attributes["name"]] = attributes.get("value", "")
