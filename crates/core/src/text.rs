//! Cutting a text short, and making it safe to print.
//!
//! Take secrets out before a cut, since half of one is no longer recognised.

use std::borrow::Cow;

/// Characters that count as printable and that draw nothing: fillers, and selectors of variants.
const BLANKS: [std::ops::RangeInclusive<char>; 9] = [
    '\u{34f}'..='\u{34f}',
    '\u{115f}'..='\u{1160}',
    '\u{17b4}'..='\u{17b5}',
    '\u{180b}'..='\u{180f}',
    '\u{2800}'..='\u{2800}',
    '\u{3164}'..='\u{3164}',
    '\u{fe00}'..='\u{fe0d}',
    '\u{ffa0}'..='\u{ffa0}',
    '\u{e0100}'..='\u{e01ef}',
];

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

/// The text with every [hidden](is_hidden) character but a line break spelled out, in a form that
/// keeps JSON valid. It is for what a person must judge.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_spelled = |c: char| c != '\n' && is_hidden(c);
    if !text.contains(is_spelled) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        match is_spelled(c) {
            true => shown
                .extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => shown.push(c),
        }
    }
    shown.into()
}

/// Whether a character draws nothing, passes for a plain space, or reorders its neighbours.
pub fn is_hidden(c: char) -> bool {
    // The standard library knows what is printable. After a letter, it spares combining marks.
    let is_unprintable = || format!("a{c}").escape_debug().nth(1) == Some('\\');
    let is_blank = || BLANKS.iter().any(|range| range.contains(&c));
    c.is_control() || (!c.is_ascii() && (is_unprintable() || is_blank()))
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
    fn what_cannot_be_seen_is_spelled_out_once_and_letters_are_not() {
        let json = "\"שָׁלוֹם مرحبا é a\u{200b}\u{a0}\u{e0041}\\n\"\n";
        assert_eq!(visible(json), "\"שָׁלוֹם مرحبا é a\\u200b\\u00a0\\udb40\\udc41\\n\"\n");
        assert_eq!(visible(&visible(json)), visible(json));
        let read = |text: &str| serde_json::from_str::<String>(text).unwrap();
        assert_eq!(read(&visible(json)), read(json));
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
