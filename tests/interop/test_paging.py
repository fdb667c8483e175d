"""A client that knows only what the server tells it gets every item from real servers."""

import json
import time

import pytest

from support import product, servers
from support.clients import connect
from support.gitea_lists import fill, identity, items_of, lists_with_a_total
from support.servers import PASSWORD, USER

# Gitea's lists in which no `next` can go on after a cut. These follow the cut's advice, and select fields.
UNCUT = {
    # It takes no page.
    "GET /repos/{owner}/{repo}/issues/{index}/comments": {"_fields": ["id"]},
    # Its pages go from new to old, and the items of each from old to new.
    "GET /repos/{owner}/{repo}/commits/{ref}/status": {"_fields": ["statuses.id"]},
}


def serve(url, *flags):
    return [product.mcpgen(), "serve", "--url", url, "--allow-writes", *flags]


def find(client, query):
    return client.data("find_tools", {"query": query})["tools"][0]["name"]


def call_all(client, calls):
    outcomes = client.data("call_tool", {"calls": calls})["results"]
    assert all("result" in outcome for outcome in outcomes), outcomes
    return [outcome["result"] for outcome in outcomes]


def call(client, tool, arguments):
    return call_all(client, [{"tool": tool, "arguments": arguments}])[0]


def pages(client, tool, arguments):
    found = [call(client, tool, arguments)]
    while following := found[-1].get("_mcpgen", {}).get("next"):
        assert len(found) < 100, following
        found += call_all(client, [following])
    return found


def size(result):
    return len(json.dumps(result, separators=(",", ":"), ensure_ascii=False))


def test_gitea_gives_120_issues_by_links(gitea):
    repository = {"owner": USER, "repo": "paged"}
    with connect(serve(gitea.url), {"MCPGEN_TOKEN": gitea.token}) as client:
        assert "issue_list_issues" not in client.tools()
        call(client, "create_current_user_repo", {"body": {"name": "paged"}})
        create = find(client, "open a new issue")
        for number in range(1, 121):
            call(client, create, {**repository, "body": {"title": f"Issue {number}"}})
        tool = find(client, "list the issues of a repository")

        whole = pages(client, tool, repository)
        assert "cut" in whole[0]["_mcpgen"]
        assert max(map(size, whole)) <= 25_000
        # The last arguments ask for more than the 50 that Gitea gives.
        selected, large = (
            pages(client, tool, {**repository, "_fields": ["number", "title"], **more}) for more in ({}, {"limit": 99})
        )
        for walk in (whole, selected, large):
            assert sorted(issue["number"] for page in walk for issue in page["result"]) == list(range(1, 121))
        assert (len(selected), len(large)) == (4, 3)
        assert sum(map(size, whole)) >= 10 * sum(map(size, selected))


@pytest.fixture(scope="module")
def full_gitea():
    """A server of its own, since other tests count what theirs holds."""
    with servers.gitea() as server:
        fill(server)
        yield server


def test_gitea_gives_every_item_of_every_list_that_sends_a_total(full_gitea, tmp_path):
    tools = product.tools_by_route(product.pull(tmp_path / "gitea", "--url", full_gitea.url))
    lists, missed = lists_with_a_total(full_gitea), []
    with connect(serve(full_gitea.url, "--tools", "search"), {"MCPGEN_TOKEN": full_gitea.token}) as client:
        for listed in lists:
            for size_asked in [{}, {"limit": 100}] if listed.takes_limit else [{}]:
                walk = pages(client, tools[listed.route], listed.arguments | size_asked | UNCUT.get(listed.route, {}))
                reached = {identity(item) for page in walk for item in items_of(page)}
                if reached != listed.items or walk[0].get("_mcpgen", {}).get("total") != listed.total:
                    missed.append(f"{listed.route} {size_asked}: {len(reached)} of {len(listed.items)}, {listed.total}")
    assert not missed
    assert (len(lists), sum(len(listed.items) > 30 for listed in lists)) == (84, 52)


def test_temporal_gives_workflows_by_token(temporal):
    namespace = {"namespace": "default"}
    names = [f"paged-{number}" for number in range(7)]
    with connect(serve(f"{temporal.url}/swagger.json"), client="typescript-v2-modern") as client:
        start, tool = find(client, "start a workflow execution"), find(client, "list workflow executions")
        body = {"workflowType": {"name": "Paged"}, "taskQueue": {"name": "q"}}
        for name in names:
            call(client, start, {**namespace, "workflowId": name, "body": body})
        arguments = {**namespace, "query": "WorkflowType='Paged'", "_fields": ["executions.execution.workflowId"]}
        # Temporal's lists lag behind its writes.
        deadline = time.monotonic() + 30
        while len(call(client, tool, arguments).get("executions", [])) < len(names):
            assert time.monotonic() < deadline
            time.sleep(0.2)

        walk = pages(client, tool, {**arguments, "pageSize": 3})
        assert [len(page["executions"]) for page in walk] == [3, 3, 1]
        assert walk[0]["_mcpgen"]["next"]["arguments"]["nextPageToken"]
        assert sorted(run["execution"]["workflowId"] for page in walk for run in page["executions"]) == names


def test_prefect_gives_variables_by_an_offset_in_the_body(prefect, tmp_path):
    config = tmp_path / "mcpgen.toml"
    login = f'[backend.auth]\nusername = "{USER}"\npassword = "{PASSWORD}"\n'
    config.write_text(login + '[tools."read_variables*"]\neffect = "read"\n')
    names = [f"paged_{number}" for number in range(5)]
    command = serve(f"{prefect.url}/openapi.json", "--base-url", f"{prefect.url}/api", "--config", config)
    with connect(command) as client:
        create, tool = find(client, "create a variable"), find(client, "list variables")
        for name in names:
            call(client, create, {"body": {"name": name, "value": 1}})
        body = {"variables": {"name": {"like_": "paged"}}, "sort": "NAME_ASC", "limit": 2}
        walk = pages(client, tool, {"body": body})
        assert [[variable["name"] for variable in page["result"]] for page in walk] == [
            names[:2],
            names[2:4],
            names[4:],
        ]
