//! Cutting a text short, and making it safe to print.
//!
//! Take secrets out before a cut, since half of one is no longer recognised.

use std::borrow::Cow;

/// How long a text may be.
#[derive(Debug, Clone, Copy)]
pub enum Length {
    /// Counted in bytes of UTF-8.
    Bytes(usize),
    /// Counted in characters.
    Chars(usize),
}

/// As much of the text's start as fits, in whole characters.
pub fn head(text: &str, limit: Length) -> &str {
    let end = match limit {
        Length::Bytes(bytes) => (0..=bytes.min(text.len())).rfind(|&at| text.is_char_boundary(at)),
        Length::Chars(chars) => text.char_indices().nth(chars).map(|(at, _)| at),
    };
    &text[..end.unwrap_or(text.len())]
}

/// The whole text if it fits, and otherwise its [`head`] followed by `mark`.
pub fn cut<'a>(text: &'a str, limit: Length, mark: &str) -> Cow<'a, str> {
    match head(text, limit) {
        whole if whole.len() == text.len() => whole.into(),
        start => [start, mark].concat().into(),
    }
}

/// Prose of at most `max_chars`, its ellipsis included. It ends between words where it has any.
pub fn abridge(text: &str, max_chars: usize) -> Cow<'_, str> {
    let text = text.trim();
    if text.len() <= max_chars || head(text, Length::Chars(max_chars)) == text {
        return text.into();
    }
    let start = head(text, Length::Chars(max_chars.saturating_sub(1)));
    let word_end = start.rfind(char::is_whitespace).filter(|&at| at > start.len() / 2);
    format!("{}…", start[..word_end.unwrap_or(start.len())].trim_end()).into()
}

/// The text with whatever could steer a terminal spelled out, in a form that keeps JSON valid.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        reorders || (c.is_control() && !matches!(c, '\n' | '\t'))
    };
    if !text.contains(steers) {
        return text.into();
    }
    let text = text.replace("\r\n", "\n");
    text.chars()
        .map(|c| if steers(c) { format!("\\u{:04x}", c as u32) } else { c.into() })
        .collect()
}

/// The parts of a header between separators that stand outside quotes.
pub fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        character == separator && !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_reordering_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{202e}\r\n\tb\r"), "a\\u001b[2J\\u202e\n\tb\\u000d");
    }

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!(cut("éééé", Length::Bytes(5), "…"), "éé…");
        assert_eq!(cut("éééé", Length::Bytes(8), "…"), "éééé");
        assert_eq!(cut("éééé", Length::Chars(3), "…"), "ééé…");
        assert_eq!(cut("éééé", Length::Chars(4), "…"), "éééé");
        assert_eq!(head("é", Length::Bytes(1)), "");
    }

    #[test]
    fn abridging_counts_its_ellipsis_and_keeps_words_whole() {
        assert_eq!(abridge("ééééé", 5), "ééééé");
        assert_eq!(abridge("éééééé", 5), "éééé…");
        assert_eq!(abridge("one two three four", 16), "one two three…");
    }
}
