//! Patterns that pick tools, wherever a user names some.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use crate::{Effect, Operation};

/// Picks tools by name (`repo_*`), or by `tag:`, `path:`, `method:`, `effect:` or `role:`.
///
/// `*` stands for any text and `?` for one character, and case does not count. `effect:write`
/// includes destructive tools.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "json-schema", schemars(inline, with = "String", description = ""))]
pub struct Selector {
    facet: Facet,
    pattern: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Facet {
    Name,
    Tag,
    Path,
    Method,
    Effect,
    Role,
}

const PREFIXES: [(&str, Facet); 6] = [
    ("name", Facet::Name),
    ("tag", Facet::Tag),
    ("path", Facet::Path),
    ("method", Facet::Method),
    ("effect", Facet::Effect),
    ("role", Facet::Role),
];

/// What a selector can see of a tool.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    /// The name that it is served under, and the one that it had before any renaming.
    pub names: [&'a str; 2],
    /// Its tags.
    pub tags: &'a [String],
    /// Its HTTP method, or nothing.
    pub method: &'a str,
    /// Its route or function path, or nothing.
    pub path: &'a str,
    /// What it does to data.
    pub effect: Effect,
    /// The labels of its mount.
    pub roles: &'a [String],
}

impl Selector {
    /// Whether it picks this tool.
    pub fn matches(&self, subject: &Subject<'_>) -> bool {
        let fits = |text: &str| !text.is_empty() && glob(&self.pattern, text);
        match self.facet {
            Facet::Name => subject.names.into_iter().any(fits),
            Facet::Tag => subject.tags.iter().any(|tag| fits(tag)),
            Facet::Path => fits(subject.path),
            Facet::Method => fits(subject.method),
            Facet::Effect => {
                fits(subject.effect.as_str()) || (subject.effect != Effect::Read && fits("write"))
            }
            Facet::Role => subject.roles.iter().any(|role| fits(role)),
        }
    }

    /// Whether it names one tool.
    pub fn is_exact(&self) -> bool {
        self.facet == Facet::Name && !self.pattern.contains(['*', '?'])
    }
}

impl<'a> Subject<'a> {
    /// The subject with the name and the effect that rules give it. The effect is settled first,
    /// since selectors may ask for it.
    /// Later rules beat earlier ones, and an exact name beats a pattern.
    pub fn under<R>(
        mut self,
        rules: &'a [(Selector, R)],
        stated: impl Fn(&'a R) -> (Option<&'a str>, Option<Effect>),
    ) -> Self {
        let said = |subject: Self| {
            let mut picking: Vec<_> = rules.iter().filter(|(by, _)| by.matches(&subject)).collect();
            picking.sort_by_key(|(by, _)| by.is_exact());
            picking.into_iter().rev().map(|(_, rule)| stated(rule))
        };
        self.effect = said(self).find_map(|(_, effect)| effect).unwrap_or(self.effect);
        self.names[0] = said(self).find_map(|(name, _)| name).unwrap_or(self.names[0]);
        self
    }

    /// Whether any of the selectors picks it.
    pub fn is_in(&self, selectors: &[Selector]) -> bool {
        selectors.iter().any(|selector| selector.matches(self))
    }

    /// Whether it is left after filtering. An empty `include` keeps everything.
    pub fn passes(&self, include: &[Selector], exclude: &[Selector]) -> bool {
        (include.is_empty() || self.is_in(include)) && !self.is_in(exclude)
    }
}

impl<'a> From<&'a Operation> for Subject<'a> {
    fn from(operation: &'a Operation) -> Self {
        let (method, path) = operation.binding.route();
        let Operation { name, tags, effect, .. } = operation;
        Self { names: [name, name], tags, method, path, effect: *effect, roles: &[] }
    }
}

/// Whether a text fits a pattern with `*` and `?`, whatever the case of its ASCII letters.
///
/// Goes back only to the latest `*`, which bounds the time by the product of the lengths.
pub fn glob(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut latest_star = None;
    loop {
        let before = text.clone();
        match (pattern.next(), text.next()) {
            (None, None) => return true,
            (Some('*'), _) => {
                text = before;
                latest_star = Some((pattern.clone(), text.clone()));
            }
            (Some(wanted), Some(found)) if wanted == '?' || wanted.eq_ignore_ascii_case(&found) => {
            }
            _ => {
                let Some((after_star, resume)) = &mut latest_star else { return false };
                if resume.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), resume.clone());
            }
        }
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (prefix, pattern) = text.trim().split_once(':').unwrap_or(("name", text.trim()));
        let Some(&(_, facet)) = PREFIXES.iter().find(|(known, _)| *known == prefix) else {
            return Err("a selector is a name pattern, or starts with \
                        tag:, path:, method:, effect: or role:"
                .to_owned());
        };
        let pattern = pattern.trim().to_owned();
        match facet {
            _ if pattern.is_empty() => Err("a selector cannot be empty".to_owned()),
            Facet::Effect if !matches!(&*pattern, "read" | "write" | "destructive") => {
                Err("an effect is read, write or destructive".to_owned())
            }
            _ => Ok(Self { facet, pattern }),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match PREFIXES[1..].iter().find(|(_, facet)| *facet == self.facet) {
            Some((prefix, _)) => write!(f, "{prefix}:{}", self.pattern),
            None => f.write_str(&self.pattern),
        }
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_facet_picks_by_its_own_fact() {
        let subject = Subject {
            names: ["drop_repo", "repo_delete"],
            tags: &["Repository".to_owned()],
            method: "DELETE",
            path: "/repos/{owner}/{repo}",
            effect: Effect::Destructive,
            roles: &[],
        };
        let picks = |text: &str| text.parse::<Selector>().unwrap().matches(&subject);
        let picked = "* drop_repo repo_* *e*e*e d?op* tag:repository path:/repos/* method:delete \
                      effect:write effect:destructive";
        let passed = "repo repo_delete? *x* tag:repo path:/repos method:GET effect:read role:*";
        picked.split(' ').for_each(|text| assert!(picks(text), "{text}"));
        passed.split(' ').for_each(|text| assert!(!picks(text), "{text}"));
    }

    #[test]
    fn a_misspelt_selector_is_refused_and_never_read_as_a_name() {
        for text in ["tags:issue", "effect:writes", "", "tag:"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
