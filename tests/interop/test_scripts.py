"""A script in a compiled binary answers a question about a real Gitea server."""

import json
from collections import Counter

from support import product
from support.clients import connect
from support.servers import PASSWORD, USER

REPOSITORY = {"owner": USER, "repo": "triage"}
PEOPLE = ["triager-1", "triager-2", "triager-3"]

SET_UP = """
const [repository, people, password] = %s;
await tools.create_current_user_repo({body: {name: repository.repo}});
for (const username of people) {
  await tools.admin_create_user({body: {username, email: `${username}@example.com`, password}});
  await tools.repo_add_collaborator({...repository, collaborator: username, body: {permission: "write"}});
}
return (await tools.issue_create_label({...repository, body: {name: "bug", color: "#ee0701"}})).id;
"""

FILL = """
const [repository, bug, issues] = %s;
for (const [assignee, isBug, closed] of issues) {
  const body = {title: "Something is wrong", assignees: [assignee], labels: isBug ? [bug] : [], closed};
  await tools.issue_create_issue({...repository, body});
}
"""

MOST_OPEN_BUGS = """
const bugs = {};
for await (const page of pages("issue_list_issues", {...%s, state: "open", labels: "bug"}))
  for (const issue of page) for (const {login} of issue.assignees ?? []) bugs[login] = (bugs[login] ?? 0) + 1;
return Object.entries(bugs).sort((a, b) => b[1] - a[1]);
"""


def test_who_has_the_most_open_bugs_is_one_script_with_a_short_answer(gitea, tmp_path):
    crate = product.pull(tmp_path / "interop-scripts", "--url", gitea.url, "--include", "tag:issue,*create*,repo_add_*")
    command = [product.build(crate, "--features", "mcpgen-host/scripts"), "--allow-writes", "--scripts"]
    issues = [(PEOPLE[n * n % 7 % 3], n % 5 > 0, n % 9 == 0) for n in range(250)]
    with connect(command, {"MCPGEN_TOKEN": gitea.token}) as client:
        bug = client.data("run_script", {"code": SET_UP % json.dumps([REPOSITORY, PEOPLE, PASSWORD])})["result"]
        for start in range(0, len(issues), 50):
            client.data("run_script", {"code": FILL % json.dumps([REPOSITORY, bug, issues[start:][:50]])})
        answer = client.data("run_script", {"code": MOST_OPEN_BUGS % json.dumps(REPOSITORY)})
    expected = Counter(person for person, is_bug, is_closed in issues if is_bug and not is_closed)
    assert answer == {"result": [list(pair) for pair in expected.most_common()], "writes": []}
    assert len(json.dumps(answer)) < 500
