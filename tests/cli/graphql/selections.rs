//! `_select`: what it reaches, what is refused, and the operator's rules inside it.

use serde_json::{Value, json};

use super::served::*;
use crate::support::*;

#[test]
fn a_selection_is_printed_anew_with_its_values_as_variables() {
    let studio = Studio::new("");
    let selection = r#"{ hot: heat, # a comment
        log(pick: {id: 7}, since: 1) pots(first: 1, where: {clay: PORCELAIN}) { totalCount } }"#;
    let found = studio.serve().data("kiln", kiln(selection));
    assert_eq!(found, json!({"hot": 1280, "log": null, "pots": {"totalCount": POTS}}));
    assert_eq!(
        studio.sent(),
        json!({
            "query": "query($id: ID!, $v2: Int!, $v3: Pick, $v4: Int, $v5: Where) { kiln(id: $id) { \
                hot: heat log(since: $v2, pick: $v3) pots(first: $v4, where: $v5) { totalCount } } }",
            "variables": {"id": "k", "v2": 1, "v3": {"id": "7"}, "v4": 1, "v5": {"clay": ["PORCELAIN"]}},
        })
    );
}

#[test]
fn a_wrong_selection_is_explained_and_nothing_is_sent() {
    let studio = Studio::new("");
    let mut client = studio.serve();
    let deep = "pots { nodes { kiln { ".repeat(6) + "id" + &" } } }".repeat(6);
    for (selection, words) in [
        ("nmae", "did you mean `name`?"),
        ("pots { glaze }", "write `nodes { glaze }`"),
        ("keeper", "needs fields in braces"),
        ("name { id }", "has no fields"),
        ("log", "needs `since`"),
        ("log(sinse: 1)", "did you mean `since`?"),
        ("log(since: 3000000000)", "`log.since` must be a `Int!`"),
        ("log(since: 1, since: 1)", "given twice"),
        ("log(since: 1, pick: {id: 1, name: \"a\"})", "exactly one"),
        ("pots(where: {not: {clay: [PORCELIAN]}}) { totalCount }", "did you mean `PORCELAIN`?"),
        ("log(since: $id)", "no variables"),
        ("id @skip(if: true)", "no directives"),
        ("...Parts", "no named fragments"),
        ("... on Pot { id }", "never a `Pot`"),
        ("... on Klin { id }", "did you mean `Kiln`?"),
        ("a: name a: heat", "give one an alias"),
        ("log(since: 1) log(since: 2)", "two sets of arguments"),
        ("_mcpgen: name", "reserved"),
        ("keeper { id", "but it ends"),
        (&deep, "nested over 16"),
        (&"[".repeat(17).replacen('[', "log(since: [", 1), "nested over 16"),
        (&"id ".repeat(501), "over 500 fields"),
        (&"a".repeat(20_000), "over 16384 bytes"),
    ] {
        assert_has(&client.fails("kiln", kiln(selection), "invalid_arguments"), &[words]);
    }
    let clash = json!({"_select": "... on Kiln { state } ... on Pot { state }"});
    assert_has(&client.fails("find", clash, "invalid_arguments"), &["a `Int` and a `String`"]);
    assert_eq!(studio.backend.take(), []);
}

#[test]
fn a_selection_reaches_no_other_root_field() {
    let studio = Studio::new("policy.deny = ['payroll']");
    let mut client = studio.serve();
    for (tool, arguments) in [
        ("kiln", kiln("id } payroll other: kiln(id: 1) { id")),
        ("kiln", kiln("id } } mutation M { addPot { pot { id }")),
        ("kiln", kiln("__schema { types { name } }")),
        ("kiln", kiln("... on Node { ... on Query { payroll } }")),
        ("node", json!({"id": "query", "_select": "... on Query { payroll }"})),
        ("add_pot", json!({"_select": "query { payroll }"})),
        ("shelves", json!({"_select": "clear(id: 1)"})),
        ("kiln", kiln("?Query")),
    ] {
        client.fails(tool, arguments, "invalid_arguments");
    }
    assert_eq!(studio.backend.take(), []);

    let studio = Studio::new("tools.shelves.select = true");
    assert_eq!(
        studio.serve().data("shelves", json!({"_select": "clear(id: 1)"})),
        json!({"clear": true})
    );
}

#[test]
fn the_operator_turns_selections_off_for_a_tool_or_for_all() {
    let studio = Studio::new("tools.'*'.select = false\ntools.pots.select = true");
    let mut client = studio.serve();
    let offers = |tool: &Value| tool["inputSchema"]["properties"].get("_select").is_some();
    let tools = client.tools();
    assert_eq!(
        Vec::from_iter(tools.iter().filter(|it| offers(it)).map(|it| &it["name"])),
        ["pots"]
    );
    for selection in ["id", "?Kiln"] {
        assert_has(
            &client.fails("kiln", kiln(selection), "invalid_arguments"),
            &["does not offer"],
        );
    }
    assert_eq!(studio.backend.take(), []);
}

#[test]
fn a_mask_holds_under_every_alias_and_on_every_path_to_its_field() {
    let own = r#"query Who { kiln(id: "k") { ...Kept } } fragment Kept on Kiln { by: keeper { id mail: email } }"#;
    let masks =
        "tools.'*'.mask = ['keeper.email', 'settings.door.code']\ntools.find.mask = ['state']";
    let studio = Studio::with_operations(masks, own);
    let mut client = studio.serve();
    for (tool, arguments) in [
        ("kiln", kiln("id keeper { other: email }")),
        ("kiln", kiln("id other: keeper { ... on Node { ... on Potter { a: email } } }")),
        ("kiln", kiln("id pots(first: 1) { nodes { maker { email } kiln { s: settings } } }")),
        ("kiln", kiln("id s: settings")),
        ("find", json!({})),
        ("who", json!({})),
    ] {
        let found = client.data(tool, arguments).to_string();
        assert_has(&found, &["\"id\"", "masked"]);
        let hidden = [EMAIL, "open-sesame", "bone-dry", "7001"];
        assert!(!hidden.iter().any(|it| found.contains(it)), "{found}");
    }
    assert_eq!(client.data("kiln", kiln("s: settings"))["s"], json!({"door": {"side": "left"}}));
}

#[test]
fn a_mask_for_an_alias_of_the_default_selection_holds_for_its_field() {
    let usual = Studio::new("").serve().data("find", json!({}));
    let (alias, _) =
        usual["result"][1].as_object().unwrap().iter().find(|it| it.1 == "bone-dry").unwrap();
    let studio = Studio::new(&format!("tools.find.mask = ['{alias}']"));
    let found = studio.serve().data("find", json!({"_select": "... on Pot { id other: state }"}));
    assert_eq!(found["result"][1], json!({"id": "0", "__typename": "Pot"}));
}

#[test]
fn a_pin_holds_for_arguments_of_its_name_inside_a_selection() {
    let studio = Studio::new("tools.'*'.pin = { tenant = 'acme', 'where.shelf' = '4' }");
    let mut client = studio.serve();
    let nested = |arguments: &str| json!({"first": 1, "_select": format!("nodes {{ kiln {{ pots({arguments}) {{ totalCount }} }} }}")});
    for arguments in
        ["first: 2", "first: 2, tenant: null, where: null", "first: 2, tenant: \"acme\", where: {}"]
    {
        assert!(!client.data("pots", nested(arguments)).to_string().contains(r#":"acme""#));
        let variables = json!({"first": 1, "v2": "acme", "v3": {"shelf": 4}});
        let mut sent = studio.sent()["variables"].take();
        sent.as_object_mut().unwrap().retain(|_, value| *value != 2);
        assert!(
            sent.as_object().unwrap().values().eq(variables.as_object().unwrap().values()),
            "{sent}"
        );
    }
    for arguments in ["tenant: \"other\"", "where: {shelf: 5}"] {
        assert_has(&client.fails("pots", nested(arguments), "blocked"), &["fixed by"]);
    }
    assert_eq!(studio.backend.take(), []);
}

#[test]
fn an_approval_is_for_one_selection_and_none_is_asked_for_a_wrong_one() {
    let studio = Studio::new("state.url = 'sqlite://state.db'\npolicy.approve = ['effect:write']");
    let mut client = studio.serve();
    let list = || studio.deployment.mcpgen(&["approvals", "list", "--json"]).exits(0).out;
    client.fails("add_pot", json!({"_select": "pot { glace }"}), "invalid_arguments");
    assert_eq!(client.data("add_pot", json!({"_select": "?Pot"}))["__type"]["name"], "Pot");
    assert_eq!(list(), "");

    let id = error_of(&client.call("add_pot", json!({"_select": "pot { id }"})))["approval"].take();
    assert_has(&list(), &[r#""_select":"pot { id }""#]);
    studio.deployment.mcpgen(&["approvals", "allow", id.as_str().unwrap()]).exits(0);
    client.fails(
        "add_pot",
        json!({"_select": "pot { maker { email } }", "_approval": id}),
        "needs_approval",
    );
    assert_eq!(studio.backend.take(), []);
    assert_eq!(
        client.data("add_pot", json!({"_select": "pot { id }", "_approval": id}))["pot"],
        json!({"id": "0"})
    );
}

#[test]
fn a_type_is_looked_up_within_the_budget_and_nothing_is_sent() {
    let fields =
        String::from_iter((0..400).map(|n| format!("\"About it.\" field{n}(a: Int): Int ")));
    let studio = Studio::new("tools.wide.max_result_chars = 1000");
    let mut client = studio.serve();
    let found = client.data("kiln", json!({"_select": "?"})).to_string();
    assert_has(&found, &["heat: Int # In degrees Celsius.", "log(since: Int!, weight: Float"]);
    assert_eq!(
        client.data("kiln", kiln("?Clay"))["__type"]["has"],
        json!(["STONEWARE", "PORCELAIN"])
    );
    assert_has(&client.fails("kiln", kiln("?Poter"), "invalid_arguments"), &["`Potter`"]);
    studio.deployment.serve(&[]).fails("add_pot", json!({"_select": "?"}), "blocked");

    let schema = format!("type Query {{ wide: Wide }} type Wide {{ {fields} }}");
    std::fs::write(studio.deployment.0.path().join("wide.graphql"), schema).unwrap();
    let mut client = studio.deployment.serve(&["--spec", "wide.graphql"]);
    let found = client.data("wide", json!({"_select": "?Wide"})).to_string();
    assert!(found.len() <= 1000 && found.contains("It has 400"), "{found}");
    let found = client.data("wide", json!({"_select": "?Wide FIELD399"}));
    assert_eq!(found["__type"]["has"], json!(["field399(a: Int): Int # About it."]));
    assert_eq!(studio.backend.take(), []);
}

/// Makes up selections that are mostly right, and garbles some.
struct Inventor(fastrand::Rng);

impl Inventor {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    fn set(&mut self, owner: &str, depth: u8) -> String {
        let items = (0..self.0.u8(1..4)).map(|_| self.item(owner, depth));
        Vec::from_iter(items).join(" ")
    }

    fn item(&mut self, owner: &str, depth: u8) -> String {
        use apollo_compiler::schema::ExtendedType::{Interface, Object};
        let fields = match SCHEMA.types.get(owner) {
            Some(Object(it)) => Vec::from_iter(it.fields.values()),
            Some(Interface(it)) => Vec::from_iter(it.fields.values()),
            _ => Vec::new(),
        };
        if depth > 3 {
            return "__typename".into();
        }
        if fields.is_empty() || self.0.u8(..8) == 0 {
            let on = self.pick(&["Kiln", "Pot", "Node", "Found", owner]);
            return format!("... on {on} {{ {} }}", self.set(on, depth + 1));
        }
        let field = fields[self.0.usize(..fields.len())];
        let mut text =
            format!("{}{}", self.pick(&["", "", "", "", "a: ", "pageInfo: "]), field.name);
        let mut arguments = String::new();
        for argument in &field.arguments {
            if self.0.u8(..8) < if argument.is_required() { 7 } else { 2 } {
                arguments +=
                    &format!("{}: {} ", argument.name, self.value(argument.ty.inner_named_type()));
            }
        }
        if !arguments.is_empty() {
            text += &format!("({arguments})");
        }
        let inner = field.ty.inner_named_type();
        if !SCHEMA.types[inner].is_leaf() {
            text += &format!(" {{ {} }}", self.set(inner, depth + 1));
        }
        text
    }

    fn value(&mut self, ty: &str) -> &'static str {
        let other = self.pick(&["Int", "String", "Where", "Pick", "JSON"]);
        match if self.0.u8(..8) == 0 { other } else { ty } {
            "Int" => self.pick(&["1", "1", "2", "null", "2147483648"]),
            "Float" => self.pick(&["1", "-1.5e3"]),
            "String" => self.pick(&[r#""c1""#, r#""\"\u00e9) { id }""#]),
            "Where" => self.pick(&[
                "{}",
                "{clay: STONEWARE}",
                "{not: {shelf: 2}}",
                "{shelf: null}",
                "{clay: [null]}",
            ]),
            "Pick" => self.pick(&["{id: 1}", "{name: \"a\"}", "{}", "{id: null}", "{id: 1.5}"]),
            _ => self.pick(&["[1, [true]]", "{a: WORD}", "false"]),
        }
    }
}

#[test]
fn whatever_is_sent_is_valid_and_what_is_refused_is_not() {
    let studio = Studio::new("");
    let (mut client, mut inventor) = (studio.serve(), Inventor(fastrand::Rng::with_seed(19)));
    let (mut sent, mut refused) = (0, 0);
    for round in 0..600 {
        let mut selection = inventor.set("Found", 0);
        if round % 5 == 0 {
            let sign = inventor.pick(&["{", "}", "(", ")", "\"", ":", "é", "\\", "#", "-", "..."]);
            selection.insert_str(inventor.0.usize(..selection.len()), sign);
        }
        let result = client.call("find", json!({"_select": selection}));
        if !studio.backend.take().is_empty() {
            assert!(!result.to_string().contains(r#"\"status\":500"#), "{selection}\n{result}");
            sent += 1;
            continue;
        }
        assert_eq!(error_of(&result)["code"], "invalid_arguments", "{selection}");
        // The judge lacks `@oneOf`, and sees no clash with the `pageInfo` that is added.
        let is_ours = ["exactly one", "`pageInfo` stands for"]
            .iter()
            .any(|it| result.to_string().contains(it));
        let query = format!("{{ find {{ {selection}\n}} }}");
        let verdict =
            apollo_compiler::ExecutableDocument::parse_and_validate(&SCHEMA, query, "query");
        assert!(is_ours || verdict.is_err(), "{selection}\n{result}");
        refused += 1;
    }
    assert!(sent > 100 && refused > 100, "{sent} sent, {refused} refused");
}
