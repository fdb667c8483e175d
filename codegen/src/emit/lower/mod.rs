//! Finds a Rust type for each schema.
//!
//! A type may admit more than its schema, since the validator has the last word, but never less.

mod enums;
mod objects;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use mcpgen_catalog::{Catalog, LOCK_FILE, Operation, Schema};
use serde_json::Value;

use super::ident;
use super::plan::{Function, Item, Module, Named, Origin, Plan, SHARED, Shape, Type};
use crate::Warning;

/// Schemas nested deeper than this are not typed, which bounds the stack.
const MAX_DEPTH: usize = 64;
/// A type with more parts than this gets a name, so that no spelling grows without bound.
const MAX_PARTS: usize = 10;
/// The longest tuple that the runtime decodes.
const MAX_TUPLE: usize = 8;

#[derive(Default)]
pub(super) struct Report {
    pub(super) warnings: Vec<Warning>,
    pub(super) typed_fields: usize,
    pub(super) described_fields: usize,
}

pub(super) fn lower(catalog: &Catalog) -> (Plan<'_>, Report) {
    let mut lowerer = Lowerer {
        catalog,
        items: Vec::new(),
        classes: HashMap::new(),
        definitions: HashMap::new(),
        postponed: Vec::new(),
        sending: true,
        depth: 0,
        report: Report::default(),
    };
    let (mut modules, homes) = modules(catalog);
    let operations = || catalog.operations.iter().zip(&homes).enumerate();

    // Arguments come first: what is still unseen after them is used only by results.
    let mut arguments = Vec::new();
    for (index, (operation, &module)) in operations() {
        let site = Site::of_operation(operation, module, &format!("{index}/input"));
        arguments.push(lowerer.arguments(&operation.input, &site));
        lowerer.finish_postponed();
    }
    lowerer.sending = false;
    for ((index, (operation, &module)), arguments) in operations().zip(arguments) {
        let site = Site::of_operation(operation, module, &format!("{index}/result"));
        let result = operation.result.as_ref().map(|schema| lowerer.result(schema, &site));
        lowerer.finish_postponed();
        let name = ident::snake(&operation.name, "op");
        modules[module].functions.push(Function { name, operation, arguments, result });
    }
    (Plan { modules, items: lowerer.items }, lowerer.report)
}

/// The modules, and the index of each operation's. Tags that differ only in spelling share one.
fn modules(catalog: &Catalog) -> (Vec<Module<'_>>, Vec<usize>) {
    let tags = || catalog.operations.iter().map(|op| op.tags.first().map(String::as_str));
    let name = |tag: Option<&str>| tag.map_or("operations".into(), |tag| ident::snake(tag, "tag"));
    let by_name: BTreeMap<String, _> = tags().map(|tag| (name(tag), tag)).collect();
    let mut modules = vec![Module { name: "types".into(), tag: None, functions: Vec::new() }];
    let mut indices = HashMap::new();
    for (name, tag) in by_name {
        indices.insert(name.clone(), modules.len());
        modules.push(Module { name, tag, functions: Vec::new() });
    }
    (modules, tags().map(|tag| indices[&name(tag)]).collect())
}

struct Lowerer<'a> {
    catalog: &'a Catalog,
    items: Vec<Item>,
    /// The first item of each shape, by whether it is sent and by the module it is confined to.
    classes: HashMap<(Shape, bool, Option<usize>), usize>,
    definitions: HashMap<String, Definition>,
    /// Structs of definitions whose fields are still to be lowered. Putting them off keeps the
    /// stack flat however long a chain of references is.
    postponed: Vec<(usize, Value, Site)>,
    /// Whether arguments are being lowered, and not results.
    sending: bool,
    depth: usize,
    report: Report,
}

enum Definition {
    /// Being lowered, with the item that stands for it if it has met itself.
    Open(Option<Named>),
    Done {
        ty: Type,
        description: String,
    },
}

/// Where a schema stands, and what a type made for it would be called.
#[derive(Clone)]
struct Site {
    name: String,
    origin: Origin,
    module: usize,
    owner: Rc<str>,
    pointer: String,
}

impl Site {
    fn of_operation(operation: &Operation, module: usize, pointer: &str) -> Self {
        Self {
            name: ident::pascal(&operation.name, "Op"),
            origin: Origin::Arguments,
            module,
            owner: operation.name.as_str().into(),
            pointer: format!("/operations/{pointer}"),
        }
    }

    fn of_definition(name: &str) -> Self {
        Self {
            name: ident::pascal(name, "Type"),
            origin: Origin::Definition,
            module: SHARED,
            owner: name.into(),
            pointer: format!("/definitions/{name}"),
        }
    }

    /// The same type, spelled one step further into the schema.
    fn at(&self, step: &str) -> Self {
        let separator = if step.is_empty() { "" } else { "/" };
        Self { pointer: format!("{}{separator}{step}", self.pointer), ..self.clone() }
    }

    /// A part of this type.
    fn part(&self, suffix: &str) -> Self {
        Self { name: ident::joined(&self.name, suffix), origin: Origin::Inline, ..self.clone() }
    }
}

impl Lowerer<'_> {
    fn result(&mut self, schema: &Schema, site: &Site) -> Type {
        match schema.parse() {
            Ok(schema) => self.lower(&schema, &site.part("Response")),
            Err(_) => self.give_up(site, "it is nested too deeply"),
        }
    }

    fn lower(&mut self, schema: &Value, site: &Site) -> Type {
        if self.depth >= MAX_DEPTH {
            return self.give_up(site, "it is nested too deeply");
        }
        self.depth += 1;
        let ty = self.lower_node(schema, site);
        self.depth -= 1;
        if ty.parts().len() <= MAX_PARTS {
            return ty;
        }
        let (inner, nullable) = ty.split_null();
        self.add(Shape::Newtype(inner.clone()), schema, site).or_null(nullable)
    }

    fn lower_node(&mut self, schema: &Value, site: &Site) -> Type {
        if let Some(name) = Schema::referent(schema) {
            return self.definition(name, site);
        }
        let kinds = kinds(schema);
        let nullable = kinds.contains(&"null");
        if schema["enum"].is_array() || schema["anyOf"].is_array() {
            return self.choice(schema, site);
        }
        match *Vec::from_iter(kinds.iter().filter(|kind| **kind != "null")) {
            [kind] => self.of_kind(kind, schema, site).or_null(nullable),
            [] if !nullable => self.without_kind(schema, site),
            _ => self.choice(schema, site),
        }
    }

    fn of_kind(&mut self, kind: &str, schema: &Value, site: &Site) -> Type {
        match kind {
            "boolean" => Type::Bool,
            "integer" => integer(schema),
            "number" => Type::Number,
            "string" => Type::String,
            "array" => self.array(schema, site),
            "object" => self.object(schema, site),
            _ => self.give_up(site, "its type is unknown"),
        }
    }

    fn without_kind(&mut self, schema: &Value, site: &Site) -> Type {
        const STRUCTURAL: [&str; 6] = ["$ref", "allOf", "oneOf", "const", "properties", "items"];
        if STRUCTURAL.iter().any(|keyword| schema.get(keyword).is_some()) {
            self.give_up(site, "its parts do not combine into one type")
        } else {
            Type::Any
        }
    }

    fn array(&mut self, schema: &Value, site: &Site) -> Type {
        let prefix = schema["prefixItems"].as_array().map_or(&[][..], Vec::as_slice);
        let item_site = site.part("Item").at("items");
        if prefix.is_empty() {
            return Type::List(Box::new(self.lower(&schema["items"], &item_site)));
        }
        let closed = schema["items"] == false
            || schema["maxItems"].as_u64().is_some_and(|most| most <= prefix.len() as u64);
        if closed && schema["minItems"] == prefix.len() && prefix.len() <= MAX_TUPLE {
            let items = prefix.iter().enumerate().map(|(index, item)| {
                let site = site.part(&format!("Item{index}")).at(&format!("prefixItems/{index}"));
                self.lower(item, &site)
            });
            return Type::Tuple(items.collect());
        }
        // Of no fixed length, it is a list of whatever any position allows.
        let rest = (!closed).then(|| &schema["items"]);
        let members: Vec<_> = prefix.iter().chain(rest).collect();
        Type::List(Box::new(self.lower(&serde_json::json!({ "anyOf": members }), &item_site)))
    }

    fn definition(&mut self, name: &str, referrer: &Site) -> Type {
        let site = || Site::of_definition(name);
        match self.definitions.get(name) {
            Some(Definition::Done { ty, .. }) => return ty.clone(),
            Some(Definition::Open(Some(stand_in))) => return Type::Named(*stand_in),
            Some(Definition::Open(None)) => {
                let stand_in = self.reserve(&Value::Null, &site());
                self.definitions.insert(name.to_owned(), Definition::Open(Some(stand_in)));
                return Type::Named(stand_in);
            }
            None => {}
        }
        let Some(Ok(schema)) = self.catalog.definitions.get(name).map(Schema::parse) else {
            return self.give_up(referrer, "its definition is missing or nested too deeply");
        };
        self.definitions.insert(name.to_owned(), Definition::Open(None));
        let mut ty = self.lower(&schema, &site());
        if let Some(&Definition::Open(Some(stand_in))) = self.definitions.get(name) {
            if *ty.split_null().0 == Type::Named(stand_in) {
                ty = self.give_up(&site(), "it is defined only as itself");
            }
            self.items[stand_in.item].description = description(&schema);
            self.items[stand_in.item].shape = self.recursive_shape(ty, name);
            ty = Type::Named(stand_in);
        }
        let done = Definition::Done { ty: ty.clone(), description: description(&schema) };
        self.definitions.insert(name.to_owned(), done);
        ty
    }

    /// The shape of a definition that contains itself other than through a struct of its own.
    fn recursive_shape(&mut self, ty: Type, name: &str) -> Shape {
        let (inner, nullable) = ty.split_null();
        let is_own_enum = |item: &mut Item| {
            item.origin == Origin::Definition
                && item.owner == name
                && matches!(item.shape, Shape::Enum { .. })
        };
        // The enum that was just made for the definition moves into the item that stood for it.
        let is_last = matches!(inner, Type::Named(named) if named.item + 1 == self.items.len());
        match self.items.pop_if(|item| is_last && is_own_enum(item)) {
            Some(Item { shape: Shape::Enum { mut variants, fallback }, .. }) => {
                variants.extend(nullable.then(|| enums::constant(&Value::Null, &Value::Null)));
                Shape::Enum { variants, fallback }
            }
            _ => Shape::Newtype(ty),
        }
    }

    /// Adds an item. One that the backend did not name joins those of equal shape.
    fn add(&mut self, shape: Shape, schema: &Value, site: &Site) -> Type {
        let Named { item, mut class } = self.reserve(schema, site);
        if site.origin != Origin::Definition {
            // A function's arguments should be found in its own file.
            let within = (site.origin == Origin::Arguments).then_some(site.module);
            class = *self.classes.entry((shape.clone(), self.sending, within)).or_insert(item);
        }
        self.items[item].class = class;
        self.items[item].shape = shape;
        Type::Named(Named { item, class })
    }

    /// Adds an item whose shape is not known yet.
    fn reserve(&mut self, schema: &Value, site: &Site) -> Named {
        let item = self.items.len();
        self.items.push(Item {
            name: site.name.clone(),
            module: site.module,
            origin: site.origin,
            owner: site.owner.to_string(),
            description: description(schema),
            shape: Shape::Newtype(Type::Any),
            sent: self.sending,
            class: item,
        });
        Named { item, class: item }
    }

    fn give_up(&mut self, site: &Site, reason: &str) -> Type {
        self.report.warnings.push(Warning {
            operation: (site.module != SHARED).then(|| site.owner.to_string()),
            location: format!("{LOCK_FILE}#{}", site.pointer),
            message: format!("a schema is a plain JSON value in Rust, since {reason}"),
        });
        Type::Untyped
    }
}

fn kinds(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        kind => kind.as_str().into_iter().collect(),
    }
}

fn description(schema: &Value) -> String {
    let text = |keyword: &str| schema[keyword].as_str().map(str::trim).filter(|t| !t.is_empty());
    text("description").unwrap_or_default().to_owned()
}

/// `i64`, unless the schema's format or bounds reach above it.
fn integer(schema: &Value) -> Type {
    let format = schema["format"].as_str().unwrap_or_default();
    let bound = |keywords: [&str; 2]| keywords.into_iter().find_map(|key| schema[key].as_number());
    let lowest = bound(["minimum", "exclusiveMinimum"]).and_then(|bound| bound.as_f64());
    let unsigned = format.starts_with("uint") || lowest.is_some_and(|lowest| lowest >= 0.0);
    let fits_i64 = bound(["maximum", "exclusiveMaximum"]).map(|highest| {
        highest.is_i64() || highest.as_f64().is_some_and(|highest| highest < i64::MAX as f64)
    });
    match (unsigned, fits_i64) {
        _ if format.starts_with("int") => Type::I64,
        (_, Some(true)) | (false, None) => Type::I64,
        (true, _) => Type::U64,
        (false, Some(false)) => Type::I128,
    }
}
