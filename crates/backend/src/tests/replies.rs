use std::io::Write as _;

use mcpgen_core::Content;
use mcpgen_core::output::{OutputParts, Payload};

use super::*;

async fn receive(steps: Vec<Step>, options: BackendOptions) -> Result<Output> {
    Caller::new(&Server::always(steps).await, options.retries(0)).send("GET").await
}

async fn payload(media_type: &str, body: &[u8]) -> Payload {
    let steps = answer(200, &[&format!("content-type: {media_type}")], body);
    receive(steps, options()).await.map(OutputParts::from).unwrap().payload
}

async fn failure(status: u16, headers: &[&str], body: &str) -> Value {
    json!(receive(answer(status, headers, body), options()).await.unwrap_err())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The start of a reply that ends when the connection does.
fn open_ended(media_type: &str, body: &str) -> Step {
    Step::Write(format!("HTTP/1.1 200 X\r\ncontent-type: {media_type}\r\n\r\n{body}").into())
}

#[tokio::test]
async fn the_media_type_decides_the_kind_of_result() {
    let json = |text: &str| Payload::Json(text.into());
    let one = |content| Payload::Content(vec![content]);
    let text = |text: &str| one(Content::text(text));
    let resource =
        |bytes: &[u8], label| one(Content::resource("mcpgen://results/thing", bytes, label));
    let cases: [(&str, &[u8], Payload); 19] = [
        ("application/json", b"{ \"n\": 1.10 }\n", json(r#"{"n":1.10}"#)),
        ("Application/Vnd.X+JSON; v=2", b"\xef\xbb\xbfnull", json("null")),
        ("application/json; charset=latin1", b"\"\xe9\"", json("\"é\"")),
        ("application/json", b"\xff\xfe[\0]\0", json("[]")),
        ("application/json", b"not json", text("not json")),
        ("application/json", b" \n", Payload::Empty(Some(200))),
        ("", b"[1]", json("[1]")),
        ("", b"12", text("12")),
        ("", b"\0\xff", resource(b"\0\xff", "application/octet-stream")),
        ("text/plain", b"{ }", text("{ }")),
        ("text/plain; charset=\"Shift_JIS\"", b"\x82\xe8", text("り")),
        ("text/plain; charset=unheard-of", b"a\xff", text("a\u{fffd}")),
        ("text/xml", b"<?xml encoding='latin1'?>\xe9", text("<?xml encoding='latin1'?>é")),
        ("application/yaml", b"a: 1\n", text("a: 1\n")),
        ("image/svg+xml", b"<svg/>", text("<svg/>")),
        ("image/png; charset=utf-8", b"\x89PNG", one(Content::image(*b"\x89PNG", "image/png"))),
        ("audio/wav", b"RIFF", one(Content::audio(*b"RIFF", "audio/wav"))),
        ("application/pdf", b"%PDF", resource(b"%PDF", "application/pdf")),
        ("application/x-tar; charset=utf-8", b"a\0", resource(b"a\0", "application/x-tar")),
    ];
    for (media_type, body, wanted) in cases {
        assert_eq!(payload(media_type, body).await, wanted, "{media_type}");
    }
}

#[tokio::test]
async fn mislabelled_json_is_json_where_the_description_promises_it() {
    let server = Server::always(answer(200, &["content-type: text/plain"], "{ }")).await;
    let operation = Operation { result: Some(Schema::new(&json!({}))), ..operation("GET") };
    let output = Caller::new(&server, options()).call(&operation, json!({})).await.unwrap();
    assert_eq!(output.as_json(), Some("{}"));
}

#[tokio::test]
async fn json_that_was_cut_short_is_no_success() {
    for body in [r#"{"items": [{"email": "a@example.com"}, {"em"#, "[1, 2.", "{}\n{\"a\":"] {
        let server = Server::always(answer(200, &["content-type: application/json"], body)).await;
        let caller = Caller::new(&server, options());
        let read = json!(caller.send("GET").await.unwrap_err());
        assert_eq!((&read["code"], &read["retryable"]), (&json!("backend_error"), &json!(true)));
        assert!(!read.to_string().contains("example.com"), "{read}");
        let write = json!(caller.send("POST").await.unwrap_err());
        assert!(write["message"].as_str().unwrap().contains("may have been carried out"));
        assert_eq!(write["retryable"], false);
    }
    for text in ["[INFO] started", "{'a': 1}", "<html>"] {
        let wanted = Payload::Content(vec![Content::text(text)]);
        assert_eq!(payload("application/json", text.as_bytes()).await, wanted);
    }
}

#[tokio::test]
async fn a_stream_that_ends_inside_an_item_says_that_it_broke_off() {
    for (media_type, body, items) in [
        ("application/x-ndjson", "[1]\n[2,", "[[1]]"),
        ("text/event-stream", "data: [1]\n\ndata: [2,", r#"[{"data":[1]}]"#),
    ] {
        let steps = answer(200, &[&format!("content-type: {media_type}")], body);
        let output = receive(steps, options()).await.unwrap();
        assert_eq!(output.as_json(), Some(items));
        assert!(OutputParts::from(output).notes["stream"].as_str().unwrap().contains("broke off"));
    }
}

#[tokio::test]
async fn half_a_surrogate_pair_is_replaced_in_json_and_nowhere_else() {
    for (media_type, body, wanted) in [
        ("application/json", r#"{"\ude00":"\ud83d"}"#, r#"{"\ufffd":"\ufffd"}"#),
        ("application/x-ndjson", r#""\ud83d\ud83d\ude00""#, r#"["\ufffd\ud83d\ude00"]"#),
        ("text/event-stream", r#"data: "\ud83d""#, r#"[{"data":"\ufffd"}]"#),
    ] {
        assert_eq!(payload(media_type, body.as_bytes()).await, Payload::Json(wanted.into()));
    }
    let source = Payload::Content(vec![Content::text(r"x = '\ud83d'")]);
    assert_eq!(payload("text/plain", br"x = '\ud83d'").await, source);
}

#[tokio::test]
async fn empty_replies_are_successes() {
    let headers = ["content-type: application/json", "content-encoding: gzip"];
    for status in [200, 202, 204, 304] {
        let output = receive(answer(status, &headers, ""), options()).await.unwrap();
        assert_eq!(OutputParts::from(output).payload, Payload::Empty(Some(status)));
    }
    let head = Step::Write(b"HTTP/1.1 200 X\r\ncontent-length: 99999999999\r\n\r\n".into());
    let output = Caller::new(&Server::always(vec![head]).await, options()).send("HEAD").await;
    assert_eq!(output.map(OutputParts::from).unwrap().payload, Payload::Empty(Some(200)));
}

#[tokio::test]
async fn gzip_and_brotli_are_undone() {
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 64, 1, 16);
    brotli.write_all(b"[1]").unwrap();
    for (coding, body) in [("gzip", gzip(b"[1]")), ("br", brotli.into_inner())] {
        let steps = answer(200, &[&format!("content-encoding: {coding}")], body);
        assert_eq!(receive(steps, options()).await.unwrap().as_json(), Some("[1]"));
    }
}

#[tokio::test]
async fn an_encoding_that_cannot_be_undone_is_an_error() {
    let steps = |coding| answer(200, &[&format!("content-encoding: {coding}")], "[1]");
    for coding in ["zstd", "deflate", "x-new", "identity, compress"] {
        let caller = Caller::new(&Server::always(steps(coding)).await, options());
        let error = caller.send("GET").await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::BackendError);
        assert!(error.message().contains(coding), "{error}");
        assert!(caller.send("POST").await.unwrap_err().message().contains("do not repeat"));
    }
    for coding in ["identity", "UTF-8", "none"] {
        assert_eq!(receive(steps(coding), options()).await.unwrap().as_json(), Some("[1]"));
    }
}

#[tokio::test]
async fn a_download_that_does_not_end_well_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let start = || open_ended("application/zip", &"z".repeat(300));
    let announced = |length| {
        let head = "HTTP/1.1 200 X\r\ncontent-type: application/zip\r\ncontent-length";
        Step::Write(format!("{head}: {length}\r\n\r\n{}", "z".repeat(300)).into())
    };
    for (steps, code) in [
        (vec![announced(1001), Step::Stall], ErrorCode::TooLarge),
        (vec![start(), Step::Write(vec![b'z'; 701]), Step::Stall], ErrorCode::TooLarge),
        (vec![announced(1000), Step::Close], ErrorCode::Unavailable),
        (vec![start(), Step::Stall], ErrorCode::Timeout),
    ] {
        let limited = options().max_reply_bytes(100).max_download_bytes(1000).retries(0);
        let server = Server::always(steps).await;
        let mut caller = Caller::new(&server, limited.download_folder(folder.path()));
        if code == ErrorCode::Timeout {
            caller.time = Duration::from_millis(500);
        }
        assert_eq!(caller.send("GET").await.unwrap_err().code(), code);
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[tokio::test]
async fn a_download_of_unknown_length_is_saved_whole() {
    let folder = tempfile::tempdir().unwrap();
    let body = String::from_iter((0..500).map(|number| number.to_string()));
    let options = options().max_reply_bytes(100).download_folder(folder.path());
    let output = receive(vec![open_ended("text/csv", &body), Step::Close], options).await.unwrap();
    let download = ReplyHead::of(&output).unwrap().download.take().unwrap();
    assert_eq!(std::fs::read_to_string(download.keep("a.csv").unwrap()).unwrap(), body);
}

#[tokio::test]
async fn the_limit_applies_while_reading_and_after_decompression() {
    let limited = || options().max_reply_bytes(10_000);
    assert!(receive(answer(200, &[], "a".repeat(10_000)), limited()).await.is_ok());
    for steps in [
        vec![Step::Write(b"HTTP/1.1 200 X\r\ncontent-length: 10001\r\n\r\n".into()), Step::Stall],
        vec![open_ended("text/plain", &"a".repeat(10_001)), Step::Stall],
        answer(200, &["content-encoding: gzip"], gzip(&[b'a'; 100_000])),
    ] {
        assert_eq!(receive(steps, limited()).await.unwrap_err().code(), ErrorCode::TooLarge);
    }
}

#[tokio::test]
async fn event_streams_and_json_lines_become_arrays() {
    let events = ": hi\r\nevent: a\r\nid: 1\r\ndata: {\"n\":\r\ndata: 1.10}\r\n\r\nretry: 5\n\ndata:x\r\rdata: [DONE]";
    for (media_type, body, wanted) in [
        (
            "text/event-stream",
            events,
            r#"[{"event":"a","id":"1","data":{"n":1.10}},{"data":"x"},{"data":"[DONE]"}]"#,
        ),
        ("application/x-ndjson", "{ }\r\n\noops\n2", r#"[{},"oops",2]"#),
        ("application/json-seq", "\u{1e}[\n1]\n\u{1e}2\n", "[[1],2]"),
        ("application/json", "{\"a\": 1}\n{\"a\": 2}\n", r#"[{"a":1},{"a":2}]"#),
    ] {
        assert_eq!(payload(media_type, body.as_bytes()).await, Payload::Json(wanted.into()));
    }
}

#[tokio::test]
async fn an_endless_stream_gives_its_complete_items_and_progress() {
    let server =
        Server::always(vec![open_ended("text/event-stream", "data: 1\n\ndata: 2\n"), Step::Stall])
            .await;
    let brief = Duration::from_secs(1);
    for (options, time, note) in [
        (options().stream_time(brief), brief * 30, "still open"),
        (options().stream_time(Duration::MAX), brief * 2, "still open"),
        (options().max_reply_bytes(12), brief * 30, "size limit"),
    ] {
        let (progress, reports) = Progress::channel();
        let caller = Caller { progress, time, ..Caller::new(&server, options) };
        let output = caller.send("GET").await.unwrap();
        assert_eq!(output.as_json(), Some(r#"[{"data":1}]"#));
        assert!(OutputParts::from(output).notes["stream"].as_str().unwrap().contains(note));
        assert!(reports.borrow().is_some());
        server.abandoned.notified().await;
    }
}

#[tokio::test]
async fn the_head_is_kept_for_paging_and_long_operations() {
    let headers = [
        "link: <a>; rel=next; title=\"Größe\"",
        "link: <b>; rel=last",
        "location: /jobs/1",
        "retry-after: 2",
    ];
    let output = receive(answer(202, &headers, ""), options()).await.unwrap();
    let head = ReplyHead::of(&output).unwrap();
    assert_eq!((head.status, head.retry_after), (202, Some(Duration::from_secs(2))));
    assert_eq!(head.link.as_ref().unwrap(), "<a>; rel=next; title=\"Größe\", <b>; rel=last");
    let location = head.location.as_ref().unwrap();
    assert!(location.starts_with("http://127.0.0.1:") && location.ends_with("/jobs/1"));
}

#[tokio::test]
async fn each_status_has_a_code() {
    for (status, code, retryable) in [
        (300, "backend_error", false),
        (400, "invalid_arguments", false),
        (401, "unauthenticated", false),
        (403, "denied", false),
        (404, "not_found", false),
        (409, "backend_error", false),
        (413, "too_large", false),
        (422, "invalid_arguments", false),
        (429, "rate_limited", true),
        (500, "backend_error", false),
        (503, "unavailable", true),
        (504, "timeout", true),
    ] {
        let error = failure(status, &[], "").await;
        assert_eq!(
            json!([error["status"], error["code"], error["retryable"]]),
            json!([status, code, retryable])
        );
    }
}

#[tokio::test]
async fn an_error_carries_what_the_backend_said() {
    let body = json!({"error": {"code": "card_declined", "message": "No funds"}});
    let error = failure(402, &["request-id: r-1"], &body.to_string()).await;
    assert_eq!(error["details"], json!({"code": "card_declined", "body": body}));
    assert_eq!(error["request_id"], "r-1");
    assert!(error["message"].as_str().unwrap().contains("402 Payment Required: \"No funds\""));

    let long = failure(500, &[], &"é".repeat(500_000)).await;
    assert!((8_000..9_000).contains(&long.to_string().len()));
}

#[tokio::test]
async fn a_delay_is_read_in_each_of_its_forms() {
    let date = "date: Wed, 21 Oct 2015 07:28:00 GMT";
    for (status, headers, wanted) in [
        (429, &["retry-after: 1.5"][..], json!(1500)),
        (429, &["retry-after: Wed, 21 Oct 2015 07:29:00 GMT", date], json!(60_000)),
        (403, &["x-ratelimit-remaining: 0", "x-ratelimit-reset: 1445412490", date], json!(10_000)),
        (
            429,
            &["x-ratelimit-remaining: 0", "x-ratelimit-reset: 1445412490500", date],
            json!(10_500),
        ),
        (429, &["retry-after: -1"], json!(null)),
        (429, &["retry-after: 1e99"], json!(null)),
    ] {
        let error = failure(status, headers, "").await;
        assert_eq!((&error["code"], &error["retry_after_ms"]), (&json!("rate_limited"), &wanted));
    }
}
