use serde_json::json;

use super::*;

fn try_encode(
    mut binding: Value,
    arguments: Value,
    uploads: Option<&UploadFolder>,
) -> Result<HttpRequest> {
    binding["method"] = "POST".into();
    binding.as_object_mut().unwrap().entry("path").or_insert("/".into());
    let base = "https://api.example/".parse().unwrap();
    encode(&serde_json::from_value(binding).unwrap(), arguments.as_object().unwrap(), base, uploads)
}

/// What the parameter `id` becomes, or the refusal. A style that ends in `*` explodes, and one that
/// ends in `+` allows reserved characters.
fn spell(place: &str, style: &str, value: Value) -> String {
    let parameter = json!({
        "name": "id", "in": place, "style": style.trim_end_matches(['*', '+']),
        "explode": style.ends_with('*'), "allow_reserved": style.ends_with('+'),
    });
    let binding = json!({"path": "/{id}", "parameters": [parameter]});
    let request = match try_encode(binding, json!({"id": value}), None) {
        Ok(request) => request,
        Err(error) => return error.message().to_owned(),
    };
    let header = |name| {
        request
            .headers
            .get(name)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let text = match place {
        "path" => Some(request.url.path()[1..].to_owned()),
        "header" => header("id"),
        "cookie" => header("cookie"),
        _ => request.url.query().map(str::to_owned),
    };
    text.unwrap_or_else(|| "nothing".into())
}

#[test]
fn a_greedy_path_value_keeps_its_slashes_and_still_cannot_climb() {
    let parameter = json!({"name": "key", "in": "path", "style": "simple", "greedy": true});
    let binding = json!({"path": "/files/{key}/meta", "parameters": [parameter]});
    let path = |key: &str| {
        try_encode(binding.clone(), json!({ "key": key }), None).map(|it| it.url.path().to_owned())
    };
    assert_eq!(path("/a/b c%2F?").unwrap(), "/files/a/b%20c%252F%3F/meta");
    assert!(path("a/../b").is_err() && path("/").is_err());
}

/// The path and the query that the one parameter `v` gives, unless it is refused.
fn target(path: &str, mut parameter: Value, value: Value) -> Option<String> {
    parameter["name"] = "v".into();
    let binding = json!({"path": path, "parameters": [parameter]});
    let request = try_encode(binding, json!({"v": value}), None);
    let request = request.inspect_err(|it| assert_eq!(it.code(), ErrorCode::InvalidArguments));
    Some(request.ok()?.url[url::Position::BeforePath..].to_owned())
}

#[test]
fn a_resource_name_keeps_the_slashes_of_its_shape_and_no_others() {
    for (shape, value, wanted) in [
        ("kilns/*/pots/*", "kilns/k 1/pots/7:delete", Some("/kilns/k%201/pots/7%3Adelete")),
        ("kilns/*", "kilns/a%2Fb", Some("/kilns/a%252Fb")),
        ("kilns/*/files/**", "kilns/1/files/a/b", Some("/kilns/1/files/a/b")),
        ("**", "/api/pots/41/", Some("/api/pots/41/")),
        ("kilns/*", "kilns/1/secrets", None),
        ("kilns/*", "sheds/1", None),
        ("kilns/*", "kilns/", None),
        ("kilns/*", "kilns/..", None),
        ("kilns/*/files/**", "kilns/1/files", None),
        ("kilns/*/files/**", "kilns/1/keys/a", None),
        ("**", "/api/pots/../keys/", None),
        ("**", "https://other.example/a", None),
    ] {
        let parameter =
            json!({"in": "path", "style": "simple", "shape": shape, "allow_reserved": true});
        assert_eq!(target("/{v}", parameter, value.into()).as_deref(), wanted, "{value}");
    }
}

#[test]
fn an_apostrophe_is_doubled_only_between_quotes() {
    for (path, wanted) in [
        ("/Potters('{v}')", "/Potters('D%27%27Or')"),
        ("/Pots(a='x',b='{v}',c={v})/{v}", "/Pots(a='x',b='D%27%27Or',c=D%27Or)/D%27Or"),
        ("/potter's-{v}", "/potter's-D%27Or"),
    ] {
        let parameter = json!({"in": "path", "style": "simple"});
        assert_eq!(target(path, parameter, "D'Or".into()).unwrap(), wanted);
    }
}

#[test]
fn a_query_in_the_path_is_sent_once_and_cannot_be_changed() {
    for (path, value, wanted) in [
        ("/a?v=stats&k", json!("stats"), Some("/a?v=stats&k")),
        ("/a?%76=a+b", json!("a b"), Some("/a?%76=a+b")),
        ("/a?v=stats", json!(null), Some("/a?v=stats")),
        ("/a?v&k=1", json!(7), Some("/a?k=1&v=7")),
        ("/a?v=x", json!(["x", "y"]), Some("/a?v=x&v=y")),
        ("/a?v=stats", json!("acl"), None),
        ("/a?comp=stats", json!({"comp": "acl"}), None),
        ("/a?comp=stats", json!({"comp": ["acl"]}), None),
    ] {
        let parameter = json!({"in": "query", "style": "form", "explode": true});
        assert_eq!(target(path, parameter, value).as_deref(), wanted, "{path}");
    }
}

/// The content type and the bytes of a body.
fn send(body: Value, value: Value, uploads: Option<&UploadFolder>) -> Result<(String, String)> {
    let request = try_encode(json!({"body": body}), json!({"body": value}), uploads)?;
    let label = request.headers["content-type"].to_str().unwrap().to_owned();
    Ok((label, request.body.unwrap().escape_ascii().to_string().replace("\\\"", "\"")))
}

fn binary() -> Value {
    json!({"media_type": "application/octet-stream", "format": "binary"})
}

#[test]
fn the_laws_hold_for_seeded_cases() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..10_000 {
        let mut bytes = [0; 96];
        rng.fill(&mut bytes);
        laws::check_encoding(&bytes);
    }
}

#[test]
fn every_style_is_spelled_as_the_manual_shows() {
    let manual = crate::tests::manual("reference/requests.md");
    let rows = manual.lines().skip_while(|line| !line.starts_with("| In |")).skip(2);
    let rows: Vec<_> = rows.take_while(|line| !line.is_empty()).collect();
    assert_eq!(rows.len(), 19);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let values = [json!(5), json!([3, 4]), json!({"a": 1, "b": 2})];
        assert_eq!(values.map(|value| spell(cells[1], cells[2], value)), cells[3..6], "{row}");
    }
}

#[test]
fn awkward_values_keep_their_meaning() {
    for (place, style, value, wanted) in [
        ("path", "simple", json!("a/b c?d#e%41:é"), "a%2Fb%20c%3Fd%23e%2541%3A%C3%A9"),
        ("path", "simple", json!("%2e%2e"), "%252e%252e"),
        ("path", "simple", json!(["a,b", "..."]), "a%2Cb,..."),
        ("path", "simple+", json!("a:b@c/d"), "a:b@c%2Fd"),
        ("path", "matrix", json!(""), ";id"),
        ("path", "pipe_delimited", json!([3, 4]), "3%7C4"),
        ("query", "pipe_delimited*", json!([3, 4]), "id=3&id=4"),
        ("query", "deep_object", json!({"": [1]}), "id%5B%5D%5B0%5D=1"),
        ("query_string", "json", json!([3, 4]), "%5B3%2C4%5D"),
        ("header", "space_delimited", json!([3, 4]), "3 4"),
        ("query", "form+", json!("a/b:c?&+#%41%4"), "id=a/b:c?%26%2B%23%41%254"),
        ("path", "simple+", json!("a%20b%2F 5%"), "a%20b%2F%205%25"),
        ("query", "form", json!(1e21), "id=1000000000000000000000"),
        ("query", "form*", json!([1e-7, 2.0, null, false, ""]), "id=0.0000001&id=2&id=false&id="),
        ("query", "form*", json!({"a": [1, 2], "b": {}}), "a=1&a=2&b=%7B%7D"),
        ("query", "form*", json!([]), "nothing"),
        ("query", "form", json!([]), "id="),
        ("query", "form", json!(null), "nothing"),
        ("query", "json", json!(null), "id=null"),
        ("query", "deep_object", json!({"a": [{"b": 1}]}), "id%5Ba%5D%5B0%5D%5Bb%5D=1"),
        ("header", "simple", json!("a b%é"), "a b%é"),
        ("header", "json", json!("é🍐"), r#""\u00e9\ud83c\udf50""#),
        ("cookie", "form", json!("a; b=c"), "id=a%3B%20b%3Dc"),
        ("cookie", "cookie", json!("YQ=="), "id=YQ=="),
    ] {
        assert_eq!(spell(place, style, value), wanted);
    }
}

#[test]
fn values_that_would_change_the_request_are_refused_by_name() {
    let paths = ["", ".", "..", "../admin", "a/./b", "a\\..", "..;x"]
        .map(|text| ("path", "simple", json!(text)));
    for (place, style, value) in paths.into_iter().chain([
        ("path", "simple", json!([])),
        ("path", "simple", json!(null)),
        ("path", "simple+", json!("%2e%2E%2fadmin")),
        ("path", "label", json!("")),
        ("path", "label", json!(".")),
        ("header", "simple", json!("a\r\nX-Admin: 1")),
        ("header", "simple", json!(["a\0"])),
        ("cookie", "cookie", json!("a; admin=1")),
        ("cookie", "cookie*", json!({"a=b": 1})),
    ]) {
        let said = spell(place, style, value);
        assert!(said.starts_with("Invalid arguments. `id`"), "{said}");
    }
}

#[test]
fn templates_join_the_base_url() {
    let parameters = json!([{"name": "a.b", "argument": "x", "in": "path", "style": "simple"}]);
    for (base, path, wanted) in [
        ("/v1/", "/p/{a.b}/{a.b}:run/", "/v1/p/1%262/1%262:run/"),
        ("/v1?key=k", "/p?q={a.b}&flag#Action", "/v1/p?key=k&q=1%262&flag"),
        ("/v1", "/", "/v1/"),
        ("/v1", "/c:/../p", "/v1/p"),
        ("", "//elsewhere/{other} é", "//elsewhere/%7Bother%7D%20%C3%A9"),
    ] {
        let binding = json!({"method": "GET", "path": path, "parameters": parameters});
        let base = format!("https://api.example{base}").parse().unwrap();
        let arguments = json!({"x": "1&2"});
        let request = encode(
            &serde_json::from_value(binding).unwrap(),
            arguments.as_object().unwrap(),
            base,
            None,
        );
        assert_eq!(request.unwrap().url.as_str(), format!("https://api.example{wanted}"));
    }
}

#[test]
fn a_long_key_over_a_long_array_is_refused() {
    let value = json!({"k".repeat(100_000): vec![0; 100_000]});
    assert!(spell("query", "deep_object", value.clone()).contains("over 16 MiB"));
    for format in ["form", "multipart"] {
        let refused = send(json!({"media_type": "a/b", "format": format}), value.clone(), None);
        assert_eq!(refused.unwrap_err().code(), mcpgen_core::ErrorCode::TooLarge);
    }
}

#[test]
fn arguments_cannot_frame_the_message() {
    let parameter = |name| json!({"name": name, "in": "header", "style": "simple"});
    let binding = json!({"parameters": [parameter("Host"), parameter("Content-Length")]});
    let request = try_encode(binding, json!({"Host": "other", "Content-Length": 1}), None);
    assert!(request.unwrap().headers.is_empty());
}

#[test]
fn bodies_follow_their_format() {
    for (media_type, format, value, wanted) in [
        ("application/json", "json", json!(null), "null"),
        ("application/json", "json", json!({"b": 5.0, "a": []}), r#"{"b":5,"a":[]}"#),
        ("application/x-ndjson", "json_lines", json!([{"a": 1}, null]), r#"{"a":1}\nnull\n"#),
        ("application/json-seq", "json_lines", json!([1]), r"\x1e1\n"),
        ("text/plain", "text", json!("a \"b\""), "a \"b\""),
        ("text/plain; charset=iso-8859-1", "text", json!("é"), r"\xe9"),
        ("image/png", "binary", json!({"base64": "/wA="}), r"\xff\x00"),
        ("image/png", "binary", json!({"base64": "data:image/png;base64,_w\nA"}), r"\xff\x00"),
        ("image/png", "binary", json!({"base64": ""}), ""),
        ("image/png", "binary", json!({"text": ""}), ""),
        ("image/png", "binary", json!({"text": "aGk= é", "base64": ""}), r"aGk= \xc3\xa9"),
    ] {
        let sent = send(json!({"media_type": media_type, "format": format}), value, None).unwrap();
        assert_eq!(sent, (media_type.into(), wanted.into()));
    }
    let text = json!({"media_type": "text/plain", "format": "text"});
    assert_eq!(send(text, json!("é"), None).unwrap().0, "text/plain; charset=utf-8");
    let file = json!({"base64": "", "content_type": "image/gif"});
    assert_eq!(send(binary(), file, None).unwrap().0, "image/gif");
}

#[test]
fn form_fields_follow_their_encoding() {
    let fields = json!({"c": {"style": "form"}, "d": {"style": "deep_object"}, "j": {"media_type": "application/json"}});
    let body = json!({"media_type": "a/b", "format": "form", "fields": fields});
    let value =
        json!({"a": [1, "+ "], "b": {}, "c": [1, 2], "d": {"e": [true]}, "j": "x", "n": null});
    assert_eq!(
        send(body, value, None).unwrap().1,
        "a=1&a=%2B%20&b=%7B%7D&c=1,2&d%5Be%5D%5B0%5D=true&j=%22x%22"
    );
}

#[test]
fn multipart_has_a_part_for_each_item() {
    let fields =
        json!({"f": {"file": true, "media_type": "text/csv"}, "s": {"style": "pipe_delimited"}});
    let body =
        json!({"media_type": "multipart/form-data", "format": "multipart", "fields": fields});
    let value = json!({"f": [{"base64": "MQ=="}], "o": {"a": 1}, "s": ["a b", 2]});
    let (label, sent) = send(body, value, None).unwrap();
    let wanted = [
        r#"--B\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n"#,
        r#"Content-Type: text/csv\r\n\r\n1\r\n"#,
        r#"--B\r\nContent-Disposition: form-data; name="o"\r\n"#,
        r#"Content-Type: application/json\r\n\r\n{"a":1}\r\n"#,
        r#"--B\r\nContent-Disposition: form-data; name="s"\r\n\r\na b|2\r\n--B--\r\n"#,
    ];
    assert_eq!(
        sent.replace(label.strip_prefix("multipart/form-data; boundary=").unwrap(), "B"),
        wanted.concat()
    );
}

#[test]
fn a_faulty_file_is_refused_by_its_field() {
    for (file, field) in [
        (json!({}), "base64"),
        (json!({"base64": "not base64!"}), "base64"),
        (json!({"base64": "MQ==", "path": "a"}), "path"),
        (json!({"text": "1", "path": "a"}), "path"),
        (json!({"text": "1", "base64": "MQ=="}), "text"),
        (json!({"path": "a"}), "path"),
        (json!({"base64": "", "content_type": "a/b\r\nX: 1"}), "content_type"),
    ] {
        assert!(
            send(binary(), file, None).unwrap_err().message().contains(&format!("`body.{field}`"))
        );
    }
}

#[test]
fn a_path_stays_inside_the_upload_folder() {
    let root = tempfile::tempdir().unwrap();
    let (inside, outside) = (root.path().join("up/note"), root.path().join("up-private"));
    std::fs::create_dir(root.path().join("up")).unwrap();
    std::fs::write(&inside, "mine").unwrap();
    std::fs::write(&outside, "not mine").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, root.path().join("up/link")).unwrap();
    let folder = UploadFolder::new(&root.path().join("up")).unwrap();
    let read = |path: &str| send(binary(), json!({"path": path}), Some(&folder));

    for path in ["note", "./note", inside.to_str().unwrap()] {
        assert_eq!(read(path).unwrap().1, "mine");
    }
    let absent = read("absent").unwrap_err().to_json();
    for path in ["../up-private", outside.to_str().unwrap(), "link", ".", "a\0b"] {
        assert_eq!(read(path).unwrap_err().to_json(), absent);
    }
    std::fs::File::create(&inside).unwrap().set_len(101 << 20).unwrap();
    assert_eq!(read("note").unwrap_err().code(), mcpgen_core::ErrorCode::TooLarge);
}

#[test]
fn no_argument_repeats_the_name_of_another() {
    let at =
        |place, name, style| json!({"name": name, "in": place, "style": style, "explode": true});
    let query = |name, style| at("query", name, style);
    let fields = json!({"meta": {"style": "deep_object", "explode": true}, "more": {"style": "form", "explode": true}});
    let body = |format| json!({"body": {"media_type": "a/b", "format": format, "fields": fields}});
    let own = json!({"tenant": "theirs"});
    let mut cases = vec![
        (json!([query("tenant", "form"), query("o", "form")]), json!({"tenant": "ours", "o": own})),
        (json!([query("a", "form"), query("b", "form")]), json!({"a": own, "b": own})),
        (
            json!([query("f[tenant]", "form"), query("f", "deep_object")]),
            json!({"f[tenant]": 1, "f": own}),
        ),
        (json!([query("f", "deep_object")]), json!({"f": {"a": own, "a][tenant": 1}})),
        (
            json!([at("cookie", "tenant", "form"), at("cookie", "o", "form")]),
            json!({"tenant": 1, "o": own}),
        ),
    ];
    cases.iter_mut().for_each(|(binding, _)| *binding = json!({"parameters": binding.take()}));
    for format in ["form", "multipart"] {
        cases.push((body(format), json!({"body": {"meta": own, "meta[tenant]": 1}})));
        cases.push((body(format), json!({"body": {"tenant": 1, "more": own}})));
    }
    for (binding, arguments) in cases {
        let refusal = try_encode(binding, arguments.clone(), None).err();
        assert!(refusal.is_some_and(|it| it.message().contains("has already")), "{arguments}");
    }
}
