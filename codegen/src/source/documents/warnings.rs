//! Collects warnings, and finds their JSON pointers in one pass at the end.

use std::collections::{HashMap, HashSet};

use crate::Warning;
use crate::source::site::{Document, Site, SiteId};

const MAX_WARNINGS: usize = 10_000;
/// Messages and locations quote the description, where a name may be of any length.
const MAX_CHARS: usize = 500;

#[derive(Default)]
pub(super) struct Warnings {
    operation: Option<String>,
    found: Vec<(SiteId, Warning)>,
    /// A shared schema is read many times, and reported for the first operation that uses it.
    seen: HashSet<(SiteId, String)>,
    overflowed: bool,
}

impl Warnings {
    pub(super) fn enter(&mut self, operation: Option<&str>) {
        self.operation = operation.map(str::to_owned);
    }

    pub(super) fn add(&mut self, site: Site<'_>, message: String) {
        let message = shortened(&message);
        if self.found.len() >= MAX_WARNINGS {
            self.overflowed = true;
        } else if self.seen.insert((site.id(), message.clone())) {
            let operation = self.operation.clone();
            self.found.push((site.id(), Warning { operation, location: String::new(), message }));
        }
    }

    pub(super) fn locate<'d>(
        self,
        root: &'d Document,
        others: impl Iterator<Item = &'d Document>,
    ) -> Vec<Warning> {
        let mut locations: HashMap<_, _> =
            self.found.iter().map(|(site, _)| (*site, String::new())).collect();
        if !locations.is_empty() {
            find(root.root(), &mut "#".to_owned(), &mut locations);
            for other in others {
                find(other.root(), &mut format!("{}#", relative_name(other, root)), &mut locations);
            }
        }
        let located = self.found.into_iter().map(|(site, warning)| Warning {
            location: locations.get(&site).cloned().unwrap_or_default(),
            ..warning
        });
        let rest = self.overflowed.then(|| Warning {
            operation: None,
            location: String::new(),
            message: format!("only the first {MAX_WARNINGS} warnings are shown"),
        });
        located.chain(rest).collect()
    }
}

fn relative_name(document: &Document, root: &Document) -> String {
    let relative = || root.url.as_ref()?.make_relative(document.url.as_ref()?);
    relative().filter(|name| !name.contains('?')).unwrap_or_else(|| document.name.clone())
}

fn find(site: Site<'_>, pointer: &mut String, locations: &mut HashMap<SiteId, String>) {
    if let Some(location) = locations.get_mut(&site.id()) {
        *location = shortened(pointer);
    }
    let length = pointer.len();
    for (key, member) in site.members() {
        pointer.push('/');
        key.chars().for_each(|c| match c {
            '~' => *pointer += "~0",
            '/' => *pointer += "~1",
            _ => pointer.push(c),
        });
        find(member, pointer, locations);
        pointer.truncate(length);
    }
    for (index, item) in site.items().enumerate() {
        *pointer += &format!("/{index}");
        find(item, pointer, locations);
        pointer.truncate(length);
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
