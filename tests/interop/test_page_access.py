"""Getting into the approvals page in real Chromium. Screenshots are left in target/interop/screenshots."""

from contextlib import closing

import pytest

from support import servers
from support.approvals_page import SETTINGS, TOKEN, Card, serving
from support.people import Person
from support.recipe import deployed

DANAS, AUDITORS = "the-page-token-of-dana", "the-page-token-of-audit"
APPROVERS = f"""
approvals.approvers.dana = {{ token = '{DANAS}', roles = ['lead'] }}
approvals.approvers.audit = {{ token = '{AUDITORS}', roles = ['auditor'] }}
auth.roles.lead.decides = ['*']
auth.roles.auditor.reads_journal = ['*']
"""
LEADS = """
[[auth.sign_in.allow]]
when = { login = "lead*" }
roles = ["lead"]

[auth.roles.lead]
decides = ["person:*"]

[approvals]
require_second_person = true
"""


def use_token(tab, token):
    tab.fill("Approvals token", token)
    tab.press("Sign in", stays=True)


def test_a_token_says_who_decides_and_what_they_see(desk, new_tab):
    desk.configure(SETTINGS + APPROVERS)
    with serving(desk, new_tab) as site, closing(new_tab()) as tab:
        first, second = site.ask("First"), site.ask("Second")
        tab.open(f"{site.url}/?id={first}")
        use_token(tab, "not-a-token-of-the-page")
        tab.at("[role=alert]:has-text('not a token of the approvals page')").waitFor()
        tab.photograph("entry-token")

        use_token(tab, f" {DANAS} ")
        Card(tab, first).click("Allow")
        Card(tab, first).says("approver:dana")
        assert (tab.at("#name").innerText(), tab.at("#to-journal").isVisible()) == ("dana", False)
        assert second not in tab.text and "unverified" not in tab.text

        tab.press("Sign out")
        use_token(tab, AUDITORS)
        tab.at("#view:has-text('approver:dana')").waitFor()
        assert (tab.at("#name").innerText(), tab.at("#to-calls").isVisible()) == ("audit", False)

        tab.press("Sign out")
        tab.open(f"{site.url}/?id={second}")
        use_token(tab, TOKEN)
        tab.fill("Your name", "approver:dana")
        tab.photograph("entry-name")
        tab.press("Continue", stays=True)
        Card(tab, second).click("Allow")
        Card(tab, second).says("unverified")
        tab.device().reload()
        tab.at("#name:has-text('approver:dana (unverified)')").waitFor()
        assert [site.api(f"approvals/{id}")["decided_verified"] for id in (first, second)] == [True, False]


@pytest.fixture(scope="module")
def gitea():
    with servers.gitea("[security]\nPASSWORD_HASH_ALGO = pbkdf2$1000$16\n") as server:
        yield server


@pytest.mark.parametrize("method", ["oauth", "token"])
def test_people_sign_in_and_a_second_one_decides(tmp_path, method, gitea, postgres, new_tab):
    """On two replicas behind nginx, under a path."""
    with deployed(tmp_path, method, gitea, postgres.new_database()) as site:
        site.start(LEADS)
        site.reload({"allow_writes = true": "allow_writes = true\napprove = ['create_current_user_repo']"})
        asker, other, guest = (Person(name, site, new_tab()) for name in ("lead", "lead", "guest"))
        call = ("create_current_user_repo", {"body": {"name": "notes"}})
        with asker.using("python-modern") as agent:
            id = agent.error(*call)["approval"]
            link = f"{site.issuer}/approvals/?id={id}"
            for person in (guest, asker, other):
                person.tab.open(link)
                person.tab.press("Sign in with your account")
                person.prove("Sign in")
                assert person.tab.url == link

            guest.tab.at("[role=alert]:has-text('none of your roles opens this page')").waitFor()
            guest.tab.photograph(f"entry-no-role-{method}")
            guest.tab.press("Sign out")
            guest.tab.at("text=Sign in with your account").waitFor()
            assert "none of your roles" not in guest.tab.text

            Card(asker.tab, id).says("this call is your own")
            Card(other.tab, id).click("Allow")
            Card(asker.tab, id).says(f"{other.caller} ({other.login})")
            assert agent.data(call[0], {**call[1], "_approval": id})["owner"]["login"] == asker.login

        other.tab.press("Sign out")
        other.tab.at("text=Sign in with your account").waitFor()
        asker.tab.close()
