use super::{check, with_schemas};

const BODY: &str = "/operations/0/input/properties/body";

#[test]
fn each_spelling_has_one_normal_form() {
    #[rustfmt::skip]
    let cases: &[(&str, &str, &[&str])] = &[
        ("{type: string, nullable: true}", "{type: [string, 'null']}", &[]),
        ("{type: string, x-nullable: true, enum: [a]}", "{type: [string, 'null'], enum: [a, null]}", &[]),
        ("{anyOf: [{type: string}, {nullable: true}]}", "{anyOf: [{type: string}, {type: 'null'}]}", &[]),
        ("{const: 2.0}", "{type: integer, enum: [2]}", &[]),
        ("{type: string, enum: [no, 2031-04-05]}", "{type: string, enum: ['no', '2031-04-05']}", &[]),
        ("{type: string, enum: [1.10, 007]}", "{type: string, enum: ['1.10', '007']}", &[]),
        ("{type: integer, enum: ['1']}", "{type: integer, enum: [1]}", &["stated type"]),
        ("{type: array, items: {type: string}, enum: [a]}", "{type: array, items: {type: string, enum: [a]}}", &["stated type"]),
        ("{type: long}", "{type: integer}", &["`long` is not a type"]),
        ("{type: Pet}", "{}", &["read as any value"]),
        ("{type: string, format: int-or-string}", "{type: [string, integer]}", &[]),
        ("{type: integer, minimum: 0, exclusiveMinimum: true}", "{type: integer, exclusiveMinimum: 0}", &[]),
        ("{type: integer, maximum: 18446744073709551615}", "{type: integer, maximum: 18446744073709551615}", &[]),
        ("{type: integer, format: uint32}", "{type: integer, format: uint32, minimum: 0}", &[]),
        ("{type: number, maximum: 1e400}", "{type: number}", &["64 bits"]),
        ("{type: integer, default: '5', example: x}", "{type: integer, default: 5}", &[]),
        ("{type: integer, minimum: 1, default: 0}", "{type: integer, minimum: 1}", &["refuses this default"]),
        ("{items: [{type: number}, true], additionalItems: false}", "{type: array, prefixItems: [{type: number}, {}], items: false}", &[]),
        ("{properties: {a: {readOnly: true}, b: {writeOnly: true}}, required: [a, b, b]}",
         "{type: object, properties: {a: {readOnly: true}, b: {writeOnly: true}}, required: [b]}", &[]),
        ("{required: [a], additionalProperties: false}",
         "{type: object, properties: {a: {}}, required: [a], additionalProperties: false}", &["not declared"]),
        ("{allOf: [{properties: {a: {type: string, maxLength: 9}}, additionalProperties: false}, {properties: {a: {maxLength: 3}, b: {}}}]}",
         "{type: object, properties: {a: {type: string, maxLength: 3}, b: {}}, additionalProperties: false}", &[]),
        ("{properties: {a: {}}, additionalProperties: true}", "{type: object, properties: {a: {}}, x-open: true}", &[]),
        ("{properties: {a: {}}, additionalProperties: {}}", "{type: object, properties: {a: {}}, x-open: true}", &[]),
        ("{properties: {a: {}}, x-kubernetes-preserve-unknown-fields: true}", "{type: object, properties: {a: {}}, x-open: true}", &[]),
        ("{additionalProperties: true}", "{type: object}", &[]),
        ("{allOf: [{type: string}, {type: integer}]}", "{type: integer}", &["contradicts"]),
        ("{properties: {a: {}}, nullable: true, oneOf: [{required: [a]}, {required: [b]}]}",
         "{anyOf: [{type: object, properties: {a: {}}, required: [a]}, {type: object, properties: {a: {}}, required: [b]}, {type: 'null'}]}", &[]),
        ("{type: string, not: {enum: [a]}}", "{type: string, not: {type: string, enum: [a]}}", &[]),
        ("{type: string, not: {format: uuid}}", "{type: string}", &["left to the backend"]),
        ("{@Gone!}", "{}", &["a: the reference `#/components/schemas/Gone` is ignored: it points at nothing (at #/paths/~1a/post/requestBody/content/application~1json/schema)"]),
    ];
    for (schema, normal, warnings) in cases {
        check(&with_schemas("3.0.3", schema, "{}"), &[(BODY, normal)], warnings);
    }
}

#[test]
fn patterns_are_rewritten_or_left_to_the_backend() {
    let cases: &[(&str, &str, &[&str])] = &[
        (r"^(?=a)(a)\1\p{L}{1,3}$", r"'^(?=a)(a)\1\p{L}{1,3}$'", &[]),
        (r"^a\:[\w-.]{x}$", r"'^a:[\w\-.]\{x\}$'", &[]),
        (r"\A\p{Alpha}[[:digit:]]{,2}\z", "'^[a-zA-Z][0-9]{0,2}$'", &["another dialect"]),
        ("/^a$/", "'^a$'", &["another dialect"]),
        ("/^a$/i", "null", &["cannot be used"]),
        (r"(\p{L}{999}){999}", "null", &["cannot be used"]),
    ];
    for (pattern, normal, warnings) in cases {
        let description = with_schemas("3.1.0", &format!("{{pattern: '{pattern}'}}"), "{}");
        check(&description, &[(&format!("{BODY}/pattern"), normal)], warnings);
    }
}

#[test]
fn references_become_the_definitions_that_are_reached() {
    #[rustfmt::skip]
    let cases: &[(&str, &str, &str, &str, &[&str])] = &[
        ("{nullable: true, allOf: [{@A!}]}", "{A: {@B!}, B: {type: string}, Unused: {}}",
         "{anyOf: [{$ref: '#/definitions/B'}, {type: 'null'}]}", "{B: {type: string}}", &[]),
        ("{@A!, maxLength: 3}", "{A: {type: string}}", "{type: string, maxLength: 3}", "null", &[]),
        ("{$ref: '#tag'}", "{A: {$anchor: tag, type: string}}", "{$ref: '#/definitions/tag'}", "{tag: {type: string}}", &[]),
        ("{$ref: 'urn:a'}", "{A: {$id: 'urn:a', items: {$ref: '#/$defs/B'}, $defs: {B: {type: string}}}}",
         "{$ref: '#/definitions/urn_a'}", "{urn_a: {type: array, items: {$ref: '#/definitions/B'}}, B: {type: string}}", &[]),
        ("{@A!}", "{A: {properties: {next: {allOf: [{@A!}, {required: [next]}]}}}}", "{$ref: '#/definitions/A'}",
         "{A: {type: object, properties: {next: {type: object, properties: {next: {$ref: '#/definitions/A_next'}}, required: [next]}}},
           A_next: {type: object, properties: {next: {$ref: '#/definitions/A_next'}}, required: [next]}}", &[]),
        ("{@A!}", "{A: {@B!}, B: {@A!}}", "{}", "null", &["form a loop"]),
        ("{@A!}", "{A: {anyOf: [{@B!}, {const: 1}]}, B: {anyOf: [{@A!}, {const: 2}]}}",
         "{$ref: '#/definitions/A'}", "{A: {}}", &["lead back"]),
    ];
    for (schema, schemas, normal, definitions, warnings) in cases {
        let expected = [(BODY, *normal), ("/definitions", *definitions)];
        check(&with_schemas("3.1.0", schema, schemas), &expected, warnings);
    }
    let before_3_1 = with_schemas("3.0.3", "{@A!, maxLength: 3}", "{A: {type: string}}");
    check(&before_3_1, &[(BODY, "{$ref: '#/definitions/A'}")], &["beside `$ref` are ignored"]);
}

#[test]
fn a_discriminator_selects_among_subtypes() {
    let pets = |list: &str| {
        let schemas = format!(
            "{{Pet: {{properties: {{kind: {{type: string}}}}, {list}
                     discriminator: {{propertyName: kind, mapping: {{cat: Cat}}}}}},
              Cat: {{allOf: [{{@Pet!}}, {{required: [lives]}}]}}, Dog: {{allOf: [{{@Pet!}}], required: [bark]}}}}"
        );
        with_schemas("3.0.3", "{@Pet!}", &schemas)
    };
    let member = |tag: &str, rest: &str| {
        format!("{{type: object, properties: {{kind: {{type: string, {tag}}}}}, {rest}}}")
    };
    let cat = member("enum: [cat]", "required: [lives], title: Cat");
    let dog = |tag| member(tag, "required: [bark], title: Dog");
    let base = member("not: {enum: [cat, Dog]}", "");
    let inherited = format!("[{cat}, {}, {base}]", dog("enum: [Dog]"));
    check(&pets(""), &[("/definitions/Pet/anyOf", &inherited)], &[]);
    let listed = format!("[{cat}, {}]", dog("examples: [Dog]"));
    check(&pets("oneOf: [{@Cat!}, {@Dog!}],"), &[("/definitions/Pet/anyOf", &listed)], &[]);
}
