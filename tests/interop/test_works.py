"""Works, on each database."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.desk import READ, ticket
from support.replica import eventually, fetch, message

ENABLED = "works.enabled = true\n"


@pytest.fixture
def desk(stateful_desk):
    stateful_desk.configure(ENABLED)
    return stateful_desk


def create(client, **more):
    return client.data("work_create", {"objective": "Clear the queue", **more})["id"]


def test_another_process_picks_up_a_work_whose_server_died(desk):
    release = threading.Event()
    desk.backend.answer = lambda request: (200, {"id": 7} if b"First" in request.body else release.wait(30))
    ours, theirs = desk.token("ours", "--role", "write"), desk.token("theirs", "--role", "write")
    with desk.serve() as server, ThreadPoolExecutor() as threads:
        client = server.client(ours)
        work = create(client)
        client.data(*ticket("First", _work=work))
        threads.submit(client.call, *ticket("Second", _work=work))
        eventually(lambda: len(desk.backend.requests) == 2)
        server.process.kill()
    release.set()

    with desk.serve() as server:
        client, stranger = server.client(ours), server.client(theirs)
        assert [it["id"] for it in client.data("work_list", {})["works"]] == [work]
        picked = client.data("work_select", {"id": work})
        assert [(it["outcome"], it.get("content")) for it in picked["calls"]] == [("ok", '{"id":7}'), ("unknown", None)]
        assert [it["input"]["body"]["title"] for it in picked["unfinished_calls"]] == ["Second"]

        assert stranger.data("work_list", {})["works"] == []
        assert stranger.error("work_get", {"id": work})["code"] == "not_found"
        assert stranger.error(*ticket(_work=work))["code"] == "not_found"
    assert len(desk.backend.take()) == 2


def test_a_question_holds_the_work_and_its_answer_approves_nothing(desk):
    desk.configure(ENABLED + "policy.approve = ['open_ticket']")
    with desk.serve() as server:
        client = server.client()
        work = create(client)
        question = client.data("ask_user", {"_work": work, "question": "May I?"})["call_id"]
        assert client.error(READ[0], {**READ[1], "_work": work})["code"] == "blocked"
        assert client.data("work_get", {"id": work})["open_questions"][0]["question"] == "May I?"

        client.data("work_answer", {"call_id": question, "answer": "Yes, allow it"})
        assert client.data(READ[0], {**READ[1], "_work": work}) == {}
        assert client.error(*ticket(_work=work, _approval=question))["code"] == "needs_approval"

        client.data("work_fail", {"_work": work, "reason": "No approval"})
        for call in (("work_select", {"id": work}), ticket(_work=work), ("ask_user", {"_work": work, "question": "?"})):
            assert client.error(*call)["code"] == "blocked"
        history = client.data("work_get", {"id": work, "history": True})["history"]
        assert [it["seq"] for it in history] == list(range(1, len(history) + 1))
        assert (history[0]["type"], history[-1]["type"]) == ("work.created", "work.failed")


def test_a_session_takes_only_the_clients_own_events(desk):
    desk.configure("works = { required = true, max_calls = 1 }")
    with desk.serve() as server:
        client = server.client()
        session = create(client, type="session")
        assert client.error("work_create", {"objective": "o", "type": "session", "parent": session})
        assert client.error(*ticket(_work=session))["code"] == "blocked"
        assert client.error(*ticket())["issues"][0]["path"] == "_work"

        def record(kind, payload):
            return "work_record", {"work_id": session, "type": kind, "payload": payload}

        client.data(*record("human.message", {"text": "x" * 262_000}))
        assert client.error(*record("human.message", {"text": "x" * 262_144}))["code"] == "too_large"
        assert client.error(*record("tool.completed", {}))["code"] == "invalid_arguments"
        assert client.error(*record("usage.recorded", {"kind": "tool_execution"}))["code"] == "invalid_arguments"

        work = create(client, parent=session)
        client.data(*ticket(_work=work))
        assert client.error(*ticket(_work=work))["code"] == "limit_reached"
    assert len(desk.journal("--work", work, "--outcome", "limit_reached")) == len(desk.backend.take()) == 1


def test_artifacts_are_hashed_inside_the_folder_and_marked_when_only_claimed(desk):
    folder = desk.folder / "out"
    folder.mkdir()
    (folder / "old.txt").write_text("old")
    (folder / "link").symlink_to(desk.config)
    desk.configure(ENABLED + "works.folder = 'out'")
    desk.backend.answer = lambda request: (200, (folder / request.json()["title"]).write_text("new"))
    with desk.serve() as server:
        client = server.client()
        done = {"_work": create(client), "summary": "Written"}
        client.data(*ticket("new.txt", _work=done["_work"]))
        for outside in ("../mcpgen.toml", "link", str(desk.config), "missing"):
            assert client.error("work_complete", {**done, "artifacts": [outside]})["code"] == "invalid_arguments"
        artifacts = client.data("work_complete", {**done, "artifacts": ["new.txt", {"path": "old.txt", "sha256": "0"}]})
    assert artifacts["artifacts"] == [
        {"path": f"{age}.txt", "sha256": hashlib.sha256(age.encode()).hexdigest(), "claimed": age == "old"}
        for age in ("new", "old")
    ]


def test_the_calls_of_a_work_never_overlap_even_across_replicas(desk):
    alone = threading.Lock()

    def answer(_):
        if not alone.acquire(blocking=False):
            return 409, {}
        time.sleep(0.02)
        alone.release()
        return 200, {}

    desk.backend.answer = answer
    with desk.serve() as first, desk.serve() as second, ThreadPoolExecutor(10) as threads:
        work = create(first.client())
        results = threads.map(lambda server: server.client().data(*ticket(_work=work)), [first, second] * 5)
        assert list(results) == [{}] * 10


def test_a_write_that_is_cut_off_counts_as_unfinished(desk):
    desk.configure(ENABLED + "tools.open_ticket.timeout = '500ms'")
    desk.backend.answer = lambda request: (502, {}) if b"Broken" in request.body else (200, time.sleep(2))
    with desk.serve() as server:
        client = server.client()
        work = create(client)
        codes = [client.error(*ticket(title, _work=work))["code"] for title in ("Broken", "Slow")]
        assert len(client.data("work_select", {"id": work})["unfinished_calls"]) == 2
    ended = desk.journal("--type", "tool.completed", "--outcome", "unknown")
    assert [it["payload"]["code"] for it in ended] == codes == ["unavailable", "timeout"]


def test_an_approval_belongs_to_its_work_and_ends_with_it(desk):
    desk.configure(ENABLED + "policy.approve = ['open_ticket']")
    with desk.serve() as server:
        client = server.client()
        work = create(client)
        approval = client.error(*ticket(_work=work))["approval"]
        desk.run("approvals", "allow", approval)
        assert client.error(*ticket(_approval=approval))["code"] == "needs_approval"
        client.data("work_complete", {"_work": work, "summary": "Left undone"})
    assert len(desk.journal("--work", work, "--type", "approval.expired")) == 1
    assert desk.backend.take() == []


def test_callers_with_only_a_backend_credential_have_works_of_their_own(desk):
    desk.configure(ENABLED + "auth.backend_token_header = 'X-Own'")
    with desk.serve() as server:

        def call(token, tool, arguments):
            request = message("tools/call", name=tool, arguments=arguments)
            return fetch(server.url, request, headers={"X-Own": token}).json()["result"]

        work = call("first-token", "work_create", {"objective": "Mine"})["structuredContent"]["id"]
        assert not call("first-token", *ticket("It is first-token", _work=work))["isError"]
        assert call("second-token", "work_get", {"id": work})["isError"]
    assert "first-token" not in str(desk.journal())
