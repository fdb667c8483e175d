//! A backend's Markdown as the lines of a doc comment.
//!
//! Only paragraphs, flat lists, code spans, web links and `text` fences come out. So nothing in a
//! description can become a doctest, a link to an item, or HTML in the reader's browser.

use std::iter::Peekable;

/// With `/// ` and an indent, lines stay within rustfmt's 100 columns.
const WIDTH: usize = 88;
/// No code span or link is looked for beyond this many bytes, which keeps the work linear.
const LOOKAHEAD: usize = 600;

/// The HTML that descriptions commonly use, and the Markdown for each opening and closing tag.
const TAGS: &[(&str, &str, &str)] = &[
    ("p", "\n\n", "\n\n"),
    ("br", "\n", ""),
    ("ul", "\n\n", "\n\n"),
    ("ol", "\n\n", "\n\n"),
    ("li", "\n- ", ""),
    ("code", "`", "`"),
    ("strong", "**", "**"),
    ("b", "**", "**"),
    ("em", "*", "*"),
    ("a", "", ""),
];

pub(super) fn lines(markdown: &str) -> Vec<String> {
    let text = printable(markdown);
    let text = if text.contains("</") || text.contains("<br") { without_tags(&text) } else { text };
    let mut source = text.lines().peekable();
    let mut lines = Vec::new();
    let mut in_list = false;
    while let Some(line) = source.next() {
        let line = line.trim();
        if line.is_empty() {
            continue;
        }
        let marker = list_marker(line);
        let continues_list = std::mem::replace(&mut in_list, marker.is_some()) && in_list;
        if !lines.is_empty() && !continues_list {
            lines.push(String::new());
        }
        if let Some(fence) = fence(line) {
            let code = source.by_ref().take_while(|line| !line.trim().starts_with(fence));
            lines.extend(verbatim(code.collect()));
        } else if line.starts_with('|') {
            let rows = std::iter::from_fn(|| source.next_if(|row| row.trim().starts_with('|')));
            lines.extend(verbatim([line].into_iter().chain(rows.map(str::trim)).collect()));
        } else if let Some(heading) = heading(line) {
            lines.extend(wrapped("", &format!("**{}**", inline(heading))));
        } else {
            let marker = marker.unwrap_or_default();
            lines.extend(wrapped(marker, &inline(&paragraph(&line[marker.len()..], &mut source))));
        }
    }
    lines
}

/// Drops the characters that are invisible or that reorder the text around them.
fn printable(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\t', "    ");
    let shown = text.chars().filter_map(|c| match c {
        '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => None,
        '\u{2060}'..='\u{2069}' | '\u{feff}' => None,
        c => (!c.is_control()).then_some(c),
    });
    shown.collect()
}

fn without_tags(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let replaced = piece.split_once('>').and_then(|(tag, after)| {
            let name = tag.trim_start_matches('/').split([' ', '/']).next()?;
            let (_, opening, closing) = TAGS.iter().find(|(known, ..)| *known == name)?;
            Some([if tag.starts_with('/') { *closing } else { *opening }, after])
        });
        text.extend(replaced.unwrap_or(["<", piece]));
    }
    text
}

fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (fence, language) = line.split_at(run_of(mark, line));
    (fence.len() >= 3 && !language.contains(mark)).then_some(fence)
}

fn heading(line: &str) -> Option<&str> {
    line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ').map(str::trim)
}

fn list_marker(line: &str) -> Option<&str> {
    let (mark, _) = line.split_once(' ')?;
    (matches!(mark, "-" | "*" | "+") || is_ordinal(mark) && mark.len() <= 3)
        .then(|| &line[..=mark.len()])
}

fn is_ordinal(word: &str) -> bool {
    let digits = word.strip_suffix(['.', ')']).unwrap_or_default();
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn run_of(mark: char, text: &str) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

/// Joins the lines up to the next block, without the marks of a quotation.
fn paragraph<'a>(first: &'a str, rest: &mut Peekable<impl Iterator<Item = &'a str>>) -> String {
    let continues = |line: &&str| {
        let line = line.trim();
        let block = list_marker(line).or(fence(line)).or(heading(line));
        !line.is_empty() && !line.starts_with('|') && block.is_none()
    };
    let lines = [first].into_iter().chain(std::iter::from_fn(|| rest.next_if(continues)));
    let words = lines.flat_map(|line| line.trim().trim_start_matches("> ").split_whitespace());
    // GitHub's alerts, such as `[!NOTE]`, mean nothing to rustdoc.
    let alert = |word: &str| Some(format!("{}:", word.strip_prefix("[!")?.strip_suffix(']')?));
    Vec::from_iter(words.map(|word| alert(word).unwrap_or_else(|| word.to_owned()))).join(" ")
}

fn verbatim(code: Vec<&str>) -> Vec<String> {
    let runs = code.iter().map(|line| run_of('`', line.trim_start()));
    let fence = "`".repeat(runs.max().unwrap_or(0).max(2) + 1);
    let body = code.into_iter().map(|line| line.trim_end().to_owned());
    [format!("{fence}text")].into_iter().chain(body).chain([fence]).collect()
}

/// Keeps code spans and web links, and escapes whatever else could be markup.
fn inline(text: &str) -> String {
    let mut safe = String::new();
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let ahead = || {
            let end = (0..=LOOKAHEAD.min(rest.len())).rfind(|&end| rest.is_char_boundary(end));
            &rest[..end.unwrap_or(0)]
        };
        let kept = match c {
            '`' => code_span(ahead()),
            '[' => link(ahead()),
            '<' | 'h' => address(rest),
            '\\' => escape(rest),
            _ => None,
        };
        // An exclamation mark would turn a link into an image, which the browser would fetch.
        let is_markup = matches!(c, '`' | '[' | ']' | '<' | '\\') || rest.starts_with("![");
        let length = match kept {
            Some((length, markup)) => {
                // Two code spans that touch would be read as one with other delimiters.
                safe.extend((safe.ends_with('`') && markup.starts_with('`')).then_some(' '));
                safe += &markup;
                length
            }
            None => {
                safe.extend(is_markup.then_some('\\').into_iter().chain([c]));
                c.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    safe
}

fn escape(text: &str) -> Option<(usize, String)> {
    let pair = text.get(..2).filter(|pair| pair.ends_with(|c: char| c.is_ascii_punctuation()))?;
    Some((pair.len(), pair.to_owned()))
}

/// The length of the code span that starts the text, and the span with single backticks.
fn code_span(text: &str) -> Option<(usize, String)> {
    let ticks = run_of('`', text);
    let (code, after) = text[ticks..].split_at(text[ticks..].find('`')?);
    (run_of('`', after) == ticks).then(|| (code.len() + 2 * ticks, format!("`{code}`")))
}

/// A link to the web stays one. Any other has nowhere to lead from here, and leaves its text.
fn link(text: &str) -> Option<(usize, String)> {
    let (label, after) = text[1..].split_at(text[1..].find(['[', ']'])?);
    let (target, _) = after.strip_prefix("](")?.split_once(')')?;
    let length = label.len() + target.len() + "[]()".len();
    let on_the_web = !target.is_empty() && url(target) == Some(target);
    // Links do not nest, so a label that is itself an address is link enough.
    let linked = on_the_web && !label.contains("://");
    Some((length, if linked { format!("[{}]({target})", inline(label)) } else { inline(label) }))
}

/// A URL that stands alone, in the angle brackets that make it a link.
fn address(text: &str) -> Option<(usize, String)> {
    let bracketed = text.strip_prefix('<');
    let url = url(bracketed.unwrap_or(text))?;
    let brackets = match bracketed {
        Some(inner) => inner[url.len()..].starts_with('>').then_some(2)?,
        None => 0,
    };
    Some((url.len() + brackets, format!("<{url}>")))
}

fn url(text: &str) -> Option<&str> {
    if !text.starts_with("http://") && !text.starts_with("https://") {
        return None;
    }
    let end = text.find(|c: char| c.is_whitespace() || "<>[]()`\"\\|".contains(c));
    Some(text[..end.unwrap_or(text.len())].trim_end_matches(['.', ',', ';', ':', '!', '?', '\'']))
}

/// Wraps a paragraph or a list item. No line starts with what would open another kind of block.
fn wrapped(marker: &str, text: &str) -> Vec<String> {
    let opens_block = |word: &str| {
        let is_emphasis = word.starts_with(['*', '_']) && word.contains(char::is_alphanumeric);
        word.starts_with(['-', '+', '*', '_', '>', '#', '=', '~', '|', ':']) && !is_emphasis
            || is_ordinal(word)
            // These are unescaped only inside a code span, which does not protect a line's start.
            || word.starts_with("[^")
            || word.starts_with('<') && address(word).is_none()
    };
    let mut lines = Vec::new();
    let mut line = marker.to_owned();
    let mut width = marker.len();
    for (index, word) in text.split_whitespace().enumerate() {
        let length = word.chars().count();
        if index == 0 && opens_block(word) {
            let (digits, mark) = word.split_at(if is_ordinal(word) { word.len() - 1 } else { 0 });
            line.extend([digits, "\\", mark]);
        } else if index == 0 {
            line += word;
        } else if width + length > WIDTH && !opens_block(word) {
            lines.push(std::mem::replace(&mut line, " ".repeat(marker.len()) + word));
            width = marker.len();
        } else {
            line.extend([" ", word]);
        }
        width += length + 1;
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_kept_only_where_it_is_harmless() {
        for (markdown, expected) in [
            ("one\r\ntwo\n\n\n    indented();", "one two\n\nindented();"),
            ("```rust\n  exit(1);\n```\nafter", "```text\n  exit(1);\n```\n\nafter"),
            ("~~~\n```\nunclosed", "````text\n```\nunclosed\n````"),
            ("> ```\n> quoted()\n> ```", "` quoted() `"),
            ("Use:\n- a\nb\n  * c", "Use:\n\n- a b\n* c"),
            ("> [!NOTE]\n> Slow.", "NOTE: Slow."),
            ("- - nested", "- \\- nested"),
            ("# Title\n|a|b|\n|-|-|", "**Title**\n\n```text\n|a|b|\n|-|-|\n```"),
            ("a[0] <script> `v[0]<T>` `", "a\\[0\\] \\<script> `v[0]<T>` \\`"),
            ("<p>Set <code>x</code>.</p>", "Set `x`."),
            ("[a](https://a.test/b) [c](/d) [e](javascript:f)", "[a](https://a.test/b) c e"),
            ("![a](https://a.test/b)", "\\![a](https://a.test/b)"),
            ("See https://a.test/b. <http://c.test>", "See <https://a.test/b>. <http://c.test>"),
            ("a\u{202e}b\u{0}c\rd", "abc d"),
        ] {
            assert_eq!(lines(markdown).join("\n"), expected, "from {markdown:?}");
        }
    }

    #[test]
    fn a_wrapped_item_continues_under_its_text() {
        let lines = lines(&format!("1. {}", "word - ".repeat(20)));
        assert_eq!(lines.len(), 2);
        assert!(lines[1].starts_with("   word"), "{lines:?}");
    }

    #[test]
    fn code_blocks_are_always_closed_text_fences() {
        let pieces = [
            "```",
            "````",
            "~~~",
            "`",
            "\n",
            "\n\n",
            "    ",
            "\t",
            "- ",
            "1. ",
            "> ",
            "# ",
            "|",
            "[",
            "](",
            ")",
            "\\",
            "<p>",
            " <script>",
            "</code>",
            "é",
            "word ",
            "https://a.test/long/enough ",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let markdown: String = (0..40).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let mut open = None;
            for line in lines(&markdown) {
                let text = line.trim_start();
                let ticks = run_of('`', text);
                match open {
                    Some(length) if ticks >= length => open = None,
                    Some(_) => {}
                    None if ticks >= 3 && line[ticks..] == *"text" => open = Some(ticks),
                    None => {
                        let text =
                            text.strip_prefix(list_marker(text).unwrap_or_default()).unwrap();
                        let opens =
                            ["```", "~~~", ">", " ", "<script"].iter().any(|m| text.starts_with(m));
                        assert!(!opens && !line.starts_with("     "), "{line:?} from {markdown:?}");
                    }
                }
            }
            assert_eq!(open, None, "from {markdown:?}");
        }
    }
}
