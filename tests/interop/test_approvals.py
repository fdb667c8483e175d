"""Approvals, on each database."""

import base64
import hashlib
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.clients import connect
from support.desk import READ, ticket
from support.recorder import recording
from support.replica import bearer, eventually, fetch, listening
from support.servers import free_port

POLICY = "policy.approve = ['effect:write']\n"
PAGE_TOKEN = "the-token-of-the-page"


@pytest.fixture
def desk(stateful_desk):
    stateful_desk.configure(POLICY)
    return stateful_desk


def ask(client, call):
    error = client.error(*call)
    assert error["code"] == "needs_approval"
    return error["approval"]


def test_an_approval_is_for_one_caller_one_call_and_one_use(desk):
    ours, theirs = desk.token("ours", "--role", "write"), desk.token("theirs", "--role", "write")
    with desk.serve() as server:
        client = server.client(ours)
        assert client.data(*READ) == {} and len(desk.backend.take()) == 1
        approval = ask(client, ticket())
        assert ask(client, ticket()) == ask(client, ticket(_approval=approval)) == approval
        listed = json.loads(desk.run("approvals", "list", "--json"))
        assert (listed["id"], listed["caller"], listed["arguments"]) == (approval, "token:ours", ticket()[1])

        desk.run("approvals", "allow", approval.lower())
        assert ask(client, ticket("Another", _approval=approval)) != approval
        assert ask(server.client(theirs), ticket(_approval=approval)) != approval
        assert desk.backend.take() == []

        assert client.data(*ticket(_approval=approval)) == {}
        assert client.error(*ticket(_approval=approval))["code"] == "denied"
    assert [request.json() for request in desk.backend.take()] == [ticket()[1]["body"]]
    assert len(desk.journal("--type", "approval.allowed")) == 1


def test_a_denial_an_expiry_and_call_tool(desk):
    desk.configure(POLICY + "server.tools = 'search'")
    with desk.serve() as server:

        def call(title, **more):
            calls = [{"tool": "open_ticket", "arguments": ticket(title)[1], **more}]
            return server.client().data("call_tool", {"calls": calls})["results"][0]

        denied, allowed = (call(title)["error"]["approval"] for title in ("Bad", "Good"))
        desk.run("approvals", "deny", denied, "--reason", "Not today")
        desk.run("approvals", "allow", allowed)
        refusal = call("Bad", approval=denied)["error"]
        assert refusal["code"] == "denied" and "Not today" in refusal["message"]
        assert call("Good", approval=allowed)["result"] == {}

    desk.configure(POLICY + "approvals.expire_after = '100ms'")
    with desk.serve() as server:
        approval = ask(server.client(), ticket())
        time.sleep(0.2)
        assert server.client().error(*ticket(_approval=approval))["code"] == "denied"
        with pytest.raises(RuntimeError, match="expired"):
            desk.run("approvals", "allow", approval)
    assert len(desk.backend.take()) == 1


def test_two_replicas_agree_on_a_decision_that_changes(desk):
    desk.configure(POLICY + f"approvals.token = '{PAGE_TOKEN}'\nworks.enabled = true")
    with desk.serve() as first, desk.serve() as second, ThreadPoolExecutor(8) as threads:

        def api(server, path, body=None):
            return fetch(f"{server.origin}/approvals/api/{path}", body, bearer(PAGE_TOKEN))

        client = first.client()
        work = client.data("work_create", {"objective": "Clear the queue"})["id"]
        approval, other = ask(client, ticket(_work=work)), ask(client, ticket("Other"))
        page = api(second, "approvals?limit=1&tool=TICKET&caller=a&status=pending").json()
        assert (page["total"], page["approvals"][0]["objective"]) == (2, "Clear the queue")
        assert [it["id"] for it in api(first, f"approvals?after={page['next']}").json()["approvals"]] == [other]

        def deny(person):
            body = {"decision": "deny", "by": f"person {person}", "reason": "Not today", "version": 1}
            return api((first, second)[person % 2], f"approvals/{approval}", body)

        poll = threads.submit(api, second, f"approvals?id={approval}&cursor={page['cursor']}")
        replies = sorted(threads.map(deny, range(6)), key=lambda reply: reply.status)
        assert [reply.status for reply in replies] == [200] + [409] * 5
        denied = replies[0].json()
        assert all(reply.json()["approval"] == denied for reply in replies[1:])
        assert poll.result().json()["approvals"] == [denied]
        assert "Not today" in second.client().error(*ticket(_work=work))["message"]
        assert client.data("work_get", {"id": work})["status"] == "in_progress"

        assert api(first, f"approvals/{approval}", {"decision": "undo"}).json()["version"] == 3
        assert client.data("work_get", {"id": work})["status"] == "waiting_approval"
        question = client.data("ask_user", {"_work": work, "question": "Which?"})["call_id"]
        assert api(second, "pending").json()["total"] == 3
        assert api(second, f"questions/{question}", {"answer": "The first", "by": "ann"}).status == 200
        assert api(first, f"approvals?ids={question}").json()["questions"][0]["answered_by"] == "ann"
        assert client.error("work_answer", {"call_id": question, "answer": "No"})["details"] == {"answer": "The first"}
        desk.run("approvals", "allow", approval)
        assert client.data(*ticket(_work=work, _approval=approval)) == {}


def test_an_approval_outlasts_a_backend_that_is_down(desk):
    desk.configure(POLICY + "backend.retries = 0")
    with listening([*desk.command("serve"), "--base-url", f"http://127.0.0.1:{free_port()}"]) as server:
        approval = ask(server.client(), ticket())
        desk.run("approvals", "allow", approval)
        assert [server.client().error(*ticket(_approval=approval))["code"] for _ in range(2)] == ["unavailable"] * 2
    assert json.loads(desk.run("approvals", "list", "--all", "--json"))["arguments"] == ticket()[1]


@pytest.mark.parametrize("name", ["python-legacy", "python-modern"])
def test_the_user_is_asked_at_the_client_only_if_the_operator_allows_it(desk, name):
    def user(question):
        return "Good" in question

    with connect(desk.command("serve"), client=name, user=user) as client:
        ask(client, ticket("Good"))
    desk.configure(POLICY + "approvals.elicit = true")
    with connect(desk.command("serve"), client=name, user=user) as client:
        assert client.error(*ticket("Bad"))["code"] == "denied"
        assert client.data(*ticket("Good")) == {}
    assert len(desk.backend.take()) == 1


def test_a_bot_polls_and_answers_beside_a_stdio_server(desk):
    port = free_port()
    api, token = f"http://127.0.0.1:{port}/approvals/api", bearer(PAGE_TOKEN)
    desk.configure(POLICY + f"approvals = {{ token = '{PAGE_TOKEN}', listen = '{port}' }}")
    with connect(desk.command("serve"), client="python-legacy") as client, ThreadPoolExecutor() as threads:
        poll = threads.submit(fetch, f"{api}/pending", None, token)
        approval = ask(client, ticket())
        assert [it["id"] for it in poll.result().json()["approvals"]] == [approval]

        answer = [f"{api}/approvals/{approval}", {"decision": "allow", "by": "a chat"}]
        assert fetch(*answer).status == 401
        assert fetch(*answer, {**token, "sec-fetch-site": "cross-site"}).status == 403
        assert fetch(*answer, token).status == 200
        assert client.data(*ticket(_approval=approval)) == {}
        assert fetch(*answer, token).status == 409


def test_an_agents_token_does_not_open_the_page(desk):
    desk.configure(POLICY + f"approvals.token = '{PAGE_TOKEN}'")
    token = desk.token("agent", "--role", "write")
    with desk.serve() as server:
        route = f"{server.origin}/approvals/api/approvals/{ask(server.client(token), ticket())}"
        assert fetch(route, {"decision": "allow"}, bearer(token)).status == 401


def test_the_webhook_is_signed_bounded_and_retried(desk):
    statuses, secret = iter([500, 200]), "sixteen-bytes-or-more"
    with recording(lambda _: (next(statuses), {})) as bot:
        desk.configure(POLICY + f"approvals.webhook = {{ url = '{bot.url}', secret = '{secret}' }}")
        with desk.serve() as server:
            approval = ask(server.client(), ticket("long " * 10_000))
            eventually(lambda: len(bot.requests) == 2)
    for sent in bot.requests:
        signed = f"{sent.header('webhook-id')}.{sent.header('webhook-timestamp')}.".encode() + sent.body
        signature = base64.b64encode(hmac.digest(secret.encode(), signed, hashlib.sha256)).decode()
        assert sent.header("webhook-signature") == f"v1,{signature}"
        assert sent.json()["data"]["id"] == approval and len(sent.body) < 2000
