//! A tuple whose positions have changed their meaning becomes another type.
//!
//! Positions have no names in Rust, so `(latitude, longitude)` would go on compiling once the
//! backend has swapped the two. Each such change wraps the tuple in one more struct.

use std::collections::BTreeMap;

use mcpgen_catalog::Schema;
use serde_json::Value;

/// The positions of each tuple, by the name that a type in its place would want.
pub(in crate::emit) type Tuples = BTreeMap<String, Vec<Vec<Position>>>;

/// All that a description says of what a position is for.
pub(in crate::emit) struct Position {
    name: Option<String>,
    description: Option<String>,
}

impl Position {
    pub(in crate::emit) fn of(schema: &Value) -> Self {
        Self {
            name: schema["title"].as_str().or(Schema::referent(schema)).map(str::to_owned),
            description: schema["description"].as_str().map(str::to_owned),
        }
    }
}

pub(super) fn reordered(old: &Tuples, new: &Tuples) -> Vec<String> {
    let changed = old.iter().filter(|(place, old)| {
        let new = new.get(*place).into_iter().flatten();
        old.iter().zip(new).any(|(old, new)| is_reordered(old, new))
    });
    changed.map(|(place, _)| place.clone()).collect()
}

/// Another name is another meaning. Another description is one only if it came from elsewhere in
/// the tuple, since prose is reworded all the time.
fn is_reordered(old: &[Position], new: &[Position]) -> bool {
    let has_moved = |label: fn(&Position) -> &Option<String>, before, now| {
        label(now).is_some()
            && label(now) != label(before)
            && old.iter().any(|other| label(other) == label(now))
    };
    old.len() == new.len()
        && old.iter().zip(new).any(|(before, now)| {
            before.name.is_some() && now.name.is_some() && before.name != now.name
                || has_moved(|it| &it.name, before, now)
                || has_moved(|it| &it.description, before, now)
        })
}
