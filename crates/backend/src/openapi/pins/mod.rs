//! Checks pins on the encoded request, since the keys of an object become names there.
//!
//! The request is compared with one that is made of the pinned arguments alone. Under a pinned
//! name, the two must say the same.

mod fields;
mod xml;

use mcpgen_catalog::{HttpBinding, Location, Parameter};
use mcpgen_core::pins::{LooseName, Pin};
use mcpgen_core::{Error, ErrorCode, Result, json_text};
use serde_json::{Map, Value};

use self::fields::Field;
use super::style::plain;
use crate::transport::HttpRequest;

type Arguments = Map<String, Value>;

/// Encodes the request, unless something in it could be taken for a pinned argument.
pub(super) fn encode_checked(
    binding: &HttpBinding,
    arguments: &Arguments,
    pins: &[Pin],
    encode: impl Fn(&Arguments) -> Result<HttpRequest>,
) -> Result<HttpRequest> {
    let request = encode(arguments)?;
    let sent = fields::read(&request, binding, arguments);
    let fields_with = |pins: &[Pin]| {
        let in_path = binding.parameters.iter().filter(|it| it.location == Location::Path);
        let mut pinned: Arguments = in_path
            .map(|it| (it.argument().to_owned(), it.shape.as_deref().unwrap_or("x").into()))
            .collect();
        let paths: Vec<_> = pins.iter().map(|pin| &pin.path[..]).collect();
        pinned.extend(only(arguments, &paths));
        encode(&pinned).map(|request| fields::read(&request, binding, &pinned))
    };
    // Such as a query that is part of the route.
    let constant = fields_with(&[])?;
    let mut expected = fields_with(pins)?;
    expected.retain(|field| !constant.contains(field));

    for pin in pins {
        let parameter = binding.parameters.iter().find(|it| it.argument() == pin.path[0]);
        let own = own_name(pin, parameter);
        let mut pinned = fields_with(std::slice::from_ref(pin))?;
        pinned.retain(|field| !constant.contains(field));
        let check = Check { pin, own, pinned: &pinned, expected: &expected, sent: &sent };
        if let Some(field) =
            sent.iter().find(|field| check.is_broken_by(field, parameter.is_some()))
        {
            let (pin, name) = (pin.path.join("."), &field.name);
            let message = format!(
                "`{pin}` is fixed by this server's operator, and the backend could take {name:?} for it. \
                 Leave that out."
            );
            return Err(Error::new(ErrorCode::Blocked, message));
        }
    }
    Ok(request)
}

/// What a request may say under the names of one pin.
struct Check<'a> {
    pin: &'a Pin,
    own: LooseName,
    /// What this pin alone becomes.
    pinned: &'a [Field],
    /// What all the pins become.
    expected: &'a [Field],
    sent: &'a [Field],
}

impl Check<'_> {
    fn is_broken_by(&self, field: &Field, is_parameter: bool) -> bool {
        let name = &field.loose_name;
        if !self.own.overlaps(name) && !self.pinned.iter().any(|it| it.loose_name.overlaps(name)) {
            return false;
        }
        let is_pin_in_json = !is_parameter && self.pinned.iter().all(|it| it.is_in_json);
        match (field.is_in_json, is_pin_in_json) {
            // JSON keeps the structure of the arguments, where the pin has been applied.
            (true, true) => return false,
            (true, false) | (false, true) if self.pin.has_namesake => return false,
            _ => {}
        }
        if let Some(carrier) =
            self.pinned.iter().find(|it| it.name == field.name && name.holds(&self.own))
        {
            return field.is_in_json != carrier.is_in_json || self.is_smuggled_in(field, carrier);
        }
        let is_expected = |it: &Field| it.loose_name.is_like(name) && it.value == field.value;
        let is_own_value = self.own.is_like(name) && field.value == plain(&self.pin.value);
        !is_own_value && !self.expected.iter().any(is_expected)
    }

    /// A carrier holds the pinned member among others, as in `filter=tenant,east,glaze,blue`.
    /// Backends decode it before they split it, so a value can hold `,tenant,west`.
    fn is_smuggled_in(&self, field: &Field, carrier: &Field) -> bool {
        let named = |fields: &[Field]| fields.iter().filter(|it| it.name == field.name).count();
        let member = LooseName::new(self.pin.path.last());
        let mentions = |field: &Field| {
            let words = field.value.split([',', ';', '=', '|', ' ', '\t']);
            words.filter(|word| member.overlaps(&LooseName::new([word]))).count()
        };
        let is_json = |field: &Field| {
            field.value.starts_with(['{', '[']) && json_text::is_valid(&field.value)
        };
        named(self.sent) > named(self.pinned)
            || (!(is_json(carrier) && is_json(field)) && mentions(field) > mentions(carrier))
    }
}

/// The pin's name on the wire. It holds even where the pin is in the path, or sends nothing.
fn own_name(pin: &Pin, parameter: Option<&Parameter>) -> LooseName {
    LooseName::new(parameter.map(|it| &it.name).into_iter().chain(&pin.path[1..]))
}

/// The members that the paths name, and the way to them.
fn only(members: &Arguments, paths: &[&[String]]) -> Arguments {
    fn inside(value: &Value, paths: &[&[String]]) -> Value {
        match value {
            _ if paths.iter().any(|path| path.is_empty()) => value.clone(),
            Value::Object(members) => only(members, paths).into(),
            Value::Array(items) => items.iter().map(|item| inside(item, paths)).collect(),
            _ => Value::Null,
        }
    }
    let member = |(key, value): (&String, &Value)| {
        let rests: Vec<_> =
            paths.iter().filter_map(|path| path.strip_prefix(std::slice::from_ref(key))).collect();
        (!rests.is_empty()).then(|| (key.clone(), inside(value, &rests)))
    };
    members.iter().filter_map(member).collect()
}
