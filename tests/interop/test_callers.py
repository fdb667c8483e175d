"""Bearer tokens and OAuth. The issuer is a recorder, and PyJWT makes its keys and tokens."""

import threading
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from support.desk import READ, ticket
from support.recorder import recording
from support.replica import bearer, eventually, fetch, message, plain_client

AUDIENCE = "https://mcp.example.com/mcp"
LIST = message("tools/list")
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}


class Issuer:
    def __init__(self, server):
        self.url, self.published = server.url, list(KEYS)
        server.answer = self.answer

    def answer(self, request):
        if request.target != "/keys":
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        public = [(jwt.get_algorithm_by_name(name), name) for name in self.published]
        return 200, {"keys": [{**it.to_jwk(KEYS[name].public_key(), True), "kid": name} for it, name in public]}

    def token(self, algorithm="RS256", key=None, **changes):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "u1", "scope": "read", "exp": time.time() + 600, **changes}
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, key or KEYS.get(algorithm), algorithm, {"kid": algorithm})


@pytest.fixture
def issuer(desk):
    with recording() as server:
        desk.configure(f"auth.oauth = {{ issuer = '{server.url}', audience = '{AUDIENCE}' }}")
        yield Issuer(server)


def test_only_a_live_token_that_the_issuer_signed_for_us_is_taken(desk, issuer):
    with desk.serve() as server:
        for algorithm in KEYS:
            assert server.client(issuer.token(algorithm, aud=["another", AUDIENCE])).data(*READ) == {}
        for fault, token in {
            "expired": issuer.token(exp=time.time() - 1),
            "no expiry": issuer.token(exp=None),
            "not valid yet": issuer.token(nbf=time.time() + 600),
            "not signed": issuer.token("none"),
            "not signed by its issuer": issuer.token(key=rsa.generate_private_key(65537, 2048)),
            "algorithm is not supported": issuer.token("HS256", "a shared secret of thirty-two bytes"),
            "audience": issuer.token(aud="https://other.example.com"),
            "not for this server": issuer.token(aud=None),
            "another issuer": issuer.token(iss="https://other.example.com"),
            "not known": "nonsense",
        }.items():
            response = fetch(server.url, LIST, bearer(token))
            assert (response.status, fault in response.text) == (401, True), (fault, response.text)
            assert 'error="invalid_token"' in response.headers["www-authenticate"]
    assert {request.header("authorization") for request in desk.backend.take()} == {None}


def test_a_client_learns_where_to_get_a_token_and_which_scope_it_lacks(desk, issuer):
    with desk.serve() as server:
        refusal = fetch(server.url, LIST)
        metadata = fetch(refusal.headers["www-authenticate"].split('resource_metadata="')[1].rstrip('"')).json()
        assert (refusal.status, metadata["authorization_servers"]) == (401, [issuer.url])

        name, arguments = ticket()
        refusal = fetch(server.url, message("tools/call", name=name, arguments=arguments), bearer(issuer.token()))
        assert refusal.status == 403
        assert 'error="insufficient_scope", scope="read write"' in refusal.headers["www-authenticate"]
        assert desk.backend.take() == []
        assert server.client(issuer.token(scope="read write")).data(name, arguments) == {}


def test_a_rotated_key_is_fetched_and_the_old_one_dropped(desk, issuer):
    issuer.published = ["RS256"]
    with desk.serve() as server:
        old, new = bearer(issuer.token("RS256")), bearer(issuer.token("ES256"))
        assert [fetch(server.url, LIST, it).status for it in (old, new)] == [200, 401]
        issuer.published = ["ES256"]
        assert [fetch(server.url, LIST, it).status for it in (new, old)] == [200, 401]


def test_while_the_issuer_is_down_no_request_waits_for_it(desk):
    with recording() as site:
        issuer, release = Issuer(site), threading.Event()
        settings = f"issuer = '{site.url}', jwks_url = '{site.url}/keys', jwks_refresh = '1s', audience = '{AUDIENCE}'"
        desk.configure(f"auth.oauth = {{ {settings} }}")
        with desk.serve() as server:

            def faults_after_a_request():
                assert fetch(server.url, LIST, bearer(issuer.token())).status == 200
                return str(server.log()).count("cannot fetch")

            assert faults_after_a_request() == 0
            site.answer = lambda _: (503, {})
            eventually(faults_after_a_request)
            site.answer = lambda _: (503, release.wait(30))
            assert faults_after_a_request() == 1
            release.set()


def test_roles_decide_what_is_listed_found_and_called(desk):
    desk.configure("server.tools = 'search'\nauth.roles.support = { tools = ['tag:tickets'] }")
    token, expired = desk.token("bot", "--role", "support"), desk.token("old", "--role", "support", "--expires", "1ms")
    assert token not in desk.config.read_text()
    with desk.serve() as server:
        client = server.client(token)
        found = client.data("find_tools", {"query": "select:list_tickets,open_ticket,get_export"})
        assert [tool["name"] for tool in found["tools"]] == ["list_tickets"]
        calls = [READ, ticket(), ("get_export", {"tenant": "acme", "id": 1})]
        results = client.data("call_tool", {"calls": [{"tool": tool, "arguments": args} for tool, args in calls]})
        assert ["error" in result for result in results["results"]] == [False, True, True]
        assert len(desk.backend.take()) == 1
        assert fetch(server.url, LIST, bearer(expired)).status == 401
        assert fetch(f"{server.origin}/metrics", None, bearer(token)).status == 403


def test_each_caller_has_its_own_backend_credential_and_rate(desk):
    desk.configure(
        "backend.token = 'the-operators'\nauth.backend_token_header = 'X-Backend'\nlimits.caller_rate = '2/h'"
    )
    plain, own = desk.token("plain"), desk.token("own")
    desk.config.write_text(desk.config.read_text() + "backend_token = 'from-the-file'\n")
    desk.backend.answer = lambda request: (200, {"echo": request.header("authorization")})
    with desk.serve() as server:
        with_header = plain_client(server.url, {**bearer(plain), "x-backend": "from-the-header"})
        for client in (server.client(plain), with_header, server.client(own)):
            assert "[redacted]" in client.data(*READ)["echo"]
        assert server.client(plain).error(*READ)["code"] == "rate_limited"
        assert fetch(server.url, LIST, {**bearer(own), "x-backend": own}).status == 400
    sent = [request.header("authorization") for request in desk.backend.take()]
    assert sent == ["Bearer the-operators", "Bearer from-the-header", "Bearer from-the-file"]
