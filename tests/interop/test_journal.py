"""The journal, on each database."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.desk import READ, ticket
from support.replica import fetch, message


@pytest.fixture
def desk(stateful_desk):
    return stateful_desk


def test_calls_and_refusals_are_recorded_without_secrets_and_can_be_filtered(desk):
    desk.configure("policy.deny = ['tag:admin']\nbackend.token = 'backend-token'\njournal.redact = ['iban']")
    body = {"queue": 1, "title": "It said backend-token\u0000", "password": "pw-1234", "IBAN": "DE89"}
    desk.backend.answer = lambda request: (200, {}) if request.body else (404, {})
    with desk.serve() as server:
        client = server.client()
        client.data("open_ticket", {"tenant": "acme", "body": body})
        client.error(*READ)
        client.error("delete_tenants", {})
    records = desk.journal()
    assert [(it["type"], it["tool"], it["outcome"]) for it in records] == [
        ("tool.called", "open_ticket", "ok"),
        ("tool.completed", "open_ticket", "ok"),
        ("tool.called", "list_tickets", "not_found"),
        ("tool.completed", "list_tickets", "not_found"),
        ("tool.rejected", "delete_tenants", "blocked"),
    ]
    hidden = {"queue": 1, "title": "It said [redacted]\u0000", "password": "[redacted]", "IBAN": "[redacted]"}
    assert records[0]["payload"]["input"]["body"] == hidden
    assert records[1]["payload"]["duration_ms"] > 0
    assert desk.journal("--tool", "list_*", "--type", "tool.completed") == [records[3]]
    assert desk.journal("--outcome", "blocked") == desk.journal("--last", "1") == [records[4]]
    assert desk.journal("--caller", "another") == desk.journal("--until", "1h") == []

    desk.run("journal", "prune", "--older-than", "1h")
    with pytest.raises(RuntimeError, match="leave the filters out"):
        desk.run("journal", "--tool", "none", "prune", "--older-than", "1ms")
    assert desk.journal() == records
    desk.run("journal", "prune", "--older-than", "1ms")
    assert [it["type"] for it in desk.journal()] == ["journal.pruned"]


def test_unknown_tools_are_recorded_and_refusals_keep_no_secret_number_or_flood(desk):
    desk.configure("journal.redact = ['title']\nlimits.caller_rate = '2/h'")
    with desk.serve() as server:
        fetch(server.url, message("tools/call", name="drop_tables"))
        for _ in range(2):
            server.client().error(*ticket(4111111111111111))
    records = desk.journal()
    assert [(it["tool"], it["outcome"], "input" in it["payload"]) for it in records] == [
        ("drop_tables", "not_found", True),
        ("open_ticket", "invalid_arguments", True),
        ("open_ticket", "rate_limited", False),
    ]
    assert "41111111" not in str(records)


def test_a_follower_sees_records_as_they_come(desk):
    follow = desk.command("journal", "--follow", "--json")
    with desk.serve() as server, subprocess.Popen(follow, stdout=subprocess.PIPE) as follower:
        for title in ("First", "Second"):
            server.client().data(*ticket(title))
            called, _ = (json.loads(follower.stdout.readline()) for _ in range(2))
            assert called["payload"]["input"]["body"]["title"] == title
        follower.terminate()


def test_a_follower_of_entries_sees_each_again_when_it_changes(desk):
    desk.configure("policy.approve = ['open_ticket']")
    follow = desk.command("journal", "--entries", "--follow", "--json")
    with desk.serve() as server:
        approval = server.client().error(*ticket())["approval"]
        with subprocess.Popen(follow, stdout=subprocess.PIPE) as follower:
            asked = json.loads(follower.stdout.readline())
            desk.run("approvals", "deny", approval)
            denied = json.loads(follower.stdout.readline())
            follower.terminate()
    assert (asked["id"], asked["outcome"], denied["outcome"]) == (denied["id"], "needs_approval", "denied")


def test_a_database_from_a_newer_version_is_refused_untouched(desk, postgres):
    desk.run("call", READ[0], json.dumps(READ[1]))
    upgrade, file = "UPDATE mcpgen_schema SET version = 99", desk.folder / "state.db"
    if file.exists():
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            database.execute(upgrade)
    else:
        postgres.sql(desk.state, upgrade)

    def contents():
        return file.read_bytes() if file.exists() else postgres.dump(desk.state)

    before = contents()
    for command in ("serve", "journal", "approvals"):
        with pytest.raises(RuntimeError, match="newer mcpgen"):
            desk.run(command)
    assert contents() == before
