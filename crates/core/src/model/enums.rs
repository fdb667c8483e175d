//! Chooses the variant of every derived enum.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

use super::DecodeError;
use super::fit::{self, Fit};
use crate::compare;

/// An error lists no more of an enum's values than this.
const LISTED_VALUES: usize = 12;

/// The value that a variant without a field stands for.
pub enum Constant {
    /// A string.
    Text(&'static str),
    /// Any other value, as JSON text.
    Json(&'static str),
}

impl Constant {
    fn to_json(&self) -> Value {
        match self {
            Self::Text(text) => Value::from(*text),
            Self::Json(json) => serde_json::from_str(json).unwrap_or_else(|_| Value::from(*json)),
        }
    }

    fn matches(&self, value: &Value) -> bool {
        match self {
            Self::Text(text) => value == text,
            Self::Json(_) => compare::same(&self.to_json(), value),
        }
    }
}

fn find(constants: &[Constant], value: &Value) -> Option<usize> {
    let index = constants.iter().position(|constant| constant.matches(value))?;
    if !value.is_string() && constants[index].to_json() != *value {
        fit::inexact();
    }
    fit::recognized();
    Some(index)
}

/// Encodes the numbered constant.
pub fn constant(constants: &[Constant], index: usize) -> Value {
    constants[index].to_json()
}

/// The variant of an enum that has only constants.
pub fn constant_index(constants: &[Constant], value: &Value) -> Result<usize, DecodeError> {
    find(constants, value).ok_or_else(|| {
        let listed = constants.iter().take(LISTED_VALUES).map(|c| c.to_json().to_string());
        let more = if constants.len() > LISTED_VALUES { ", ..." } else { "" };
        DecodeError::new(format!("expected one of {}{more}", Vec::from_iter(listed).join(", ")))
    })
}

/// What the derive knows about an enum in which some variant holds a value.
///
/// Variants are numbered: first the constants, then the alternatives, and last the fallback.
pub struct Union {
    /// The enum's name, for errors.
    pub name: &'static str,
    /// The variants without a field.
    pub constants: &'static [Constant],
    /// How many variants hold a value, not counting the fallback.
    pub alternatives: usize,
    /// Whether a last variant takes what no other can.
    pub fallback: bool,
}

/// Decodes the value as the numbered variant, and keeps it if that works.
type Attempt<'a> = &'a mut dyn FnMut(usize) -> Result<(), DecodeError>;

/// Decodes a union. The last call of `attempt` that succeeds is the one for the chosen variant.
pub fn read_union(
    union: &'static Union,
    value: &Value,
    attempt: Attempt<'_>,
) -> Result<(), DecodeError> {
    if let Some(index) = find(union.constants, value) {
        return attempt(index);
    }
    let key = (ptr::from_ref(union).addr(), ptr::from_ref(value).addr());
    if let Some(known) = CHOICES.with_borrow(|choices| choices.get(&key).cloned()) {
        return attempt(known?);
    }
    let _scope = Scope { outermost: CHOICES.with_borrow(HashMap::is_empty) };
    let remember = |choice| CHOICES.with_borrow_mut(|choices| choices.insert(key, choice));
    // A union that contains itself directly would never end, so a mismatch is recorded first.
    remember(Err(union.mismatch(value)));
    let chosen = union.choose(value, attempt);
    remember(chosen.clone());
    chosen.map(drop)
}

impl Union {
    /// Tries every alternative and settles on the best fit, or on the first among equals.
    fn choose(&self, value: &Value, attempt: Attempt<'_>) -> Result<usize, DecodeError> {
        let alternatives = self.constants.len()..self.constants.len() + self.alternatives;
        let mut best: Option<(usize, Fit)> = None;
        let mut kept = None;
        let mut deepest = self.mismatch(value);
        for index in alternatives.clone() {
            match Fit::measure(|| attempt(index)) {
                (Ok(()), fit) => {
                    kept = Some(index);
                    if best.is_none_or(|(_, best)| fit > best) {
                        best = Some((index, fit));
                    }
                }
                (Err(error), _) if error.depth() > deepest.depth() => deepest = error,
                (Err(_), _) => {}
            }
        }
        match best {
            Some((index, fit)) if kept == Some(index) => {
                fit.record();
                Ok(index)
            }
            Some((index, _)) => attempt(index).map(|()| index),
            None if self.fallback => attempt(alternatives.end).map(|()| alternatives.end),
            None => Err(deepest),
        }
    }

    fn mismatch(&self, value: &Value) -> DecodeError {
        DecodeError::expected(&format!("a form of {}", self.name), value)
    }
}

/// The addresses of a union and of a value.
type Key = (usize, usize);

thread_local! {
    /// The variants chosen so far inside the outermost union. Its value stays borrowed until it is
    /// decoded, so an address identifies a part of that value.
    ///
    /// Without them each alternative would decide the unions inside it afresh, and a recursive
    /// union would take time exponential in the depth of the value.
    static CHOICES: RefCell<HashMap<Key, Result<usize, DecodeError>>> = RefCell::default();
}

/// Forgets the choices when the outermost union is left, even by a panic.
struct Scope {
    outermost: bool,
}

impl Drop for Scope {
    fn drop(&mut self) {
        if self.outermost {
            CHOICES.take();
        }
    }
}
