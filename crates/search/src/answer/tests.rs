use mcpgen_catalog::Effect;
use mcpgen_schema::{Document, size};
use serde_json::{Map, Value, json};

use super::twins::are_twins;
use super::{Answer, Boilerplate, Form, Found, Route};

/// A tool from `NAME METHOD PATH ARGUMENT...`. The arguments of a POST are in its body.
fn tool(line: &str) -> Found<'_> {
    let mut words = line.split(' ');
    let [name, method, path] = [(); 3].map(|()| words.next().unwrap());
    let field = json!({"type": "string", "description": "Says what it is for. ".repeat(5)});
    let fields: Map<_, _> = words.map(|name| (name.to_owned(), field.clone())).collect();
    let mut input = json!({"type": "object", "properties": fields});
    if method == "POST" && !fields.is_empty() {
        input = json!({"type": "object", "properties": {"body": input}});
    }
    let own = json!({"type": "array", "description": "Only these fields."});
    Found {
        name,
        title: String::new(),
        description: "Does the \"same\" thing. ".repeat(20),
        preface: String::new(),
        effect: Effect::Read,
        annotations: json!({}),
        result: Some(Document::new(json!({"properties": {"id": true}}), Default::default())),
        input: Document::new(input, Default::default()),
        own_arguments: Map::from_iter([("_fields".to_owned(), own)]),
        options: Default::default(),
        route: Some(Route { mount: None, method, path }),
    }
}

fn whole(Answer { mut body, notes }: Answer) -> Value {
    body.insert("_mcpgen".into(), notes.into());
    body.into()
}

#[test]
fn twins_are_one_operation_and_equal_words_are_not_enough() {
    for (a, b, expected) in [
        ("start POST /spaces/{s}/runs id", "start2 POST /api/v1/spaces/{s}/runs id", true),
        ("info GET /cluster", "info2 GET /api/v1/cluster-info", true),
        ("list_v1_pods GET /v1/pods", "list_v1beta1_pods GET /v1beta1/pods", true),
        ("get_send GET /#Action=Send Tag", "post_send POST /#Action=Send tags", true),
        ("add POST /orgs/{o}/repos", "add_deprecated POST /org/{o}/repos", true),
        ("admin_delete DELETE /admin/hooks", "user_delete DELETE /user/hooks", false),
        ("delete DELETE /admin/hooks", "delete_1 DELETE /user/hooks", false),
        ("delete_hook DELETE /hooks", "delete_admin_hook DELETE /admin/hooks", false),
        ("core_versions GET /api/", "versions GET /apis/", false),
        ("get_users GET /users page", "post_users POST /users name", false),
        ("get_star GET /star", "put_star PUT /star", false),
        ("list GET /v1/pods", "list2 GET /v2/pods owner", false),
    ] {
        assert_eq!(are_twins(&tool(a), &tool(b)), expected, "{a} and {b}");
        assert_eq!(are_twins(&tool(b), &tool(a)), expected, "{b} and {a}");
    }
    let (a, route) = (tool("a GET /a"), Route { mount: Some("other"), method: "GET", path: "/a" });
    assert!(!are_twins(&a, &Found { route: Some(route), ..tool("a GET /a") }));
    assert!(!are_twins(&a, &Found { description: "Other.".into(), ..tool("a GET /a") }));

    let with_spec = |line, field: &str| {
        let body = json!({"properties": {"spec": {"properties": {field: true}}}});
        let input = Document::new(json!({"properties": {"body": body}}), Default::default());
        Found { input, ..tool(line) }
    };
    let first = with_spec("add POST /v1/scalers", "cpu");
    assert!(are_twins(&first, &with_spec("add2 POST /v2/scalers", "cpu")));
    assert!(!are_twins(&first, &with_spec("add2 POST /v2/scalers", "metrics")));
}

#[test]
fn a_twin_takes_no_place_and_only_the_best_is_detailed() {
    let form = Form { budget: 25_000, is_typescript: false, boilerplate: &Boilerplate::default() };
    let tools = ["a GET /a x", "a2 GET /v1/a x", "b GET /b x", "c GET /c", "b2 GET /v1/b x"];
    let answer = whole(form.matches(tools.into_iter().map(tool), 2));
    let [best, other] = &answer["tools"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert_eq!((&best["twins"], &other["twins"]), (&json!(["a2"]), &json!(["b2"])));
    assert_eq!((&best["resultFields"], other.get("resultFields")), (&json!("id"), None));
    assert!(best["inputSchema"]["properties"]["_fields"].is_object());
    assert_eq!(other["inputSchema"]["description"], "Optional: x.");
}

#[test]
fn repeated_sentences_and_links_go_and_the_first_sentence_stays() {
    let shared = "Needs the `repo` scope.";
    let boilerplate = Boilerplate::new((0..8).map(|n| vec![format!("Tool {n}. {shared}")]));
    let text = format!(
        "List hooks\n\nLists [web hooks](https://example.com/a), e.g. old\nones. {shared} \
         For more information, see [this](https://example.com/b). Try https://example.com/c"
    );
    let tidied = "List hooks. Lists web hooks, e.g. old ones. Try https://example.com/c";
    assert_eq!(boilerplate.tidy(&text), tidied);
    assert_eq!(boilerplate.tidy(shared), shared);
}

#[test]
fn our_own_arguments_are_described_once() {
    let form = Form { budget: 25_000, is_typescript: false, boilerplate: &Boilerplate::default() };
    let answer = whole(form.selection(vec![tool("a GET /a"), tool("b GET /b")], Vec::new()));
    let count = |text| answer.to_string().matches(text).count();
    assert_eq!((count("_fields"), count("Only these fields.")), (2, 1));
}

#[test]
fn every_answer_keeps_to_its_budget_and_accounts_for_each_tool() {
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let lines = Vec::from_iter((0..rng.usize(1..12)).map(|n| {
            let arguments = String::from_iter((0..rng.usize(..60)).map(|n| format!(" field_{n}")));
            format!("{}{n} POST /{n}{arguments}", "t".repeat(rng.usize(1..60)))
        }));
        let (budget, boilerplate) = (rng.usize(1_000..9_000), &Boilerplate::default());
        let form = Form { budget, is_typescript: rng.bool(), boilerplate };
        let tools = || lines.iter().map(|line| tool(line));
        let unknown = vec!["There is no such tool.".to_owned(); rng.usize(..40)];
        for answer in [form.matches(tools(), 20), form.selection(tools().collect(), unknown)] {
            let answer = whole(answer);
            assert!(size(&answer) <= budget, "seed {seed}: {} of {budget}", size(&answer));
            let is_complete = answer["tools"].as_array().unwrap().len() == lines.len();
            assert_eq!(is_complete, answer["_mcpgen"].get("no_room_for").is_none(), "{answer}");
        }
    }
}
