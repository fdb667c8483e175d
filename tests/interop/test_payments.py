"""The official x402 clients and facilitator, on a local chain."""

import json
import secrets
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import product
from support.commands import SUITE, beside_packages, installed, run
from support.desk import READ, Desk, ticket
from support.replica import call_in_rounds, fetch, listening, message
from support.servers import free_port, serving

PAYER_KEY = f"0x{secrets.token_hex(32)}"
RECEIPT = "x402/payment-response"
PRICE = 10_000


@pytest.fixture(scope="module")
def facilitator():
    chain, port = free_port(), free_port()
    anvil = installed("x402") / "node_modules/@foundry-rs/anvil-linux-amd64/bin/anvil"
    chain_url, url = f"http://127.0.0.1:{chain}", f"http://127.0.0.1:{port}"
    script = beside_packages("x402/facilitator.mjs", "x402")
    with (
        serving([str(anvil), "--host", "127.0.0.1", "--port", str(chain), "--chain-id", "84532"], chain),
        serving(["node", script, str(port), chain_url, str(SUITE / "x402/Token.sol"), PAYER_KEY], port),
    ):
        yield url


class Shop(Desk):
    def open(self, facilitator, settings=""):
        self.recipient, self.facilitator = f"0x{secrets.token_hex(20)}", facilitator
        self.configure(
            f"tools.open_ticket.price = '$0.01'\ntools.list_tickets.price = '0.01'\n{settings}\n"
            f"payments.recipient = '{self.recipient}'\npayments.network = 'base-sepolia'\n"
            f"payments.facilitator = '{facilitator}'\n"
        )
        return self

    def income(self):
        return fetch(f"{self.facilitator}/balance/{self.recipient}").json()


@pytest.fixture
def shop(tmp_path, backend, facilitator):
    return Shop(tmp_path, backend, f"sqlite://{tmp_path}/state.db").open(facilitator)


def as_json(call):
    return json.dumps({"name": call[0], "arguments": call[1]})


def typescript(*arguments):
    return json.loads(run("node", beside_packages("x402/payer.mjs", "x402"), PAYER_KEY, *arguments))


def sign(server, call):
    return typescript("sign", json.dumps(server.client().call(*call)["structuredContent"]))


def pay(server, call, payment):
    request = message("tools/call", name=call[0], arguments=call[1], _meta={"x402/payment": payment})
    return fetch(server.url, request).json()["result"]


def code(result):
    return json.loads(result["content"][0]["text"])["error"]["code"]


def test_the_python_client_pays_in_the_mcp_form(shop):
    payer = [installed("payer") / "bin/python", "-P", SUITE / "x402/payer.py", PAYER_KEY]
    result = json.loads(run(*payer, as_json(ticket()), *shop.command("serve")))
    assert (result["isError"], shop.income(), len(shop.backend.take())) == (False, PRICE, 1)
    [completed] = shop.journal("--type", "tool.completed")
    assert completed["payload"]["receipt"]["transaction"] == result["_meta"][RECEIPT]["transaction"]


def test_the_typescript_client_pays_in_the_http_form_and_free_tools_stay_free(shop):
    with shop.open(shop.facilitator, "payments.http_402 = true").serve() as server:
        assert "Costs 0.01 USDC" in server.client().tools()[READ[0]]["description"]
        assert fetch(server.url, message("tools/call", name=READ[0], arguments=READ[1])).status == 402
        assert typescript("call", server.url, as_json(READ))["_meta"][RECEIPT]["success"]
        assert server.client().data("get_export", {"tenant": "acme", "id": 1}) == {}
    assert (shop.income(), len(shop.backend.take())) == (PRICE, 2)


@pytest.mark.parametrize("call", [READ, ticket()], ids=["read", "write"])
def test_twenty_calls_on_two_replicas_share_one_payment_and_one_runs(shop, postgres, call):
    shop.state = postgres.new_database()
    shop.open(shop.facilitator)
    with shop.serve() as first, shop.serve() as second, ThreadPoolExecutor(20) as threads:
        payment, start = sign(first, call), threading.Barrier(20)

        def race(server):
            start.wait()
            return pay(server, call, payment).get("isError", False)

        assert Counter(threads.map(race, [first, second] * 10)) == {False: 1, True: 19}
    assert (shop.income(), len(shop.backend.take())) == (PRICE, 1)


def test_what_is_refused_or_fails_to_read_is_not_charged(shop):
    with shop.open(shop.facilitator, "policy.approve = ['open_ticket']").serve() as server:
        payment = sign(server, READ)
        assert code(pay(server, (READ[0], {}), payment)) == "invalid_arguments"
        assert code(pay(server, ticket(), payment)) == "needs_approval"
        shop.backend.answer = lambda _: (404, {})
        assert code(pay(server, READ, payment)) == "not_found"
        assert shop.income() == 0

        shop.backend.answer = lambda _: (200, {})
        assert pay(server, READ, payment)["_meta"][RECEIPT]["success"]
        assert shop.income() == PRICE


def test_a_write_is_settled_before_it_is_sent_and_a_forged_payment_buys_nothing(shop):
    shop.backend.answer = lambda _: (200, {"income": shop.income()})
    with shop.serve() as server:
        payment = sign(server, ticket())
        forged = json.loads(json.dumps(payment).replace(payment["payload"]["authorization"]["nonce"][2:], "0" * 64))
        assert pay(server, ticket(), forged)["structuredContent"]["x402Version"] == 2
        assert pay(server, ticket(), payment)["structuredContent"] == {"income": PRICE}
    assert len(shop.backend.take()) == 1


def test_call_tool_is_no_way_around_the_price(shop):
    with shop.open(shop.facilitator, "server.tools = 'search'").serve() as server:
        both = ("call_tool", {"calls": [{"tool": READ[0], "arguments": READ[1]}] * 2})
        assert {it["error"]["code"] for it in server.client().data(*both)["results"]} == {"payment_required"}
        results = pay(server, both, sign(server, READ))["structuredContent"]["results"]
        assert sorted("result" in it for it in results) == [False, True]
    assert (shop.income(), len(shop.backend.take())) == (PRICE, 1)


def test_nothing_runs_while_the_facilitator_is_down(shop):
    with shop.open(f"http://127.0.0.1:{free_port()}").serve() as server:
        assert code(pay(server, READ, sign(server, READ))) == "unavailable"
    assert shop.backend.take() == []


def test_a_price_in_the_attribute_holds_through_another_tool(shop):
    settings = [line for line in shop.config.read_text().splitlines() if line.startswith(("payments", "state"))]
    shop.config.write_text("\n".join(settings))
    with listening([product.built("seller"), "--config", shop.config]) as server:
        payment = sign(server, ("summary", {}))
        assert shop.income() == 0
        assert pay(server, ("summary", {}), payment)["content"][0]["text"] == "All is well."
        assert pay(server, ("report", {}), payment)["isError"]
        assert shop.income() == PRICE
        assert not pay(server, ("order", {}), sign(server, ("order", {})))["isError"]
    assert shop.income() == 3 * PRICE


@pytest.mark.parametrize("tool", ["quote", "engrave"])
def test_a_tool_that_asks_the_user_is_paid_for_once_and_runs_once(shop, tool):
    with listening([product.built("seller"), "--config", shop.config, "--allow-writes"]) as server:
        meta = {"x402/payment": sign(server, (tool, {}))}
        asked = call_in_rounds(server.url, tool, meta=meta)
        result, again = (call_in_rounds(server.url, tool, asked, {"answer": "Hi"}, meta) for _ in range(2))
    assert result["content"][0]["text"] == "Hi" and result["_meta"][RECEIPT]["success"]
    assert again["isError"] and shop.income() == PRICE


def test_a_slow_settlement_does_not_use_up_the_time_of_its_write(shop):
    def relay(request):
        time.sleep(3 * request.target.endswith("settle"))
        return 200, fetch(facilitator + request.target, request.json()).json()

    facilitator = shop.facilitator
    shop.backend.answer = lambda request: (200, {}) if "tickets" in request.target else relay(request)
    with shop.open(shop.backend.url, "tools.open_ticket.timeout = '2s'").serve() as server:
        assert not pay(server, ticket(), sign(server, ticket()))["isError"]
