//! The user's operation files: found, parsed together, and checked against the schema.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use apollo_compiler::executable::{Field, Operation, Selection, SelectionSet};
use apollo_compiler::validation::DiagnosticList;
use apollo_compiler::{ExecutableDocument, Node, name};

use super::results::TYPENAME;
use super::schema::TypeSystem;
use super::syntax::{self, Place};
use super::warn;
use crate::source::documents::Documents;
use crate::source::error::{Problem, PullError};
use crate::source::limits::{Limit, MAX_FILES};
use crate::source::load::Loader;

/// Every operation and fragment in the files.
pub(super) fn read(
    documents: &Documents<'_>,
    types: &TypeSystem,
) -> Result<ExecutableDocument, PullError> {
    let Some(loader) = documents.loader else { return Ok(ExecutableDocument::new()) };
    let mut errors = DiagnosticList::new(Default::default());
    let mut builder = ExecutableDocument::builder(Some(&types.schema), &mut errors);
    for path in find(loader)? {
        let (name, text) = (path.display().to_string(), loader.read_text(&path)?);
        let mut lines = text.split(['\n', '\r']).map(str::trim);
        if lines.all(|line| line.is_empty() || line.starts_with('#')) {
            warn(documents, format!("{name} has no operation and no fragment"));
            continue;
        }
        let document = syntax::parse(&text, &name)?;
        let mut operations =
            document.definitions.iter().filter_map(|it| it.as_operation_definition());
        if let Some(unnamed) = operations.find(|operation| operation.name.is_none()) {
            let cause = "an operation needs a name, which its tool gets".into();
            return Err(syntax::fault(
                Place::of(unnamed.location(), &document.sources),
                &name,
                cause,
            ));
        }
        builder.add_ast_document(&document, true);
    }
    let all = builder.build();
    if errors.is_empty() { Ok(all) } else { Err(syntax::first_error(&errors, "the operations")) }
}

/// One operation with the fragments that it uses, as it is sent.
pub(super) fn single(
    all: &ExecutableDocument,
    operation: &Node<Operation>,
    types: &TypeSystem,
) -> Result<ExecutableDocument, PullError> {
    let mut document = ExecutableDocument { sources: all.sources.clone(), ..Default::default() };
    document.operations.insert(operation.clone());
    let mut open = vec![&operation.selection_set];
    while let Some(set) = open.pop() {
        open.extend(set.selections.iter().filter_map(|selection| match selection {
            Selection::Field(field) => Some(&field.selection_set),
            Selection::InlineFragment(inline) => Some(&inline.selection_set),
            Selection::FragmentSpread(spread) => {
                let fragment = all.fragments.get(&spread.fragment_name)?;
                let known = document.fragments.insert(fragment.name.clone(), fragment.clone());
                known.is_none().then_some(&fragment.selection_set)
            }
        }));
    }
    let checked = document.validate(&types.schema);
    let checked = checked.map_err(|it| syntax::first_error(&it.errors, "the operations"))?;
    let mut document = checked.into_inner();
    document.fragments.sort_keys();
    for operation in document.operations.named.values_mut() {
        add_typenames(&mut operation.make_mut().selection_set, types);
    }
    for fragment in document.fragments.values_mut() {
        add_typenames(&mut fragment.make_mut().selection_set, types);
    }
    Ok(document)
}

/// Asks for `__typename` wherever fragments may apply or not, since only it tells which did.
fn add_typenames(set: &mut SelectionSet, types: &TypeSystem) {
    for selection in &mut set.selections {
        match selection {
            Selection::Field(field) => {
                let inner = &mut field.make_mut().selection_set;
                add_typenames(inner, types);
                if types.is_abstract(&inner.ty)
                    && inner.selections.iter().any(|it| it.as_field().is_none())
                    && !inner.fields().any(|field| is_typename(field))
                    && let Ok(definition) = types.schema.type_field(&inner.ty, TYPENAME)
                {
                    let field = Field::new(name!("__typename"), definition.node.clone());
                    inner.selections.insert(0, field.into());
                }
            }
            Selection::InlineFragment(inline) => {
                add_typenames(&mut inline.make_mut().selection_set, types);
            }
            Selection::FragmentSpread(_) => {}
        }
    }
}

/// Whether it is `__typename`, under that key and without a condition.
pub(super) fn is_typename(field: &Field) -> bool {
    field.name == TYPENAME && field.alias.is_none() && field.directives.is_empty()
}

/// The files that the patterns name, but for the schema itself.
fn find(loader: &Loader) -> Result<BTreeSet<PathBuf>, PullError> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut seen: HashSet<_> = loader.files.borrow().iter().map(|path| real(path)).collect();
    let mut files = BTreeSet::new();
    for given in &loader.pull.operations {
        let fail = |cause: String| Problem::Setting(cause).at(given.display().to_string());
        let pattern = if given.is_dir() { given.join("**/*.graphql") } else { given.clone() };
        // Only `*` is special, since the folder of the settings may have any name.
        let text = pattern.to_string_lossy();
        let escaped = Vec::from_iter(text.split('*').map(glob::Pattern::escape)).join("*");
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let found = glob::glob_with(&escaped, options).map_err(|cause| fail(cause.msg.into()))?;
        let found: Result<Vec<_>, _> = found.take(MAX_FILES + 1).collect();
        let mut found = found.map_err(|cause| fail(cause.to_string()))?;
        if found.len() > MAX_FILES {
            return Err(Problem::from(Limit::Files).at(text));
        }
        found.retain(|path| path.is_file());
        if found.is_empty() {
            return Err(fail("no file matches; correct `operations` in mcpgen.toml".into()));
        }
        files.extend(found.into_iter().filter(|path| seen.insert(real(path))));
        // A build must see a new file. A package's own folder changes with every build.
        let folder = pattern.ancestors().find(|it| !it.to_string_lossy().contains('*'));
        let folder = folder.filter(|it| it.is_dir() && !it.join("Cargo.toml").exists());
        loader.files.borrow_mut().extend(folder.map(Path::to_owned));
    }
    Ok(files)
}
