//! Any text as a Rust identifier.
//!
//! Identifiers are ASCII: others would bring normalization and the lints on confusable letters.

use std::collections::{HashMap, HashSet};

/// Names are cut here, which also keeps a module's within what file systems allow.
const MAX_CHARS: usize = 120;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while \
    yield crate self super Self";

/// `photoUrls` as `photo_urls`. The prefix goes before a leading digit.
pub(super) fn snake(text: &str, prefix: &str) -> String {
    let mut name = words(text).join("_");
    name.truncate(MAX_CHARS);
    if starts_with_digit(&name) { format!("{prefix}_{name}") } else { name }
}

/// `photo-urls` as `PhotoUrls`. The prefix goes before a leading digit.
pub(super) fn pascal(text: &str, prefix: &str) -> String {
    let capitalized = words(text).into_iter().map(|mut word| {
        word[..1].make_ascii_uppercase();
        word
    });
    let name = capitalized.fold(String::new(), |name, word| joined(&name, &word));
    if starts_with_digit(&name) { format!("{prefix}{name}") } else { name }
}

/// Two names in Pascal case as one. Digits are kept apart, so that `1.25` is not `12.5`.
pub(super) fn joined(head: &str, tail: &str) -> String {
    let digits_meet = head.ends_with(|c: char| c.is_ascii_digit()) && starts_with_digit(tail);
    let mut name = [head, if digits_meet { "_" } else { "" }, tail].concat();
    name.truncate(MAX_CHARS);
    name.trim_end_matches('_').to_owned()
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// At least one word, each in lower-case ASCII.
fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().take(MAX_CHARS).map(unaccented).collect();
    let wordless = !letters.iter().any(|c| c.is_alphanumeric());
    let mut spaced = String::new();
    for (index, &c) in letters.iter().enumerate() {
        if c.is_ascii_alphanumeric() {
            spaced.extend(starts_word(&letters, index).then_some(' '));
            spaced.push(c.to_ascii_lowercase());
        } else if let Some(word) = symbol(c).filter(|_| wordless || is_sign(&letters, index)) {
            spaced.extend([" ", word, " "]);
        } else if c.is_alphanumeric() || wordless {
            spaced += &format!(" u{:x} ", u32::from(c));
        } else {
            spaced.push(' ');
        }
    }
    let spaced = if spaced.is_empty() { "empty" } else { &spaced };
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// At the `U` of `photoUrl` and the `S` of `HTTPServer`, but not at the `D` of `IDs`.
fn starts_word(letters: &[char], index: usize) -> bool {
    let is = |offset: usize, test: fn(&char) -> bool| letters.get(index + offset).is_some_and(test);
    let plural = is(1, |c| *c == 's') && !is(2, char::is_ascii_lowercase);
    let ends_capitals = is(1, char::is_ascii_lowercase) && !plural;
    let after_lower = letters[..index].iter().rfind(|c| !c.is_ascii_digit());
    letters[index].is_ascii_uppercase()
        && (ends_capitals || after_lower.is_some_and(char::is_ascii_lowercase))
}

/// Whether a symbol is what tells a name from its neighbours, as in `+1`, `-created` and `size>`.
fn is_sign(letters: &[char], index: usize) -> bool {
    match letters[index] {
        '-' => index == 0,
        '+' | '*' | '#' => index == 0 || letters[index..].iter().all(|c| !c.is_alphanumeric()),
        c => matches!(c, '<' | '>' | '='),
    }
}

fn symbol(c: char) -> Option<&'static str> {
    Some(match c {
        '+' => "plus",
        '-' => "minus",
        '*' => "star",
        '/' => "slash",
        '<' => "lt",
        '>' => "gt",
        '=' => "eq",
        '!' => "not",
        '~' => "tilde",
        '#' => "hash",
        '%' => "percent",
        '&' => "and",
        '|' => "pipe",
        '.' => "dot",
        ',' => "comma",
        ';' => "semicolon",
        ':' => "colon",
        '_' => "underscore",
        ' ' => "space",
        _ => return None,
    })
}

fn unaccented(c: char) -> char {
    const ACCENTED: &str = "àáâãäåçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ";
    const PLAIN: &str = "aaaaaaceeeeiiiinoooooouuuuyysAAAAAACEEEEIIIINOOOOOOUUUUY";
    if c.is_ascii() {
        return c;
    }
    ACCENTED.chars().zip(PLAIN.chars()).find(|(accented, _)| *accented == c).map_or(c, |p| p.1)
}

pub(super) fn is_keyword(name: &str) -> bool {
    name.len() <= "continue".len() && KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Makes names distinct. Of those that want one name the first gets it and the others a number,
/// which never takes a name that another wants. A `separator` goes before the number.
pub(super) fn distinct<'a>(names: impl IntoIterator<Item = &'a mut String>, separator: &str) {
    let mut taken = HashSet::new();
    let repeated: Vec<_> =
        names.into_iter().filter(|name| !taken.insert((*name).clone())).collect();
    let mut next_number = HashMap::new();
    for name in repeated {
        let number = next_number.entry(name.clone()).or_insert(2..);
        let stem = name.trim_end_matches('_');
        let separator = if stem.ends_with(|c: char| c.is_ascii_digit()) { "_" } else { separator };
        let mut numbered = number.map(|number: usize| format!("{stem}{separator}{number}"));
        *name = numbered.find(|numbered| taken.insert(numbered.clone())).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_words() {
        for (text, in_snake, in_pascal) in [
            ("photoUrls", "photo_urls", "PhotoUrls"),
            ("HTTPServer", "http_server", "HttpServer"),
            ("containerIDs", "container_ids", "ContainerIds"),
            ("X-Request-ID", "x_request_id", "XRequestId"),
            ("sha256Sum", "sha256_sum", "Sha256Sum"),
            ("2FA", "n_2fa", "N2fa"),
            ("1.25", "n_1_25", "N1_25"),
            ("-1", "minus_1", "Minus1"),
            ("c++", "c_plus_plus", "CPlusPlus"),
            (">=", "gt_eq", "GtEq"),
            ("", "empty", "Empty"),
            ("__", "underscore_underscore", "UnderscoreUnderscore"),
            ("créé", "cree", "Cree"),
            ("名", "u540d", "U540d"),
        ] {
            assert_eq!((&*snake(text, "n"), &*pascal(text, "N")), (in_snake, in_pascal));
        }
    }

    #[test]
    fn a_number_never_takes_a_wanted_name() {
        let mut names = ["a", "a", "a_2", "a"].map(str::to_owned);
        distinct(&mut names, "_");
        assert_eq!(names, ["a", "a_3", "a_2", "a_4"]);
    }
}
