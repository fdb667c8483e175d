//! A catalog as Rust source.
//!
//! `lower` turns schemas into a `plan` of types and functions, `naming` gives each an
//! identifier, `layout` decides what is boxed, and `print` writes the files.

mod docs;
mod ident;
mod layout;
mod lower;
mod naming;
mod plan;
mod print;
#[cfg(test)]
mod tests;

use mcpgen_catalog::Catalog;

use self::print::Printer;
use crate::Warning;

/// The source of a generated crate.
#[derive(Debug, Clone, PartialEq, Eq)]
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
pub fn generate_single_file(catalog: &Catalog) -> Generated {
    generate_as(catalog, |printer| vec![("mcpgen.rs".to_owned(), printer.single_file())])
}

fn generate_as(catalog: &Catalog, print: fn(&Printer<'_>) -> Vec<(String, String)>) -> Generated {
    let (mut plan, report) = lower::lower(catalog);
    naming::settle(&mut plan);
    Generated {
        files: print(&Printer::new(catalog, &plan)),
        warnings: report.warnings,
        typed_fields: report.typed_fields,
        described_fields: report.described_fields,
    }
}
