"""Deciding on the approvals page, in real Chromium: on SQLite, and on PostgreSQL with two replicas under a path."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.approvals_page import SETTINGS, Card, places, serving
from support.desk import ticket
from support.replica import eventually

PHONE = {"width": 375, "height": 667}


@pytest.fixture
def site(stateful_desk, new_tab):
    stateful_desk.configure(SETTINGS)
    with serving(stateful_desk, new_tab) as site:
        yield site


def middle(locator):
    box = locator.boundingBox()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}], ids=["phone", "desktop"])
def test_nothing_moves_whoever_decides_and_whatever_arrives_or_expires(site, size):
    work = site.work()
    asked = site.question(site.work())
    ids = [site.ask("0"), site.ask("1"), site.ask("2", _work=work), site.ask("3"), site.ask("4")]
    tab = site.enter()
    tab.device().setViewportSize(size)
    mine, theirs, expiring, aimed_at, _ = (Card(tab, id) for id in ids)
    before = places(tab)
    mine.click("Allow")
    mine.says("Allowed by unverified Ada")
    aimed_at.at("text=Allow").hover()
    pointer = middle(aimed_at.at("text=Allow"))

    site.decide(ids[1], "deny", reason="A long reason. " * 60)
    site.api(f"questions/{asked}", {"answer": "A long answer. " * 60, "by": "Ben"})
    site.agent.data(*ticket("0", _approval=ids[0]))
    site.agent.data("work_fail", {"_work": work, "reason": "Given up"})
    Card(tab, site.ask("late")).says("Waits until")
    theirs.says("Denied by unverified Ben")
    Card(tab, "Which printer?").says("Answered by unverified Ben")
    mine.says("The call was made")
    expiring.says("Expired")

    assert places(tab)[: len(before)] == before
    tab.device("mouse").click(*pointer)
    aimed_at.says("Allowed")
    assert [site.status(id) for id in ids] == ["spent", "denied", "expired", "allowed", "pending"]
    tab.press("Clear decided", stays=True)
    assert tab.at("article").count() == 2 and ids[4] in tab.text


def test_no_click_is_dropped_while_others_decide(site):
    ids = [site.ask(str(number)) for number in range(20)]
    tab = site.enter()
    tab.device().setViewportSize({"width": 1280, "height": 4500})
    points = [middle(Card(tab, id).at("text=Deny")) for id in ids[::2]]
    with ThreadPoolExecutor(1) as ben:
        for point, id in zip(points, ids[1::2], strict=True):
            ben.submit(site.decide, id, "allow")
            tab.device("mouse").click(*point)
    eventually(lambda: tab.at(".status:has-text('Denied by unverified Ada')").count() == 10)
    eventually(lambda: tab.at(".status:has-text('Allowed by unverified Ben')").count() == 10)
    assert [site.status(id) for id in ids] == ["denied", "allowed"] * 10


def test_a_decision_can_be_changed_and_a_double_click_is_one_decision(site):
    id = site.ask()
    card = Card(site.enter(), id)
    version = site.api(f"approvals/{id}")["version"]
    for button, state in [("Deny", "Denied"), ("Undo", "Waits"), ("Allow", "Allowed"), ("Deny", "Denied")]:
        card.click(button, times=2)
        card.says(state)
    assert site.api(f"approvals/{id}")["version"] == version + 4

    card.at("input").fill("An afterthought")
    card.click("Deny")
    card.says("The reason was not changed")

    # Both clicks come before either has its reply.
    card.at(".undo, .allow").evaluateAll("buttons => buttons.forEach((button) => button.click())")
    card.says("Allowed")
    assert site.api(f"approvals/{id}")["version"] == version + 6
    card.click("Undo")
    card.says("Waits")
    # An Allow that is taken back before its turn is never sent.
    card.at(".deny, .allow").evaluateAll("buttons => buttons.reverse().forEach((button) => button.click())")
    card.says("Denied")
    assert site.api(f"approvals/{id}")["version"] == version + 8

    card.click("Allow")
    card.says("Allowed")
    site.agent.data(*ticket(_approval=id))
    card.says("The call was made")
    card.click("Deny")
    card.says("Too late")


def test_a_lost_reply_or_request_shows_the_true_state(site):
    arrived, lost = site.ask("arrived"), site.ask("lost")
    work = site.work()
    site.question(work)
    tab = site.enter()
    tab.disturb("POST", "reply")
    card, question = Card(tab, arrived), Card(tab, "Which printer?")
    card.click("Allow")
    tab.fill("Answer", "The blue one")
    question.click("Send")
    eventually(lambda: card.at(".status").innerText().strip().startswith("Allowed by unverified Ada"))
    eventually(lambda: question.at(".status").innerText().strip().startswith("Answered by unverified Ada"))

    tab.disturb("POST", "request")
    Card(tab, lost).click("Allow")
    Card(tab, lost).says("That did not arrive")
    assert (site.status(arrived), site.status(lost)) == ("allowed", "pending")
    assert site.agent.data("work_get", {"id": work})["answers"][0]["answer"] == "The blue one"


def test_the_decision_of_someone_else_is_never_overruled_by_accident(site):
    seen, unseen = site.ask("seen"), site.ask("unseen")
    tab = site.enter()
    # The poll that is under way brings the first decision, and is the last to get through.
    tab.disturb("GET", "request")
    site.decide(seen, "allow")
    tab.at("#trouble:has-text('out of date')").waitFor()
    site.decide(unseen, "deny", reason="Not today")
    Card(tab, unseen).click("Allow", times=2)
    Card(tab, unseen).says("Denied by unverified Ben")
    Card(tab, unseen).says("Not today")
    assert any("Someone else was first" in said for said in tab.at("#news p").allTextContents())

    tab.disturb()
    Card(tab, seen).says("Allowed by unverified Ben")
    Card(tab, seen).click("Deny")
    Card(tab, seen).says("undo that first")
    assert (site.status(seen), site.status(unseen)) == ("allowed", "denied")


def test_focus_and_typing_survive_and_decisions_are_announced(site):
    first, second = site.ask("first"), site.ask("second")
    tab = site.enter()
    keyboard = tab.device("keyboard")
    Card(tab, second).at("input").focus()
    keyboard.type("Too ")
    site.decide(first, "allow")
    Card(tab, first).says("Allowed by unverified Ben")
    Card(tab, site.ask("third")).says("Waits")
    keyboard.type("broad")
    for keys, focused, said in [(["Tab", "Enter"], "Deny", "Denied"), (["Shift+Tab"] * 2 + ["Enter"], "Undo", "Waits")]:
        for key in keys:
            keyboard.press(key)
        tab.at(f"[role=log] p:has-text('open_ticket {second}: {said}') >> nth=0").waitFor({"state": "attached"})
        assert Card(tab, second).at(":focus").innerText() == focused
        if said == "Denied":
            assert "Too broad" in site.agent.error(*ticket("second", _approval=second))["message"]


@pytest.mark.parametrize("stateful_desk", ["postgres"], indirect=True)
def test_the_address_holds_filters_and_pages(stateful_desk, new_tab):
    stateful_desk.configure(SETTINGS)
    # A caller may have 100 calls waiting.
    tokens = [stateful_desk.token(f"agent-{letter}", "--role", "write") for letter in "abcdefghijk"]
    with serving(stateful_desk, new_tab) as site, ThreadPoolExecutor(4) as threads:
        agents = [site.replica.client(token) for token in tokens]
        ids = list(threads.map(lambda n: agents[n // 100].error(*ticket(str(n)))["approval"], range(1001)))
        tab = site.enter(f"?id={ids[-1]}")
        assert "1,001 waiting, 1 found" in tab.text and "agent-k" in tab.text

        tab.fill("Id", "")
        shown = []
        for page in range(11):
            tab.at(f".bar >> text={100 if page < 10 else 1} on this page").waitFor()
            shown += tab.at(".heading code").allTextContents()
            tab.at("text=Next").click({"force": True})
        assert sorted(shown) == sorted(ids)

        tab.fill("Caller", "ENT-B")
        tab.fill("Tool", "ticket")
        eventually(lambda: tab.device().url().endswith("/approvals/?caller=ENT-B&tool=ticket"))
        tab.open(tab.url)
        tab.at("text=100 found").waitFor()
        assert sorted(tab.at(".heading code").allTextContents()) == sorted(ids[100:200])
        tab.fill("Tool", "delete")
        tab.at("text=Nothing matches").waitFor()
