use super::{check, with_schemas};

const BODY: &str = "/operations/0/input/properties/body";

const SCHEMAS: &str = "{
    Pier: {required: [name, size, boss], properties: {name: {}, size: {default: 1}, boss: {@Boss!}, next: {@Pier!}}},
    Boss: {required: [name], properties: {name: {}, crew: {type: array, items: {@Hand!}}}},
    Hand: {required: [name], properties: {name: {}, age: {}}}}";

/// The PATCH `a` and the PUT `b`, each with its `content`.
fn patch_and_put(patch: (&str, &str), put: &str) -> String {
    let route = |id, (media_type, schema)| {
        format!(
            "{{operationId: {id}, requestBody: {{content: {{application/{media_type}: {{schema: {schema}}}}}}}}}"
        )
    };
    let (patch, put) = (route("a", patch), route("b", ("json", put)));
    format!("openapi: 3.1.0\npaths: {{/a: {{patch: {patch}, put: {put}}}}}\ncomponents: {{schemas: {SCHEMAS}}}")
        .replace('@', "$ref: \"#/components/schemas/")
        .replace('!', "\"")
}

#[test]
fn a_patch_that_shares_its_schema_may_leave_out_its_own_fields() {
    let list = "{type: array, items: {@Boss!}}";
    let either = format!("{{oneOf: [{{@Boss!}}, {list}]}}");
    for (patch, put, at) in [
        ("{@Boss!}", "{@Boss!}", ""),
        ("{allOf: [{@Boss!}]}", &either, ""),
        (list, "{@Boss!}", "/items"),
    ] {
        let expected = [
            (&*format!("{BODY}{at}/$ref"), "'#/definitions/Boss_patch'"),
            ("/definitions/Boss_patch/required", "null"),
            ("/definitions/Boss_patch/properties/crew/items/$ref", "'#/definitions/Hand'"),
            ("/definitions/Boss/required", "[name]"),
        ];
        check(&patch_and_put(("json", patch), put), &expected, &[]);
    }
    let stricter = patch_and_put(("json", "{@Boss!}"), "{allOf: [{@Boss!}, {required: [crew]}]}");
    check(&stricter, &[(&format!("{BODY}/$ref"), "'#/definitions/Boss_patch'")], &[]);
    let inline = "{required: [a], properties: {a: {}, b: {}}}";
    let expected = [
        (&*format!("{BODY}/required"), "null"),
        ("/operations/1/input/properties/body/required", "[a]"),
    ];
    check(&patch_and_put(("json", inline), inline), &expected, &[]);
}

#[test]
fn a_patch_with_a_schema_of_its_own_and_a_json_patch_keep_what_they_require() {
    let expected = [("/definitions/Hand/required", "[name]"), ("/definitions/Hand_patch", "null")];
    check(&patch_and_put(("json", "{@Hand!}"), "{@Boss!}"), &expected, &[]);
    let steps = "{type: array, items: {@Hand!}}";
    check(&patch_and_put(("json-patch+json", steps), steps), &expected, &[]);
    let lone = "{required: [a], properties: {a: {}}}";
    check(&patch_and_put(("json", lone), lone), &[(&format!("{BODY}/required"), "[a]")], &[]);
}

#[test]
fn a_merge_patch_is_partial_down_to_its_lists() {
    let expected = [
        ("/definitions/Pier_merge_patch/required", "null"),
        (
            "/definitions/Pier_merge_patch/properties/next/anyOf/0/$ref",
            "'#/definitions/Pier_merge_patch'",
        ),
        ("/definitions/Boss_merge_patch/required", "null"),
        ("/definitions/Boss_merge_patch/properties/crew/items/$ref", "'#/definitions/Hand'"),
    ];
    check(&patch_and_put(("merge-patch+json", "{@Pier!}"), "{}"), &expected, &[]);
}

#[test]
fn what_the_backend_fills_in_may_be_left_out_at_any_depth() {
    let expected = [
        (&*format!("{BODY}/properties/piers/items/$ref"), "'#/definitions/Pier_input'"),
        ("/definitions/Pier_input/required", "[name, boss]"),
        ("/definitions/Pier_input/properties/boss/$ref", "'#/definitions/Boss'"),
    ];
    let body = "{properties: {piers: {type: array, items: {@Pier!}}}}";
    check(&with_schemas("3.1.0", body, SCHEMAS), &expected, &[]);

    for (field, required) in [
        ("{type: integer, description: <pk/>}", "null"),
        ("{type: string, format: uuid, description: <pk/>}", "null"),
        ("{@Size!}", "null"),
        ("{type: string, description: <pk/>}", "[a]"),
        ("{type: integer, description: <pk/> <fk table=t/>}", "[a]"),
        ("{const: pier, default: pier}", "[a]"),
    ] {
        let body = format!("{{required: [a], properties: {{a: {field}}}}}");
        let description = with_schemas("3.1.0", &body, "{Size: {default: 1}}");
        check(&description, &[(&format!("{BODY}/required"), required)], &[]);
    }
}

#[test]
fn xml_whose_names_are_not_settled_stays_text() {
    for (body, reason) in [
        ("{properties: {a: {}, b: {}}}", "its root element has no `xml.name`"),
        ("{oneOf: [{@Boss!}, {@Hand!}]}", "different element names"),
    ] {
        let description = with_schemas("3.1.0", body, SCHEMAS).replace("/json", "/xml");
        check(&description, &[(&format!("{BODY}/type"), "string")], &[reason]);
    }
}
