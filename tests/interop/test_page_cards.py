"""What a card of the approvals page shows, in real Chromium. Screenshots are left in target/interop/screenshots."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.approvals_page import SETTINGS, Card, places, serving
from support.desk import Desk, ticket

MARKUP = """</pre><img src=x onerror="alert(1)"><script>alert(2)</script> """ + "unbroken" * 20
HEBREW, ARABIC = "\u05e9\u05dc\u05d5\u05dd", "\u0645\u0631\u062d\u0628\u0627"

# The characters of a line as they are drawn, from left to right.
AS_DRAWN = """line => {
    const drawn = [];
    const texts = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
    for (let text; (text = texts.nextNode()); ) {
        for (let at = 0; at < text.length; at++) {
            const range = new Range();
            range.setStart(text, at);
            range.setEnd(text, at + 1);
            drawn.push([range.getBoundingClientRect().x, text.data[at]]);
        }
    }
    return drawn.sort(([a], [b]) => a - b).map(([, character]) => character).join("");
}"""


@pytest.fixture
def desk(tmp_path, backend):
    desk = Desk(tmp_path, backend, f"sqlite://{tmp_path}/state.db")
    desk.configure(SETTINGS)
    return desk


@pytest.fixture
def site(desk, new_tab):
    with serving(desk, new_tab) as site:
        yield site


def deny_long_ago(site, desk, id, reason):
    """Until a denial has run out, asking again only gives that denial."""
    site.decide(id, "deny", reason=reason)
    with closing(sqlite3.connect(desk.folder / "state.db")) as database, database:
        database.execute("UPDATE mcpgen_approvals SET expires_at = requested_at WHERE id = ?", [id])


def test_a_card_says_what_is_asked_and_why_and_markup_stays_text(site):
    work = site.work("Order <b>toner</b>")
    site.question(site.work(), "Which <img src=x> printer?")
    id = site.ask(MARKUP, _work=work)
    tab = site.enter()
    card = Card(tab, id)
    for fact in ["open_ticket", "write", "Open a ticket", "POST /{tenant}/tickets", "Which <img src=x> printer?"]:
        assert fact in tab.text
    assert card.at("time >> nth=0").getAttribute("datetime") == site.api(f"approvals/{id}")["requested_at"]
    assert card.at("a:has-text('<b>toner</b>')").getAttribute("href") == f"?view=work&work={work}"
    assert json.loads(card.at("pre").textContent()) == ticket(MARKUP)[1]
    assert tab.at("main :is(img, script)").count() == 0


def test_a_card_says_that_the_same_call_was_denied_before(site, desk):
    denied = site.ask()
    deny_long_ago(site, desk, denied, "Wrong queue")
    again = site.ask()
    tab = site.enter()
    assert again != denied and "Denied before by unverified Ben" in tab.text and "Wrong queue" in tab.text
    Card(tab, again).at("text=Denied before").click()
    Card(tab, denied).says("Denied by unverified Ben")


def test_a_cleared_card_comes_back_only_if_it_waits_again(site):
    id = site.ask()
    site.decide(id, "deny")
    tab = site.enter("?show=all")
    tab.press("Clear decided", stays=True)
    Card(tab, site.ask("another")).says("Waits")
    assert id not in tab.text
    site.decide(id, "undo")
    Card(tab, id).says("Waits")


@pytest.mark.parametrize("repeats", [100, 20_000], ids=["listed", "fetched"])
def test_long_arguments_fold_and_are_shown_before_they_can_be_allowed(site, repeats):
    title = 'a "b"\n' * repeats
    id = site.ask(title)
    tab = site.enter()
    tab.device().setViewportSize({"width": 375, "height": 667})
    card = Card(tab, id)
    assert r'"a \"b\"\na \"b\"\n' in card.at("pre").textContent()
    card.click("Allow", times=2)
    card.says("folded")
    assert site.status(id) == "pending"

    card.at("button:has-text('Show all')").click()
    opened = places(tab)
    card.at(".allow[aria-disabled=false]").waitFor()
    assert places(tab) == opened and opened[0][3] < 667 - tab.at(".bar").boundingBox()["height"]
    assert json.loads(card.at("pre").textContent()) == ticket(title)[1]
    card.click("Allow")
    card.says("Allowed")


def test_text_reads_in_its_own_direction_and_hides_nothing(site):
    work = site.work("pay\u202e 100\u200b")
    arguments = {"tenant": HEBREW, "body": {"queue": 1, "title": ARABIC}}
    scripts = site.agent.error("open_ticket", arguments)["approval"]
    hidden = site.ask("a\u202eb\u200bc\U000e0041", _work=work)
    english = site.ask(f"{HEBREW} pay 100 to Ada")
    tab = site.enter()

    line = Card(tab, scripts).at("pre")
    assert line.evaluate(AS_DRAWN) == line.textContent().replace(HEBREW, HEBREW[::-1]).replace(ARABIC, ARABIC[::-1])
    assert '100 to Ada"' in Card(tab, english).at("pre").evaluate(AS_DRAWN)
    assert r"a\u202eb\u200bc\udb40\udc41" in Card(tab, hidden).at("pre").evaluate(AS_DRAWN)
    assert Card(tab, hidden).at("a:has-text('pay')").evaluate(AS_DRAWN) == "payU+202E 100U+200B"


def test_two_hundred_calls_fit_a_phone_and_a_desktop(desk, new_tab):
    tokens = [desk.token(name, "--role", "write") for name in ("support-bot", "triage", "ci")]
    with serving(desk, new_tab) as site:
        agents = [site.replica.client(token) for token in tokens]
        work = agents[0].data("work_create", {"objective": "Clear the printer queue on floor 3"})["id"]
        first = agents[0].error(*ticket("The printer is jammed", _work=work))["approval"]
        deny_long_ago(site, desk, agents[2].error("delete_tenants", {})["approval"], "Not during office hours")
        agents[2].error("delete_tenants", {})
        agents[1].error(*ticket(f"{HEBREW}, {ARABIC}: " + "The toner is low again. " * 40))
        for number in range(198):
            agents[number % 3].error(*ticket(f"Replace laptop {number}"))
        tab = site.enter()
        Card(tab, first).click("Allow")
        Card(tab, first).at(".deny[aria-disabled=false]").waitFor()
        Card(tab, first).says("Allowed")
        tab.at("text=200 waiting").waitFor()
        assert tab.at("article >> nth=50").boundingBox()["height"] < 200
        tab.photograph("approvals", whole=False)
