//! A pin is put in every place, and its name is tried in every style and kind of body.

use fastrand::Rng;

use super::*;
use crate::support::{Client, Reply, Run, assert_has, error_of};

/// What some backend or other reads as `tenant_id`.
const SPELLINGS: [&str; 9] = [
    "tenant_id",
    "Tenant_ID",
    "tenant_id[]",
    "tenant_id[0]",
    "tenant_id[$ne]",
    "tenant.id",
    " tenant id",
    "tenantId",
    "tenant_id\0",
];

const FORM: &str = "application/x-www-form-urlencoded";

fn parameter(name: &str, place: &str, style: &str, explode: bool, schema: Value) -> Value {
    json!({"name": name, "in": place, "style": style, "explode": explode, "required": place == "path", "schema": schema})
}

/// How a caller can choose names: what it adds to an operation, and the arguments that send `key=value`.
type Carrier = (Value, fn(&str, &str) -> Value);

fn carriers() -> Vec<Carrier> {
    let object = json!({"type": "object"});
    let in_extra: fn(&str, &str) -> Value = |key, value| json!({"extra": {key: value}});
    let in_body: fn(&str, &str) -> Value = |key, value| json!({"body": {key: value}});
    let body = |media_type: &str, schema: &Value, encoding: Value| json!({"requestBody": {"content": {media_type: {"schema": schema, "encoding": encoding}}}});
    let mut carriers: Vec<Carrier> = Vec::new();
    for (place, style) in [
        ("query", "form"),
        ("query", "spaceDelimited"),
        ("query", "pipeDelimited"),
        ("cookie", "form"),
        ("cookie", "cookie"),
        ("path", "matrix"),
    ] {
        carriers.push((
            json!({"parameter": parameter("extra", place, style, true, object.clone())}),
            in_extra,
        ));
    }
    for media_type in
        [FORM, "multipart/form-data", "application/json", "application/merge-patch+json"]
    {
        carriers.push((body(media_type, &object, json!({})), in_body));
    }
    for media_type in [FORM, "multipart/form-data"] {
        let schema = json!({"type": "object", "properties": {"extra": object}});
        let encoding = json!({"extra": {"style": "form", "explode": true}});
        carriers.push((
            body(media_type, &schema, encoding),
            |key, value| json!({"body": {"extra": {key: value}}}),
        ));
    }
    carriers.push((body(FORM, &json!({"type": "string"}), json!({})), |key, value| {
        let escaped = String::from_iter(key.bytes().map(|byte| format!("%{byte:02x}")));
        json!({"body": format!("a=1&{escaped}={value}")})
    }));
    let root = json!({"type": "object", "xml": {"name": "Pot"}});
    carriers.push((body("application/xml", &root, json!({})), in_body));
    let file = json!({"type": "string", "format": "binary"});
    carriers.push((body("application/octet-stream", &file, json!({})), |key, value| {
        use base64::prelude::{BASE64_STANDARD, Engine as _};
        let part = format!("--b\r\nContent-Disposition: form-data; name=\"{key}\"\r\n\r\n{value}\r\n--b--\r\n");
        json!({"body": {"base64": BASE64_STANDARD.encode(part), "content_type": "multipart/form-data; boundary=b"}})
    }));
    carriers
}

#[test]
fn no_style_or_body_sends_a_pinned_name_again() {
    let (carriers, mut paths, mut tools) = (carriers(), json!({}), Vec::new());
    for (place, style) in
        [("query", "form"), ("path", "simple"), ("header", "simple"), ("cookie", "form")]
    {
        for (carrier, arguments) in &carriers {
            let name = format!("tool_{}", tools.len());
            let pinned = parameter("tenant_id", place, style, false, json!({"type": "string"}));
            let parameters = Vec::from_iter([&pinned].into_iter().chain(carrier.get("parameter")));
            let in_path = parameters.iter().filter(|it| it["in"] == "path");
            let steps = String::from_iter(
                in_path.map(|it| format!("/{{{}}}", it["name"].as_str().unwrap())),
            );
            let mut described = operation(&name, json!(parameters));
            if let Some(body) = carrier.get("requestBody") {
                described["requestBody"] = body.clone();
            }
            paths[format!("/{name}{steps}")] = json!({"post": described});
            tools.push((name, arguments));
        }
    }
    let backend = Backend::start(|_| Reply::json("{}"));
    let site = Site::new(paths, &backend, "tools.'*'.pin = { tenant_id = 'east' }");
    let mut client = Client::start(&mut site.mcpgen(&["serve", "--tools", "all"]));

    let mut rng = Rng::with_seed(15);
    for (tool, arguments) in &tools {
        let result = client.call(tool, arguments("glaze", "blue"));
        let sent = format!("{:?}", backend.take());
        assert!(sent.contains("east") && sent.contains("blue"), "{tool}: {result} {sent}");
        for spelling in SPELLINGS {
            let recased = |c: char| if rng.u8(..4) == 0 { c.to_ascii_uppercase() } else { c };
            let arguments = arguments(&String::from_iter(spelling.chars().map(recased)), "west");
            let result = client.call(tool, arguments.clone());
            assert_eq!(backend.take(), [], "{tool} {arguments}");
            let code = error_of(&result)["code"].take();
            assert!(code == "blocked" || code == "invalid_arguments", "{tool}: {result}");
        }
    }
}

#[test]
fn a_pin_inside_an_argument_holds_in_every_style() {
    let filter = json!({"type": "object", "properties": {"tenant_id": {"type": "string"}}});
    let (mut paths, mut tools) = (json!({}), Vec::new());
    let styles =
        ["form", "deepObject", "pipeDelimited", "spaceDelimited"].map(|style| ("query", style));
    for (place, style) in styles.into_iter().chain([("header", "simple"), ("cookie", "form")]) {
        for explode in [true, false] {
            let name = format!("tool_{}", tools.len());
            let extra = parameter(
                "extra",
                place.replace("header", "query").as_str(),
                "form",
                true,
                json!({"type": "object"}),
            );
            let parameters =
                json!([parameter("filter", place, style, explode, filter.clone()), extra]);
            paths[format!("/{name}")] = json!({"get": operation(&name, parameters)});
            tools.push((name, style));
        }
    }
    let backend = Backend::start(|_| Reply::json("{}"));
    let site = Site::new(paths, &backend, "tools.'*'.pin = { filter.tenant_id = 'east' }");
    let mut client = Client::start(&mut site.mcpgen(&["serve"]));
    for (tool, style) in &tools {
        let result =
            client.call(tool, json!({"filter": {"glaze": "blue"}, "extra": {"page": "2"}}));
        let sent = format!("{:?}", backend.take());
        assert!(sent.contains("east") && sent.contains("blue"), "{tool}: {result} {sent}");
        let inside = SPELLINGS.map(|name| json!({"filter": {name: "west"}}));
        let beside = SPELLINGS.map(|name| json!({"extra": {format!("filter[{name}]"): "west"}}));
        for arguments in
            inside.into_iter().chain(beside).chain([json!({"extra": {"Filter": "west"}})])
        {
            client.call(tool, arguments.clone());
            assert_eq!(backend.take(), [], "{tool} ({style}) {arguments}");
        }
    }
    // The second tool joins the members by commas.
    let result = client.call("tool_1", json!({"filter": {"glaze": "blue,tenant_id,west"}}));
    assert_eq!((error_of(&result)["code"].take(), backend.take()), (json!("blocked"), vec![]));
}

#[test]
fn a_header_is_pinned_in_any_case_and_a_tool_without_it_is_named() {
    let header =
        |name| json!([parameter(name, "header", "simple", false, json!({"type": "string"}))]);
    let get = |id, parameters| json!({"get": operation(id, parameters)});
    let paths = json!({"/a": get("a", header("X-Tenant-Id")), "/b": get("b", header("X-TENANT-ID")), "/c": get("c", json!([]))});
    let backend = Backend::start(|_| Reply::json("{}"));
    let site = Site::new(paths, &backend, "tools.'*'.pin = { x-tenant-id = 'east' }");
    let mut client = Client::start(&mut site.mcpgen(&["serve"]));
    for tool in ["a", "b"] {
        client.call(tool, json!({}));
        assert_eq!(backend.take()[0].headers["x-tenant-id"], "east");
    }
    assert_eq!(error_of(&client.call("b", json!({"X-TENANT-ID": "west"})))["code"], "blocked");
    assert_has(
        &client.finish(),
        &["the pin `x-tenant-id` for `*` matches no argument of c, and so"],
    );
}

#[test]
fn fields_that_the_description_tells_apart_stay_apart() {
    let text = json!({"type": "string"});
    let mut rename =
        operation("rename", json!([parameter("name", "path", "simple", false, text.clone())]));
    let body = json!({"type": "object", "properties": {"name": text, "id": text, "_id": text}});
    rename["requestBody"] = json!({"content": {"application/json": {"schema": body}}});
    let backend = Backend::start(|_| Reply::json("{}"));
    let paths = json!({"/pots/{name}": {"patch": rename}});
    let site = Site::new(paths, &backend, "tools.rename.pin = { name = 'old', body.id = '7' }");
    let mut client = Client::start(&mut site.mcpgen(&["serve"]));
    client.call("rename", json!({"body": {"name": "new", "_id": "8"}}));
    let request = backend.take().remove(0);
    assert_eq!(
        (&*request.target, &*request.body),
        ("/pots/old", r#"{"name":"new","_id":"8","id":"7"}"#)
    );
    assert_eq!(error_of(&client.call("rename", json!({"body": {"id.x": "9"}})))["code"], "blocked");
}

#[test]
fn a_pin_holds_in_xml_under_the_name_that_its_hint_gives() {
    let hinted = |xml: Value| json!({"type": "string", "xml": xml});
    let properties = json!({
        "tenant": hinted(json!({"name": "Org", "prefix": "k"})),
        "site": hinted(json!({"name": "Depot", "attribute": true})),
    });
    let mut send = operation("send", json!([]));
    let schema = json!({"type": "object", "xml": {"name": "Pot"}, "properties": properties});
    send["requestBody"] = json!({"content": {"application/xml": {"schema": schema}}});
    let backend = Backend::start(|_| Reply::json("{}"));
    let pins = "tools.send.pin = { body.tenant = 'east', body.site = '7' }";
    let site = Site::new(json!({"/pots": {"post": send}}), &backend, pins);
    let mut client = Client::start(&mut site.mcpgen(&["serve"]));
    client.call("send", json!({"body": {"glaze": "blue"}}));
    let expected = r#"<Pot Depot="7"><k:Org>east</k:Org><glaze>blue</glaze></Pot>"#;
    assert_eq!(backend.take()[0].body, expected);
    let keys = ["tenant", "Org", "k:Org", "other:org", "Depot"].map(|key| json!({key: "west"}));
    let texts = ["<Pot><k:Org>west</k:Org></Pot>", r#""<Pot/>""#].map(Value::from);
    for body in keys.into_iter().chain(texts).chain([json!({"Org": {"a": "west"}})]) {
        let result = client.call("send", json!({ "body": body }));
        assert_eq!(
            (error_of(&result)["code"].take(), backend.take()),
            (json!("blocked"), vec![]),
            "{body}"
        );
    }
}

#[test]
fn a_pinned_number_keeps_its_digits_or_is_refused() {
    let number = json!([parameter("n", "query", "form", true, json!({"type": "number"}))]);
    let (paths, backend) =
        (json!({"/a": {"get": operation("a", number)}}), Backend::start(|_| Reply::json("{}")));
    let call = |pin: &str, status| {
        let site = Site::new(paths.clone(), &backend, &format!("tools.a.pin.n = {pin}"));
        site.mcpgen(&["call", "a"]).exits(status).err
    };
    assert_has(&call("99999999999999.99", 2), &["put it in quotes"]);
    call("'99999999999999.99'", 0);
    call("19.90", 0);
    let targets = backend.take().into_iter().map(|request| request.target);
    assert!(targets.eq(["/a?n=99999999999999.99", "/a?n=19.9"]));
}
