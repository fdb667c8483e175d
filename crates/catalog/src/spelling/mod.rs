//! Comparing names that are spelt differently, and spelling a key in a JSON pointer.

mod near_miss;

use std::borrow::Cow;

pub use self::near_miss::Folded;

/// How alike two names must be for one to be suggested for the other, from 0 to 1.
const MIN_SIMILARITY: f64 = 0.8;
/// Likeness costs the product of two lengths, and a caller chooses one of them.
const MAX_COMPARED_CHARS: usize = 128;

/// A name without case and punctuation, so that `next_page` and `nextPage` are one.
pub fn fold(name: &str) -> String {
    folded_chars(name).collect()
}

fn folded_chars(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// The name to suggest in place of one that is wrong.
pub fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let start = |name: &str| String::from_iter(folded_chars(name).take(MAX_COMPARED_CHARS));
    let name = start(name);
    let scored = known.map(|known| (strsim::jaro_winkler(&name, &start(known)), known));
    let (similarity, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    // Two names of punctuation alone would count as equal.
    (similarity >= MIN_SIMILARITY && !name.is_empty()).then_some(nearest)
}

/// A key as one step of a JSON pointer.
pub fn pointer_step(key: &str) -> Cow<'_, str> {
    match key.contains(['~', '/']) {
        true => key.replace('~', "~0").replace('/', "~1").into(),
        false => key.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn folding_drops_case_and_punctuation_and_keeps_letters_of_any_script() {
        assert_eq!(["NOT_FOUND", "not-found", "$notFound"].map(fold), ["notfound"; 3]);
        assert_eq!(fold("Größe[页]"), "größe页");
    }

    #[test]
    fn only_a_name_that_is_alike_is_suggested() {
        let suggested = |name| nearest(name, ["base_url", "timeout", "*"].into_iter());
        assert_eq!(["Base-URL", "timout"].map(suggested), [Some("base_url"), Some("timeout")]);
        assert_eq!(["zebra", "?", ""].map(suggested), [None; 3]);
    }

    #[test]
    fn a_step_leads_back_to_its_key() {
        for key in ["plain", "a/b", "~1", "~/~", ""] {
            let pointer = format!("/{}", pointer_step(key));
            assert_eq!(json!({ key: 1 }).pointer(&pointer), Some(&json!(1)), "{key}");
        }
    }
}
