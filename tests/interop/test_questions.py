"""A tool's questions to the user, with the official clients."""

import json

import pytest

from support import product
from support.clients import CLIENTS, MODERN, Remote, connect
from support.commands import run
from support.replica import bearer, call_in_rounds, listening

TWO_QUESTIONS = "test_input_required_result_multi_round"
ANSWERS = {"What is your name?": {"name": "Ann"}, "Which colour does Ann like?": {"color": "teal"}}


def text(result):
    return result["content"][0]["text"]


@pytest.fixture
def approving(tmp_path):
    settings = f"policy.approve = ['{TWO_QUESTIONS}']\napprovals.elicit = true\nstate.url = 'sqlite://state.db'"
    (tmp_path / "mcpgen.toml").write_text(settings)
    return [product.built("conformance"), "--config", tmp_path / "mcpgen.toml"]


@pytest.mark.parametrize("name", CLIENTS)
def test_one_approval_covers_a_call_with_two_questions(approving, name):
    asked = []

    def user(question):
        asked.append(question)
        return ANSWERS.get(question, True)

    with connect(approving, client=name, user=user) as client:
        assert text(client.call(TWO_QUESTIONS, {})) == "Ann likes teal."
    assert asked[0].startswith("Allow") and asked[1:] == list(ANSWERS)
    assert len(run(*approving, "journal", "--json", "--type", "approval.spent").splitlines()) == 1


@pytest.mark.parametrize("name", CLIENTS)
def test_over_http_a_modern_client_is_asked_and_a_legacy_one_is_told_why_not(name):
    with (
        listening([product.built("conformance")]) as server,
        connect(Remote(server.url, {}), client=name, user=lambda _: None) as client,
    ):
        error = client.error(TWO_QUESTIONS, {})
    code, words = ("denied", "declined") if CLIENTS[name] == MODERN else ("needs_answer", "over stdio")
    assert error["code"] == code and words in error["message"]


def test_an_answer_cannot_run_an_approved_call_twice(approving):
    with listening(approving) as server:
        asked = call_in_rounds(server.url, TWO_QUESTIONS)
        for content in [{"allow": True}, {"name": "Ann"}]:
            asked = call_in_rounds(server.url, TWO_QUESTIONS, asked, content)
        assert text(call_in_rounds(server.url, TWO_QUESTIONS, asked, {"color": "teal"})) == "Ann likes teal."
        again = json.loads(text(call_in_rounds(server.url, TWO_QUESTIONS, asked, {"color": "red"})))["error"]
    assert again["code"] == "denied" and "has been used" in again["message"]


def test_answers_go_on_at_another_replica_and_for_no_other_caller(tmp_path):
    (tmp_path / "mcpgen.toml").write_text("server.secret_key = 'a-key-that-replicas-share'\n")
    command = [product.built("conformance"), "--config", tmp_path / "mcpgen.toml"]
    ann, bob = (bearer(run(*command, "token", name).strip()) for name in ["ann", "bob"])
    with listening(command) as first, listening(command) as second:
        asked = call_in_rounds(first.url, TWO_QUESTIONS, headers=ann)
        own, other = (call_in_rounds(second.url, TWO_QUESTIONS, asked, {"name": "Ann"}, headers=h) for h in [ann, bob])
    assert own["inputRequests"]["favourite"]["params"]["message"] == "Which colour does Ann like?"
    assert other["code"] == -32602
