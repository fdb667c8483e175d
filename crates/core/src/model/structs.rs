//! Reads and writes the fields of every derived struct.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::derive::Encode;
use super::fit::{self, Fit};
use super::standard::object;
use super::{DecodeError, Model};

/// What the derive knows about a struct.
pub struct Struct {
    /// Each field's key, and whether it is required.
    pub fields: &'static [(&'static str, bool)],
    /// Whether to decode as much as possible of a value that breaks its schema, as results may.
    pub lenient: bool,
}

/// Where a decoded field is put.
pub trait FieldSlot {
    fn fill(&mut self, value: &Value) -> Result<(), DecodeError>;
}

/// Where the keys that no field declares are kept.
pub trait Extra {
    fn keep(&mut self, key: &str, value: &Value) -> Result<(), DecodeError>;
    fn members(&self) -> Value;
}

impl Struct {
    /// Fills the slot of each field that is present. On success that is every required one.
    pub fn read(
        &self,
        value: &Value,
        slots: &mut [&mut dyn FieldSlot],
        mut extra: Option<&mut dyn Extra>,
    ) -> Result<(), DecodeError> {
        let object = object(value)?;
        let mut declared = 0;
        for (&(key, required), slot) in self.fields.iter().zip(slots) {
            let member = object.get(key);
            declared += usize::from(member.is_some());
            let outcome = match member {
                _ if required => self.read_required(member, *slot),
                Some(member) => self.read_optional(key, member, *slot, &mut extra),
                None => Ok(()),
            };
            outcome.map_err(|error| error.at_key(key))?;
        }
        if declared == object.len() { Ok(()) } else { self.read_undeclared(object, extra) }
    }

    fn read_required(
        &self,
        member: Option<&Value>,
        slot: &mut dyn FieldSlot,
    ) -> Result<(), DecodeError> {
        let outcome = match member {
            Some(member) => fill(slot, member),
            None => Err(DecodeError::new("a required field is missing")),
        };
        if outcome.is_err() && self.lenient && member.is_none_or(Value::is_null) {
            // Servers often say nothing, or null, where they promised null or an empty list.
            static NOTHING: [Value; 2] = [Value::Null, Value::Array(Vec::new())];
            if NOTHING.iter().any(|nothing| slot.fill(nothing).is_ok()) {
                fit::inexact();
                return Ok(());
            }
        }
        outcome
    }

    fn read_optional(
        &self,
        key: &str,
        member: &Value,
        slot: &mut dyn FieldSlot,
        extra: &mut Option<&mut dyn Extra>,
    ) -> Result<(), DecodeError> {
        match (fill(slot, member), extra) {
            (Err(_), _) if member.is_null() => {
                fit::inexact();
                Ok(())
            }
            (Err(error), Some(extra)) if self.lenient => extra.keep(key, member).or(Err(error)),
            (outcome, _) => outcome,
        }
    }

    fn read_undeclared(
        &self,
        object: &Map<String, Value>,
        extra: Option<&mut dyn Extra>,
    ) -> Result<(), DecodeError> {
        let Some(extra) = extra else {
            fit::inexact();
            return Ok(());
        };
        object
            .iter()
            .filter(|(key, _)| self.fields.iter().all(|(declared, _)| declared != key))
            .try_for_each(|(key, member)| extra.keep(key, member).map_err(|e| e.at_key(key)))
    }

    /// Writes the fields, and then the extra keys that none of them has written.
    pub fn write(&self, fields: &[&dyn Encode], extra: Option<&dyn Extra>) -> Value {
        let mut object = Map::new();
        for (&(key, required), field) in self.fields.iter().zip(fields) {
            if required || !field.is_left_out() {
                object.insert(key.to_owned(), field.encode());
            }
        }
        if let Some(Value::Object(members)) = extra.map(Extra::members) {
            for (key, member) in members {
                object.entry(key).or_insert(member);
            }
        }
        Value::Object(object)
    }
}

/// A field counts towards the fit only if all of it decodes.
fn fill(slot: &mut dyn FieldSlot, member: &Value) -> Result<(), DecodeError> {
    let (outcome, fit) = Fit::measure(|| slot.fill(member));
    outcome?;
    fit.record();
    fit::recognized();
    Ok(())
}

/// Takes a required field out of its slot.
pub fn filled<T>(slot: Option<T>) -> T {
    slot.expect("a successful read fills every required slot")
}

impl<T: Model> FieldSlot for Option<T> {
    fn fill(&mut self, value: &Value) -> Result<(), DecodeError> {
        match T::from_json(value) {
            Ok(decoded) => *self = Some(decoded),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Extra for Map<String, Value> {
    fn keep(&mut self, key: &str, value: &Value) -> Result<(), DecodeError> {
        self.insert(key.to_owned(), value.clone());
        Ok(())
    }

    fn members(&self) -> Value {
        self.to_json()
    }
}

impl<T: Model> Extra for BTreeMap<String, T> {
    fn keep(&mut self, key: &str, value: &Value) -> Result<(), DecodeError> {
        self.insert(key.to_owned(), T::from_json(value)?);
        Ok(())
    }

    fn members(&self) -> Value {
        self.to_json()
    }
}
