//! The names of a result's fields, from which a model writes the paths of `_fields`.

use std::cmp::Reverse;

use crate::portable::view::group;
use crate::{Part, list_within};

/// An object with no more fields than this is taken for a wrapper around what matters.
const MAX_WRAPPER_FIELDS: usize = 6;
const MAX_WRAPPERS: usize = 2;

/// An object with more links than this names only the one that a person would open.
const MAX_LINKS: usize = 4;

/// With less room, a list would be little more than a count.
const MIN_LIST_BYTES: usize = 60;
const COUNT_BYTES: usize = " and 10000 more".len();

impl Part<'_> {
    /// The fields in at most `room` bytes, as a shell would expand them:
    /// `id,{user,assignee}.{id,login},labels.*`. A `*` stands for fields that had no room.
    pub fn field_names(&self, room: usize) -> Option<String> {
        Some(names(self, room, MAX_WRAPPERS)).filter(|it| !it.is_empty() && it.len() <= room)
    }
}

fn names(part: &Part, room: usize, wrappers: usize) -> String {
    let (fields, mut entries) = flat(part);
    let Some(mut spare) = room.checked_sub(entries.join(",").len()) else {
        return list_within(entries, room.saturating_sub(COUNT_BYTES)).replace(", ", ",");
    };
    let inner: Vec<_> = fields.iter().map(|(_, field)| flat(field).1.join(",")).collect();
    let nested = inner.iter().enumerate().filter(|(_, names)| !names.is_empty());
    let mut alike = group(nested.map(|(at, names)| (names.as_str(), at)));
    let is_wrapper = fields.len() <= MAX_WRAPPER_FIELDS && wrappers > 0;
    // Small ones first, so that what they leave goes to the large. In a record, though, a shape
    // that several fields share comes before them.
    alike.sort_by_key(|(names, places)| (Reverse(!is_wrapper && places.len() > 1), names.len()));
    for (done, (whole, places)) in alike.iter().enumerate() {
        let share = spare / (alike.len() - done);
        let inner = match is_wrapper && share >= MIN_LIST_BYTES {
            true => names(&fields[places[0]].1, share - 1, wrappers - 1),
            false => (*whole).to_owned(),
        };
        // Equal names may hide unequal depths, so several fields share only the flat list.
        let inner = if places.len() > 1 && inner.len() > whole.len() { whole } else { &*inner };
        let owners = Vec::from_iter(places.iter().map(|&at| fields[at].0)).join(",");
        let entry = match places.len() {
            1 => format!("{owners}.{{{inner}}}"),
            _ => format!("{{{owners}}}.{{{inner}}}"),
        };
        let before = owners.len() + places.len() * ".*".len();
        if let Some(left) = (spare + before).checked_sub(entry.len()) {
            places.iter().for_each(|&at| entries[at].clear());
            (entries[places[0]], spare) = (entry, left);
        }
    }
    entries.retain(|entry| !entry.is_empty());
    entries.join(",")
}

/// The fields, and an entry for each. One more entry may stand for links.
fn flat<'d>(part: &Part<'d>) -> (Vec<(&'d str, Part<'d>)>, Vec<String>) {
    let mut fields = part.fields();
    let is_link = |name: &str| name.ends_with("_url") && name != "html_url";
    let links = fields.iter().filter(|(name, _)| is_link(name)).count();
    fields.retain(|(name, _)| links <= MAX_LINKS || !is_link(name));
    let entry = |(name, field): &(&str, Part)| match field.names().is_empty() {
        true => (*name).to_owned(),
        false => format!("{name}.*"),
    };
    let entries = fields.iter().map(entry).chain((links > MAX_LINKS).then(|| "…_url".to_owned()));
    let entries = entries.collect();
    (fields, entries)
}
