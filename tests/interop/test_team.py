"""examples/team, pulled from a real Gitea and run against it, as its README says."""

import base64
import json
import shutil

import pytest

from support import product, servers
from support.clients import Remote, connect
from support.commands import CHECKOUT, run
from support.replica import bearer, fetch, message
from support.servers import USER

REPOSITORY = {"owner": USER, "repo": "portal"}
APPROVALS_TOKEN = "the-token-of-the-approvals-page"


@pytest.fixture(scope="module")
def variables(gitea):
    target = str(product.SHARED_TARGET)
    return {
        "GITEA_URL": gitea.url,
        "MCPGEN_TOKEN": gitea.token,
        "APPROVALS_TOKEN": APPROVALS_TOKEN,
        "CARGO_TARGET_DIR": target,
    }


@pytest.fixture(scope="module")
def crate(variables):
    # As deep as the original, so that its paths to the libraries hold.
    copy = CHECKOUT / "target/team"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(
        CHECKOUT / "examples/team", copy, ignore=shutil.ignore_patterns("target", "generated", "*.lock*", "state.db*")
    )
    # With the versions that every other generated crate has, its dependencies are compiled already.
    shutil.copy(CHECKOUT / "Cargo.lock", copy)
    run(product.mcpgen(), "pull", env=variables, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def portal(crate, variables):
    port = servers.free_port()
    url = f"http://127.0.0.1:{port}"
    with servers.serving([str(product.build(crate))], url, {**variables, "PORT": str(port)}):
        yield url


@pytest.fixture(scope="module")
def api(gitea):
    def ask(path, body=None):
        reply = fetch(f"{gitea.url}/api/v1{path}", body, {"authorization": f"token {gitea.token}"})
        assert reply.status < 300, reply.text
        return reply.json()

    ask("/user/repos", {"name": REPOSITORY["repo"], "auto_init": True})
    ask(f"/repos/{USER}/portal/labels", {"name": "bug", "color": "#ee0701", "description": "Something is broken"})
    return lambda path, body=None: ask(f"/repos/{USER}/portal{path}", body)


def test_it_is_formatted_and_passes_clippy_and_its_unit_tests(crate, variables):
    run("cargo", "fmt", "--all", "--check", cwd=crate)
    run("cargo", "clippy", "--all-targets", "--", "-D", "warnings", env=variables, cwd=crate)
    assert "5 passed" in run("cargo", "test", "--lib", env=variables, cwd=crate)


def test_the_policy_is_in_force_inside_the_service(portal, api):
    assert fetch(portal).text == "The team's portal"
    with connect(Remote(f"{portal}/mcp", {})) as client:
        writes = {name for name, tool in client.tools().items() if not tool["annotations"]["readOnlyHint"]}
        assert writes == {"label_issues", "propose_change"}
        assert client.error("repo_delete", REPOSITORY)["code"] == "blocked"
        assert "email" in api("")["owner"] and "email" not in client.data("repo_get", REPOSITORY)["owner"]


def test_issues_on_every_page_are_labelled(portal, api):
    titles = [f"Crash {number}" if number % 10 == 0 else f"Idea {number}" for number in range(110)]
    made = {api("/issues", {"title": title})["number"]: title for title in titles}
    crashes = sorted(number for number, title in made.items() if "Crash" in title)
    with connect(Remote(f"{portal}/mcp", {}), client="typescript-v1") as client:
        arguments = {**REPOSITORY, "word": "crash", "label": "bug"}
        assert sorted(client.data("label_issues", arguments)["issues"]) == crashes
        assert client.data("label_issues", arguments)["issues"] == []
    assert sorted(issue["number"] for issue in api("/issues?labels=bug")) == crashes


def test_a_pull_request_is_opened_behind_one_approval(portal, api):
    change = {**REPOSITORY, "branch": "greeting", "title": "Say hello", "path": "README.md", "text": "Grüß dich\n"}
    with connect(Remote(f"{portal}/mcp", {})) as client:
        approval = client.error("propose_change", change)["approval"]
        assert len(api("/branches")) == 1
        decided = fetch(f"{portal}/approvals/api/approvals/{approval}", {"decision": "allow"}, bearer(APPROVALS_TOKEN))
        assert decided.status == 200, decided.text
        url = client.data("propose_change", {**change, "_approval": approval})["url"]
    [request] = api("/pulls")
    assert (request["html_url"], request["head"]["ref"]) == (url, "agent/greeting")
    assert base64.b64decode(api("/contents/README.md?ref=agent/greeting")["content"]).decode() == change["text"]


def test_the_prompt_and_the_resource_read_the_labels(portal, api):
    prompt = fetch(f"{portal}/mcp", message("prompts/get", name="triage", arguments=REPOSITORY)).json()
    resource = fetch(f"{portal}/mcp", message("resources/read", uri=f"team://{USER}/portal/labels")).json()
    assert resource["result"]["contents"][0]["text"] == "- bug: Something is broken\n"
    assert "- bug: Something is broken" in json.dumps(prompt["result"]["messages"])
