//! Tools with a price, paid by x402 through a mock facilitator.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::approvals::approved;
use super::support::*;

const RECIPIENT: &str = "0x1111111111111111111111111111111111111111";
const RECEIPT: &str = "x402/payment-response";

/// A desk at which reading and opening tickets cost a cent.
struct Shop {
    desk: Desk,
    facilitator: Backend,
}

impl Shop {
    fn new(settings: &str) -> Self {
        Self::with_backend(settings, |_| Reply::json(done()))
    }

    fn with_backend(settings: &str, answer: fn(&Request) -> Reply) -> Self {
        Self::with_facilitator(settings, answer, Backend::start(facilitate))
    }

    fn with_facilitator(
        settings: &str,
        answer: fn(&Request) -> Reply,
        facilitator: Backend,
    ) -> Self {
        let settings = format!(
            "tools.list_tickets.price = '$0.01'\ntools.open_ticket.price = '$0.01'\n\
             payments.recipient = '{RECIPIENT}'\npayments.network = 'base-sepolia'\n\
             payments.facilitator = '{}'\n{settings}",
            facilitator.url
        );
        Self { desk: Desk::with_backend(&settings, answer), facilitator }
    }

    /// The routes of the facilitator that were called since the last look.
    fn steps(&self) -> Vec<String> {
        self.facilitator.take().into_iter().map(|request| request.target).collect()
    }
}

/// A payment's signature is a word that tells the mock how to treat it.
fn facilitate(request: &Request) -> Reply {
    let body: Value = serde_json::from_str(&request.body).unwrap();
    let signature = body["paymentPayload"]["payload"]["signature"].as_str().unwrap();
    match (request.target.as_str(), signature) {
        (_, "outage") => Reply::new(503, "text/plain", "Down for maintenance"),
        ("/verify", "forged") => Reply::json(json!({"isValid": false, "invalidReason": "forged"})),
        ("/verify", _) => Reply::json(json!({"isValid": true})),
        (_, "broke") => Reply::json(json!({"success": false, "errorReason": "no funds"})),
        _ => Reply::json(receipt()),
    }
}

fn receipt() -> Value {
    json!({"success": true, "transaction": "0xfeed", "network": "eip155:84532"})
}

/// One cent in USDC on Base Sepolia.
fn terms() -> Value {
    json!({
        "scheme": "exact",
        "network": "eip155:84532",
        "amount": "10000",
        "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
        "payTo": RECIPIENT,
    })
}

/// Payments are the same transfer if they have the same nonce.
fn payment(signature: &str, nonce: u8) -> Value {
    let authorization =
        json!({"from": format!("0x{}", "ab".repeat(20)), "nonce": format!("0x{nonce:064x}")});
    let payload = json!({"signature": signature, "authorization": authorization});
    json!({"x402Version": 2, "accepted": terms(), "payload": payload})
}

fn paid(mut call: Value, payment: &Value) -> Value {
    call["_meta"] = json!({"x402/payment": payment});
    call
}

#[track_caller]
fn assert_demands(result: &Value, reason: &str) {
    let demand = json!({"x402Version": 2, "accepts": [terms()]});
    assert_includes(result, json!({"isError": true, "structuredContent": demand}));
    assert_has(&result["structuredContent"]["error"].to_string(), &[reason]);
}

#[test]
fn a_price_is_listed_and_demanded_and_other_tools_stay_free() {
    let shop = Shop::new("");
    let server = shop.desk.serve();
    let agent = server.anonymous();
    assert_eq!(agent.list().body.matches("Costs 0.01 USDC").count(), 2);
    assert_demands(&agent.call(&read()), "payment required");
    assert_eq!(shop.desk.backend.take(), []);
    assert_eq!(agent.data(&tool("get_export", json!({"tenant": "acme", "id": 1}))), done());
    assert_eq!(shop.facilitator.take(), []);
}

#[test]
fn a_payment_that_fails_leaves_the_approval_unspent() {
    let shop = Shop::new("policy.approve = ['open_ticket']");
    let server = shop.desk.serve();
    let id = server.anonymous().approval_for(&write("Jam"));
    shop.desk.run(&["approvals", "allow", &id]);
    let call = |signature, nonce| paid(approved("Jam", &id), &payment(signature, nonce));
    assert_demands(&server.anonymous().call(&call("broke", 1)), "no funds");
    assert_eq!(shop.desk.backend.take(), []);
    assert_eq!(server.anonymous().data(&call("good", 2)), done());
    server.anonymous().fails(&call("good", 3), "denied");
}

#[test]
fn a_script_inherits_no_payment_and_makes_no_demand_that_would_have_it_run_again() {
    let shop = Shop::new("scripts.enabled = true");
    let script = super::scripts::script("await tools.list_tickets({tenant_path: 'acme'})");
    let result = shop.desk.serve().anonymous().call(&paid(script, &payment("good", 1)));
    assert_eq!(error_of(&result)["code"], "payment_required");
    assert_eq!(result.get("structuredContent"), None);
    assert_eq!((shop.steps(), shop.desk.backend.take()), (vec![], vec![]));
}

#[test]
fn a_payment_is_verified_settled_and_receipted_and_buys_one_call() {
    let shop = Shop::new("");
    let server = shop.desk.serve();
    let (agent, payment) = (server.anonymous(), payment("good", 0xab));
    let result = agent.call(&paid(write("Jam"), &payment));
    assert_includes(&result, json!({"structuredContent": done(), "_meta": {RECEIPT: receipt()}}));
    let asked = shop.facilitator.take();
    assert_eq!(asked.iter().map(|it| &it.target).collect::<Vec<_>>(), ["/verify", "/settle"]);
    for request in asked {
        let body = json!([{"paymentPayload": payment, "paymentRequirements": terms()}]);
        assert_includes(&json_lines(&request.body), body);
    }
    let completed = shop.desk.journal(&["--type", "tool.completed"]);
    assert_includes(&completed, json!([{"payload": {"receipt": receipt()}}]));

    let mut respelt = payment.clone();
    respelt["payload"]["authorization"]["nonce"] = format!("0x{:064X}", 0xab).into();
    for replayed in [payment, respelt] {
        assert_demands(&agent.call(&paid(read(), &replayed)), "has been used");
    }
    assert_lacks(&shop.steps().concat(), &["/settle"]);
    assert_eq!(shop.desk.backend.take().len(), 1);
}

#[test]
fn of_calls_that_race_on_two_replicas_one_gets_the_payment() {
    let shop = Shop::new("");
    let replicas = [shop.desk.serve(), shop.desk.serve()];
    assert_eq!(race(&replicas, &paid(read(), &payment("good", 1))).len(), 1);
    assert_eq!(shop.steps().iter().filter(|step| *step == "/settle").count(), 1);
    assert_eq!(shop.desk.backend.take().len(), 1);
}

#[test]
fn a_payment_that_is_not_verified_buys_nothing() {
    let shop = Shop::new("");
    let server = shop.desk.serve();
    let agent = server.anonymous();
    let mut too_little = payment("good", 1);
    too_little["accepted"]["amount"] = "1".into();
    assert_demands(&agent.call(&paid(read(), &too_little)), "other terms");
    assert_demands(&agent.call(&paid(read(), &payment("forged", 2))), "forged");
    agent.fails(&paid(read(), &payment("outage", 3)), "unavailable");
    assert_eq!(shop.steps(), ["/verify", "/verify"]);
    assert_eq!(shop.desk.backend.take(), []);
}

#[test]
fn a_refused_call_and_a_failed_read_leave_the_payment_unspent() {
    let shop = Shop::with_backend("", failing_reads);
    let server = shop.desk.serve();
    let (agent, payment) = (server.anonymous(), payment("good", 1));
    agent.fails(&paid(tool("open_ticket", json!({})), &payment), "invalid_arguments");
    agent.fails(&paid(read(), &payment), "not_found");
    assert_eq!(shop.steps(), ["/verify"]);
    assert_eq!(agent.data(&paid(write("Jam"), &payment)), done());
    assert_eq!(shop.steps(), ["/verify", "/settle"]);
}

#[test]
fn if_settling_fails_a_write_is_not_sent_and_a_read_is_withheld() {
    let shop = Shop::with_backend("", |_| Reply::json(json!({"title": "Worth a cent"})));
    let server = shop.desk.serve();
    let agent = server.anonymous();
    assert_demands(&agent.call(&paid(write("Jam"), &payment("broke", 1))), "no funds");
    assert_eq!(shop.desk.backend.take(), []);

    let withheld = agent.call(&paid(read(), &payment("broke", 2)));
    assert_demands(&withheld, "no funds");
    assert_lacks(&withheld.to_string(), &["Worth a cent"]);
    assert_eq!(shop.desk.backend.take().len(), 1);
}

fn pending(transaction: &str) -> Value {
    json!({"success": false, "errorReason": "settlement_pending", "transaction": transaction})
}

/// A shop whose facilitator gives these answers, in turn, when it is asked to settle.
fn settling_with(answers: Vec<Value>) -> Shop {
    let answers = std::sync::Mutex::new(answers.into_iter());
    let facilitator = Backend::start(move |request| match request.target.as_str() {
        "/settle" => Reply::json(answers.lock().unwrap().next().unwrap()),
        _ => facilitate(request),
    });
    Shop::with_facilitator("", |_| Reply::json(done()), facilitator)
}

#[test]
fn a_pending_settlement_is_asked_for_once_more() {
    let shop = settling_with(vec![pending("0xfeed"), receipt()]);
    let result = shop.desk.serve().anonymous().call(&paid(write("Jam"), &payment("good", 1)));
    assert_includes(&result, json!({"structuredContent": done(), "_meta": {RECEIPT: receipt()}}));
    let [_, first, second] = &shop.facilitator.take()[..] else { panic!("not three requests") };
    assert_eq!(first, second);
}

#[test]
fn a_settlement_that_stays_pending_is_no_new_demand_and_keeps_its_transaction() {
    let used = json!({"success": false, "errorReason": "nonce_already_used", "transaction": ""});
    for answers in [
        vec![pending("0xfeed"), pending("0xfeed")],
        vec![pending("0xfeed"), used],
        vec![pending("0xfeed"), json!({})],
        vec![pending("")],
    ] {
        let shop = settling_with(answers.clone());
        let result = shop.desk.serve().anonymous().call(&paid(write("Jam"), &payment("good", 1)));
        let error = error_of(&result);
        assert_includes(&error, json!({"code": "unavailable", "retryable": false}));
        let transaction = error["details"]["transaction"].as_str().unwrap_or_default();
        assert_eq!(transaction, answers[0]["transaction"]);
        assert_eq!(
            (result.get("structuredContent"), &result["_meta"][RECEIPT]),
            (None, &answers[0])
        );
        let completed = shop.desk.journal(&["--type", "tool.completed"]);
        assert_includes(&completed, json!([{"payload": {"receipt": answers[0]}}]));
        assert_eq!((shop.steps().len(), shop.desk.backend.take().len()), (1 + answers.len(), 0));
    }
}

#[test]
fn call_tool_is_no_way_around_a_price() {
    let shop = Shop::new("server.tools = 'search'");
    let server = shop.desk.serve();
    let agent = server.anonymous();
    assert_demands(&agent.call(&batch(&[read()])), "payment required");
    let (both, unpaid) = (batch(&[read(), read()]), json!({"error": {"code": "payment_required"}}));
    assert_includes(&agent.data(&both)["results"], json!([unpaid, unpaid]));
    assert_eq!(shop.desk.backend.take(), []);

    // The two run at once, so either may get the one payment.
    let mut result = agent.call(&paid(both, &payment("good", 1)));
    assert_eq!(result["_meta"][RECEIPT], receipt());
    let results = &mut result["structuredContent"]["results"];
    results.as_array_mut().unwrap().sort_by_key(|it| it.get("error").is_some());
    assert_includes(results, json!([{"result": done()}, unpaid]));
    assert_eq!(shop.desk.backend.take().len(), 1);
}

#[test]
fn the_http_form_has_the_demand_the_payment_and_the_receipt_in_headers() {
    let shop = Shop::new("payments.http_402 = true\nserver.tools = 'search'");
    let server = shop.desk.serve();
    let decoded = |header: &str| -> Value {
        serde_json::from_slice(&BASE64_STANDARD.decode(header).unwrap()).unwrap()
    };
    for (call, nonce) in [(read(), 1), (batch(&[read()]), 2)] {
        let demand = server.anonymous().request("tools/call", &call);
        assert_eq!(demand.status, 402);
        let demand = decoded(&demand.headers["payment-required"]);
        assert_includes(&demand, json!({"x402Version": 2, "accepts": [terms()]}));

        let signature = BASE64_STANDARD.encode(payment("good", nonce).to_string());
        let payer = server.anonymous().header("payment-signature", &signature);
        let bought = payer.request("tools/call", &call);
        assert_eq!((bought.status, decoded(&bought.headers["payment-response"])), (200, receipt()));
        assert_eq!(payer.request("tools/call", &call).status, 402);
        assert_eq!(shop.desk.backend.take().len(), 1);
    }
    let garbled = server.anonymous().header("payment-signature", "not base64");
    assert_eq!(garbled.request("tools/call", &read()).status, 400);
}
