//! A catalog as Rust source.
//!
//! `lower` turns schemas into a `plan` of types and functions, `naming` gives each an
//! identifier, `kept` holds on to what earlier pulls decided, `classes` settles which types are
//! one, `layout` decides what is boxed, and `print` writes the files.

mod classes;
mod docs;
mod ident;
mod kept;
mod layout;
mod lower;
mod naming;
mod plan;
mod print;
#[cfg(test)]
mod tests;

use mcpgen_catalog::{Catalog, Edition};

pub use self::kept::keep_meanings;
use self::plan::{CodePlan, MadeFor};
use self::print::Printer;
use crate::upgrade::{Rule, Upgrade};
use crate::warning::Warning;

const OWN_ARGUMENTS: Rule =
    Rule { since: Edition::SECOND, gives: "each operation has its own argument type" };
/// These only add, but a crate may have methods and implementations of its own by the same names.
const RICH_TYPES: Rule =
    Rule { since: Edition::SECOND, gives: "every type has setters, `PartialEq` and `JsonSchema`" };

/// The source of a generated crate.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Generated {
    /// Each file's path, relative to the folder of generated code, and its text.
    pub files: Vec<(String, String)>,
    /// The schemas that became plain JSON values although they state a type.
    pub warnings: Vec<Warning>,
    /// How many of the described fields have a Rust type for all that their schema states.
    pub typed_fields: usize,
    /// The fields of arguments, at any depth, whose schema states a type or a structure.
    pub described_fields: usize,
}

/// The files of `src/generated/`: `mod.rs`, a module for each tag, and one for shared types.
pub fn generate(catalog: &Catalog) -> Generated {
    generate_as(catalog, |printer| printer.files())
}

/// The one file `mcpgen.rs`, to be included in a module from the folder that holds the lock.
pub(crate) fn generate_single_file(catalog: &Catalog) -> Generated {
    generate_as(catalog, |printer| vec![("mcpgen.rs".to_owned(), printer.single_file())])
}

/// A line for each of the emitter's rules that the catalog's edition holds back.
pub(crate) fn gains(catalog: &Catalog) -> Vec<String> {
    let (items, mut upgrade) = (plan(catalog).0.items, Upgrade::default());
    let aliases = (items.iter().enumerate())
        .filter(|(index, item)| item.made_for == MadeFor::Arguments && item.class != *index);
    for tool in aliases.flat_map(|(_, item)| [&item.owner, &items[item.class].owner]) {
        upgrade.follows(catalog.edition, OWN_ARGUMENTS, Some(tool));
    }
    let mut lines = upgrade.gains(catalog);
    lines.extend((!RICH_TYPES.holds_in(catalog.edition)).then(|| RICH_TYPES.gives.to_owned()));
    lines
}

fn generate_as(catalog: &Catalog, print: fn(&Printer<'_>) -> Vec<(String, String)>) -> Generated {
    let (plan, report) = plan(catalog);
    Generated { files: print(&Printer::new(catalog, &plan)), ..report }
}

fn plan(catalog: &Catalog) -> (CodePlan<'_>, Generated) {
    let (mut plan, report) = named_plan(catalog);
    kept::spell(catalog, &mut plan);
    classes::split(&mut plan);
    (plan, report)
}

/// The plan as far as the names of its modules, functions and types.
fn named_plan(catalog: &Catalog) -> (CodePlan<'_>, Generated) {
    let (mut plan, report) = lower::lower(catalog);
    naming::make_legal(&mut plan);
    (plan, report)
}
