//! Half of a surrogate pair, which JavaScript writes when it cuts a text in the middle of an emoji.
//! JSON's grammar allows the escape, but it is no character, and strict parsers refuse it.

use memchr::{memchr, memmem};

/// The length of an escape such as `\ud83d`.
const ESCAPE: usize = 6;

/// Turns each escape of half a pair into that of U+FFFD, which is as long.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let mut from = 0;
    while let Some(at) = next_lone_surrogate(json, from) {
        from = at + ESCAPE;
        json[at..from].copy_from_slice(br"\ufffd");
    }
}

/// As [`replace_lone_surrogates`], for a string.
pub fn without_lone_surrogates(json: String) -> String {
    if next_lone_surrogate(json.as_bytes(), 0).is_none() {
        return json;
    }
    let mut bytes = json.into_bytes();
    replace_lone_surrogates(&mut bytes);
    String::from_utf8(bytes).expect("only ASCII was replaced")
}

fn next_lone_surrogate(json: &[u8], from: usize) -> Option<usize> {
    // Most texts have no escape, and setting up the search costs more than reading a short one.
    let from = from + memchr(b'\\', &json[from..])?;
    let mut pair_end = 0;
    memmem::find_iter(&json[from..], br"\u").map(|at| from + at).find(|&at| {
        let Some(unit @ 0xd800..=0xdfff) = code_unit(json, at) else { return false };
        let backslashes = json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if at < pair_end || backslashes % 2 == 1 {
            return false;
        }
        let is_pair =
            unit < 0xdc00 && matches!(code_unit(json, at + ESCAPE), Some(0xdc00..=0xdfff));
        if is_pair {
            pair_end = at + 2 * ESCAPE;
        }
        !is_pair
    })
}

fn code_unit(json: &[u8], at: usize) -> Option<u32> {
    let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_utf16_reads_as_its_lossy_decoding() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let (mut json, mut units) = (String::new(), Vec::new());
            for _ in 0..rng.usize(..7) {
                let unit = rng.choice([0xd83d, 0xdbff, 0xdc00, 0xde00, 0xd7ff, 0xe000]).unwrap();
                let (written, meant) = match rng.u8(..6) {
                    0 => (r"\\".into(), vec![u16::from(b'\\')]),
                    1 => ("ud83d".into(), "ud83d".encode_utf16().collect()),
                    2 => (format!(r"\u{unit:04X}"), vec![unit]),
                    _ => (format!(r"\u{unit:04x}"), vec![unit]),
                };
                json += &written;
                units.extend(meant);
            }
            let read = serde_json::from_str(&without_lone_surrogates(format!("\"{json}\"")));
            assert_eq!(read.ok(), Some(String::from_utf16_lossy(&units)), "{json}");
        }
    }
}
