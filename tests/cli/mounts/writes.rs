//! What a write to a mount costs, and what the journal says of it, when the mount fails.

use serde_json::{Value, json};

use super::puppet::{Puppet, tool};
use super::{eventually, next, signal};
use crate::support::*;

/// The newest record of this type.
fn last(puppet: &Puppet, kind: &str) -> Option<Value> {
    let journal = puppet.gateway.mcpgen(&["journal", "--json", "--type", kind]).exits(0).out;
    journal.lines().last().map(|line| line.parse().unwrap())
}

#[test]
fn a_write_is_unknown_unless_the_mount_turned_it_away() {
    let settings = "[journal]\nenabled = true";
    let (mut puppet, mut client) = Puppet::with_tools(settings, json!([tool("save")]));
    let error = |code: i32| json!({"error": {"code": code, "message": "No."}});
    for (mut answer, outcome) in [
        (error(-32602), "invalid_arguments"),
        (error(-32601), "backend_error"),
        (error(-32603), "unknown"),
        (json!({"result": {"tools": []}}), "unknown"),
    ] {
        client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "p_save"}}));
        answer["id"] = puppet.hear("tools/call")["id"].take();
        puppet.say(answer.clone());
        next(&mut client, |message| message["id"] == 2);
        assert_eq!(last(&puppet, "tool.completed").unwrap()["outcome"], outcome, "{answer}");
        if answer.get("error").is_some() {
            puppet.answer("tools/list", json!({"tools": [tool("save")]}));
        }
    }
}

#[test]
fn a_mount_that_is_down_gives_the_approval_back() {
    let settings = "[policy]\napprove = ['p_save']";
    let (puppet, mut client) = Puppet::with_tools(settings, json!([tool("save")]));
    let approval = error_of(&client.call("p_save", json!({})))["approval"].take();
    puppet.gateway.mcpgen(&["approvals", "allow", approval.as_str().unwrap()]).exits(0);
    assert!(signal("-KILL", &puppet.gateway.read("pid")));
    eventually(|| client.log().contains("SIGKILL"));
    for _ in 0..2 {
        let error = error_of(&client.call("p_save", json!({"_approval": approval})));
        assert_has(error["message"].as_str().unwrap(), &["is down, and nothing was sent"]);
    }
}

#[test]
fn a_mount_that_is_down_costs_neither_the_payment_nor_the_approval() {
    let facilitator = Backend::start(|_| Reply::json(json!({"isValid": true, "success": true})));
    let settings = format!(
        "[payments]\nrecipient = '0x{}'\nnetwork = 'base-sepolia'\nfacilitator = '{}'\n\
         [tools.p_save]\nprice = '$0.01'\n[policy]\napprove = ['p_save']",
        "11".repeat(20),
        facilitator.url
    );
    let (puppet, mut client) = Puppet::with_tools(&settings, json!([tool("save")]));
    let approval = error_of(&client.call("p_save", json!({})))["approval"].take();
    puppet.gateway.mcpgen(&["approvals", "allow", approval.as_str().unwrap()]).exits(0);
    let arguments = json!({"_approval": approval});
    let demand = client.call("p_save", arguments.clone());
    let [from, nonce] = [20, 32].map(|bytes| format!("0x{}", "22".repeat(bytes)));
    let payment = json!({
        "x402Version": 2,
        "accepted": demand["structuredContent"]["accepts"][0],
        "payload": {"signature": "0x00", "authorization": {"from": from, "nonce": nonce}},
    });

    assert!(signal("-KILL", &puppet.gateway.read("pid")));
    eventually(|| client.log().contains("SIGKILL"));
    let call =
        json!({"name": "p_save", "arguments": arguments, "_meta": {"x402/payment": payment}});
    // The second call shows that both can still be used.
    for _ in 0..2 {
        let error = error_of(&client.request("tools/call", call.clone()));
        assert_has(error["message"].as_str().unwrap(), &["is down, and nothing was sent"]);
    }
    assert!(facilitator.take().iter().map(|request| &request.target).eq(["/verify"; 2]));
    assert_eq!(last(&puppet, "approval.spent"), None);
}
