//! Code that builds before a pull and after it means the same.
//!
//! Names and positions come from the description, where the order of things carries no meaning and
//! changes at will. So a pull compares its Rust with that of the last lock, and records in the new
//! lock what has to stay. Only what differs from a first pull is recorded, and so the code remains
//! a function of the lock alone.

mod constructors;
mod members;
#[cfg(test)]
mod tests;
pub(super) mod tuples;

use std::collections::{BTreeMap, HashMap};

use mcpgen_catalog::{Catalog, Kept, Operation};

use self::members::Member;
use super::plan::{CodePlan, Item, Spelling, TypeShape};
use super::{RICH_TYPES, named_plan};

/// Records in a catalog what code that was written for the previous one relies on. Call it once
/// the catalog is filtered, since the names of types depend on which there are.
pub fn keep_meanings(previous: &Catalog, catalog: &mut Catalog) {
    // The records of types that are gone stay, since a filter may have left them out only once.
    let mut records = previous.rust.clone();
    catalog.rust.clone_from(&records);
    if previous == catalog {
        return;
    }
    let old = named_plan(previous).0;
    for tuple in tuples::reordered(&old.tuples, &named_plan(catalog).0.tuples) {
        let reorders = &mut records.entry(tuple).or_default().reorders;
        *reorders = reorders.saturating_add(1);
    }
    catalog.rust.clone_from(&records);

    let old: HashMap<_, _> = surfaces(previous, &old).map(|it| (it.path.clone(), it)).collect();
    for new in surfaces(catalog, &named_plan(catalog).0) {
        let Some(old) = old.get(&new.path) else { continue };
        let before = records.remove(&new.path).unwrap_or_default();
        let mut kept = Kept {
            names: members::carry(&old.members, &new.members, &before.names),
            ..Kept::default()
        };
        let had = old.spelling(&before).constructor.map(|it| it.parameters);
        let asked = new.asked(&members::names(&new.members, &kept.names));
        kept.constructors = constructors::carry(before.constructors, had, asked);
        if kept != Kept::default() {
            records.insert(new.path, kept);
        }
    }
    catalog.rust = records;
}

/// Names the members and the constructor of every item, as the lock's records have them.
pub(super) fn spell(catalog: &Catalog, plan: &mut CodePlan<'_>) {
    let none = Kept::default();
    let spell = |it: Surface| it.spelling(catalog.rust.get(&it.path).unwrap_or(&none));
    let spellings: Vec<_> = surfaces(catalog, plan).map(spell).collect();
    for (item, spelling) in plan.items.iter_mut().zip(spellings) {
        item.spelling = spelling;
    }
}

/// What hand-written code can name of an item.
struct Surface {
    /// Such as `types::Pet`. Records go by it, since it is what that code says.
    path: String,
    members: Vec<Member>,
    /// The members that its constructor takes, by index.
    asked: Vec<usize>,
}

impl Surface {
    fn spelling(&self, kept: &Kept) -> Spelling {
        let members = members::names(&self.members, &kept.names);
        let constructor = constructors::of(self.asked(&members), &kept.constructors);
        Spelling { members, constructor }
    }

    fn asked(&self, names: &[String]) -> Vec<String> {
        self.asked.iter().map(|&index| names[index].clone()).collect()
    }
}

fn surfaces<'a>(catalog: &'a Catalog, plan: &'a CodePlan<'_>) -> impl Iterator<Item = Surface> {
    let operations: BTreeMap<&str, &Operation> =
        catalog.operations.iter().map(|it| (it.name.as_str(), it)).collect();
    plan.items.iter().map(move |item| Surface {
        path: format!("{}::{}", plan.modules[item.module].name, item.name),
        members: members::of(item, &plan.items, operations.get(item.owner.as_str()).copied()),
        asked: asked(item, &plan.items, RICH_TYPES.holds_in(catalog.edition)),
    })
}

/// A result that requires more is better built from JSON than from a list of values.
const MAX_RESULT_PARAMETERS: usize = 8;

fn asked(item: &Item, items: &[Item], builds_results: bool) -> Vec<usize> {
    let TypeShape::Struct { fields, .. } = &item.shape else { return Vec::new() };
    let asked: Vec<_> = (0..fields.len()).filter(|&at| fields[at].is_asked(items)).collect();
    let is_built = item.sent || builds_results && asked.len() <= MAX_RESULT_PARAMETERS;
    if is_built { asked } else { Vec::new() }
}
