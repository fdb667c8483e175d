//! Signs that a text which cannot be read as JSON holds a masked field.

use memchr::memmem;

/// A table's headings may follow a title, or Excel's `sep=`.
const HEADING_LINES: usize = 3;

const COMPLAINTS: [&str; 14] = [
    "can't", "cannot", "ensure", "enter", "expected", "field", "has", "invalid", "is", "may",
    "missing", "must", "should", "this",
];

/// Whether it starts as an object with a key does, alone or in an array.
pub(super) fn claims_to_be_json(text: &[u8]) -> bool {
    let mut signs =
        text.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&it| it == b'[');
    (signs.next(), signs.next()) == (Some(&b'{'), Some(&b'"'))
}

/// Whether the path's last key stands in quotes before a colon, as in JSON or a Python dict.
pub(super) fn has_quoted_key(text: &[u8], path: &str) -> bool {
    has_key(text, path, |_, after| matches!(without_quote(after), (true, [b':', ..])))
}

/// Whether the path's last key stands as the name of a field, in any case: in anything like JSON,
/// in YAML, a form or XML, or as the heading of a column.
pub(super) fn has_field(text: &[u8], path: &str) -> bool {
    let (text, path) = (text.to_ascii_lowercase(), path.to_ascii_lowercase());
    let line_ends = memchr::memchr_iter(b'\n', text.trim_ascii_end());
    let headings_end = line_ends.take(HEADING_LINES).last().unwrap_or(0);
    has_key(&text, &path, |before, after| {
        let is_tag = match after.first() {
            Some(b'>') => before.ends_with(b"</") || before.ends_with(b":"),
            Some(b' ' | b'/') => before.ends_with(b"<"),
            _ => false,
        };
        let (is_quoted, rest) = without_quote(after);
        let sides = [without_marks(before.iter().rev()), without_marks(rest.iter())];
        // In "enter your email: it fails" it only ends a phrase.
        let follows_word = sides[0].is_some_and(|byte| byte.is_ascii_alphanumeric());
        let is_between =
            |signs: &[u8]| sides.iter().all(|it| it.is_none_or(|it| signs.contains(&it)));
        is_tag
            || sides[1] == Some(b'=')
            || (sides[1] == Some(b':') && (is_quoted || !follows_word))
            || sides == [Some(b'|'); 2]
            || (before.len() < headings_end && is_between(b",;\t|\r\n"))
    })
}

/// Whether a text says what is wrong with a field, as "is required" does, and so is not its value.
pub(super) fn is_complaint(text: &str) -> bool {
    let first = text.trim_start().split_once(' ').map(|(word, _)| word.to_ascii_lowercase());
    first.is_some_and(|word| COMPLAINTS.contains(&word.as_str()))
}

/// The next byte that is no space, quote or mark of Markdown.
fn without_marks<'t>(mut bytes: impl Iterator<Item = &'t u8>) -> Option<u8> {
    bytes.find(|byte| !b" \"'*`".contains(byte)).copied()
}

/// Whether every key of the path is a word in the text, the last one with the right text around it.
fn has_key(text: &[u8], path: &str, fits: impl Fn(&[u8], &[u8]) -> bool) -> bool {
    // Clients see a top-level array under `result`, and a mask may be written that way.
    let mut keys = path.strip_prefix("result.").unwrap_or(path).rsplit('.');
    keys.next().is_some_and(|last| words(text, last).any(|(before, after)| fits(before, after)))
        && keys.all(|key| words(text, key).next().is_some())
}

/// What comes before and after each place where the key is a whole word.
fn words<'t>(text: &'t [u8], key: &'t str) -> impl Iterator<Item = (&'t [u8], &'t [u8])> {
    let in_word =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    let places = memmem::find_iter(text, key).map(|at| (&text[..at], &text[at + key.len()..]));
    places.filter(move |(before, after)| !in_word(before.last()) && !in_word(after.first()))
}

/// Passes over a closing quote, however escaped, and spaces. Says whether there was a quote.
fn without_quote(after: &[u8]) -> (bool, &[u8]) {
    let bare = &after[after.iter().take_while(|&&byte| byte == b'\\').count()..];
    let quotes: [&[u8]; 6] = [b"\"", b"'", b"&quot;", b"&#34;", b"&#39;", b"u0022"];
    let rest = quotes.iter().find_map(|quote| bare.strip_prefix(*quote));
    let spaces = rest.unwrap_or(after).iter().take_while(|&&byte| byte == b' ').count();
    (rest.is_some(), &rest.unwrap_or(after)[spaces..])
}
