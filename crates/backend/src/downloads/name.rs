//! The name that a backend gives a file, made safe to use as one.

use encoding_rs::{Encoding, UTF_8};
use mcpgen_core::text::{Length, head, split_unquoted};
use percent_encoding::percent_decode_str;

/// With a number and an extension, a name stays under the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 16;

/// Windows takes these for devices, whatever their extension, and the last two with any digit.
const DEVICES: [&str; 6] = ["aux", "con", "nul", "prn", "com", "lpt"];

/// The file name in a `Content-Disposition` (RFC 6266), as it was sent.
pub(crate) fn stated(disposition: &str) -> Option<String> {
    let parameter = |wanted: &str| {
        let mut pairs = split_unquoted(disposition, ';').filter_map(|it| it.split_once('='));
        pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|it| it.1.trim())
    };
    // As in `UTF-8'en'caf%C3%A9.pdf`.
    let extended = parameter("filename*").and_then(|value| {
        let (charset, rest) = value.trim_matches('"').split_once('\'')?;
        let bytes = Vec::from_iter(percent_decode_str(rest.split_once('\'')?.1));
        Some(Encoding::for_label(charset.as_bytes()).unwrap_or(UTF_8).decode(&bytes).0.into_owned())
    });
    let plain = || {
        let value = parameter("filename")?;
        let quoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Some(quoted.unwrap_or(value).replace("\\\"", "\""))
    };
    extended.or_else(plain).filter(|name| !name.is_empty())
}

/// A name that is one plain, visible file on any system, if anything is left of this one.
pub fn safe_name(name: &str) -> Option<String> {
    let last = name.rsplit(['/', '\\']).next()?;
    let is_plain = |c: char| c.is_alphanumeric() || " .-_+,=@()[]".contains(c);
    let plain = last.replace(|c| !is_plain(c), "_");
    // A leading dot hides a file, and a leading dash makes it a flag.
    let (stem, extension) =
        split(plain.trim_start_matches([' ', '.', '-']).trim_end_matches([' ', '.']));
    let word = stem.split('.').next()?.trim_end().trim_end_matches(char::is_numeric);
    let guard = if DEVICES.iter().any(|it| it.eq_ignore_ascii_case(word)) { "_" } else { "" };
    let stem = head(stem, Length::Bytes(MAX_STEM_BYTES)).trim_end_matches([' ', '.']);
    (!stem.is_empty()).then(|| format!("{guard}{stem}{extension}"))
}

/// The name before its extension, and that with its dot. `.tar.gz` counts as one.
pub(super) fn split(name: &str) -> (&str, &str) {
    let dot = name.rfind('.').filter(|dot| name.len() - dot <= MAX_EXTENSION_BYTES);
    let stem = &name[..dot.unwrap_or(name.len())];
    name.split_at(stem.strip_suffix(".tar").unwrap_or(stem).len())
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use super::*;

    #[test]
    fn a_name_is_read_in_each_of_its_forms() {
        for (header, wanted) in [
            ("attachment; filename=a.pdf", Some("a.pdf")),
            (r#"inline; FileName="a; \"b\".pdf"; size=3"#, Some(r#"a; "b".pdf"#)),
            ("attachment; filename=e.pdf; filename*=UTF-8''%C3%A9.pdf", Some("é.pdf")),
            ("attachment; filename*=iso-8859-1'fr'%E9.pdf", Some("é.pdf")),
            (r#"attachment; filename="""#, None),
            ("attachment", None),
        ] {
            assert_eq!(stated(header).as_deref(), wanted, "{header}");
        }
    }

    #[test]
    fn a_safe_name_is_one_visible_file() {
        for (name, wanted) in [
            ("Größe (2).tar.gz", Some("Größe (2).tar.gz")),
            ("../../.bashrc", Some("bashrc")),
            (r"C:\temp\a:b$(c).txt. ", Some("a_b_(c).txt")),
            ("COM1.txt", Some("_COM1.txt")),
            ("-rf", Some("rf")),
            ("a/..", None),
        ] {
            assert_eq!(safe_name(name).as_deref(), wanted, "{name}");
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["..", ".", "/", "\\", "\0", " ", "a", ".tar", "\u{202e}", &"é".repeat(90)];
        for _ in 0..2000 {
            let name = String::from_iter((0..rng.u8(..8)).map(|_| pieces[rng.usize(..10)]));
            let Some(safe) = safe_name(&name) else { continue };
            let parts = Vec::from_iter(Path::new(&safe).components());
            assert!(matches!(parts[..], [Component::Normal(_)]), "{safe:?}");
            assert!(safe.len() < 240 && !safe.starts_with('.') && !safe.contains('\0'), "{safe:?}");
        }
    }
}
