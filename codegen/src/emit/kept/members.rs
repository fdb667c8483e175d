//! The name of a field or a variant goes on standing for the same thing.
//!
//! `userId` and `user_id` both want to be `user_id`, and one becomes `user_id_2`. Which is which
//! must not depend on their order, nor on which of them a later description still has.

use std::collections::{BTreeMap, HashMap, HashSet};

use mcpgen_catalog::{Binding, Location, Operation};

use crate::emit::plan::{Item, MadeFor, Payload, StructField, Type, TypeShape, Variant};
use crate::emit::{ident, naming};

/// What each name stands for.
type Names = BTreeMap<String, String>;

/// The meaning of the map for undeclared keys, and of the variant for unlisted values.
const THE_REST: &str = "anything else";

/// A field or a variant.
pub(super) struct Member {
    wanted: String,
    /// What it is on the wire, in words that no other member of its type has.
    meaning: String,
    /// Its name on the wire without regard to spelling: the same for `userId` and `user_id`.
    words: String,
    /// Whether its name is its key, which gives it the first claim.
    is_exact: bool,
    /// For an `Option` that is sent: whether `None` is null, and not left out.
    none_is_null: Option<bool>,
}

/// An item's fields or variants, and last the one for whatever else there may be.
pub(super) fn of(item: &Item, items: &[Item], owner: Option<&Operation>) -> Vec<Member> {
    let plain = |wanted, words, meaning| Member {
        wanted,
        meaning,
        words,
        is_exact: false,
        none_is_null: None,
    };
    let (mut members, rest): (Vec<_>, _) = match &item.shape {
        TypeShape::Struct { fields, extra } => {
            let operation = owner.filter(|_| item.made_for == MadeFor::Arguments);
            let fields = fields.iter().map(|it| field(it, item.sent, operation));
            (fields.collect(), extra.as_ref().map(|_| "extra"))
        }
        TypeShape::Enum { variants, fallback } => {
            let meanings = variants.iter().zip(variant_meanings(variants, items));
            let members =
                meanings.map(|(it, meaning)| plain(naming::variant(it), it.name.clone(), meaning));
            (members.collect(), fallback.as_ref().map(|_| naming::fallback(variants)))
        }
        TypeShape::Newtype(_) => (Vec::new(), None),
    };
    members.extend(rest.map(|wanted| plain(wanted.into(), THE_REST.into(), THE_REST.into())));
    ident::distinct(members.iter_mut().map(|member| &mut member.meaning), " #");
    members
}

fn field(field: &StructField, is_sent: bool, operation: Option<&Operation>) -> Member {
    let wanted = naming::field(&field.key);
    let parameter = operation.and_then(|it| parameter(&it.binding, &field.key));
    let (kind, name) = parameter.unwrap_or(("key", &field.key));
    let is_option = field.required == field.ty.split_null().1;
    Member {
        is_exact: wanted == field.key,
        wanted,
        meaning: format!("{kind} {name}"),
        words: naming::field(name),
        none_is_null: (is_sent && is_option).then_some(field.required),
    }
}

/// Where an argument is sent, and under what name. Its own name will not do, since those for
/// `Date<` and `Date>` are themselves given by their order.
fn parameter<'a>(binding: &'a Binding, argument: &str) -> Option<(&'static str, &'a str)> {
    if let Binding::JsonRpc(method) = binding {
        let parameter = method.parameters.iter().find(|it| it.argument() == argument)?;
        return Some(("parameter", &parameter.name));
    }
    let parameter = binding.parameters().iter().find(|it| it.argument() == argument)?;
    let kind = match parameter.location {
        Location::Path => "path",
        Location::Query | Location::QueryString => "query",
        Location::Header => "header",
        Location::Cookie => "cookie",
    };
    Some((kind, &parameter.name))
}

/// Unnamed objects go by the keys that they require, or by all where that tells too little.
fn variant_meanings(variants: &[Variant], items: &[Item]) -> Vec<String> {
    let meaning = |variant: &Variant, all_keys| match &variant.payload {
        Payload::Text(text) => format!("text {text}"),
        Payload::Json(json) => format!("{} = {json}", variant.name),
        Payload::Value(ty) => format!("{} of {}", variant.name, outline(ty, items, all_keys)),
    };
    let brief: Vec<_> = variants.iter().map(|variant| meaning(variant, false)).collect();
    let uses = counts(brief.iter());
    let told = |(variant, brief): (&Variant, &String)| match uses[brief.as_str()] {
        1 => brief.clone(),
        _ => meaning(variant, true),
    };
    variants.iter().zip(&brief).map(told).collect()
}

fn outline(ty: &Type, items: &[Item], all_keys: bool) -> String {
    let of = |ty| outline(ty, items, all_keys);
    let listed = |mut words: Vec<String>| {
        words.sort();
        words.join(", ")
    };
    match ty {
        Type::Any | Type::Untyped => "JSON".into(),
        Type::Bool => "boolean".into(),
        Type::I64 | Type::U64 | Type::I128 => "integer".into(),
        Type::Number => "number".into(),
        Type::String => "string".into(),
        Type::File => "file".into(),
        Type::Nullable(inner) => of(inner),
        Type::List(inner) => format!("[{}]", of(inner)),
        Type::Map(inner) => format!("map of {}", of(inner)),
        Type::Tuple(parts) => format!("({})", Vec::from_iter(parts.iter().map(of)).join(", ")),
        Type::Named(named) => match &items[named.item] {
            Item { made_for: MadeFor::Definition, owner, .. } => owner.clone(),
            Item { shape: TypeShape::Newtype(inner), .. } => of(inner),
            Item { shape: TypeShape::Enum { variants, .. }, .. } => {
                format!("one of {}", listed(variants.iter().map(|it| it.name.clone()).collect()))
            }
            Item { shape: TypeShape::Struct { fields, .. }, .. } => {
                let key = |field: &StructField| match all_keys {
                    true => Some(format!("{}: {}", field.key, outline(&field.ty, items, false))),
                    false => field.required.then(|| field.key.clone()),
                };
                format!("{{{}}}", listed(fields.iter().filter_map(key).collect()))
            }
        },
    }
}

/// The members' names. A name that is kept goes to what it stands for, or else to nothing.
pub(super) fn names(members: &[Member], kept: &Names) -> Vec<String> {
    // The lock is a file like any other, and what it calls a name is written into Rust.
    let usable = kept.iter().filter(|(name, _)| naming::is_member_name(name));
    let by_meaning: HashMap<_, _> = usable.map(|(name, meaning)| (meaning, name)).collect();
    let kept_name = |member: &Member| by_meaning.get(&member.meaning).copied();
    let mut names: Vec<_> =
        members.iter().map(|member| kept_name(member).unwrap_or(&member.wanted).clone()).collect();
    let mut claims: Vec<_> =
        members.iter().zip(&mut names).filter(|(member, _)| kept_name(member).is_none()).collect();
    claims.sort_by_key(|(member, _)| !member.is_exact);
    let is_variant = members.first().is_some_and(|it| it.wanted.starts_with(char::is_uppercase));
    let mut taken: Vec<_> = kept.keys().cloned().collect();
    let claims = taken.iter_mut().chain(claims.into_iter().map(|(_, name)| name));
    ident::distinct(claims, if is_variant { "" } else { "_" });
    names
}

/// The names to keep once a type has the `new` members in place of the `old`.
pub(super) fn carry(old: &[Member], new: &[Member], kept: &Names) -> Names {
    let (old_claims, new_claims) = (claims(old), claims(new));
    let old_meanings: HashSet<_> = old.iter().map(|it| &it.meaning).collect();
    let successors: HashMap<_, _> = new.iter().map(|it| (&it.meaning, it)).collect();
    let newcomers = new.iter().filter(|it| !old_meanings.contains(&it.meaning));
    let newcomers: HashMap<_, _> = newcomers.map(|it| (&it.wanted, it)).collect();

    // `reserved` holds for this pull, and `kept` from now on.
    let (mut reserved, mut kept) = (kept.clone(), kept.clone());
    for (member, name) in old.iter().zip(names(old, &reserved.clone())) {
        let is_plain = name == member.wanted && old_claims[&*name] == 1;
        let is_plain = is_plain && !kept.contains_key(&name);
        // `userId` that is now spelled `user_id` is still the same field.
        let respelled = (newcomers.get(&name)).filter(|newcomer| {
            is_plain && new_claims[&*name] == 1 && newcomer.words == member.words
        });
        let successor = successors.get(&member.meaning).or(respelled);
        let none_is_null = successor.and_then(|it| it.none_is_null).zip(member.none_is_null);
        let none_changed = none_is_null.is_some_and(|(now, before)| now != before);
        let meaning = match successor {
            _ if none_changed => format!("earlier {}", member.meaning),
            Some(successor) => successor.meaning.clone(),
            None => member.meaning.clone(),
        };
        if !is_plain || none_changed {
            kept.insert(name.clone(), meaning.clone());
        }
        reserved.insert(name, meaning);
    }
    let given = names(new, &reserved);
    for (member, name) in new.iter().zip(&given) {
        if *name != member.wanted || new_claims[member.wanted.as_str()] > 1 {
            kept.insert(name.clone(), member.meaning.clone());
        }
    }
    let is_in_use = |meaning| successors.contains_key(meaning);
    let is_as_at_first = kept.values().all(is_in_use) && given == names(new, &Names::new());
    if is_as_at_first { Names::new() } else { kept }
}

/// How many members want each name.
fn claims(members: &[Member]) -> HashMap<&str, usize> {
    counts(members.iter().map(|member| &member.wanted))
}

fn counts<'a>(words: impl Iterator<Item = &'a String>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    words.for_each(|word| *counts.entry(word.as_str()).or_default() += 1);
    counts
}
