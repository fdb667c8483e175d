//! The tool that a mistyped name was probably meant to be.
//!
//! `spelling::nearest` suits a few short names. Tools come in thousands, and their names share long
//! starts, which that function would give too much weight.

/// Edit distance costs the product of two lengths, so it is measured for only this many names.
const SHORTLIST: usize = 32;

/// From 0 to 1.
const MIN_LIKENESS: f64 = 0.5;

pub(super) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let pairs = Pairs::of(name);
    let mut shortlist: Vec<_> = known.map(|it| (pairs.difference(&Pairs::of(it)), it)).collect();
    if shortlist.len() > SHORTLIST {
        shortlist.select_nth_unstable(SHORTLIST);
        shortlist.truncate(SHORTLIST);
    }
    (shortlist.into_iter())
        .map(|(_, known)| (strsim::normalized_levenshtein(name, known), known))
        .filter(|(likeness, _)| *likeness >= MIN_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)))
        .map(|(_, known)| known)
}

/// The pairs of neighbouring bytes in a name, hashed to 512 bits.
struct Pairs([u64; 8]);

impl Pairs {
    fn of(name: &str) -> Self {
        let (mut bits, mut previous) = ([0; 8], 0);
        for byte in name.bytes().chain([0]) {
            let bit = u32::from_be_bytes([0, 0, previous, byte]).wrapping_mul(0x9e37_79b1) >> 23;
            bits[bit as usize / 64] |= 1 << (bit % 64);
            previous = byte;
        }
        Self(bits)
    }

    fn difference(&self, other: &Self) -> u32 {
        self.0.iter().zip(other.0).map(|(a, b)| (a ^ b).count_ones()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_of_one_letter_is_found_among_thousands_of_like_names() {
        let mut rng = fastrand::Rng::with_seed(3);
        let words = ["users", "mail", "folders", "child", "messages", "drive", "items", "groups"];
        let mut name = || [(); 5].map(|()| words[rng.usize(..words.len())]).join("_");
        let known: Vec<_> = (0..3000).map(|_| name()).collect();
        for meant in &known[..60] {
            let mut typed = meant.clone();
            typed.remove(rng.usize(..typed.len()));
            assert_eq!(nearest(&typed, known.iter().map(String::as_str)), Some(meant.as_str()));
        }
        assert_eq!(nearest("zebra", known.iter().map(String::as_str)), None);
    }
}
