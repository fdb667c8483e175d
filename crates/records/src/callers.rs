//! Whose records someone may see.

use serde_json::Value;

/// A set of callers, given by ids such as `token:ci` and by their starts, such as `person:*`.
///
/// Case counts, since `oauth:Ann` and `oauth:ann` may be two people. The default is nobody.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Callers(Vec<Pattern>);

#[derive(Debug, Clone, PartialEq)]
enum Pattern {
    Id(String),
    Start(String),
}

impl Callers {
    /// Every caller.
    pub fn all() -> Self {
        Self(vec![Pattern::Start(String::new())])
    }

    /// The callers that one pattern stands for.
    pub fn matching(pattern: &str) -> Result<Self, &'static str> {
        let start = pattern.strip_suffix('*');
        if pattern.is_empty() || start.unwrap_or(pattern).contains('*') {
            return Err(
                "expected a caller such as `token:ci`, or a start and `*`, as in `person:*`",
            );
        }
        Ok(Self(vec![match start {
            Some(start) => Pattern::Start(start.to_owned()),
            None => Pattern::Id(pattern.to_owned()),
        }]))
    }

    /// Whether it is nobody.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the caller with this id is among them.
    pub fn contains(&self, caller: &str) -> bool {
        self.0.iter().any(|pattern| match pattern {
            Pattern::Id(id) => caller == id,
            Pattern::Start(start) => caller.starts_with(start),
        })
    }

    /// [`Self::contains`] in SQL. What it compares with is added to the statement's `parameters`.
    pub fn condition(&self, column: &str, parameters: &mut Vec<Value>) -> String {
        if self.0.contains(&Pattern::Start(String::new())) {
            return "1 = 1".to_owned();
        }
        let mut tests = vec!["1 = 0".to_owned()];
        for pattern in &self.0 {
            // Not `LIKE`, which ignores case in one database and not in the other.
            let (part, text) = match pattern {
                Pattern::Id(id) => (column.to_owned(), id),
                Pattern::Start(start) => {
                    (format!("substr({column}, 1, {})", start.chars().count()), start)
                }
            };
            parameters.push(text.as_str().into());
            tests.push(format!("{part} = ${}", parameters.len()));
        }
        format!("({})", tests.join(" OR "))
    }
}

/// The union.
impl FromIterator<Self> for Callers {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        Self(sets.into_iter().flat_map(|set| set.0).collect())
    }
}
