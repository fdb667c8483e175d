use mcpgen_catalog::{Binding, Catalog, Edition, Effect, HttpBinding, Operation, Schema};
use serde_json::{Map, Value, json};

use super::{Generated, generate, generate_single_file};

fn operation(name: &str, tag: &str, properties: Value, result: Option<Value>) -> Operation {
    let route = HttpBinding { method: "POST".into(), path: "/x".into(), ..HttpBinding::default() };
    Operation {
        name: name.into(),
        title: String::new(),
        description: "".into(),
        tags: vec![tag.into()],
        effect: Effect::Write,
        idempotent: false,
        likely_read: false,
        deprecated: false,
        binding: Binding::Http(route),
        input: Schema::new(&json!({"type": "object", "properties": properties})),
        result: result.as_ref().map(Schema::new),
    }
}

fn catalog(operations: Vec<Operation>, definitions: Value) -> Catalog {
    let definitions = definitions.as_object().unwrap().iter();
    let definitions = definitions.map(|(name, schema)| (name.clone(), Schema::new(schema)));
    Catalog { operations, definitions: definitions.collect(), ..Catalog::default() }
}

/// One operation with these arguments.
fn taking(properties: Value, definitions: Value) -> Generated {
    generate(&catalog(vec![operation("run", "jobs", properties, None)], definitions))
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn to(name: &str) -> Value {
    Schema::reference(name)
}

fn text(generated: &Generated) -> String {
    generated.files.iter().map(|(path, text)| format!("// ---- {path}\n{text}")).collect()
}

/// Pins the files but `mod.rs`, which the first test shows.
macro_rules! pin {
    ($generated:expr) => {{
        let mut generated = $generated;
        assert_eq!(generated.warnings, []);
        generated.files.remove(0);
        insta::with_settings!({ omit_expression => true }, {
            insta::assert_snapshot!(text(&generated));
        });
    }};
}

fn shop() -> Catalog {
    let id = json!({"id": {"type": "integer", "description": "The pet's number."}});
    let mut get = operation("get_pet", "Pets", json!({}), Some(to("Pet")));
    get.input = Schema::new(&object(id.clone(), &["id"]));
    (get.title, get.description) = ("Find a pet".into(), "Sold pets are found too.".into());
    let (method, path) = ("GET".into(), "/pets/{id}".into());
    get.binding = Binding::Http(HttpBinding { method, path, ..HttpBinding::default() });
    let mut ping = operation("ping", "", json!({}), None);
    (ping.tags, ping.deprecated) = (Vec::new(), true);
    let mut shop = catalog(vec![get, ping], json!({"Pet": object(id, &["id"]), "Unused": {}}));
    shop.title = "Shop".into();
    shop.tags.insert("Pets".into(), "All about pets.".into());
    shop
}

#[test]
fn a_module_for_each_tag() {
    insta::assert_snapshot!(text(&generate(&shop())));
}

#[test]
fn the_manual_shows_real_output() {
    let manual = include_str!("../../../docs/reference/generated-code.md");
    let (example, _) = manual.split_once("```rust").unwrap().1.split_once("```").unwrap();
    let shop = Catalog { edition: Edition::NEWEST, ..shop() };
    assert!(text(&generate(&shop)).contains(&example.replace('\r', "")));
}

#[test]
fn a_single_file() {
    insta::assert_snapshot!(text(&generate_single_file(&shop())));
}

#[test]
fn absent_null_and_value() {
    let (plain, nullable) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
    let fields = json!({
        "required": plain,
        "optional": {"type": "string", "default": "never sent"},
        "required_nullable": nullable,
        "optional_nullable": {"anyOf": [plain, {"type": "null"}]},
        "anything": {},
        "forbidden": false,
    });
    pin!(taking(json!({"body": object(fields, &["required", "required_nullable"])}), json!({})));
}

#[test]
fn numbers() {
    let fields = json!({
        "plain": {"type": "integer"},
        "signed": {"type": "integer", "format": "int64", "minimum": 0},
        "unsigned": {"type": "integer", "format": "uint64"},
        "natural": {"type": "integer", "minimum": 0},
        "small": {"type": "integer", "minimum": 0, "maximum": 100},
        "wide": {"type": "integer", "maximum": u64::MAX},
        "real": {"type": "number"},
    });
    pin!(taking(fields, json!({})));
}

#[test]
fn collections() {
    let pair = json!([{"type": "string"}, {"type": "boolean"}]);
    let fields = json!({
        "list": {"type": "array", "items": {"type": ["string", "null"]}},
        "tuple": {"type": "array", "prefixItems": pair, "items": false, "minItems": 2},
        "short": {"type": "array", "prefixItems": pair, "items": false},
        "free": {"type": "object"},
        "map": {"type": "object", "additionalProperties": {"type": "boolean"}},
        "open": {"type": "object", "properties": {"extra": {"type": "string"}}},
        "upload": Schema::file(),
    });
    pin!(taking(fields, json!({})));
}

#[test]
fn enums_of_any_values() {
    let fields = json!({
        "sort": {"enum": ["-created", "created", "CREATED", "", "self", "1.5", null]},
        "mixed": {"enum": [1, -1, true, "1", [0]]},
        "titled": {"anyOf": [{"enum": [0], "title": "OFF"}, {"enum": [1], "title": "ON"}]},
        "flag": {"enum": [true, false]},
    });
    pin!(taking(fields, json!({})));
}

#[test]
fn unions() {
    let keys = json!({"id": {"type": "integer"}, "name": {"type": "string"}});
    let dog = object(json!({"kind": {"enum": ["dog"]}, "age": {"type": "integer"}}), &["kind"]);
    let fields = json!({
        "pet": {"anyOf": [to("Cat"), dog]},
        "limit": {"anyOf": [{"enum": ["auto"]}, {"type": ["integer", "boolean", "null"]}]},
        "text": {"anyOf": [{"type": "string", "format": "uuid"}, {"type": "string"}]},
        "either_key": {"anyOf": [object(keys.clone(), &["id"]), object(keys, &["name"])]},
    });
    pin!(taking(fields, json!({"Cat": object(json!({"lives": {"type": "integer"}}), &[])})));
}

#[test]
fn recursion() {
    let list_of = |name| json!({"type": "array", "items": to(name)});
    let definitions = json!({
        "Node": object(json!({"next": to("Node"), "children": list_of("Node")}), &[]),
        "Nest": list_of("Nest"),
        "Term": {"anyOf": [{"type": ["string", "null"]}, object(json!({"not": to("Term")}), &["not"])]},
    });
    pin!(taking(json!({"node": to("Node"), "nest": to("Nest"), "term": to("Term")}), definitions));
}

#[test]
fn results_are_lenient() {
    let fields = json!({"state": {"enum": ["open", "other"]}, "kind": {"enum": ["issue"]}});
    let get = operation("get", "issues", json!({}), Some(object(fields, &["kind"])));
    pin!(generate(&catalog(vec![get], json!({}))));
}

#[test]
fn equal_shapes_keep_their_own_names() {
    let order = || json!({"order": {"enum": ["asc", "desc"]}});
    let operations =
        vec![operation("list_a", "a", order(), None), operation("b", "b", order(), None)];
    pin!(generate(&catalog(operations, json!({}))));
}

#[test]
fn the_second_edition_shares_no_arguments_and_no_type_of_another_schema() {
    let page = |most| object(json!({"size": {"type": "integer", "maximum": most}}), &[]);
    let by_prefix = json!({"type": "object", "patternProperties": {"^x-": {"enum": ["on"]}}});
    let result = object(json!({"id": {"type": "integer"}, "flags": by_prefix}), &["id"]);
    let operations = vec![
        operation("a", "jobs", json!({"page": page(10)}), None),
        operation("b", "jobs", json!({"page": page(10)}), None),
        operation("c", "jobs", json!({"page": page(99)}), Some(result)),
    ];
    let catalog = Catalog { edition: Edition::SECOND, ..catalog(operations, json!({})) };
    insta::assert_snapshot!(text(&generate(&catalog)));
}

#[test]
fn another_operation_removes_no_name() {
    let list = |name| operation(name, "jobs", json!({"order": {"enum": ["asc", "desc"]}}), None);
    let before = text(&generate(&catalog(vec![list("list")], json!({}))));
    let after = text(&generate(&catalog(vec![list("all"), list("list")], json!({}))));
    assert!(before.contains("pub struct ListArgs") && before.contains("pub enum ListOrder"));
    assert!(after.contains("pub type ListArgs = AllArgs;"), "{after}");
    assert!(after.contains("pub type ListOrder = AllOrder;"), "{after}");
}

#[test]
fn awkward_names() {
    let flag = json!({"type": "boolean"});
    let keys = ["type", "self", "userId", "user_id", "+1", "2fa", "", "名", "a\u{202e}\"b"];
    let fields: Map<_, _> = keys.iter().map(|key| (key.to_string(), flag.clone())).collect();
    let definitions = json!({
        "Option": object(fields.into(), &["type"]),
        "Model": object(json!({"a": to("Option"), "b": to("option")}), &[]),
        "option": object(json!({}), &[]),
    });
    let operations = vec![
        operation("1st", "types", json!({}), None),
        operation("match", "types", json!({"model": to("Model")}), None),
        operation("tools", "types", json!({}), None),
    ];
    pin!(generate(&catalog(operations, definitions)));
}

#[test]
fn a_schema_without_a_type_costs_only_its_own_field() {
    let clash = json!({"allOf": [{"type": "string"}, {"type": "integer"}]});
    let body = object(json!({"a/b": clash, "fine": {"type": "string"}, "free": {}}), &[]);
    let generated = taking(json!({"body": body}), json!({}));
    assert_eq!((generated.typed_fields, generated.described_fields), (2, 3));
    let [warning] = &*generated.warnings else { panic!("{:?}", generated.warnings) };
    assert_eq!(warning.operation.as_deref(), Some("run"));
    assert_eq!(
        warning.location,
        "mcpgen.lock.json#/operations/0/input/properties/body/properties/a~1b"
    );
    assert!(text(&generated).contains("pub a_b: Option<Value>,"));
}

#[test]
fn a_definition_that_is_only_itself_is_json() {
    let itself = json!({"anyOf": [to("Loop"), {"type": "null"}]});
    let generated = taking(json!({"value": to("Loop")}), json!({"Loop": itself}));
    assert_eq!(generated.warnings[0].location, "mcpgen.lock.json#/definitions/Loop");
    assert!(text(&generated).contains("pub struct Loop(pub Value);"));
}

#[test]
fn what_is_large_is_boxed() {
    let strings = |count: usize| {
        object((0..count).map(|n| (format!("f{n}"), json!({"type": "string"}))).collect(), &[])
    };
    let choice = json!({"anyOf": [to("Small"), to("Medium")]});
    let body = object(json!({"medium": to("Medium"), "large": to("Large"), "choice": choice}), &[]);
    let definitions = json!({"Small": strings(2), "Medium": strings(10), "Large": strings(50)});
    let text = text(&taking(json!({"body": body}), definitions));
    for spelling in [
        "Small(types::Small)",
        "Medium(Box<types::Medium>)",
        "medium: Option<types::Medium>",
        "large: Option<Box<types::Large>>",
    ] {
        assert!(text.contains(spelling), "no {spelling} in {text}");
    }
}

#[test]
fn long_and_branching_chains_of_references_stay_small() {
    const LENGTH: usize = 3000;
    let links: [fn(Value) -> Value; 3] = [
        |next| object(json!({"next": next}), &["next"]),
        |next| json!({"anyOf": [next, {"type": "array", "items": next}]}),
        |next| json!({"type": "array", "prefixItems": [next, next], "items": false, "minItems": 2}),
    ];
    for link in links {
        let chain =
            (0..LENGTH).map(|n| (format!("D{n}"), link(to(&format!("D{}", (n + 1) % LENGTH)))));
        let generated = taking(json!({"first": to("D0")}), chain.collect());
        assert!(text(&generated).len() < 400 * LENGTH);
    }
}

#[test]
fn a_catalog_without_operations_has_an_api() {
    assert!(text(&generate(&Catalog::default())).contains("mcpgen.lock.json\"), [])"));
}

#[test]
fn a_field_that_replies_never_have_is_optional() {
    let login = object(json!({"secret": {"type": "string", "writeOnly": true}}), &["secret"]);
    let code = text(&taking(json!({ "login": login }), json!({})));
    assert!(code.contains("pub secret: Option<String>"), "{code}");
}
