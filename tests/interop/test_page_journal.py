"""The journal and a work on the approvals page, in real Chromium."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.approvals_page import serving
from support.desk import READ, Desk, ticket
from support.replica import bearer, eventually, fetch

TOKEN = "the-token-of-the-approver-ann"
SETTINGS = f"""
policy.approve = ['open_ticket']
works.enabled = true
auth.roles.audit = {{ decides = ['*'], reads_journal = ['*'] }}
approvals.approvers.ann = {{ token = '{TOKEN}', roles = ['audit'] }}
"""
ROWS = ".entries details"
MARKUP = """<img src=x onerror="alert(1)"> שלום\u200b """ + "unbroken" * 12


@pytest.fixture
def desk(request, tmp_path, backend):
    is_shared = getattr(request, "param", "") == "postgres"
    state = request.getfixturevalue("postgres").new_database() if is_shared else f"sqlite://{tmp_path}/state.db"
    made = Desk(tmp_path, backend, state)
    made.configure(SETTINGS)
    return made


@pytest.fixture
def tokens(desk):
    return {name: desk.token(name, "--role", "write") for name in ("ci", "other")}


@pytest.fixture
def site(desk, tokens, new_tab):
    """On PostgreSQL, it has two replicas and a path."""
    with serving(desk, new_tab) as site:
        yield site


@pytest.fixture
def server(site):
    return site.replica


@pytest.fixture
def ci(server, tokens):
    return server.client(tokens["ci"])


@pytest.fixture
def visit(new_tab, site):
    with closing(new_tab()) as tab:

        def signed_in(query="view=journal"):
            tab.open(f"{site.url}/?{query}")
            tab.fill("Approvals token", TOKEN)
            tab.press("Sign in", stays=True)
            return tab

        yield signed_in


def post(server, path, **body):
    assert fetch(f"{server.origin}/approvals/api/{path}", body, bearer(TOKEN)).status == 200


def shows(tab, *tools):
    eventually(lambda: tab.at(f"{ROWS} summary > b").allTextContents() == list(tools))


def top(tab, selector):
    return tab.at(selector).boundingBox()["y"]


@pytest.mark.parametrize("desk", ["sqlite", "postgres"], indirect=True)
def test_a_call_is_one_row_that_follows_it_from_request_to_outcome(server, ci, visit):
    approval = ci.error(*ticket(MARKUP))["approval"]
    tab = visit("view=journal&outcome=needs_approval&caller=CI")
    tab.at(f"{ROWS} summary").click()
    assert tab.at(".verdict").textContent() == ""

    post(server, f"approvals/{approval}", decision="deny", reason="Wrong queue")
    tab.at(".outcome:has-text('denied')").waitFor()
    post(server, f"approvals/{approval}", decision="allow")
    ci.data(*ticket(MARKUP, _approval=approval))
    tab.at(".outcome :text-is('ok')").waitFor()
    assert tab.at(".caller").textContent() == "Requested by token:ci"
    assert tab.at(".verdict").textContent() == "Allowed by verified approver:ann"
    steps = tab.at(f"{ROWS}[open] .steps b").allTextContents()
    assert [step.strip() for step in steps] == ["Held for approval", "Denied", "Allowed", "Called"]
    assert "Wrong queue" in tab.text and "U+200B" in tab.text
    assert tab.at("main img").count() == 0


def test_filters_live_in_the_address_and_back_undoes_them(server, tokens, ci, visit):
    approval = ci.error(*ticket())["approval"]
    server.client(tokens["other"]).data(*READ)
    tab = visit()
    page = tab.device()
    shows(tab, "list_tickets", "open_ticket")
    tab.fill("Caller", "Ci")
    shows(tab, "open_ticket")
    tab.at("[name=outcome]").selectOption("ok")
    tab.at(":text('No entries match')").waitFor()
    assert tab.url.endswith("?view=journal&caller=Ci&outcome=ok")

    page.evaluate("() => history.back()")
    shows(tab, "open_ticket")
    assert tab.at("[name=outcome]").inputValue() == ""
    page.evaluate("() => history.back()")
    shows(tab, "list_tickets", "open_ticket")

    for name, value, found in [
        ("tool", "LIST", ["list_tickets"]),
        ("approval", approval, ["open_ticket"]),
        ("work", "work_none", []),
        ("since", "2999-01-01T00:00", []),
        ("until", "2001-01-01T00:00", []),
    ]:
        tab.at(f"[name={name}]").fill(value)
        shows(tab, *found)
        eventually(lambda name=name: f"&{name}=" in page.url())
        tab.open(tab.url)
        tab.at(".entries-bar :text('entr')").waitFor()
        shows(tab, *found)
        assert tab.at(f"[name={name}]").inputValue() == value
        tab.open(f"{server.origin}/approvals/?view=journal")


def test_a_running_call_ends_in_place(backend, ci, visit):
    answered = threading.Event()
    backend.answer = lambda _: (answered.wait(60) and 200, {})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ci.data, *READ)
        tab = visit()
        tab.at(".outcome:has-text('unknown')").click()
        assert "it still runs" in tab.text
        answered.set()
        running.result()
    tab.at(f"{ROWS}[open] .outcome :text-is('ok')").waitFor()
    assert "it still runs" not in tab.text
    # Once nobody reads the list, what is new comes by itself.
    tab.open(tab.url)
    tab.device("mouse").move(0, 0)
    shows(tab, "list_tickets")
    ci.error(*ticket())
    shows(tab, "open_ticket", "list_tickets")


def test_new_entries_leave_the_reader_where_they_are(server, ci, visit):
    approval = ci.error(*ticket())["approval"]
    for _ in range(55):
        ci.data(*READ)
    tab = visit()
    shows(tab, *["list_tickets"] * 50)
    tab.press("Show older", stays=True)
    shows(tab, *["list_tickets"] * 55, "open_ticket")
    assert not tab.at(".older").isVisible()
    row = f"{ROWS}:has-text('open_ticket')"
    tab.at(f"{row} summary").click()
    tab.at(f"{row} pre").selectText()
    tab.at(f"{row} summary").focus()
    place = "() => [scrollY, String(getSelection()), document.activeElement.querySelector('b')?.textContent]"
    before = tab.device().evaluate(place), top(tab, row)
    assert before[0][0] > 0 and "Jam" in before[0][1] and before[0][2] == "open_ticket"

    # More than a page of them, so that none of the rows is among the newest.
    for _ in range(60):
        ci.data(*READ)
    post(server, f"approvals/{approval}", decision="allow")
    tab.at(f"{row}[open] .outcome:has-text('allowed')").waitFor()
    tab.at(":text('Show 60 new')").waitFor()
    assert (tab.device().evaluate(place), top(tab, row)) == before

    tab.press("Show 60 new", stays=True)
    shows(tab, *["list_tickets"] * 115, "open_ticket")


def test_a_flood_of_new_entries_leaves_no_gap(ci, visit):
    ci.error(*ticket())
    tab = visit()
    tab.at(f"{ROWS} summary").click()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: ci.error("get_export", {}), range(520)))
    tab.at(":text('Show 500+ new')").waitFor()
    shows(tab, "open_ticket")
    tab.press("Show 500+ new", stays=True)
    tab.press("Show older", stays=True)
    shows(tab, *["get_export"] * 520, "open_ticket")


def test_a_search_goes_on_through_a_long_journal(tmp_path, desk, ci, visit):
    ci.error(*ticket())
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        database.execute("UPDATE sqlite_sequence SET seq = 200000")
    ci.data(*READ)
    assert [entry["id"] for entry in desk.journal("--entries", "--last", "2")] == [1, 200001]
    shows(visit("view=journal&tool=open"), "open_ticket")


def test_a_work_shows_its_calls_questions_and_answers(server, ci, visit):
    work = ci.data("work_create", {"objective": "Order <b>toner</b> for the third floor"})["id"]
    ci.data(READ[0], {**READ[1], "_work": work})
    ci.data(*READ)
    approval = ci.error(*ticket(MARKUP, _work=work))["approval"]
    post(server, f"approvals/{approval}", decision="allow", reason="Asked for by support")
    ci.data(*ticket(MARKUP, _work=work, _approval=approval))
    question = ci.data("ask_user", {"_work": work, "question": "Which <img src=x> printer?"})["call_id"]
    tab = visit()
    tab.at(f"{ROWS}:has-text('work created: Order')").waitFor()
    tab.at(f"{ROWS} summary:has-text('open_ticket')").click()
    tab.photograph("journal")

    tab.at(f"{ROWS}[open] a:has-text('{work}')").click()
    shows(tab, "open_ticket", "list_tickets")
    for text in ("Order <b>toner</b>", "waiting input", "Which <img src=x> printer?", "Not answered yet"):
        assert text in tab.text
    post(server, f"questions/{question}", answer="The blue one")
    ci.data("work_complete", {"_work": work, "summary": "Ordered two"})
    tab.at(".state:has-text('completed')").waitFor()
    assert "Answered by verified approver:ann" in tab.text and "The blue one" in tab.text and "Ordered two" in tab.text
    tab.photograph("work")

    tab.open(f"{server.origin}/approvals/?view=work&work=work_none")
    tab.at(":text('This work does not exist')").waitFor()
