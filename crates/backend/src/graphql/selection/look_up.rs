//! `?Type`: what a selection can ask of a type.

use mcpgen_catalog::{GraphqlArgument, GraphqlType};
use mcpgen_core::text::abridge;
use mcpgen_core::{Output, Result};
use serde_json::{Value, json};

use super::refusal;
use crate::graphql::GraphqlSchema;
use crate::graphql::request::in_brackets;

/// Room for all that stands around the list.
const FRAME_CHARS: usize = 500;
const MAX_DESCRIPTION_CHARS: usize = 120;

/// One line of the answer, in its forms from the fullest to the shortest.
type Line = [String; 3];

/// `own` is the type that a bare `?` means.
pub(super) fn answer(
    schema: &GraphqlSchema,
    own: &str,
    question: &str,
    budget: usize,
) -> Result<Output> {
    let mut words = question.split_whitespace();
    let name = words.next().unwrap_or(own).trim_matches(['[', ']', '!']);
    let Some(found) = schema.get(name).filter(|found| !found.is_root) else {
        let advice = schema.type_advice(name, |_| true);
        return Err(refusal(format!("there is no such type to look up{advice}")));
    };
    let words = Vec::from_iter(words.map(str::to_lowercase));
    let is_wanted = |line: &Line| {
        words.is_empty() || words.iter().any(|word| line[2].to_lowercase().contains(word))
    };
    let lines = Vec::from_iter(lines(schema, found).filter(is_wanted));

    let room = budget.saturating_sub(FRAME_CHARS);
    let fitting = |form: usize| {
        let sizes = lines.iter().map(|line| json!(line[form]).to_string().chars().count() + 1);
        sizes.scan(room, |left, size| left.checked_sub(size).inspect(|rest| *left = *rest)).count()
    };
    let form = (0..2).find(|form| fitting(*form) == lines.len()).unwrap_or(2);
    let shown = Value::from_iter(lines[..fitting(form)].iter().map(|line| &*line[form]));
    let mut answer = json!({ "name": name, "kind": found.kind });
    if !found.description.is_empty() {
        answer["description"] = abridge(&found.description, MAX_DESCRIPTION_CHARS).into();
    }
    answer["has"] = shown;
    if form > 0 {
        let count = lines.len();
        answer["shortened"] =
            format!("It has {count}. `?{name} word` shows those with that word in full.").into();
    }
    // No field of a schema has this name, so it cannot be taken for the tool's own result.
    Output::json(&json!({ "__type": answer }))
}

fn lines<'a>(schema: &'a GraphqlSchema, found: &'a GraphqlType) -> impl Iterator<Item = Line> {
    let fields = found.fields.iter().filter(|it| !schema.is_root(it.type_name())).map(|field| {
        let arguments = in_brackets(field.arguments.iter().map(declaration));
        let mark = if field.deprecated { " @deprecated" } else { "" };
        let short = format!("{}{arguments}: {}{mark}", field.name, field.ty);
        let full = match abridge(&field.description, MAX_DESCRIPTION_CHARS) {
            none if none.is_empty() => short.clone(),
            description => format!("{short} # {description}"),
        };
        [full, short, field.name.clone()]
    });
    let inputs = found.inputs.iter().map(|it| [declaration(it), declaration(it), it.name.clone()]);
    let possible = found.possible.iter().filter(|name| !schema.is_root(name));
    let names = possible.map(|name| format!("... on {name}")).chain(found.values.iter().cloned());
    fields.chain(inputs).chain(names.map(|name| [name.clone(), name.clone(), name]))
}

/// `!` marks only what must be given.
fn declaration(argument: &GraphqlArgument) -> String {
    let GraphqlArgument { name, ty, has_default, .. } = argument;
    format!("{name}: {}", if *has_default { ty.trim_end_matches('!') } else { ty })
}
