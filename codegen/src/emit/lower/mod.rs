//! Finds a Rust type for each schema.
//!
//! A type may admit more than its schema, since the validator has the last word, but never less.

mod enums;
mod objects;

use std::collections::{BTreeMap, HashMap};

use mcpgen_catalog::{Catalog, LOCK_FILE, Operation, Schema};
use serde_json::{Value, json};

use super::kept::tuples::{Position, Tuples};
use super::plan::{
    CodePlan, Item, ItemSchema, MadeFor, Module, Named, SHARED, Spelling, ToolFunction, Type,
    TypeShape,
};
use super::{Generated, OWN_ARGUMENTS, RICH_TYPES, ident};
use crate::warning::Warning;

/// Schemas nested deeper than this are not typed, which bounds the stack.
const MAX_DEPTH: usize = 64;
/// A type with more parts than this gets a name, so that no spelling grows without bound.
const MAX_PARTS: usize = 10;
/// The longest tuple that the runtime decodes.
const MAX_TUPLE: usize = 8;
/// A schema with one of these keywords does not allow just any value, even if it states no type.
const STRUCTURAL: [&str; 6] = ["$ref", "allOf", "oneOf", "const", "properties", "items"];

/// The plan, and its warnings and counts in a [`Generated`] that has no files yet.
pub(super) fn lower(catalog: &Catalog) -> (CodePlan<'_>, Generated) {
    let mut lowerer = Lowerer {
        catalog,
        items: Vec::new(),
        classes: HashMap::new(),
        definitions: HashMap::new(),
        postponed: Vec::new(),
        tuples: Tuples::new(),
        sending: true,
        depth: 0,
        report: Generated::default(),
    };
    let (mut modules, homes) = modules(catalog);
    let operations = || catalog.operations.iter().zip(&homes).enumerate();

    // Arguments come first: what is still unseen after them is used only by results.
    let mut arguments = Vec::new();
    for (index, (operation, &module)) in operations() {
        let place = SchemaPlace::of_operation(operation, module, &format!("{index}/input"));
        arguments.push(lowerer.arguments(&operation.input, &place));
        lowerer.finish_postponed();
    }
    lowerer.sending = false;
    for ((index, (operation, &module)), arguments) in operations().zip(arguments) {
        let place = SchemaPlace::of_operation(operation, module, &format!("{index}/result"));
        let result = operation.result.as_ref().map(|schema| lowerer.result(schema, &place));
        lowerer.finish_postponed();
        let name = ident::snake(&operation.name, "op");
        modules[module].functions.push(ToolFunction { name, operation, arguments, result });
    }
    (CodePlan { modules, items: lowerer.items, tuples: lowerer.tuples }, lowerer.report)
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
    classes: HashMap<(TypeShape, bool, Option<usize>), usize>,
    definitions: HashMap<String, Definition>,
    /// Structs of definitions whose fields are still to be lowered. Putting them off keeps the
    /// stack flat however long a chain of references is.
    postponed: Vec<(usize, Value, SchemaPlace)>,
    tuples: Tuples,
    /// Whether arguments are being lowered, and not results.
    sending: bool,
    depth: usize,
    report: Generated,
}

enum Definition {
    /// Being lowered. If it turns out to contain itself, an item is reserved to stand for it.
    Open(Option<Named>),
    Done {
        ty: Type,
        description: String,
    },
}

/// Where a schema stands, and what a type made for it would be called.
#[derive(Clone)]
struct SchemaPlace {
    name: String,
    made_for: MadeFor,
    module: usize,
    owner: String,
    pointer: String,
    /// Whether the schema is at `pointer` as it is, and not put together from several there.
    is_in_lock: bool,
}

impl SchemaPlace {
    fn of_operation(operation: &Operation, module: usize, pointer: &str) -> Self {
        Self {
            name: ident::pascal(&operation.name, "Op"),
            made_for: MadeFor::Arguments,
            module,
            owner: operation.name.clone(),
            pointer: format!("/operations/{pointer}"),
            is_in_lock: true,
        }
    }

    fn of_definition(name: &str) -> Self {
        Self {
            name: ident::pascal(name, "Type"),
            made_for: MadeFor::Definition,
            module: SHARED,
            owner: name.into(),
            pointer: format!("/definitions/{name}"),
            is_in_lock: true,
        }
    }

    /// The same type, spelled one step further into the schema.
    fn at(&self, step: &str) -> Self {
        let separator = if step.is_empty() { "" } else { "/" };
        Self { pointer: format!("{}{separator}{step}", self.pointer), ..self.clone() }
    }

    /// The same place, for a schema that is put together from what is there.
    fn assembled(&self) -> Self {
        Self { is_in_lock: false, ..self.clone() }
    }

    /// The pointer with an operation's name for its index, which changes when another is added.
    fn by_name(&self) -> String {
        match self.pointer.strip_prefix("/operations/").and_then(|rest| rest.split_once('/')) {
            Some((_, within)) => format!("/operations/{}/{within}", self.owner),
            None => self.pointer.clone(),
        }
    }

    /// A part of this type.
    fn part(&self, suffix: &str) -> Self {
        Self { name: ident::joined(&self.name, suffix), made_for: MadeFor::Inline, ..self.clone() }
    }
}

impl Lowerer<'_> {
    fn result(&mut self, schema: &Schema, place: &SchemaPlace) -> Type {
        match schema.parse() {
            Ok(schema) => self.lower(&schema, &place.part("Response")),
            Err(_) => self.give_up(place, "it is nested too deeply"),
        }
    }

    fn lower(&mut self, schema: &Value, place: &SchemaPlace) -> Type {
        if self.depth >= MAX_DEPTH {
            return self.give_up(place, "it is nested too deeply");
        }
        self.depth += 1;
        let ty = self.lower_node(schema, place);
        self.depth -= 1;
        if ty.parts().len() <= MAX_PARTS {
            return ty;
        }
        let (inner, nullable) = ty.split_null();
        self.add(TypeShape::Newtype(inner.clone()), schema, place).or_null(nullable)
    }

    fn lower_node(&mut self, schema: &Value, place: &SchemaPlace) -> Type {
        if let Some(name) = Schema::referent(schema) {
            return self.definition(name, place);
        }
        let kinds = Vec::from_iter(Schema::types(schema));
        let nullable = kinds.contains(&"null");
        if schema["enum"].is_array() || schema["anyOf"].is_array() {
            return self.choice(schema, place);
        }
        match *Vec::from_iter(kinds.iter().filter(|kind| **kind != "null")) {
            [kind] => self.of_kind(kind, schema, place).or_null(nullable),
            [] if !nullable && STRUCTURAL.iter().any(|key| schema.get(key).is_some()) => {
                self.give_up(place, "its parts do not combine into one type")
            }
            [] if !nullable => Type::Any,
            _ => self.choice(schema, place),
        }
    }

    fn of_kind(&mut self, kind: &str, schema: &Value, place: &SchemaPlace) -> Type {
        match kind {
            "boolean" => Type::Bool,
            "integer" => integer(schema),
            "number" => Type::Number,
            "string" => Type::String,
            "array" => self.array(schema, place),
            "object" => self.object(schema, place),
            _ => self.give_up(place, "its type is unknown"),
        }
    }

    fn array(&mut self, schema: &Value, place: &SchemaPlace) -> Type {
        let prefix = schema["prefixItems"].as_array().map_or(&[][..], Vec::as_slice);
        let item_place = place.part("Item").at("items");
        if prefix.is_empty() {
            return Type::List(Box::new(self.lower(&schema["items"], &item_place)));
        }
        let closed = schema["items"] == false
            || schema["maxItems"].as_u64().is_some_and(|most| most <= prefix.len() as u64);
        if closed && schema["minItems"] == prefix.len() && prefix.len() <= MAX_TUPLE {
            return self.tuple(prefix, schema, place);
        }
        // Without a fixed length it is no tuple, but a list of whatever any position allows.
        let rest = (!closed).then(|| &schema["items"]);
        let members: Vec<_> = prefix.iter().chain(rest).collect();
        Type::List(Box::new(self.lower(&any_of(&members), &item_place.assembled())))
    }

    fn tuple(&mut self, positions: &[Value], schema: &Value, place: &SchemaPlace) -> Type {
        let items = positions.iter().enumerate().map(|(index, item)| {
            let place = place.part(&format!("Item{index}")).at(&format!("prefixItems/{index}"));
            self.lower(item, &place)
        });
        let tuple = Type::Tuple(items.collect());
        let positions = positions.iter().map(Position::of).collect();
        self.tuples.entry(place.name.clone()).or_default().push(positions);
        let reorders = self.catalog.rust.get(&place.name).map_or(0, |kept| kept.reorders);
        (0..u32::from(reorders)).fold(tuple, |inner, earlier| {
            self.add(TypeShape::Newtype(inner), schema, &place.part(&format!("V{}", earlier + 2)))
        })
    }

    fn definition(&mut self, name: &str, referrer: &SchemaPlace) -> Type {
        let place = || SchemaPlace::of_definition(name);
        match self.definitions.get(name) {
            Some(Definition::Done { ty, .. }) => return ty.clone(),
            Some(Definition::Open(Some(stand_in))) => return Type::Named(*stand_in),
            Some(Definition::Open(None)) => {
                let stand_in = self.reserve(&Value::Null, &place());
                self.definitions.insert(name.to_owned(), Definition::Open(Some(stand_in)));
                return Type::Named(stand_in);
            }
            None => {}
        }
        let Some(Ok(schema)) = self.catalog.definitions.get(name).map(Schema::parse) else {
            return self.give_up(referrer, "its definition is missing or nested too deeply");
        };
        self.definitions.insert(name.to_owned(), Definition::Open(None));
        let mut ty = self.lower(&schema, &place());
        if let Some(&Definition::Open(Some(stand_in))) = self.definitions.get(name) {
            if *ty.split_null().0 == Type::Named(stand_in) {
                ty = self.give_up(&place(), "it is defined only as itself");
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
    fn recursive_shape(&mut self, ty: Type, name: &str) -> TypeShape {
        let (inner, nullable) = ty.split_null();
        let is_own_enum = |item: &mut Item| {
            item.made_for == MadeFor::Definition
                && item.owner == name
                && matches!(item.shape, TypeShape::Enum { .. })
        };
        // The enum that was just made for the definition moves into the item that stood for it.
        let is_last = matches!(inner, Type::Named(named) if named.item + 1 == self.items.len());
        match self.items.pop_if(|item| is_last && is_own_enum(item)) {
            Some(Item { shape: TypeShape::Enum { mut variants, fallback }, .. }) => {
                variants.extend(nullable.then(|| enums::constant(&Value::Null, &Value::Null)));
                TypeShape::Enum { variants, fallback }
            }
            _ => TypeShape::Newtype(ty),
        }
    }

    /// Adds an item. One that the backend did not name joins those of equal shape.
    fn add(&mut self, shape: TypeShape, schema: &Value, place: &SchemaPlace) -> Type {
        let Named { item, mut class } = self.reserve(schema, place);
        let stands_alone = match place.made_for {
            MadeFor::Definition => true,
            MadeFor::Arguments => OWN_ARGUMENTS.holds_in(self.catalog.edition),
            MadeFor::Inline => false,
        };
        if !stands_alone {
            // A function's arguments should be found in its own file.
            let within = (place.made_for == MadeFor::Arguments).then_some(place.module);
            class = *self.classes.entry((shape.clone(), self.sending, within)).or_insert(item);
        }
        self.items[item].class = class;
        self.items[item].shape = shape;
        Type::Named(Named { item, class })
    }

    /// Adds an item whose shape is not known yet.
    fn reserve(&mut self, schema: &Value, place: &SchemaPlace) -> Named {
        let item = self.items.len();
        self.items.push(Item {
            name: place.name.clone(),
            module: place.module,
            made_for: place.made_for,
            owner: place.owner.clone(),
            description: description(schema),
            shape: TypeShape::Newtype(Type::Any),
            sent: self.sending,
            class: item,
            schema: self.shown_schema(schema, place),
            spelling: Spelling::default(),
        });
        Named { item, class: item }
    }

    fn shown_schema(&self, schema: &Value, place: &SchemaPlace) -> Option<ItemSchema> {
        RICH_TYPES.holds_in(self.catalog.edition).then(|| ItemSchema {
            text: schema.to_string(),
            place: place.is_in_lock.then(|| place.by_name()),
        })
    }

    fn give_up(&mut self, place: &SchemaPlace, reason: &str) -> Type {
        self.report.warnings.push(Warning {
            operation: (place.module != SHARED).then(|| place.owner.clone()),
            location: format!("{LOCK_FILE}#{}", place.pointer),
            message: format!("a schema is a plain JSON value in Rust, since {reason}"),
        });
        Type::Untyped
    }
}

/// A keyword that is absent reads as null, and allows anything.
fn any_of(members: &[&Value]) -> Value {
    let stated = |member: &&Value| if member.is_null() { json!({}) } else { (*member).clone() };
    json!({ "anyOf": Value::from_iter(members.iter().map(stated)) })
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().trim().to_owned()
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
