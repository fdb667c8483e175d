"""The recipe of docs/guides/sign-in.md with all its real parts. Screenshots are left in target/interop/screenshots."""

import base64
import json
import re
import time
from contextlib import ExitStack
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from support import servers
from support.clients import CLIENTS
from support.people import Person
from support.recipe import deployed
from support.replica import bearer, eventually, fetch, message

GITEA_TOKEN_SECONDS = 8
# The same on every token of Gitea's: `{"alg":"RS256"`.
GITEA_TOKEN_START = "eyJhbGciOiJSUzI1NiI"
WHO = message("tools/call", name="user_get_current", arguments={})


@pytest.fixture(scope="module")
def gitea():
    """Its tokens are short, and each refresh token works once."""
    oauth = f"[oauth2]\nACCESS_TOKEN_EXPIRATION_TIME = {GITEA_TOKEN_SECONDS}\nINVALIDATE_REFRESH_TOKENS = true\n"
    # The usual hash takes most of a second for each use of a password.
    with servers.gitea(oauth + "[security]\nPASSWORD_HASH_ALGO = pbkdf2$1000$16\n") as server:
        yield server


@pytest.fixture(params=["oauth", "token"])
def site(request, tmp_path, gitea, postgres):
    with deployed(tmp_path, request.param, gitea, postgres.new_database()) as site:
        yield site


@pytest.fixture
def person(site, new_tab, postgres):
    """Makes a person. After the test, none of their secrets may be readable in what the server keeps."""
    people = []

    def make(name, **more):
        people.append(Person(name, site, new_tab(), **more))
        return people[-1]

    yield make
    secrets = [GITEA_TOKEN_START, *(value for name, value in site.env.items() if re.search("SECRET|TOKEN", name))]
    for each in people:
        codes = [code for url in each.tab.visited for code in parse_qs(urlsplit(url).query).get("code", [])]
        secrets += [each.key, *each.tokens, *codes]
    kept = {"database": postgres.dump(site.state), "log": json.dumps(site.log()), "journal": json.dumps(site.journal())}
    for place, text in kept.items():
        assert [secret for secret in secrets if any(form in text for form in forms(secret))] == [], place


def forms(secret):
    """As it is, in hexadecimal, and in base64 from each of the three places where it may start."""
    raw = secret.encode()
    return [secret, raw.hex(), *(base64.b64encode(raw[start:])[:-4].decode() for start in range(3))]


def only(method):
    return pytest.mark.parametrize("site", [method], indirect=True)


def login_of(client):
    return client.data("user_get_current", {})["login"]


def logins_at_once(client, count):
    results = client.call_at_once(count, "user_get_current", {})
    return [result["content"] if result.get("isError") else result["structuredContent"]["login"] for result in results]


def assert_asked_to_sign_in(site, token):
    """nginx gives the two requests to the two replicas."""
    for _ in site.replicas:
        refusal = site.post(WHO, token)
        assert refusal.status == 401, refusal.text
        assert f'resource_metadata="{site.origin}/.well-known/' in refusal.headers["www-authenticate"]


def test_every_official_client_signs_in_knowing_only_the_address(site, person):
    site.start()
    ada = person("ada")
    with ExitStack() as stack:
        clients = {name: stack.enter_context(ada.using(name)) for name in CLIENTS}
        for (name, client), consent in zip(clients.items(), ada.consents, strict=True):
            assert (login_of(client), client.protocol_version()) == (ada.login, CLIENTS[name])
            assert name in consent and "127.0.0.1" in consent
    # No later sign-in cost an earlier client its own.
    assert len(ada.consents) == len(CLIENTS)
    for token in ada.tokens:
        assert fetch(f"{site.gitea.url}/api/v1/user", headers=bearer(token)).status == 401


def test_two_people_act_as_themselves_also_after_a_restart_with_a_new_key(site, person):
    site.start()
    ada, bob = person("ada"), person("bob")
    with ada.using("typescript-v2-modern") as adas, bob.using("python-modern") as bobs:
        for each, client in [(ada, adas), (bob, bobs)]:
            client.data("create_current_user_repo", {"body": {"name": "diary", "private": True}})
            client.data("issue_create_issue", {"owner": each.login, "repo": "diary", "body": {"title": "Mine"}})
            [issue] = each.ask_gitea(f"/repos/{each.login}/diary/issues")
            assert (issue["title"], issue["user"]["login"]) == ("Mine", each.login)

        def assert_apart():
            for each, client, other in [(ada, adas, bob), (bob, bobs, ada)]:
                for _ in site.replicas:
                    assert client.data("repo_get", {"owner": each.login, "repo": "diary"})["private"]
                for tool in ["repo_get", "issue_list_issues"]:
                    assert client.error(tool, {"owner": other.login, "repo": "diary"})["code"] == "not_found"

        assert_apart()
        old = site.env["MCPGEN_SECRET_KEY"]
        site.env |= {"MCPGEN_SECRET_KEY": old[::-1], "MCPGEN_OLD_SECRET_KEYS": old}
        site.start()
        assert_apart()
        eventually(lambda: "old secret key" not in site.run("people", "list"))
        del site.env["MCPGEN_OLD_SECRET_KEYS"]
        site.start()
        assert_apart()
    assert (len(ada.consents), len(bob.consents)) == (1, 1)
    writes = [it for it in site.journal() if (it["type"], it["tool"]) == ("tool.called", "issue_create_issue")]
    assert [record["caller"] for record in writes] == [ada.caller, bob.caller]


@only("oauth")
def test_fifty_calls_on_both_replicas_meet_the_expiry_of_giteas_token_before_and_after_a_restart(site, person):
    """Gitea refuses a refresh token the second time, so two renewals at once would sign her out."""
    site.start()
    ada = person("ada")
    with ada.using("python-modern") as client:
        for restarts in [False, True]:
            expired = time.monotonic() + GITEA_TOKEN_SECONDS + 1
            if restarts:
                site.start()
            time.sleep(max(0, expired - time.monotonic()))
            began, before = time.monotonic(), ada.tokens_issued_by_gitea()
            assert logins_at_once(client, 50) == [ada.login] * 50
            # One renewal, and on a slow machine one more for each half of a token's life that the calls took.
            renewals = ada.tokens_issued_by_gitea() - before
            assert 1 <= renewals <= 1 + (time.monotonic() - began) // (GITEA_TOKEN_SECONDS / 2)
            for replica in site.replicas:
                eventually(lambda replica=replica: sum("outcome" in line for line in replica.log()) >= 20)
    assert len(ada.consents) == 1


@only("token")
def test_clients_renew_the_servers_own_token_also_with_many_calls_at_once(site, person):
    # On a busy machine, the refreshes of one client can be more than the usual second apart.
    site.start('[auth.sign_in.clients]\naccess_token_lifetime = "6s"\nrefresh_grace = "1m"')
    ada = person("ada")
    with ExitStack() as stack:
        names = ["typescript-v1", "typescript-v2-modern", "python-modern"]
        clients = [stack.enter_context(ada.using(name)) for name in names]
        before = [client.tokens() for client in clients]
        time.sleep(7)
        for client, held in zip(clients, before, strict=True):
            assert_asked_to_sign_in(site, held[0])
            assert logins_at_once(client, 10) == [ada.login] * 10
            assert not set(client.tokens()) & set(held)
            assert login_of(client) == ada.login
    assert len(ada.consents) == len(clients)


@only("token")
def test_a_client_is_known_by_its_metadata_document(site, person):
    site.start("[auth.sign_in.clients]\nallow_private_addresses = true")
    ada = person("ada")
    document = site.publish(
        "notes",
        client_name="Published Notes",
        redirect_uris=["http://127.0.0.1/callback", "http://127.0.0.1/cimd/callback"],
        grant_types=["authorization_code", "refresh_token"],
        token_endpoint_auth_method="none",
    )
    for name in ["typescript-v1", "typescript-v2-modern", "python-modern"]:
        with ada.using(name, document=document) as client:
            assert login_of(client) == ada.login
        assert "Published Notes" in ada.consents[-1] and "localhost" in ada.consents[-1]


def test_revoking_at_gitea_starts_a_new_sign_in(site, person):
    site.start()
    ada = person("ada")
    with ada.using("typescript-v2-modern") as typescript, ada.using("python-modern") as python:
        held = typescript.tokens()[0]
        ada.revoke_at_gitea()
        assert_asked_to_sign_in(site, held)
        assert (login_of(typescript), login_of(python)) == (ada.login, ada.login)
        assert len(ada.consents) == 4
        assert_asked_to_sign_in(site, held)


def test_a_person_disconnects_one_client_and_the_operator_revokes_them_all(site, person):
    site.start()
    ada, bob = person("ada"), person("bob")
    with (
        ada.using("python-modern", "Editor") as editor,
        ada.using("python-legacy", "Chat") as chat,
        bob.using("python-modern", "Terminal") as terminal,
    ):
        ada.tab.open(f"{site.issuer}/oauth/account")
        if "Editor" not in ada.tab.text:
            ada.tab.photograph(f"sign-in-{site.method}-account-signed-out")
            ada.prove("Sign in")
        assert all(word in ada.tab.text for word in [ada.login, "Editor", "Chat"]) and "Terminal" not in ada.tab.text
        ada.tab.photograph(f"sign-in-{site.method}-account")
        ada.tab.press("Disconnect", beside="Editor")
        assert "Editor" not in ada.tab.text
        assert_asked_to_sign_in(site, editor.tokens()[0])
        assert login_of(chat) == ada.login

        listed = site.run("people", "list")
        assert all(word in listed for word in [ada.caller, ada.login, bob.caller, bob.login])
        site.run("people", "revoke", ada.caller)
        assert_asked_to_sign_in(site, chat.tokens()[0])
        assert ada.login not in site.run("people", "list")
        assert login_of(terminal) == bob.login
        assert (len(ada.consents), len(bob.consents)) == (2, 1)

        # Revoking is no ban, and `deny` is.
        assert login_of(chat) == ada.login
        assert len(ada.consents) == 3
        site.reload({"[auth.sign_in]\n": f"[auth.sign_in]\ndeny = ['{ada.caller}']\n"})
        assert_asked_to_sign_in(site, chat.tokens()[0])
        assert (login_of(terminal), len(bob.consents)) == (bob.login, 1)


def test_the_pages_show_a_clients_text_as_text_and_turn_away_whom_no_rule_allows(site, person):
    site.start()
    outsider = person("eve", domain="elsewhere.example.org")
    name, back = '<img src=x onerror="alert(1)">' + "Unbroken" * 5, f"{site.gitea.url}/api/healthz"
    client = {"client_name": name, "redirect_uris": [back], "token_endpoint_auth_method": "none"}
    client_id = fetch(f"{site.issuer}/oauth/register", client, authority=site.authority).json()["client_id"]
    asked = {"response_type": "code", "client_id": client_id, "redirect_uri": back, "state": "kept"}
    asked |= {"code_challenge": "E" * 43, "code_challenge_method": "S256", "resource": site.url}
    consent, tab = f"{site.issuer}/oauth/authorize?{urlencode(asked)}", outsider.tab

    tab.open(consent)
    assert name in tab.text
    tab.photograph(f"sign-in-{site.method}-consent")
    tab.press("Deny")
    answer = parse_qs(urlsplit(tab.url).query)
    assert (answer["error"], answer["state"], answer["iss"]) == (["access_denied"], ["kept"], [site.issuer])

    tab.open(consent)
    if site.method == "token":
        tab.fill("API key", "not-a-key-of-giteas-1234")
        tab.press("Allow")
        assert tab.url.startswith(site.issuer)
        tab.photograph("sign-in-token-wrong-key")
    outsider.prove("Allow")
    assert tab.url.startswith(site.issuer)
    tab.photograph(f"sign-in-{site.method}-not-allowed")
    assert outsider.login not in site.run("people", "list")
