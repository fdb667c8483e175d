"""The approvals page in real Chromium. Screenshots are left in target/interop/screenshots."""

import json
import subprocess

import pytest

from support.browser import SCREENSHOTS, command
from support.desk import Desk, ticket

TOKEN = "the-token-of-the-page"
MARKUP = """</pre><img src=x onerror="alert(1)"><script>alert(2)</script> """ + "unbroken" * 20


@pytest.mark.parametrize(("device", "size"), [("phone", ["375", "667"]), ("desktop", ["1280", "800"])])
def test_a_person_decides_on_calls_whose_arguments_hold_markup(tmp_path, backend, device, size):
    desk = Desk(tmp_path, backend, f"sqlite://{tmp_path}/state.db")
    desk.configure(f"policy.approve = ['open_ticket', 'delete_*']\napprovals.token = '{TOKEN}'\nworks.enabled = true")
    person = command("support/person.mjs")
    screenshots = SCREENSHOTS / device
    with (
        desk.serve() as server,
        subprocess.Popen(
            [*person, f"{server.origin}/approvals", TOKEN, *size, screenshots], stdout=subprocess.PIPE, text=True
        ) as browser,
    ):
        assert browser.stdout.readline() == "ready\n"
        client = server.client()
        allowed, denied = client.error(*ticket(MARKUP))["approval"], client.error("delete_tenants", {})["approval"]
        work = client.data("work_create", {"objective": "Order <b>toner</b>"})["id"]
        client.data("ask_user", {"_work": work, "question": "Which <img src=x> printer?"})

        seen = json.loads(browser.stdout.readline())
        assert seen["faults"] == [] and seen["refusal"] and seen["records"] >= 8
        assert [json.loads(text) for text in seen["shown"]] == [ticket(MARKUP)[1], {}]
        assert client.data(*ticket(MARKUP, _approval=allowed)) == {}
        assert "Too broad" in client.error("delete_tenants", {"_approval": denied})["message"]
        assert client.data("work_get", {"id": work})["answers"][0]["answer"] == "The blue one"
