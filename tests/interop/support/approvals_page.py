"""The approvals page of a running help desk, and the people and agents around it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from .browser import Remote, Tab
from .desk import Desk, ticket
from .nginx import nginx
from .replica import Replica, bearer, fetch

TOKEN = "the-token-of-the-page"
SETTINGS = f"""
state.name = 'Help desk'
policy.approve = ['open_ticket', 'delete_*']
approvals.token = '{TOKEN}'
works.enabled = true
"""
PREFIX = "/team/desk"

# Where every card and control is on the page. Undo has its place while it is invisible too.
PLACES = """all => all.map((one) => {
    const { x, y, width, height } = one.getBoundingClientRect();
    return [x, y + scrollY, width, height];
})"""


class Site:
    """With several replicas, the agents and the bot use the last, and the page takes turns."""

    def __init__(self, url: str, replica: Replica, new_tab: Callable[[], Tab]) -> None:
        self.url = url
        self.replica = replica
        self.agent = replica.client()
        self._new_tab = new_tab

    def ask(self, title: str = "Jam", **more: Any) -> str:
        return str(self.agent.error(*ticket(title, **more))["approval"])

    def work(self, objective: str = "Tidy up") -> str:
        return str(self.agent.data("work_create", {"objective": objective})["id"])

    def question(self, work: str, question: str = "Which printer?") -> str:
        return str(self.agent.data("ask_user", {"_work": work, "question": question})["call_id"])

    def api(self, path: str, body: Any = None) -> Any:
        response = fetch(f"{self.replica.origin}/approvals/api/{path}", body, bearer(TOKEN))
        assert response.status == 200, response.text
        return response.json()

    def decide(self, id: str, decision: str, **more: Any) -> None:
        """Ben does, through the API."""
        self.api(f"approvals/{id}", {"decision": decision, "by": "Ben", **more})

    def status(self, id: str) -> str:
        return str(self.api(f"approvals/{id}")["status"])

    def enter(self, query: str = "", name: str = "Ada") -> Tab:
        tab = self._new_tab()
        tab.open(self.url + query)
        tab.fill("Approvals token", TOKEN)
        tab.press("Sign in", stays=True)
        tab.fill("Your name", name)
        tab.press("Continue", stays=True)
        tab.at(".bar >> text=waiting").waitFor()
        return tab


class Card:
    def __init__(self, tab: Tab, text: str) -> None:
        self._tab = tab
        self._selector = f"article:has-text('{text}')"

    def at(self, selector: str) -> Remote:
        return self._tab.at(f"{self._selector} >> {selector}")

    def click(self, button: str, times: int = 1) -> None:
        """Clicks as a person does, without waiting for the button to be enabled."""
        self.at(f"button:text-is('{button}')").click({"force": True, "clickCount": times})

    def says(self, words: str) -> None:
        self.at(f".status:has-text('{words}')").waitFor()


def places(tab: Tab) -> Any:
    return tab.at("article, article :is(button, input, textarea):not([hidden])").evaluateAll(PLACES)


@contextmanager
def serving(desk: Desk, new_tab: Callable[[], Tab]) -> Iterator[Site]:
    """On PostgreSQL there are two replicas, which nginx serves under a path."""
    with ExitStack() as stack:
        replica = stack.enter_context(desk.serve())
        base = replica.origin
        if desk.state and desk.state.startswith("postgres"):
            first, replica = replica, stack.enter_context(desk.serve())
            servers = "".join(f"server {it.origin.removeprefix('http://')};" for it in (first, replica))
            proxy = f"location {PREFIX}/ {{ proxy_pass http://replicas/; proxy_set_header Host $http_host; }}"
            base = stack.enter_context(nginx(proxy, f"upstream replicas {{ {servers} }}")) + PREFIX
        yield Site(f"{base}/approvals", replica, lambda: stack.enter_context(closing(new_tab())))
