//! From the literals of a selection to the values of variables, with the operator's pins in them.

use mcpgen_catalog::{GraphqlArgument, GraphqlType, GraphqlTypeKind};
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::pins::Pin;
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_schema::list_within;
use serde_json::Value;

use super::parse::Literal;
use super::{did_you_mean, refusal};
use crate::graphql::GraphqlSchema;

/// The most bytes of names that a message lists.
const LIST_BYTES: usize = 200;

/// A pin, as seen from some place on the way to it.
#[derive(Clone, Copy)]
pub(super) struct Pinned<'p> {
    path: &'p [String],
    value: &'p Value,
}

impl<'p> Pinned<'p> {
    pub(super) fn of(pin: &'p Pin) -> Self {
        Self { path: &pin.path, value: &pin.value }
    }

    fn inside(self, name: &str) -> Option<Self> {
        let (_, path) = self.path.split_first().filter(|(first, _)| *first == name)?;
        Some(Self { path, ..self })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Values<'a>(pub &'a GraphqlSchema);

impl<'a> Values<'a> {
    /// The arguments of a field, or the fields of an input object. `place` names it in a message.
    pub(super) fn members(
        self,
        place: &str,
        declared: &'a [GraphqlArgument],
        given: &[(&str, Literal<'_>)],
        pins: &[Pinned<'_>],
    ) -> Result<Vec<(&'a GraphqlArgument, Value)>> {
        let names = || declared.iter().map(|it| it.name.as_str());
        if let Some((name, _)) = given.iter().find(|(name, _)| !names().any(|it| it == *name)) {
            return Err(refusal(format!("`{place}` takes no `{name}`{}", advice(name, names()))));
        }
        let mut members = Vec::new();
        for member in declared {
            let GraphqlArgument { name, ty, .. } = member;
            let given = given.iter().find(|(given, _)| given == name).map(|(_, value)| value);
            let pins = Vec::from_iter(pins.iter().filter_map(|pin| pin.inside(name)));
            match self.member(place, member, given, &pins)? {
                Some(value) => members.push((member, value)),
                None if member.is_required() => {
                    return Err(refusal(format!("`{place}` needs `{name}`, a `{ty}`")));
                }
                None => {}
            }
        }
        Ok(members)
    }

    fn member(
        self,
        holder: &str,
        GraphqlArgument { name, ty, .. }: &GraphqlArgument,
        given: Option<&Literal<'_>>,
        pins: &[Pinned<'_>],
    ) -> Result<Option<Value>> {
        if given.is_none() && pins.is_empty() {
            return Ok(None);
        }
        let place = &format!("{holder}.{name}");
        let stated = given.filter(|given| !matches!(given, Literal::Null));
        if let Some(pin) = pins.iter().find(|pin| pin.path.is_empty()) {
            let blocked = |reason| {
                let message = format!("`{place}` is fixed by this server's operator{reason}");
                Error::new(ErrorCode::Blocked, message)
            };
            let pinned = self.value(place, ty, &literal_of(pin.value, ty), &[]);
            let pinned = pinned.map_err(|_| blocked(", to a value that it cannot take."))?;
            return match stated.map(|stated| self.value(place, ty, stated, &[])).transpose()? {
                Some(other) if other != pinned => Err(blocked(". Leave it out.")),
                _ => Ok(Some(pinned)),
            };
        }
        // An object that is left out is made to hold the pin, as a tool's own argument is.
        let holder = Literal::Object(Vec::new());
        let is_needed = stated.is_none() && pins.iter().any(|pin| self.reaches(ty, pin.path));
        let given = if is_needed { Some(&holder) } else { given };
        given.map(|given| self.value(place, ty, given, pins)).transpose()
    }

    /// Whether the path leads from a value of this type through objects alone.
    fn reaches(self, ty: &str, path: &[String]) -> bool {
        let Some((name, rest)) = path.split_first() else { return true };
        let mut inputs = self.0.get(ty.trim_end_matches('!')).into_iter().flat_map(|it| &it.inputs);
        inputs.any(|input| input.name == *name && self.reaches(&input.ty, rest))
    }

    fn value(
        self,
        place: &str,
        ty: &str,
        given: &Literal<'_>,
        pins: &[Pinned<'_>],
    ) -> Result<Value> {
        let wrong = || refusal(format!("`{place}` must be a `{ty}`"));
        let nullable = ty.trim_end_matches('!');
        if let Literal::Null = given {
            return if nullable == ty { Ok(Value::Null) } else { Err(wrong()) };
        }
        if let Some(item) = nullable.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            let items = match given {
                Literal::List(items) => items.as_slice(),
                single => std::slice::from_ref(single),
            };
            return items.iter().map(|given| self.value(place, item, given, pins)).collect();
        }
        match (nullable, given) {
            ("Int", Literal::Number(number)) => {
                let integer = number.as_i64().and_then(|it| i32::try_from(it).ok());
                integer.map(Value::from).ok_or_else(wrong)
            }
            ("ID", Literal::Number(number)) => {
                let digits = long_numbers::to_string(number);
                if digits.contains(['.', 'e', 'E']) { Err(wrong()) } else { Ok(digits.into()) }
            }
            ("Float", Literal::Number(_))
            | ("String" | "ID", Literal::Text(_))
            | ("Boolean", Literal::Boolean(_)) => Ok(json_of(given)),
            ("Int" | "Float" | "String" | "ID" | "Boolean", _) => Err(wrong()),
            (name, _) => match (self.0.get(name), given) {
                (Some(input), Literal::Object(given)) if input.kind == GraphqlTypeKind::Input => {
                    self.object(place, input, given, pins)
                }
                (Some(GraphqlType { kind: GraphqlTypeKind::Enum, values, .. }), _) => {
                    let word = json_of(given);
                    let name = word.as_str().ok_or_else(wrong)?;
                    if values.iter().any(|value| value == name) {
                        return Ok(word);
                    }
                    let advice = advice(name, values.iter().map(String::as_str));
                    Err(refusal(format!("`{place}` must be a `{ty}`{advice}")))
                }
                (Some(GraphqlType { kind: GraphqlTypeKind::Input, .. }), _) => Err(wrong()),
                _ => Ok(json_of(given)),
            },
        }
    }

    fn object(
        self,
        place: &str,
        input: &'a GraphqlType,
        given: &[(&str, Literal<'_>)],
        pins: &[Pinned<'_>],
    ) -> Result<Value> {
        let members = self.members(place, &input.inputs, given, pins)?;
        if input.one_of && !matches!(&members[..], [(_, value)] if !value.is_null()) {
            return Err(refusal(format!("`{place}` takes exactly one field, which is not null")));
        }
        Ok(members.into_iter().map(|(member, value)| (member.name.clone(), value)).collect())
    }
}

fn advice<'k>(name: &str, known: impl Iterator<Item = &'k str> + Clone) -> String {
    did_you_mean(name, known.clone()).unwrap_or_else(|| match list_within(known, LIST_BYTES) {
        none if none.is_empty() => none,
        names => format!("; it takes {names}"),
    })
}

fn json_of(literal: &Literal<'_>) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Boolean(flag) => (*flag).into(),
        Literal::Number(number) => number.clone(),
        Literal::Text(text) => text.as_str().into(),
        Literal::Word(word) => (*word).into(),
        Literal::List(items) => items.iter().map(json_of).collect(),
        Literal::Object(members) => members.iter().map(|(name, it)| (*name, json_of(it))).collect(),
    }
}

/// A pin that comes from a variable is text, whatever the type of its argument.
fn literal_of<'p>(value: &'p Value, ty: &str) -> Literal<'p> {
    match value {
        Value::Null => Literal::Null,
        Value::Bool(flag) => Literal::Boolean(*flag),
        Value::String(text) if long_numbers::digits(value).is_none() => {
            let read = match ty.trim_matches(['[', ']', '!']) {
                "Int" | "Float" => text.parse().ok().map(|it| Literal::Number(Value::Number(it))),
                "Boolean" => text.parse().ok().map(Literal::Boolean),
                _ => None,
            };
            read.unwrap_or_else(|| Literal::Text(text.clone()))
        }
        Value::Number(_) | Value::String(_) => Literal::Number(value.clone()),
        Value::Array(items) => Literal::List(items.iter().map(|it| literal_of(it, ty)).collect()),
        Value::Object(members) => Literal::Object(
            members.iter().map(|(name, it)| (&**name, literal_of(it, ""))).collect(),
        ),
    }
}
