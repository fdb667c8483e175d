//! The GraphQL lock that version 0.2 wrote.

use serde_json::json;

use super::served::*;
use crate::support::*;

#[test]
fn its_fields_selections_and_operations_are_sent_as_a_server_accepts_them() {
    let (backend, lock) = (Backend::start(execute), fixture("0.2/graphql.lock.json"));
    let flags = ["serve", "--spec", &lock, "--allow-writes", "--base-url", &backend.url];
    let mut client = Client::start(&mut mcpgen(&flags));
    assert_eq!(client.data("kiln", json!({"id": "k"}))["heat"], 1280);
    assert_eq!(client.data("kiln", kiln("keeper { email }")), json!({"keeper": {"email": EMAIL}}));
    assert_eq!(client.data("add_pot", json!({}))["pot"]["id"], "0");
    let next = &client.data("load", json!({"size": 2}))["_mcpgen"]["next"];
    assert_eq!(next["arguments"], json!({"size": 2, "from": "c1"}));
}
