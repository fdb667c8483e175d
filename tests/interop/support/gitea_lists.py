"""Fills a Gitea server, and reads its lists without mcpgen."""

import base64
import json
import urllib.error
import urllib.request
from dataclasses import dataclass
from email.message import Message
from itertools import count
from typing import Any

from .servers import USER, Server

# A page has 30 items.
MANY = 33
# For the parameters that a list requires.
VALUES: dict[str, str | int] = {
    "owner": USER,
    "username": USER,
    "repo": "full",
    "org": "org0",
    "index": 1,
    "id": 1,
    "sha": "main",
    "ref": "main",
    "q": "n",
    "pageName": "Page0",
}


@dataclass(frozen=True)
class Listed:
    route: str
    arguments: dict[str, str | int]
    takes_limit: bool
    total: int
    items: set[str]


def fill(gitea: Server) -> None:
    repo, text = f"/repos/{USER}/full", base64.b64encode(b"text").decode()
    _send(gitea, "POST", "/user/repos", {"name": "full", "auto_init": True, "default_branch": "main"})
    for number in range(MANY):
        name, label = f"n{number}", {"name": f"n{number}", "color": "#00aabb"}
        # An inactive hook sends nothing.
        hook = {"type": "gitea", "active": False, "config": {"url": f"{gitea.url}/{name}", "content_type": "json"}}
        user = {"username": name, "email": f"{name}@example.com", "password": "a-password-1"}
        for method, path, body in [
            ("POST", "/admin/users", user),
            ("POST", "/orgs", {"username": f"org{number}"}),
            ("POST", "/orgs/org0/teams", {"name": name, "permission": "read", "units": ["repo.code"]}),
            ("POST", "/orgs/org0/labels", label),
            ("POST", "/orgs/org0/hooks", hook),
            ("POST", "/orgs/org0/repos", {"name": name}),
            ("PUT", f"/orgs/org0/actions/secrets/{name}", {"data": "x"}),
            ("POST", f"/orgs/org0/actions/variables/{name}", {"value": "x"}),
            ("PUT", f"/teams/1/members/{name}", None),
            ("PUT", f"/user/following/{name}", None),
            ("PUT", f"/user/starred/org0/{name}", None),
            ("POST", "/user/hooks", hook),
            ("POST", "/user/applications/oauth2", {"name": name, "redirect_uris": [gitea.url]}),
            ("POST", f"/user/actions/variables/{name}", {"value": "x"}),
            ("PUT", f"{repo}/collaborators/{name}", {}),
            ("POST", f"{repo}/labels", label),
            ("POST", f"{repo}/milestones", {"title": name}),
            ("POST", f"{repo}/hooks", hook),
            ("POST", f"{repo}/issues", {"title": name}),
            ("POST", f"{repo}/issues/1/comments", {"body": name}),
            ("POST", f"{repo}/issues/1/times", {"time": 60}),
            ("POST", f"{repo}/statuses/main", {"context": name, "state": "success"}),
            ("POST", f"{repo}/releases", {"tag_name": name}),
            ("POST", f"{repo}/wiki/new", {"title": f"Page{number}", "content_base64": text}),
        ]:
            _send(gitea, method, path, body)


def lists_with_a_total(gitea: Server) -> list[Listed]:
    """Every GET of the description that can be called with VALUES, and answers with a total."""
    with urllib.request.urlopen(f"{gitea.url}/swagger.v1.json") as reply:
        paths = json.load(reply)["paths"]
    found = []
    for template, methods in paths.items():
        parameters = methods.get("get", {}).get("parameters", [])
        required = {parameter["name"]: parameter["in"] for parameter in parameters if parameter.get("required")}
        if "get" not in methods or not set(required) <= set(VALUES):
            continue
        arguments = {name: VALUES[name] for name in required}
        query = "".join(f"{name}={VALUES[name]}&" for name, place in required.items() if place == "query")
        target = f"{template.format(**VALUES)}?{query}"
        try:
            total = _send(gitea, "GET", target)[0]["X-Total-Count"]
        except urllib.error.HTTPError:
            continue
        if total is not None:
            takes_limit = any(parameter["name"] == "limit" for parameter in parameters)
            found.append(Listed(f"GET {template}", arguments, takes_limit, int(total), _all_items(gitea, target)))
    return found


def items_of(page: Any) -> list[Any]:
    if isinstance(page, dict):
        page = next((member for member in page.values() if isinstance(member, list)), None)
    return page or []


def identity(item: Any) -> str:
    if not isinstance(item, dict):
        return str(item)
    return str([item[key] for key in ("id", "sha", "name", "title") if key in item] or item)


def _all_items(gitea: Server, target: str) -> set[str]:
    """Asks for pages until one has nothing new."""
    items: set[str] = set()
    for page in count(1):
        body = json.loads(_send(gitea, "GET", f"{target}page={page}&limit=50")[1])
        new = set(map(identity, items_of(body))) - items
        if not new:
            break
        items |= new
    return items


def _send(gitea: Server, method: str, path: str, body: object = None) -> tuple[Message, bytes]:
    headers = {"Authorization": f"token {gitea.token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(
        urllib.request.Request(f"{gitea.url}/api/v1{path}", data, headers, method=method)
    ) as reply:
        return reply.headers, reply.read()
