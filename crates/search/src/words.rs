//! Names and prose as comparable words.

use frostem::{Algorithm, Stemmer};

/// Splits at punctuation and where the case changes, as in `getHTTPProxy`. Each character of a
/// script that is written without spaces is a word.
pub(crate) fn split(mut text: &str) -> impl Iterator<Item = &str> {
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
            let is_unspaced = stands_alone(character) || stands_alone(previous);
            if !character.is_alphanumeric() || is_hump || is_unspaced {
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
pub(crate) fn stem(word: &str) -> String {
    // The stemmer would leave `vms` whole.
    match &word[..word.len() - usize::from(is_plural(word))] {
        // As `set`, it would match every tool that has that verb.
        noun @ "setting" => noun.to_owned(),
        singular => Stemmer::new(Algorithm::English).stem(singular).into_owned(),
    }
}

pub(crate) fn is_plural(word: &str) -> bool {
    word.len() > 2
        && word.ends_with('s')
        && !["ss", "us", "is", "news"].iter().any(|end| word.ends_with(end))
}
