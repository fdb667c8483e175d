//! Names that are so alike that one is a slip for the other.

use super::MAX_COMPARED_CHARS;

// The letters that the longer of two names needs for one edit to count as a slip. Shorter words
// are often one edit apart, most of all by a replaced letter: `state` and `stage`.
const MIN_FOR_A_SWAP: usize = 4;
const MIN_FOR_A_MISSING_LETTER: usize = 5;
const MIN_FOR_A_REPLACED_LETTER: usize = 7;

/// A name without its case and its separators.
pub struct Folded(String);

impl Folded {
    /// Other punctuation stays, so `id[]` is not `id`.
    pub fn new(name: &str) -> Self {
        let start = String::from_iter(name.chars().take(MAX_COMPARED_CHARS));
        Self(start.to_lowercase().replace(['_', '-', ' ', '.', '$'], ""))
    }

    /// Much stricter than [`nearest`](super::nearest), for where a wrong guess does harm. Opposites
    /// such as `lock` and `unlock` are near, and neither is a slip for the other.
    pub fn is_near_miss_of(&self, other: &Self) -> bool {
        let (a, b) = (self.0.as_str(), other.0.as_str());
        let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        !short.is_empty() && (short == long || is_plural(long, short) || is_typo(short, long))
    }
}

fn is_plural(plural: &str, singular: &str) -> bool {
    let is_regular = matches!(plural.strip_prefix(singular), Some("s" | "es"));
    let stems = plural.strip_suffix("ies").zip(singular.strip_suffix('y'));
    singular.len() > 1 && (is_regular || stems.is_some_and(|(a, b)| a == b))
}

/// One letter is missing, replaced, or swapped with its neighbour. A digit is no letter: `line2`
/// is not a slip for `line1`.
fn is_typo(short: &str, long: &str) -> bool {
    let same = short.bytes().zip(long.bytes()).take_while(|(a, b)| a == b).count();
    let letters = |bytes: &[u8]| bytes.iter().all(u8::is_ascii_alphabetic);
    let needed = match (&short.as_bytes()[same..], &long.as_bytes()[same..]) {
        (rest, &[a, ref other @ ..]) if rest == other && letters(&[a]) => MIN_FOR_A_MISSING_LETTER,
        (&[a, ref rest @ ..], &[b, ref other @ ..]) if rest == other && letters(&[a, b]) => {
            MIN_FOR_A_REPLACED_LETTER
        }
        (&[a, b, ref rest @ ..], &[c, d, ref other @ ..])
            if (a, b, rest) == (d, c, other) && letters(&[a, b]) =>
        {
            MIN_FOR_A_SWAP
        }
        _ => return false,
    };
    long.len() >= needed
}
