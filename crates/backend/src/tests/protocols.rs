//! What the shared code asks of a protocol. Each answer must apply to that protocol alone.

use mcpgen_catalog::{FunctionBinding, FunctionKind, Scalar};
use mcpgen_core::json_text::long_numbers;

use super::*;

type Bind = fn(FunctionBinding) -> Binding;

async fn call(server: &Server, options: BackendOptions, bind: Bind, kind: FunctionKind) {
    let function = internal_function(bind, kind, "notes:add");
    Caller::new(server, options.retries(1)).call(&function, json!({})).await.unwrap_err();
}

#[tokio::test]
async fn a_mutation_is_retried_only_with_a_key_of_its_own() {
    for (bind, requests) in [(Binding::Lunora as Bind, 2), (Binding::Convex, 1)] {
        let server = Server::always(answer(502, &[], "")).await;
        call(&server, options(), bind, FunctionKind::Mutation).await;
        assert_eq!(server.seen().len(), requests);
    }
}

#[tokio::test]
async fn a_hint_in_the_body_that_outlasts_the_deadline_prevents_a_retry() {
    let body = json!({"error": {"data": {"retryAfterMs": 3_600_000}}}).to_string();
    for (bind, requests) in [(Binding::Lunora as Bind, 1), (Binding::Convex, 2)] {
        let server = Server::always(answer(429, &[], &body)).await;
        call(&server, options(), bind, FunctionKind::Query).await;
        assert_eq!(server.seen().len(), requests);
    }
}

#[tokio::test]
async fn only_a_convex_mutation_that_conflicted_is_known_to_have_changed_nothing() {
    let conflict = "OptimisticConcurrencyControlFailure";
    for (bind, kind, code, is_undone) in [
        (Binding::Convex as Bind, FunctionKind::Mutation, conflict, true),
        (Binding::Convex, FunctionKind::Mutation, "Overloaded", false),
        (Binding::Convex, FunctionKind::Action, conflict, false),
        (Binding::Lunora, FunctionKind::Action, conflict, false),
    ] {
        let server = Server::always(answer(503, &[], json!({"code": code}).to_string())).await;
        let (caller, add) =
            (Caller::new(&server, options().retries(1)), internal_function(bind, kind, "add"));
        let error = caller.call(&add, json!({})).await.unwrap_err();
        assert_eq!(server.seen().len(), if is_undone { 2 } else { 1 });
        assert_eq!((error.is_retryable(), error.is_in_doubt()), (is_undone, !is_undone));
        assert_eq!(error.message().contains("changed nothing"), is_undone, "{error}");
    }
}

#[tokio::test]
async fn a_lunora_call_sends_the_bookmarks_of_earlier_writes_to_its_shard() {
    let headers = ["x-d1-bookmark: 0b-17", "x-lunora-shard-key: root"];
    let server = Server::always(answer(200, &headers, r#"{"result":1,"commitCursor":21}"#)).await;
    let mut caller = Caller::new(&server, options());
    for (kind, shard, token, sent) in [
        (FunctionKind::Query, "north", None, ["", ""]),
        (FunctionKind::Mutation, "north", None, ["", ""]),
        (FunctionKind::Query, "north", Some("another-callers"), ["0b-17", "21"]),
        (FunctionKind::Query, "south", None, ["0b-17", ""]),
        (FunctionKind::Action, "", None, ["0b-17", ""]),
        (FunctionKind::Query, "", None, ["0b-17", "21"]),
        (FunctionKind::Query, "root", None, ["0b-17", "21"]),
    ] {
        let function =
            FunctionBinding { path: "a:b".into(), kind, shard_argument: Some("s".into()) };
        let function = function.operation(Binding::Lunora, "b".into(), Schema::new(&json!({})));
        caller.token = token;
        caller.call(&function, json!({"s": shard})).await.unwrap();
        let last =
            ["x-d1-bookmark", "x-lunora-min-seq"].map(|it| server.headers(it).pop().unwrap());
        assert_eq!(last, sent, "{kind:?} on {shard:?}");
    }
}

/// One operation of each protocol, whose argument `n` has this schema.
fn of_each_protocol(schema: Value) -> [Operation; 3] {
    let input = Schema::new(&json!({"type": "object", "properties": {"n": schema}}));
    let function = |bind| internal_function(bind, FunctionKind::Action, "add");
    let method = json!({"method": "add", "structure": "by_name", "parameters": [{"name": "n"}]});
    let binding = Binding::JsonRpc(serde_json::from_value(method).unwrap());
    [
        function(Binding::Lunora),
        function(Binding::Convex),
        Operation { binding, ..operation("POST") },
    ]
    .map(|operation| Operation { input: input.clone(), ..operation })
}

#[tokio::test]
async fn every_protocol_sends_a_long_number_as_it_was_written() {
    let server = Server::always(ok()).await;
    let sent = async |operation: &Operation, number: &str| {
        let arguments = json!({"n": long_numbers::parse(number).unwrap()});
        let _ = Caller::new(&server, options()).call(operation, arguments).await;
        server.seen().pop().unwrap().body
    };
    for operation in of_each_protocol(json!({"type": "number"})) {
        assert!(sent(&operation, "99999999999999.99").await.contains(r#"{"n":99999999999999.99}"#));
    }
    let [lunora, ..] = of_each_protocol(Scalar::BigInt.schema());
    let body = sent(&lunora, "1000000000000000000001").await;
    assert!(body.contains(r#""bigint","1000000000000000000001"]"#), "{body}");
}

#[tokio::test]
async fn every_protocol_reads_half_a_surrogate_pair_and_fails_a_cut_reply() {
    let result = r#"{"status":"success","value":"$\ud83d","result":"$\ud83d"}"#;
    let failure = r#"{"status":"error","errorMessage":"no\ud83d","error":{"message":"no\ud83d"}}"#;
    for operation in of_each_protocol(json!({})) {
        let outcome = async |status, body: &str| {
            let server = Server::always(answer(status, &[], body)).await;
            Caller::new(&server, options()).call(&operation, json!({})).await
        };
        let output = outcome(200, result).await.unwrap();
        assert_eq!(output.as_json().unwrap().parse::<Value>().unwrap(), "$\u{fffd}");
        for status in [200, 400] {
            let error = outcome(status, failure).await.unwrap_err();
            assert!(error.message().contains("no\u{fffd}"), "{error}");
        }
        assert!(outcome(200, &result[..30]).await.unwrap_err().is_in_doubt());
    }
}

#[tokio::test]
async fn only_convex_has_deploy_keys() {
    for (bind, token, sent) in [
        (Binding::Convex as Bind, "dev:app|k3y", "Convex dev:app|k3y"),
        (Binding::Convex, "a.j.wt", "Bearer a.j.wt"),
        (Binding::Lunora, "dev:app|k3y", "Bearer dev:app|k3y"),
    ] {
        let server = Server::always(answer(404, &[], "")).await;
        call(&server, options().token(token), bind, FunctionKind::Query).await;
        assert_eq!(server.headers("authorization"), [sent]);
    }
}
