"""The recipe of docs/guides/sign-in.md, read from that page and run: two replicas on PostgreSQL, behind nginx."""

import json
import secrets
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from . import product
from .certificates import certify
from .commands import run
from .manual import examples, replaced
from .nginx import nginx
from .replica import Replica, Response, bearer, eventually, fetch, listening
from .servers import Server, free_port

PAGE = "guides/sign-in.md"


class Site:
    """Its name is `localhost` and Gitea's is 127.0.0.1, so that a browser takes them for two sites."""

    def __init__(self, folder: Path, method: str, gitea: Server, state: str) -> None:
        self.folder, self.method, self.gitea, self.state = folder, method, gitea, state
        self.port, self.replica_ports = free_port(), [free_port(), free_port()]
        self.origin = f"https://localhost:{self.port}"
        self.issuer = f"{self.origin}/team"
        self.url = f"{self.issuer}/mcp"
        self.authority = folder / "ca.crt"
        certify(folder, "ca", "ca")
        certify(folder, "site", "localhost", "ca")

        self.name = f"mcpgen at {self.port}"
        self.env = {"MCPGEN_SECRET_KEY": secrets.token_hex(32), "MCPGEN_STATE": state, "MCPGEN_LOG": "debug"}
        # The operator is Gitea's administrator, and no call of a person may ever be made as that.
        self.env |= {"MCPGEN_TOKEN": gitea.token, "SSL_CERT_FILE": str(self.authority)}
        if method == "oauth":
            wanted = {
                "name": self.name,
                "confidential_client": True,
                "redirect_uris": [f"{self.issuer}/oauth/callback"],
            }
            made = fetch(f"{gitea.url}/api/v1/user/applications/oauth2", wanted, bearer(gitea.token)).json()
            self.env |= {"GITEA_CLIENT_ID": made["client_id"], "GITEA_CLIENT_SECRET": made["client_secret"]}

        self.replicas: list[Replica] = []
        self._running = ExitStack()
        self._earlier_log: list[Any] = []

    def start(self, more_settings: str = "") -> None:
        """Starts both replicas, in the place of any that run."""
        self.stop()
        settings, with_token = examples(PAGE, "toml")[:2]
        if self.method == "token":
            table = settings[settings.index("[auth.sign_in]") : settings.index("[[auth.sign_in.allow]]")]
            settings = settings.replace(table, with_token)
        settings = replaced(settings, {"https://git.example.com": self.gitea.url, "https://example.com": self.origin})
        (self.folder / "mcpgen.toml").write_text(settings + more_settings)
        for port in self.replica_ports:
            self.replicas.append(self._running.enter_context(listening(self._command("serve"), self.env, port)))

    def reload(self, changes: dict[str, str]) -> None:
        """Edits the settings, and has both replicas read them."""
        file = self.folder / "mcpgen.toml"
        file.write_text(replaced(file.read_text(), changes))

        def reloads() -> int:
            return sum(line["message"] == "settings reloaded" for line in self.log())

        expected = reloads() + len(self.replicas)
        for replica in self.replicas:
            replica.process.send_signal(signal.SIGHUP)
        eventually(lambda: reloads() == expected)

    def stop(self) -> None:
        self._earlier_log, self.replicas = self.log(), []
        self._running.close()

    def log(self) -> list[Any]:
        """Of every replica that has run."""
        return self._earlier_log + [line for replica in self.replicas for line in replica.log()]

    def run(self, *arguments: str) -> str:
        return run(*self._command(*arguments), env=self.env)

    def journal(self) -> list[Any]:
        return [json.loads(line) for line in self.run("journal", "--json").splitlines()]

    def post(self, message: Any, token: str) -> Response:
        return fetch(self.url, message, bearer(token), authority=self.authority)

    def publish(self, name: str, **document: Any) -> str:
        """Gives the address of a client ID metadata document, which the same nginx serves."""
        url = f"{self.origin}/clients/{name}.json"
        (self.folder / f"{name}.json").write_text(json.dumps({"client_id": url, **document}))
        return url

    def nginx_settings(self) -> str:
        documents = f"location /clients/ {{ alias {self.folder}/; default_type application/json; }}"
        changes = {
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/example.com": f"{self.folder}/site",
            "server_name example.com;": f"server_name localhost; {documents}",
            ":8081;": f":{self.replica_ports[0]};",
            ":8082;": f":{self.replica_ports[1]};",
        }
        return replaced(examples(PAGE, "nginx")[0], changes)

    def _command(self, *arguments: str) -> list[str | Path]:
        return [product.mcpgen(), *arguments, "--config", self.folder / "mcpgen.toml"]


@contextmanager
def deployed(folder: Path, method: str, gitea: Server, state: str) -> Iterator[Site]:
    """nginx runs, and the replicas wait for `start`."""
    site = Site(folder, method, gitea, state)
    with nginx("", site.nginx_settings()):
        try:
            yield site
        finally:
            site.stop()
