"""A binary pulled from a real Gitea server (Swagger 2, token, multipart)."""

import base64
import json

import pytest

from support import product
from support.clients import connect
from support.servers import USER, get


@pytest.fixture(scope="module")
def command(gitea, tmp_path_factory):
    crate = product.pull(tmp_path_factory.mktemp("gitea") / "interop-gitea", "--url", gitea.url)
    return [product.build(crate), "--allow-writes", "--tools", "all"]


def test_a_repository_gets_an_issue_with_an_attachment(gitea, command):
    repository = {"owner": USER, "repo": "demo"}
    content = bytes(range(256))
    with connect(command, {"MCPGEN_TOKEN": gitea.token}, "typescript-v1") as client:
        operations = client.tools()
        # Some of them answer 202.
        del operations["operation_wait"]
        assert len(operations) == 467
        created = client.data("create_current_user_repo", {"body": {"name": "demo", "private": True}})
        assert (created["full_name"], created["private"]) == (f"{USER}/demo", True)

        issue = client.data("issue_create_issue", {**repository, "body": {"title": "Größe & co"}})
        # Gitea's own schema does not allow this null.
        assert issue["milestone"] is None

        file = {"filename": "bytes.txt", "content_type": "text/plain", "base64": base64.b64encode(content).decode()}
        upload = {**repository, "index": issue["number"], "body": {"attachment": file}}
        attachment = client.data("issue_create_issue_attachment", upload)
        assert get(attachment["browser_download_url"], {"Authorization": f"token {gitea.token}"}) == content

        [listed] = client.data("issue_list_issues", repository)["result"]
        assert (listed["title"], listed["assets"][0]["name"]) == ("Größe & co", "bytes.txt")
        assert gitea.token not in client.log()


def test_a_line_in_a_long_file_is_found_in_one_call_and_the_file_can_be_read_whole(gitea):
    lines = [
        f"line {n}: " + ("the kiln cracked" if n == 1400 else "nothing to say, glaçure ok") for n in range(1, 2001)
    ]
    log = "\n".join(lines)
    assert len(log.encode()) > 75_000
    file = {"owner": USER, "repo": "logs", "filepath": "kiln.log"}
    command = [product.mcpgen(), "serve", "--url", gitea.url, "--allow-writes"]
    with connect(command, {"MCPGEN_TOKEN": gitea.token}) as client:
        create = {"body": {"name": "logs", "auto_init": True}, "_fields": ["name"]}
        assert client.data("create_current_user_repo", create)["name"] == "logs"
        add = {**file, "body": {"content": base64.b64encode(log.encode()).decode()}, "_fields": ["content.size"]}
        assert client.data("repo_create_file", add)["content"] == {"size": len(log.encode())}

        # One gives the file as text, and the other in base64 inside JSON.
        for tool in ["repo_get_raw_file", "repo_get_contents"]:
            found = "".join(block["text"] for block in client.call(tool, {**file, "_match": "cracked"})["content"])
            assert "\n1400:line 1400: the kiln cracked\n" in found and len(found) < 600, found

            read, arguments = "", file
            while arguments:
                first, *others = (block["text"] for block in client.call(tool, arguments)["content"])
                part = json.loads(first)
                read += "".join(others) or part["content"].removesuffix("…")
                arguments = part["_mcpgen"].get("next", {}).get("arguments")
            assert read == log


def test_without_a_token_the_error_names_the_variable(command):
    with connect(command) as client:
        error = client.error("user_get_current", {})
        assert error["code"] == "unauthenticated"
        assert "MCPGEN_TOKEN" in error["message"]
