//! Path templates, in the spellings of the routers that descriptions are derived from.

use indexmap::IndexMap;

use super::resource_name;

#[derive(Default)]
pub(super) struct Template {
    /// As [`mcpgen_catalog::HttpBinding::path`] has it.
    pub(super) path: String,
    pub(super) placeholders: IndexMap<String, Placeholder>,
    /// The query parameters that were written into the path, as in `/find?q={q}` or `/find{?q}`.
    pub(super) query: Vec<String>,
}

/// What the template says of one value.
#[derive(Default)]
pub(super) struct Placeholder {
    /// Whether it stands for several segments, as `{+name}` and `{name=a/*}` do.
    pub(super) is_greedy: bool,
    /// As [`mcpgen_catalog::Parameter::shape`] has it.
    pub(super) shape: Option<String>,
}

impl Template {
    pub(super) fn parse(text: &str) -> Self {
        let mut template = Self::default();
        let mut rest = text.trim();
        if !rest.starts_with('/') {
            template.path.push('/');
        }
        while let Some(start) = rest.find(['{', '}', '?', '#']) {
            template.path += &rest[..start];
            rest = &rest[start..];
            if rest.starts_with(['?', '#']) {
                break;
            }
            let Some(end) = closing_brace(rest) else {
                let (stray, after) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
                template.path += &escape_braces(stray);
                rest = after;
                break;
            };
            let starts_path = rest.len() == text.trim().len();
            template.add_expression(&rest[1..end]);
            rest = &rest[end + 1..];
            if let Some((_, first)) = template.placeholders.first_mut().filter(|_| starts_path) {
                first.shape = first.shape.take().or_else(|| resource_name::of_href(rest));
            }
        }
        template.add_ending(rest);
        template
    }

    fn add_expression(&mut self, expression: &str) {
        if let Some(names) = expression.strip_prefix(['?', '&']) {
            return self
                .query
                .extend(names.split(',').map(|name| name.trim_end_matches('*').into()));
        }
        let (name, rule) = match expression.split_once(['=', ':']) {
            // A colon may also be part of a name, as in `{scope:id}`.
            Some((_, rule)) if rule.chars().all(char::is_alphanumeric) && !is_converter(rule) => {
                (expression, "")
            }
            split => split.unwrap_or((expression, "")),
        };
        let bare = name.trim_matches(['+', '*', '?', ' ', '{', '}']);
        let bare =
            if bare.is_empty() { "path".into() } else { bare.replace(['{', '}', '?', '#'], "") };
        let is_greedy = name.contains(['+', '*'])
            || rule.contains('/') && !rule.contains("[^/")
            || matches!(rule, "**" | "path" | ".*" | ".+");
        self.path += &format!("{{{bare}}}");
        let shape = resource_name::of_rule(rule).or_else(|| resource_name::of_pattern(rule));
        self.placeholders.entry(bare).or_insert(Placeholder { is_greedy, shape });
    }

    /// Adds the last literal text, or the query and the fragment.
    fn add_ending(&mut self, ending: &str) {
        let (before, fragment) = ending.split_at(ending.find('#').unwrap_or(ending.len()));
        let (literal, query) = before.split_once('?').unwrap_or((before, ""));
        let (variable, fixed): (Vec<&str>, Vec<&str>) =
            query.split('&').filter(|pair| !pair.is_empty()).partition(|pair| pair.contains('{'));
        self.path += literal;
        if !fixed.is_empty() {
            self.path += &format!("?{}", escape_braces(&fixed.join("&")));
        }
        self.path += &escape_braces(fragment);
        let names = variable.iter().filter_map(|pair| pair.split('=').next());
        self.query.extend(names.map(|name| name.trim_matches(['{', '}']).to_owned()));
        // Routes that differ only in these must keep different addresses.
        if fragment.is_empty() && !variable.is_empty() {
            self.path += &format!("#{}", escape_braces(&self.query.join(",")));
        }
    }

    /// Turns the segment `:name` into a placeholder, for a name that is declared as one.
    pub(super) fn adopt(&mut self, name: &str) {
        let segment = format!("/:{name}");
        let ends = |end: &usize| {
            matches!(self.path[*end..].chars().next(), None | Some('/' | '?' | '#' | '.'))
        };
        let end =
            self.path.match_indices(&segment).map(|(start, _)| start + segment.len()).find(ends);
        if let Some(end) = end.filter(|_| !name.is_empty() && !name.contains(['{', '}'])) {
            self.path.replace_range(end - segment.len()..end, &format!("/{{{name}}}"));
            self.placeholders.entry(name.to_owned()).or_default();
        }
    }
}

fn is_converter(rule: &str) -> bool {
    matches!(rule, "int" | "long" | "guid" | "uuid" | "str" | "string" | "path" | "float" | "bool")
}

/// Where the brace that starts the text closes. A rule inside may have braces of its own.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(index),
            b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn escape_braces(text: &str) -> String {
    text.replace('{', "%7B").replace('}', "%7D")
}
