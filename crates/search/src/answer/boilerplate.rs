//! Text that tells one tool from no other.

use std::collections::{HashMap, HashSet};

/// A sentence that this many tools share is boilerplate. Twins, and one operation on a few kinds
/// of thing, stay below it.
const MIN_TOOLS: usize = 8;

/// The sentences that an API repeats from tool to tool.
#[derive(Debug, Default)]
pub struct Boilerplate(HashSet<String>);

impl Boilerplate {
    /// Takes the texts of each tool: its description, and those of its arguments.
    pub fn new(tools: impl Iterator<Item = Vec<String>>) -> Self {
        let mut counts = HashMap::<String, usize>::new();
        for texts in tools {
            let own: HashSet<_> = texts.iter().flat_map(|text| sentences(text)).collect();
            own.into_iter().for_each(|sentence| *counts.entry(sentence.into()).or_default() += 1);
        }
        Self(counts.into_iter().filter(|it| it.1 >= MIN_TOOLS).map(|it| it.0).collect())
    }

    /// The text on one line, without boilerplate and links. The first sentence always stays.
    pub(super) fn tidy(&self, text: &str) -> String {
        let mut kept = String::new();
        for sentence in sentences(text) {
            if kept.is_empty() || !(self.0.contains(sentence) || only_refers(sentence)) {
                kept.extend(kept.ends_with(char::is_alphanumeric).then_some('.'));
                without_links(sentence).split_whitespace().for_each(|word| {
                    kept.extend([if kept.is_empty() { "" } else { " " }, word]);
                });
            }
        }
        kept
    }
}

/// A line may end in the middle of a sentence, but a paragraph or an item of a list does not.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let ends = text.match_indices(['.', '\n']).filter_map(|(at, mark)| {
        let rest = &text[at + 1..];
        let is_end = match mark {
            "." => rest.starts_with(char::is_whitespace) && !goes_on(rest, &text[..at]),
            _ => rest.trim_start_matches([' ', '\r']).starts_with(['\n', '-', '*', '>']),
        };
        is_end.then_some(at + 1)
    });
    let mut start = 0;
    let cut = move |end| text[std::mem::replace(&mut start, end)..end].trim();
    ends.chain([text.len()]).map(cut).filter(|sentence| !sentence.is_empty())
}

/// Whether a sentence goes on after a full stop, as it does after `e.g.`
fn goes_on(rest: &str, before: &str) -> bool {
    rest.trim_start_matches(' ').starts_with(char::is_lowercase) || before.ends_with("e.g")
}

/// Whether a sentence does no more than send its reader to a page.
fn only_refers(sentence: &str) -> bool {
    const OPENINGS: [&str; 6] =
        ["for more", "see ", "more info", "learn more", "read more", "related guide"];
    let lower = sentence.trim_start_matches(['[', '(', '*', '>', ' ']).to_lowercase();
    (lower.contains("](") || lower.contains("://"))
        && OPENINGS.iter().any(|it| lower.starts_with(it))
}

/// `[text](address)` becomes `text`. A bare address may be an example of a value, and stays.
fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, rest)) = text.split_once("](")
        && let Some((before, label)) = before.rsplit_once('[')
        && let Some((_, after)) = rest.split_once(')')
    {
        plain.extend([before, label]);
        text = after;
    }
    plain + text
}
