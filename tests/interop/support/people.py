"""Somebody with an account at Gitea, a browser and MCP clients."""

import base64
import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from .browser import Tab
from .clients import Application, Client, Remote, connect
from .recipe import Site
from .replica import bearer, fetch
from .servers import PASSWORD

_numbers = itertools.count(1)


class Person:
    def __init__(self, name: str, site: Site, tab: Tab, domain: str = "example.com") -> None:
        self.site, self.tab = site, tab
        self.login = f"{name}{next(_numbers)}"
        account = {"username": self.login, "email": f"{self.login}@{domain}", "password": PASSWORD}
        made = fetch(self._api("/admin/users"), {**account, "must_change_password": False}, bearer(site.gitea.token))
        self.caller = f"person:{made.json()['id']}"
        self.key = self.new_key()
        # The text of each consent page that they were shown, and each token that their clients got.
        self.consents: list[str] = []
        self.tokens: list[str] = []

    def ask_gitea(self, path: str, body: Any = None, method: str = "") -> Any:
        """With their password, past mcpgen."""
        basic = base64.b64encode(f"{self.login}:{PASSWORD}".encode()).decode()
        reply = fetch(self._api(path), body, {"authorization": f"Basic {basic}"}, method)
        assert reply.status < 300, reply.text
        return reply.text and reply.json()

    def new_key(self) -> str:
        wanted = {"name": "mcp", "scopes": ["write:user", "write:repository", "write:issue"]}
        return str(self.ask_gitea(f"/users/{self.login}/tokens", wanted)["sha1"])

    @contextmanager
    def using(self, client: str, name: str = "", document: str | None = None) -> Iterator[Client]:
        """One of the official clients, which knows the server's address alone, once it has signed in."""
        application = Application(name or client, self._consent, document)
        with connect(Remote(self.site.url, {}, application, self.site.authority), client=client) as connected:
            self.tokens += connected.tokens()
            yield connected
            self.tokens += connected.tokens()

    def prove(self, button: str) -> None:
        """Presses a button of the server's page, and shows who they are in the way that the site wants."""
        if self.site.method == "token":
            self.tab.fill("API key", self.key)
        self.tab.press(button)
        if self.tab.url.startswith(f"{self.site.gitea.url}/user/login"):
            self.tab.fill("Username", self.login)
            self.tab.fill("Password", PASSWORD)
            self.tab.press("Sign In")
        if self.tab.url.startswith(f"{self.site.gitea.url}/login/oauth/authorize"):
            self.tab.press("Authorize")

    def revoke_at_gitea(self) -> None:
        """Takes back what the server holds. They then have a new key to paste."""
        if self.site.method == "token":
            self.ask_gitea(f"/users/{self.login}/tokens/mcp", method="DELETE")
            self.key = self.new_key()
            return
        self.tab.open(f"{self.site.gitea.url}/user/settings/applications")
        self.tab.press("Revoke", stays=True)
        self.tab.press("Yes")
        assert self.site.name not in self.tab.text

    def tokens_issued_by_gitea(self) -> int:
        query = "SELECT counter FROM oauth2_grant JOIN user ON user.id = user_id WHERE name = ?"
        with closing(sqlite3.connect(f"file:{self.site.gitea.database}?mode=ro", timeout=60, uri=True)) as database:
            return int(database.execute(query, [self.login]).fetchone()[0])

    def _consent(self, url: str) -> None:
        self.tab.open(url)
        self.consents.append(self.tab.text)
        self.prove("Allow")
        assert "You can close this tab" in self.tab.text, f"{self.tab.url}\n{self.tab.text}"

    def _api(self, path: str) -> str:
        return f"{self.site.gitea.url}/api/v1{path}"
