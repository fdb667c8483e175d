//! The lines of a result that hold a word, in the form that `grep -n -C` has taught every model.

use std::collections::VecDeque;
use std::fmt::Write;

use mcpgen_core::Content;
use mcpgen_core::json_text::scan::unquote;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::text::{self, Length, head};

use crate::strings;

/// The lines shown before and after one that matches.
const CONTEXT_LINES: usize = 2;

/// The characters shown of a line of context, and on each side of the word.
const REACH: usize = 200;

/// Further lines that match are only counted.
const MAX_SHOWN: usize = 1000;

/// Searches each text, and each string of the JSON under its path.
pub(crate) fn matching(mut output: OutputParts, word: &str) -> OutputParts {
    output.drop_repeats();
    let pieces = output.content().iter().chain(&output.attachments);
    let texts = Vec::from_iter(pieces.filter_map(Content::as_text));
    if texts.is_empty() && output.as_json().is_none() {
        return output.with_note("not_searched", "The result has no text.");
    }
    let mut search = Search { word: fold(word), found: String::new(), count: 0 };
    strings::visit(output.as_json().unwrap_or_default(), |token, steps| {
        search.text(&unquote(token.as_bytes()), &|| strings::path(steps) + "\n");
    });
    for (index, text) in texts.iter().enumerate() {
        let is_alone = texts.len() == 1 && output.as_json().is_none();
        search
            .text(text, &|| if is_alone { String::new() } else { format!("text {}\n", index + 1) });
    }

    let Search { mut found, count, .. } = search;
    if count == 0 {
        found += "No line holds this word.\n";
        if output.as_json().is_some() {
            found += "Only strings were searched, and no keys or numbers.\n";
        }
    } else if count > MAX_SHOWN {
        found += &format!("\nOnly the first {MAX_SHOWN} matches are shown. Try a rarer word.\n");
    }
    // The note is a mounted server's.
    if output.notes.contains_key("cut") {
        found += "\nOnly a part of the reply was searched, and lines count from its start.\n";
    }
    let lines = Payload::Content(vec![Content::text(found)]);
    OutputParts { notes: output.notes, ..lines.into() }.with_note("matches", count)
}

struct Search {
    word: String,
    found: String,
    count: usize,
}

impl Search {
    fn text(&mut self, text: &str, heading: &dyn Fn() -> String) {
        let folded = fold(text);
        if !folded.contains(&self.word) {
            return;
        }
        let (mut before, mut after, mut last_shown) = (VecDeque::new(), 0, None);
        for (number, (line, folded)) in (1_usize..).zip(text.lines().zip(folded.lines())) {
            let is_match = folded.contains(&self.word);
            self.count += usize::from(is_match);
            if is_match && self.count <= MAX_SHOWN {
                match last_shown {
                    None if self.found.is_empty() => self.found += &heading(),
                    None => self.found.extend(["\n", &heading()]),
                    Some(last) if last + before.len() + 1 < number => self.found += "--\n",
                    Some(_) => {}
                }
                before.drain(..).for_each(|(number, line)| self.context(number, line));
                let _ = writeln!(self.found, "{number}:{}", around(line, folded, &self.word));
                (after, last_shown) = (CONTEXT_LINES, Some(number));
            } else if after > 0 {
                self.context(number, line);
                (after, last_shown) = (after - 1, Some(number));
            } else {
                before.push_back((number, line));
                before.drain(..before.len().saturating_sub(CONTEXT_LINES));
            }
        }
    }

    fn context(&mut self, number: usize, line: &str) {
        let _ = writeln!(self.found, "{number}-{}", text::cut(line, Length::Chars(REACH), "…"));
    }
}

/// The line, with `…` for whatever is far from the word.
fn around(line: &str, folded: &str, word: &str) -> String {
    let (mut shown, mut done) = (String::new(), 0);
    for (at, _) in folded.match_indices(word) {
        let gap = line.get(done..at).unwrap_or_default();
        let start = done + gap.char_indices().rev().take(REACH).last().map_or(0, |(at, _)| at);
        let end = at + word.len() + head(&line[at + word.len()..], Length::Chars(REACH)).len();
        shown.extend([if start > done { "…" } else { "" }, &line[start..end]]);
        done = end;
    }
    shown + if done < line.len() { "…" } else { "" }
}

/// In lower case, with each character at the position that it had.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // By way of upper case, since a Greek sigma has two lower ones.
    let lower = |c: char| {
        let upper = c.to_uppercase().next().filter(|_| c.to_uppercase().len() == 1).unwrap_or(c);
        upper.to_lowercase().next().filter(|it| it.len_utf8() == c.len_utf8())
    };
    text.chars().map(|c| lower(c).unwrap_or(c)).collect()
}
