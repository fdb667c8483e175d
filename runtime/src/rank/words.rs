//! Names and prose as comparable words.

/// Splits at punctuation and where the case changes, as in `getHTTPProxy`. Each character of a
/// script that is written without spaces is a word.
pub(super) fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut characters = text.char_indices();
        let (_, mut previous) = characters.next()?;
        let mut end = text.len();
        for (at, character) in characters {
            let rest = &text[at + character.len_utf8()..];
            // The `s` of `IDs` starts no word.
            let starts_word = || rest.chars().take(2).filter(|c| c.is_lowercase()).count() == 2;
            let is_hump = character.is_uppercase() && (previous.is_lowercase() || starts_word());
            if !character.is_alphanumeric()
                || is_hump
                || stands_alone(character)
                || stands_alone(previous)
            {
                end = at;
                break;
            }
            previous = character;
        }
        let word;
        (word, text) = text.split_at(end);
        Some(word)
    })
}

fn stands_alone(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{9fff}')
}

/// A lower-case word without its English ending, so that `merged`, `merges` and `merge` are one.
pub(super) fn stem(word: &str) -> String {
    let mut stem = word[..word.len() - usize::from(is_plural(word))].to_owned();
    let has_vowel = |text: &str| text.len() > 2 && text.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    // Settings are not what is being set.
    let ending = ["ing", "ed"].into_iter().find_map(|ending| stem.strip_suffix(ending));
    if let Some(root) = ending.filter(|root| has_vowel(root) && !word.starts_with("setting")) {
        stem.truncate(root.len());
    }
    if stem.len() > 3 && stem.ends_with('e') {
        stem.pop();
    }
    match stem.as_bytes() {
        [_, _, .., a, b] if a == b && a.is_ascii_alphabetic() => _ = stem.pop(),
        [_, _, .., b'y'] => stem.replace_range(stem.len() - 1.., "i"),
        _ => {}
    }
    stem
}

pub(super) fn is_plural(word: &str) -> bool {
    word.len() > 2
        && word.ends_with('s')
        && !["ss", "us", "is"].iter().any(|end| word.ends_with(end))
}
