//! What a tool selects by default.

use apollo_compiler::{ExecutableDocument, Schema};
use fastrand::Rng;
use mcpgen_codegen::internal::{generate, lower_text};

/// The selection of each root field, once a validator has accepted it.
#[track_caller]
fn selections(sdl: &str) -> Vec<String> {
    let schema = Schema::parse_and_validate(sdl, "").unwrap();
    let catalog = lower_text(sdl).unwrap().catalog;
    assert_eq!(generate(&catalog).warnings, [], "{sdl}");
    let bindings = catalog.operations.iter().map(|it| it.binding.graphql().unwrap());
    let checked = bindings.filter_map(|binding| {
        let field = binding.field().filter(|field| !field.selection.is_empty())?;
        let (kind, name, selection) = (binding.kind.as_str(), &field.name, &field.selection);
        let query = format!("{kind} {{ {name} {{ {selection} }} }}");
        if let Err(wrong) = ExecutableDocument::parse_and_validate(&schema, &query, "") {
            panic!("{wrong}\n{sdl}");
        }
        Some(selection.clone())
    });
    checked.collect()
}

#[test]
fn each_kind_of_type_gives_what_is_useful() {
    for (sdl, wanted) in [
        (
            "type Query { a: C } type C { edges: [E] pageInfo: P totalCount: Int }
             type E { cursor: String node: N } type P { endCursor: String } type N { id: ID x: ID all: C }",
            "edges { cursor node { id x } } pageInfo { endCursor } totalCount",
        ),
        (
            "type Query { a: Page } type Page { items: [N] } type N { id: ID price: M n: N x: Int }
             type M { cents: Int }",
            "items { id price { cents } x }",
        ),
        (
            "type Query { a: I } interface I { id: ID size: Int }
             type A implements I { id: ID size: Int! } type B implements I { id: ID size: Int b: ID }",
            "__typename id ... on A { aSize: size } ... on B { bSize: size b }",
        ),
        (
            "type Query { a: U } union U = A | B | C
             type A { x: Int } type B { x: Int } type C { x: ID cX: ID }",
            "__typename ... on A { x } ... on B { x } ... on C { cX_: x cX }",
        ),
        ("type Query { a: Query }", "__typename"),
        (
            "type Query { a: Int } type Mutation { pages: P } type P { flushCache: R } type R { ok: ID }",
            "__typename",
        ),
        (
            "type Query { a: Int } type Mutation { user(id: ID): U } type U { delete: ID rename(to: ID): ID }",
            "__typename",
        ),
    ] {
        assert_eq!(selections(sdl), [wanted]);
    }
}

#[test]
fn a_selection_is_bounded_and_keeps_what_tells_most() {
    let each = |count, part: fn(usize) -> String| String::from_iter((0..count).map(part));
    let (leaves, branches) =
        (each(400, |n| format!("f{n}: Int ")), each(400, |n| format!("b{n}: N ")));
    let sdl = format!(
        "type Query {{ a: W }} type W {{ {branches} errors: [E] }} type E {{ message: String }}
         type N {{ {leaves} id: ID }}"
    );
    let [selection] = &*selections(&sdl) else { panic!("more than one tool") };
    assert!(selection.starts_with("b0 { id } b1 { id }") && selection.ends_with("{ message }"));
    assert!(selection.split(' ').count() < 1000);
}

/// Few names and many cycles, so that types are connections, edges and members all at once.
fn random_schema(rng: &mut Rng) -> String {
    let names = ["id", "name", "node", "nodes", "edges", "pageInfo", "errors", "cursor", "aName"];
    let types = ["Int", "ID", "String", "E", "A", "B", "C", "D", "U", "I", "Query"];
    let mut sdl = "type Query { a: A b: [B] c: C! d: D u: U i: I } enum E { X Y }
                   union U = A | B | C interface I { own: Int }"
        .to_owned();
    for object in ["A", "B", "C", "D"] {
        let own =
            rng.choice(["{ ", "implements I { own: Int ", "implements I { own: Int! "]).unwrap();
        sdl += &format!("\ntype {object} {own}");
        let count = rng.usize(1..6);
        for name in rng.choose_multiple(names, count) {
            let arguments = rng.choice(["", "", "", "(n: Int)", "(n: Int!)"]).unwrap();
            let marks = rng.choice(["_", "_", "_!", "[_]", "[_!]!"]).unwrap();
            sdl +=
                &format!("{name}{arguments}: {} ", marks.replace('_', rng.choice(types).unwrap()));
        }
        sdl += "}";
    }
    sdl
}

#[test]
fn any_schema_gives_valid_selections() {
    let mut rng = Rng::with_seed(19);
    for _ in 0..150 {
        assert_eq!(selections(&random_schema(&mut rng)).len(), 6);
    }
}
