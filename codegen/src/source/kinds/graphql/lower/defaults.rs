//! What a root field's tool selects when the caller does not say.
//!
//! A selection depends only on a type and a [`Reach`], so every tool that returns an `Issue` shares
//! one. Each reach leads only to smaller ones or to values, which is why recursion ends.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use apollo_compiler::ast::FieldDefinition;
use mcpgen_catalog::names::snake_case;

use super::prose::is_deprecated;
use super::schema::{TypeSystem, type_name};

/// The fields of one selection at all depths, past which its parts become brief.
const MAX_SIZE: usize = 250;
/// The scalar fields of one object.
const MAX_LEAVES: usize = 100;
/// A type with no more fields than this may be a value, such as an amount of money.
const MAX_VALUE_FIELDS: usize = 6;
/// An interface with more objects than this gives only its own fields.
const MAX_IMPLEMENTERS: usize = 8;

/// The fields that say which thing this is, or what went wrong.
const TELLING: [&str; 16] = [
    "id", "name", "title", "login", "key", "slug", "handle", "number", "state", "status", "url",
    "message", "code", "field", "path", "success",
];
const TRACES: [&str; 3] = ["stack", "stacktrace", "traceback"];

/// How much of a type is selected.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    /// The few fields that identify it.
    Brief,
    /// Its scalars and its values.
    Own,
    /// Also the items of a connection, or the node of an edge.
    Items,
    /// Also what a payload holds, and the errors that it reports.
    Whole,
}

pub(super) struct Selection<'a> {
    pub(super) ty: &'a str,
    pub(super) reach: Reach,
    pub(super) has_typename: bool,
    /// Where there are members, the fields that all of them have.
    pub(super) fields: Vec<Selected<'a>>,
    pub(super) members: Vec<Member<'a>>,
    /// Without the outer braces.
    pub(super) text: String,
    size: usize,
}

pub(super) struct Selected<'a> {
    pub(super) field: &'a FieldDefinition,
    pub(super) inner: Option<Rc<Selection<'a>>>,
}

/// One of the objects that a union or an interface may be.
pub(super) struct Member<'a> {
    pub(super) selection: Rc<Selection<'a>>,
    /// The keys of the fields whose names another member uses for another type.
    pub(super) aliases: BTreeMap<&'a str, String>,
}

pub(super) struct Defaults<'a> {
    types: &'a TypeSystem,
    /// These always have `__typename`, so that one Rust type serves inside a union and outside.
    in_unions: HashSet<&'a str>,
    made: HashMap<(&'a str, Reach), Rc<Selection<'a>>>,
}

impl<'a> Defaults<'a> {
    pub(super) fn new(types: &'a TypeSystem) -> Self {
        let unions = types.schema.types.values().filter(|ty| ty.is_union());
        let in_unions = unions.flat_map(|union| types.possible(union.name())).collect();
        Self { types, in_unions, made: HashMap::new() }
    }

    pub(super) fn select(&mut self, ty: &'a str, reach: Reach) -> Rc<Selection<'a>> {
        if let Some(made) = self.made.get(&(ty, reach)) {
            return made.clone();
        }
        let is_small = |types: &TypeSystem| !types.is_abstract(ty) && self.is_value(ty, 0);
        let made = match reach {
            Reach::Whole if self.is_paging(ty) => self.select(ty, Reach::Items),
            Reach::Whole if !self.holds_more(ty) => self.select(ty, Reach::Own),
            Reach::Brief if is_small(self.types) => self.select(ty, Reach::Own),
            _ => Rc::new(self.alternatives(ty, reach).unwrap_or_else(|| self.object(ty, reach))),
        };
        self.made.insert((ty, reach), made.clone());
        made
    }

    /// Whether a root field that returns this type selects more than [`Reach::Own`].
    pub(super) fn holds_more(&self, ty: &'a str) -> bool {
        let reaches = |ty, reach| {
            Vec::from_iter(
                self.branches(ty, reach).into_iter().map(|(it, reach)| (&it.name, reach)),
            )
        };
        let differs =
            |ty| self.is_paging(ty) || reaches(ty, Reach::Whole) != reaches(ty, Reach::Own);
        differs(ty) || self.members(ty).into_iter().any(differs)
    }

    /// Whether it is a connection or an edge.
    pub(super) fn is_paging(&self, ty: &str) -> bool {
        self.types.is_connection(ty) || self.is_edge(ty)
    }

    fn is_edge(&self, ty: &str) -> bool {
        let types = self.types;
        types.field(ty, "node").is_some() && !types.has_id(ty) && !types.is_connection(ty)
    }

    /// The fields that can be selected as they are. A root type would lead to every other tool.
    fn usable(&self, ty: &str) -> impl Iterator<Item = &'a FieldDefinition> + use<'a> {
        let types = self.types;
        let fields = (!types.is_root(ty)).then(|| types.fields(ty)).into_iter().flatten();
        fields.filter(move |field| {
            !is_deprecated(&field.directives)
                && !field.arguments.iter().any(|argument| argument.is_required())
                && !types.is_root(type_name(field))
                && !TRACES.contains(&&*field.name.to_lowercase().replace('_', ""))
        })
    }

    fn leaves(&self, ty: &str) -> Vec<&'a FieldDefinition> {
        self.usable(ty).filter(|field| self.types.is_leaf(type_name(field))).collect()
    }

    /// Whether it has a few fields, which are scalars or, up to this depth, values in turn.
    fn is_value(&self, ty: &str, depth: usize) -> bool {
        let fields: Vec<_> = self.usable(ty).take(MAX_VALUE_FIELDS + 1).collect();
        let is_plain = |field: &&FieldDefinition| {
            self.types.is_leaf(type_name(field))
                || (depth > 0 && self.holds_value(field, depth - 1))
        };
        (1..=MAX_VALUE_FIELDS).contains(&fields.len()) && fields.iter().all(is_plain)
    }

    fn holds_value(&self, field: &FieldDefinition, depth: usize) -> bool {
        let (types, ty) = (self.types, type_name(field));
        let is_one_object = !field.ty.is_list() && !types.is_abstract(ty);
        is_one_object && field.arguments.is_empty() && !types.has_id(ty) && self.is_value(ty, depth)
    }

    /// The fields that hold objects and are selected, each with its own reach.
    fn branches(&self, ty: &str, reach: Reach) -> Vec<(&'a FieldDefinition, Reach)> {
        let types = self.types;
        let is_branch = |it: &&FieldDefinition| !types.is_leaf(type_name(it));
        // One that takes arguments is a query of its own, and may be costly or demand a page size.
        let fields = self.usable(ty).filter(is_branch).filter(|field| field.arguments.is_empty());
        let fields: Vec<_> = fields.collect();
        let has_nodes = fields.iter().any(|field| field.name == "nodes");
        let is_wrapper = !types.has_id(ty) && !is_error(ty);
        let is_bare = self.leaves(ty).iter().all(|it| it.name == "id" || it.name == "cursor");
        let reach_of = |field: &FieldDefinition| match (reach, field.name.as_str()) {
            (Reach::Brief, _) => None,
            (Reach::Items, "edges") if has_nodes => None,
            (Reach::Items, "edges") if !self.is_edge(ty) && self.is_edge(type_name(field)) => {
                Some(Reach::Items)
            }
            (Reach::Items, "edges" | "nodes" | "node" | "pageInfo") => Some(Reach::Own),
            (Reach::Whole, _) if is_wrapper && self.is_paging(type_name(field)) => {
                Some(Reach::Items)
            }
            (Reach::Whole, _) if is_wrapper || reports_errors(field) => Some(Reach::Own),
            _ if self.holds_value(field, 1) => Some(Reach::Own),
            (Reach::Own | Reach::Whole, _) if is_bare => Some(Reach::Brief),
            _ => None,
        };
        fields.into_iter().filter_map(|field| Some((field, reach_of(field)?))).collect()
    }

    fn object(&mut self, ty: &'a str, reach: Reach) -> Selection<'a> {
        let mut leaves = self.leaves(ty);
        leaves.sort_by_key(|field| !is_telling(field));
        leaves.truncate(match (reach, leaves.iter().filter(|it| is_telling(it)).count()) {
            (Reach::Brief, 0) => MAX_VALUE_FIELDS,
            (Reach::Brief, telling) => telling,
            _ => MAX_LEAVES,
        });
        let mut branches = self.branches(ty, reach);
        branches.sort_by_key(|(field, _)| !reports_errors(field));
        let sizes = branches.iter().map(|(it, reach)| self.select(type_name(it), *reach).size);
        // A connection is nothing without its items, whose selection is within the limit itself.
        let fits = reach == Reach::Items || leaves.len() + sizes.sum::<usize>() <= MAX_SIZE;

        let mut size = leaves.len();
        let mut chosen: HashMap<_, _> = leaves.iter().map(|field| (&field.name, None)).collect();
        for (field, reach) in branches {
            let reach = if fits || reports_errors(field) { reach } else { Reach::Brief };
            let inner = self.select(type_name(field), reach);
            if fits || size + inner.size <= MAX_SIZE {
                size += inner.size;
                chosen.insert(&field.name, Some(inner));
            }
        }
        let in_order = self.types.fields(ty);
        let fields =
            in_order.filter_map(|it| Some(Selected { field: it, inner: chosen.remove(&it.name)? }));
        let fields: Vec<_> = fields.collect();
        let has_typename =
            fields.is_empty() || self.types.is_abstract(ty) || self.in_unions.contains(ty);
        let texts = fields.iter().map(Selected::text);
        let text = joined(has_typename.then(|| "__typename".to_owned()).into_iter().chain(texts));
        Selection { ty, reach, has_typename, fields, members: Vec::new(), text, size: size + 1 }
    }

    /// The objects that get a fragment each.
    fn members(&self, ty: &str) -> Vec<&'a str> {
        let possible = self.types.possible(ty);
        let is_union = self.types.get(ty).is_some_and(|it| it.is_union());
        if is_union || possible.len() <= MAX_IMPLEMENTERS { possible } else { Vec::new() }
    }

    /// The selection of a union or an interface, unless it has too many members to tell apart.
    fn alternatives(&mut self, ty: &'a str, reach: Reach) -> Option<Selection<'a>> {
        let names =
            Some(self.members(ty)).filter(|all| !all.is_empty() && reach != Reach::Brief)?;
        let member_reach = if reach == Reach::Items { Reach::Own } else { reach };
        let (selections, size) = [member_reach, Reach::Brief].into_iter().find_map(|reach| {
            let all: Vec<_> = names.iter().map(|name| self.select(name, reach)).collect();
            let size: usize = all.iter().map(|it| it.size).sum();
            (size <= MAX_SIZE).then_some((all, size))
        })?;
        let is_in_all = |field: &&FieldDefinition| {
            let is_same = |it: &Selected| it.field.name == field.name && it.field.ty == field.ty;
            selections.iter().all(|member| member.fields.iter().any(is_same))
        };
        let shared = self.leaves(ty).into_iter().filter(is_in_all);
        let fields: Vec<_> = shared.map(|field| Selected { field, inner: None }).collect();
        let members = with_aliases(selections);
        let fragments = members.iter().filter_map(|Member { selection, aliases }| {
            let is_own = |it: &&Selected| fields.iter().all(|all| all.field.name != it.field.name);
            let own = joined(selection.fields.iter().filter(is_own).map(|it| {
                let alias = aliases.get(it.field.name.as_str());
                alias.map_or_else(|| it.text(), |alias| format!("{alias}: {}", it.text()))
            }));
            (!own.is_empty()).then(|| format!("... on {} {{ {own} }}", selection.ty))
        });
        let start = ["__typename".to_owned()].into_iter().chain(fields.iter().map(Selected::text));
        let text = joined(start.chain(fragments));
        Some(Selection { ty, reach, has_typename: true, fields, members, text, size })
    }
}

impl Selected<'_> {
    fn text(&self) -> String {
        match &self.inner {
            Some(inner) => format!("{} {{ {} }}", self.field.name, inner.text),
            None => self.field.name.to_string(),
        }
    }
}

/// A key must have one shape in all members. It stays with the shape that most of them give it, and
/// any other gets its member's name in front: `issueState`.
fn with_aliases(selections: Vec<Rc<Selection<'_>>>) -> Vec<Member<'_>> {
    let shape = |it: &Selected| format!("{} {}", it.field.ty, it.text());
    let mut uses = HashMap::<&str, HashMap<String, usize>>::new();
    for selected in selections.iter().flat_map(|member| &member.fields) {
        let field: &FieldDefinition = selected.field;
        *uses.entry(&field.name).or_default().entry(shape(selected)).or_default() += 1;
    }
    let mut keys: HashSet<String> = uses.keys().map(|key| (*key).to_owned()).collect();
    let members = selections.iter().map(|selection| {
        let clashing = selection.fields.iter().filter(|selected| {
            let (shapes, own) = (&uses[selected.field.name.as_str()], shape(selected));
            shapes.iter().any(|(other, count)| *other != own && *count >= shapes[&own])
        });
        let aliases = clashing.map(|selected| {
            let name = selected.field.name.as_str();
            let mut alias = camel_case(&format!("{}_{name}", selection.ty));
            while !keys.insert(alias.clone()) {
                alias.push('_');
            }
            (name, alias)
        });
        Member { aliases: aliases.collect(), selection: selection.clone() }
    });
    members.collect()
}

fn camel_case(text: &str) -> String {
    let snake = snake_case(text);
    let mut words = snake.split('_');
    // A name may not start with a digit.
    let first = words.next().filter(|word| word.starts_with(char::is_alphabetic)).unwrap_or("of");
    words.fold(first.to_owned(), |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(" ")
}

fn is_telling(field: &FieldDefinition) -> bool {
    TELLING.contains(&field.name.as_str())
}

fn is_error(ty: &str) -> bool {
    ty.ends_with("Error") || ty.ends_with("Exception")
}

fn reports_errors(field: &FieldDefinition) -> bool {
    let name = field.name.to_lowercase();
    name.ends_with("errors") || name == "error"
}
