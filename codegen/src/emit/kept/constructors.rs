//! A constructor's parameters keep their order, and no other list can take their place unnoticed.
//!
//! The compiler notices a list of another length. It need not notice other types, since `None`, a
//! number or `x.into()` fits many. So another list of the same length gets another name.

use crate::emit::plan::Constructor;

/// The constructor that takes these fields, given all that the type has had.
pub(super) fn of(asked: Vec<String>, history: &[Vec<String>]) -> Option<Constructor> {
    if asked.is_empty() {
        return None;
    }
    let alike: Vec<_> = history.iter().filter(|list| list.len() == asked.len()).collect();
    let known = alike.iter().position(|list| has_same_fields(list, &asked));
    let name = match known.unwrap_or(alike.len()) {
        0 => "new".to_owned(),
        earlier => format!("new_{}", earlier + 1),
    };
    Some(Constructor { name, parameters: known.map_or(asked, |at| alike[at].clone()) })
}

/// The history once a constructor that `had` these parameters takes the fields that are `asked`.
pub(super) fn carry(
    mut history: Vec<Vec<String>>,
    had: Option<Vec<String>>,
    asked: Vec<String>,
) -> Vec<Vec<String>> {
    let had = had.unwrap_or_default();
    // Those that stay keep their order, so that a call is mended by adding to its end.
    let mut now = asked.clone();
    now.sort_by_key(|name| had.iter().position(|old| old == name).unwrap_or(had.len()));
    for list in [had, now] {
        if !list.is_empty() && !history.iter().any(|known| has_same_fields(known, &list)) {
            history.push(list);
        }
    }
    if history == [asked] { Vec::new() } else { history }
}

fn has_same_fields(a: &[String], b: &[String]) -> bool {
    a.len() == b.len() && b.iter().all(|name| a.contains(name))
}
