//! Tells a caller which selected paths name nothing, and what is there instead.

use mcpgen_core::json_text::scan::{after, members, value_end};
use serde_json::{Value, json};

use crate::filter::MAX_DEPTH;
use crate::{length, quote};

const MAX_PATHS: usize = 10;

/// The note on the paths that match nothing. The names of keys take about `room` characters.
pub(crate) fn note(json: &str, paths: &[&str], mut room: usize) -> Option<Value> {
    let mut places: Vec<(Vec<String>, Search)> = Vec::new();
    let searches = paths.iter().filter_map(|path| Some((path, Search::fail(json, path, room)?)));
    for (path, search) in searches.take(MAX_PATHS) {
        match places.iter_mut().find(|(_, known)| known.reached() == search.reached()) {
            Some((paths, _)) => paths.push(quote(path)),
            None => places.push((vec![quote(path)], search)),
        }
    }
    let describe = |(paths, search): (Vec<String>, Search)| {
        let mut entry = json!({ "fields": paths });
        if !search.reached().is_empty() {
            entry["under"] = quote(search.reached()).into();
        }
        let found = search.keys.len();
        let fits =
            |key: &String| room.checked_sub(length(key) + 3).map(|left| room = left).is_some();
        let mut keys: Vec<_> = search.keys.into_iter().take_while(fits).collect();
        if keys.len() < found {
            keys.push("…".to_owned());
        }
        entry["keys"] = keys.into();
        entry
    };
    (!places.is_empty()).then(|| places.into_iter().map(describe).collect())
}

/// How far one path got.
struct Search<'p> {
    path: &'p str,
    /// How many bytes of the path were left at the deepest place that it reached.
    left: usize,
    /// Whether that place held anything but nulls and empty lists, which cannot show a path wrong.
    met_data: bool,
    keys: Vec<String>,
    max_keys: usize,
}

impl<'p> Search<'p> {
    fn fail(json: &str, path: &'p str, room: usize) -> Option<Self> {
        let mut search =
            Self { path, left: path.len(), met_data: false, keys: Vec::new(), max_keys: room / 4 };
        (!search.finds(json, path, 0) && search.met_data).then_some(search)
    }

    fn reached(&self) -> &'p str {
        self.path[..self.path.len() - self.left].trim_end_matches('.')
    }

    fn finds(&mut self, json: &str, rest: &str, depth: usize) -> bool {
        if rest.is_empty() || depth > MAX_DEPTH {
            return true;
        }
        if rest.len() < self.left {
            (self.left, self.met_data) = (rest.len(), false);
            self.keys.clear();
        }
        for value in flatten(json).filter(|&value| value != "null") {
            self.met_data |= rest.len() == self.left;
            for member in members(value) {
                let name = member.name();
                if after(rest, &name).is_some_and(|rest| self.finds(member.value, rest, depth + 1))
                {
                    return true;
                }
                let is_wanted = rest.len() == self.left && self.keys.len() <= self.max_keys;
                if is_wanted && !self.keys.iter().any(|key| *key == name) {
                    self.keys.push(quote(&name));
                }
            }
        }
        false
    }
}

/// The values in arrays of any depth, or the value itself.
fn flatten(mut json: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = json.trim_start_matches(['[', ']', ',']);
        let value;
        (value, json) = rest.split_at(value_end(rest.as_bytes(), 0));
        (!value.is_empty()).then_some(value)
    })
}
