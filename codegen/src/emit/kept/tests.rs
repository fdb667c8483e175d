//! Random histories of one description. What code means is read back from the Rust that is written.

use std::collections::BTreeMap;

use fastrand::Rng;
use mcpgen_catalog::{Catalog, Edition};
use quote::ToTokens;
use serde_json::{Map, Value, json};

use super::keep_meanings;
use crate::emit::generate;
use crate::source::lower_text;

/// Most of these want the same name in Rust, or the number that another one would get.
const WORDS: [&str; 10] = [
    "sha",
    "content",
    "branch",
    "userId",
    "user_id",
    "user-id",
    "user_id_2",
    "extra",
    "other",
    "Other",
];
const PARAMETERS: [&str; 4] = ["Date", "Date<", "Date>", "page"];
const AXES: [&str; 3] = ["latitude", "longitude", "height"];

/// Each key with whether it is required, and whether it is nullable.
type Fields = Vec<(&'static str, bool, bool)>;

#[derive(Debug, Clone)]
struct Backend {
    /// The bodies of two operations. They start alike, so that one is an alias of the other.
    bodies: [Fields; 2],
    parameters: Fields,
    values: Fields,
    /// Each is the item of one of several lists, whose variants all want to be `List`.
    lists: Fields,
    axes: Vec<&'static str>,
}

fn some(words: &[&'static str], rng: &mut Rng) -> Fields {
    let mut words = words.to_vec();
    rng.shuffle(&mut words);
    words.truncate(rng.usize(2..5));
    words.into_iter().map(|word| (word, rng.bool(), rng.u8(..4) == 0)).collect()
}

fn change(fields: &mut Fields, words: &[&'static str], rng: &mut Rng) {
    let is_unused = |word: &&&str| fields.iter().all(|field| field.0 != **word);
    let unused = rng.choice(Vec::from_iter(words.iter().filter(is_unused))).copied();
    let (at, other) = (rng.usize(..fields.len()), rng.usize(..fields.len()));
    match (rng.u8(..7), unused) {
        (0, Some(word)) => fields.insert(at, (word, rng.bool(), false)),
        (1, Some(word)) => fields[at].0 = word,
        (2, _) if fields.len() > 2 => drop(fields.remove(at)),
        (3, _) => (fields[at].1, fields[other].1) = (fields[other].1, fields[at].1),
        (4, _) => (fields[at].1, fields[at].2) = (!fields[at].1, rng.bool()),
        _ => rng.shuffle(fields),
    }
}

fn object(fields: &[(&str, bool, bool)]) -> Value {
    let ty = |nullable| if nullable { json!(["string", "null"]) } else { json!("string") };
    let properties = fields.iter().map(|it| (it.0.to_owned(), json!({"type": ty(it.2)})));
    let required = fields.iter().filter(|it| it.1).map(|it| it.0);
    json!({"type": "object", "properties": Map::from_iter(properties), "required": Value::from_iter(required)})
}

impl Backend {
    fn new(rng: &mut Rng) -> Self {
        let body = some(&WORDS, rng);
        let [parameters, values, lists] = [&PARAMETERS[..], &WORDS, &WORDS].map(|it| some(it, rng));
        Self { bodies: [body.clone(), body], parameters, values, lists, axes: AXES.into() }
    }

    fn change(&mut self, rng: &mut Rng) {
        match rng.usize(..8) {
            which @ 0..4 => change(&mut self.bodies[which % 2], &WORDS, rng),
            4 => change(&mut self.parameters, &PARAMETERS, rng),
            5 => change(&mut self.values, &WORDS, rng),
            6 => change(&mut self.lists, &WORDS, rng),
            _ => rng.shuffle(&mut self.axes),
        }
    }

    fn pull(&self, edition: Edition, previous: Option<&Catalog>) -> Catalog {
        let content = |schema| json!({"content": {"application/json": {"schema": schema}}});
        let post =
            |id, schema| json!({"post": {"operationId": id, "requestBody": content(schema)}});
        let parameters = self.parameters.iter().map(|(name, required, _)| {
            json!({"name": name, "in": "query", "required": required, "schema": {"type": "string"}})
        });
        let mut reply =
            content(json!({"enum": Value::from_iter(self.values.iter().map(|it| it.0))}));
        reply["description"] = "".into();
        let lists = (self.lists.iter())
            .map(|it| json!({"type": "array", "items": object(&[(it.0, true, false)])}));
        let axes = self.axes[..2].iter().map(|axis| json!({"type": "number", "title": axis}));
        let point = json!({"type": "array", "prefixItems": Value::from_iter(axes), "items": false, "minItems": 2});
        let paths = json!({
            "/a": post("a", object(&self.bodies[0])),
            "/b": post("b", object(&self.bodies[1])),
            "/c": {"get": {"operationId": "c", "parameters": Value::from_iter(parameters), "responses": {"200": reply}}},
            "/d": post("d", json!({"anyOf": Value::from_iter(lists)})),
            "/e": post("e", point),
        });
        let description = json!({"openapi": "3.1.0", "paths": paths}).to_string();
        let mut catalog = Catalog { edition, ..lower_text(&description).unwrap().catalog };
        previous.inspect(|previous| keep_meanings(previous, &mut catalog));
        // Whatever later code is made from has been through the lock.
        Catalog::from_lock(&catalog.to_lock().unwrap()).unwrap()
    }
}

/// The generated types, with aliases resolved.
struct Code(Vec<syn::Item>);

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

/// The key in JSON, or `*` for what takes all others.
fn key(name: &syn::Ident, attributes: &[syn::Attribute]) -> String {
    let options = attributes.iter().find(|it| it.path().is_ident("model")).map(text);
    match options.unwrap_or_default() {
        options if options.contains("rename") => options.split('"').nth(1).unwrap().to_owned(),
        options if options.contains("extra") || options.contains("other") => "*".to_owned(),
        _ => name.to_string(),
    }
}

impl Code {
    fn of(catalog: &Catalog) -> Self {
        let files = generate(catalog).files.into_iter();
        Self(files.flat_map(|(_, text)| syn::parse_file(&text).unwrap().items).collect())
    }

    fn item(&self, name: &str) -> &syn::Item {
        let found = self.0.iter().find_map(|item| match item {
            syn::Item::Type(it) if it.ident == name => Some(self.item(&text(&it.ty))),
            syn::Item::Struct(it) if it.ident == name => Some(item),
            syn::Item::Enum(it) if it.ident == name => Some(item),
            _ => None,
        });
        found.expect(name)
    }

    fn structure(&self, name: &str) -> &syn::ItemStruct {
        let syn::Item::Struct(found) = self.item(name) else { panic!("{name} is no struct") };
        found
    }

    /// The name and the parameters of a struct's constructor.
    fn constructor(&self, name: &str) -> Option<(String, Vec<String>)> {
        let name = &self.structure(name).ident;
        self.0.iter().find_map(|item| {
            let syn::Item::Impl(block) = item else { return None };
            let syn::ImplItem::Fn(new) = &block.items[0] else { return None };
            let parameters =
                new.sig.inputs.iter().map(|it| text(it).split(' ').next().unwrap().into());
            (*name == text(&block.self_ty))
                .then(|| (new.sig.ident.to_string(), parameters.collect()))
        })
    }
}

/// Each thing that hand-written code can say, and what it means on the wire.
fn meanings(backend: &Backend, catalog: &Catalog) -> BTreeMap<String, String> {
    let (code, mut meanings) = (Code::of(catalog), BTreeMap::new());
    let parameters = catalog.operations[2].binding.parameters();
    for name in ["ABody", "BBody", "CArgs"] {
        for field in &code.structure(name).fields {
            let field_name = field.ident.as_ref().unwrap();
            let mut key = key(field_name, &field.attrs);
            if name == "CArgs" {
                key.clone_from(&parameters.iter().find(|it| it.argument() == key).unwrap().name);
            }
            meanings.insert(format!("{name}.{field_name}"), key);
            if text(&field.ty).starts_with("Option") {
                let is_null = field.attrs.iter().any(|it| text(it).contains("required"));
                meanings.insert(format!("{name} {{ {field_name}: None }}"), is_null.to_string());
            }
        }
        if let Some((new, parameters)) = code.constructor(name) {
            meanings.insert(format!("{name}::{new}/{}", parameters.len()), parameters.join(", "));
        }
    }
    for name in ["CResponse", "DBody"] {
        let syn::Item::Enum(found) = code.item(name) else { panic!("{name} is no enum") };
        for syn::Variant { ident, attrs, fields, .. } in &found.variants {
            let meaning = match text(fields).split(['<', '>']).nth(1) {
                Some(item) => {
                    let only = code.structure(item.trim()).fields.iter().next().unwrap();
                    key(only.ident.as_ref().unwrap(), &only.attrs)
                }
                None => key(ident, attrs),
            };
            meanings.insert(format!("{name}::{ident}"), meaning);
        }
    }
    let point = text(&code.structure("EArgs").fields.iter().next().unwrap().ty);
    meanings.insert(format!("EArgs.body: {point}"), backend.axes[..2].join(", "));
    meanings
}

/// Whether one key took the place of another that differs only in spelling, and was its only one.
fn is_respelled(said: &str, keys: [&String; 2], codes: [&BTreeMap<String, String>; 2]) -> bool {
    let letters = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    let owner = &said[..said.find(['.', ':']).unwrap_or(0)];
    let alike = |code: &BTreeMap<String, String>| {
        let own = code.iter().filter(|(said, _)| said.starts_with(owner) && !said.contains('/'));
        own.filter(|(_, key)| letters(key) == letters(keys[0])).count()
    };
    !said.contains('/') && letters(keys[0]) == letters(keys[1]) && codes.map(alike) == [1, 1]
}

#[test]
fn what_builds_before_and_after_a_pull_means_the_same() {
    // The histories are of use only if, without the lock's records, they would change each of these.
    let mut unmet =
        vec!["::new/2", "Body.user_id_2", "CArgs.date", "None", "CResponse", "::List", "EArgs"];
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let edition = if seed % 2 == 0 { Edition::FIRST } else { Edition::SECOND };
        let mut backend = Backend::new(rng);
        let mut lock = backend.pull(edition, None);
        let mut before = meanings(&backend, &lock);
        let mut constructors = BTreeMap::new();
        for _ in 0..6 {
            (0..rng.usize(1..4)).for_each(|_| backend.change(rng));
            let next = backend.pull(edition, Some(&lock));
            let after = meanings(&backend, &next);
            let differences = |after: &BTreeMap<String, String>| -> Vec<String> {
                let differs = |(said, old): &(&String, &String)| {
                    after.get(*said).is_some_and(|new| {
                        new != *old && !is_respelled(said, [old, new], [&before, after])
                    })
                };
                before.iter().filter(differs).map(|(said, _)| said.clone()).collect()
            };
            assert_eq!(differences(&after), [""; 0], "seed {seed}: {before:#?} {after:#?}");
            if !unmet.is_empty() {
                let changed = differences(&meanings(&backend, &backend.pull(edition, None)));
                unmet.retain(|kind| !changed.iter().any(|said| said.contains(kind)));
            }

            // A constructor means the same however many pulls lie between.
            for (said, meaning) in before.iter().chain(&after).filter(|it| it.0.contains('/')) {
                let first = constructors.entry(said.clone()).or_insert(meaning.clone());
                assert_eq!(first, meaning, "seed {seed}: {said}");
            }
            let again = backend.pull(edition, Some(&next));
            assert_eq!(again.to_lock().unwrap(), next.to_lock().unwrap(), "seed {seed}");
            if lock.changes_to(&next).is_empty() {
                assert_eq!(generate(&lock), generate(&next), "seed {seed}");
            }
            (lock, before) = (next, after);
        }
    }
    assert_eq!(unmet, [""; 0]);
}

/// The constructors of `ABody` as it requires one list of keys after another.
fn constructors(lists: &[&[&'static str]]) -> Vec<String> {
    let (mut backend, mut lock) = (Backend::new(&mut Rng::with_seed(0)), None);
    let pull = |keys: &&[&'static str]| {
        backend.bodies[0] = keys.iter().map(|key| (*key, true, false)).collect();
        let lock = lock.insert(backend.pull(Edition::NEWEST, lock.as_ref()));
        let (name, parameters) = Code::of(lock).constructor("ABody").unwrap();
        format!("{name}({})", parameters.join(", "))
    };
    lists.iter().map(pull).collect()
}

#[test]
fn a_constructor_keeps_its_name_and_order_unless_another_list_would_fit_its_calls() {
    let lists: [&[_]; 5] = [&["a", "b"], &["b", "a"], &["c", "b", "a"], &["c", "a"], &["b", "a"]];
    let expected = ["new(a, b)", "new(a, b)", "new(a, b, c)", "new_2(a, c)", "new(a, b)"];
    assert_eq!(constructors(&lists), expected);
    assert_eq!(constructors(&[&["userId"], &["user_id"]]), ["new(user_id)"; 2]);
}

#[test]
fn a_lock_records_nothing_while_the_description_tells_it_all() {
    let mut backend = Backend::new(&mut Rng::with_seed(0));
    backend.bodies[0] =
        vec![("a", true, false), ("userId", false, false), ("user_id", false, false)];
    let first = backend.pull(Edition::NEWEST, None);
    backend.bodies[0].insert(0, ("b", false, false));
    assert_eq!(backend.pull(Edition::NEWEST, Some(&first)).rust, BTreeMap::new());
}

#[test]
fn a_name_in_the_lock_that_is_no_identifier_is_not_written() {
    let mut backend = Backend::new(&mut Rng::with_seed(0));
    backend.bodies[0] = vec![("a", true, false)];
    let mut lock = backend.pull(Edition::NEWEST, None);
    let code = generate(&lock);
    for name in ["", "self", "1", "a: u8 } fn"] {
        let kept = lock.rust.entry("operations::ABody".into()).or_default();
        kept.names = [(name.to_owned(), "key a".to_owned())].into();
        assert_eq!(generate(&lock), code);
    }
}
