//! Parses GraphQL text within the limits, and says where in it something stands.

use apollo_compiler::ast::Document;
use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::parser::{Parser, SourceMap, SourceSpan};
use apollo_compiler::validation::DiagnosticList;
use mcpgen_config::pasting_fault;

use crate::source::error::{Problem, PullError};
use crate::source::limits::MAX_DEPTH;

/// Far above any real schema. Each takes about a hundred bytes while it is parsed.
const MAX_TOKENS: usize = 4_000_000;

pub(super) fn parse(text: &str, name: &str) -> Result<Document, PullError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut parser = Parser::new().recursion_limit(MAX_DEPTH).token_limit(MAX_TOKENS);
    let errors = match parser.parse_ast(text.as_str(), name) {
        Ok(document) => return Ok(document),
        Err(failed) => failed.errors,
    };
    let limit = if parser.tokens_reached() > MAX_TOKENS {
        format!("has more than the limit of {MAX_TOKENS} tokens; leave out what is not needed")
    } else if parser.recursion_reached() > MAX_DEPTH {
        format!("nested deeper than the limit of {MAX_DEPTH} levels; flatten it")
    } else {
        let error = first_error(&errors, name);
        let Problem::Syntax { line, .. } = error.problem else { return Err(error) };
        return Err(pasting_fault(&text, line).map_or(error, |it| Problem::Setting(it).at(name)));
    };
    Err(Problem::Setting(limit).at(name))
}

/// A place in a file.
#[derive(Default)]
pub(super) struct Place {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) column: usize,
}

impl Place {
    /// What came from introspection has none.
    pub(super) fn of(span: Option<SourceSpan>, sources: &SourceMap) -> Option<Self> {
        let file = sources.get(&span?.file_id())?;
        let before = file.source_text().get(..span?.offset())?;
        Some(Self {
            file: file.path().display().to_string(),
            line: before.matches('\n').count() + 1,
            column: before.rsplit('\n').next()?.chars().count() + 1,
        })
    }
}

/// A fault that stops the pull. `otherwise` names the document, where the fault has no place.
pub(super) fn fault(place: Option<Place>, otherwise: &str, cause: String) -> PullError {
    match place {
        Some(Place { file, line, column }) => {
            Problem::Syntax { format: "GraphQL", line, column, cause }.at(file)
        }
        None => Problem::Setting(format!("not a valid GraphQL schema: {cause}")).at(otherwise),
    }
}

/// A message with its place after it.
pub(super) fn placed(message: &str, place: Option<Place>) -> String {
    match place {
        Some(Place { file, line, column }) => format!("{message} (at {file}:{line}:{column})"),
        None => message.to_owned(),
    }
}

/// Each diagnostic's message, and its place on request, since finding that reads the file.
pub(super) fn diagnoses(
    list: &DiagnosticList,
) -> impl Iterator<Item = (String, impl FnOnce() -> Option<Place>)> {
    list.iter().map(|found| {
        let message = found.error.to_string();
        let message = message.strip_prefix("syntax error: ").unwrap_or(&message).to_owned();
        (message, move || Place::of(found.error.location(), found.sources))
    })
}

/// Later errors mostly follow from the first.
pub(super) fn first_error(list: &DiagnosticList, otherwise: &str) -> PullError {
    let first = diagnoses(list).next().map(|(message, place)| (message, place()));
    let (message, place) = first.unwrap_or_default();
    fault(place, otherwise, message.chars().take(500).collect())
}
