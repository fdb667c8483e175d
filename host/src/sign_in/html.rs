//! Markup, into which a text can get only as text.

use mcpgen_core::text::is_hidden;

#[derive(Default)]
pub(super) struct Markup(String);

impl Markup {
    /// Fills each `{}` of a template, which only our own source can be, with the next part.
    pub(super) fn new<const N: usize>(template: &'static str, parts: [Markup; N]) -> Self {
        debug_assert_eq!(template.matches("{}").count(), N, "{template}");
        let parts = parts.iter().map(|part| part.0.as_str()).chain([""]);
        Self(template.split("{}").zip(parts).flat_map(<[_; 2]>::from).collect())
    }

    pub(super) fn into_string(self) -> String {
        self.0
    }
}

impl FromIterator<Markup> for Markup {
    fn from_iter<I: IntoIterator<Item = Markup>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// For a person to read. What could hide, or reorder its neighbours, shows as a mark.
pub(super) fn text(text: &str) -> Markup {
    value(&text.replace(is_hidden, "\u{fffd}"))
}

/// For an attribute in quotes, from which the browser gets it back unchanged.
pub(super) fn value(text: &str) -> Markup {
    let escape = |c| match c {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", c as u32),
        _ => c.to_string(),
    };
    Markup(text.chars().map(escape).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_neither_markup_nor_a_template() {
        let filled = Markup::new("<p title=\"{}\">{}</p>", [value("\"{}'"), text("<b>&")]);
        assert_eq!(filled.0, "<p title=\"&#34;{}&#39;\">&#60;b&#62;&#38;</p>");
    }

    #[test]
    fn what_hides_or_reorders_is_marked_and_other_scripts_are_kept() {
        for hidden in
            "\n\u{ad}\u{61c}\u{200b}\u{200f}\u{202e}\u{2066}\u{3164}\u{feff}\u{e0041}".chars()
        {
            assert_eq!(text(&format!("a{hidden}b")).0, "a\u{fffd}b", "{hidden:?}");
        }
        let kept = "Zoë e\u{301} עברית हिन्दी 日本語 🙂 a\\b";
        assert_eq!(text(kept).0, kept);
    }
}
