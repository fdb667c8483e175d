//! Pinned arguments, and the names that a backend would take for theirs.

use serde_json::Value;

/// An argument, or a field inside one, whose value the operator has fixed.
#[derive(Debug, Clone)]
pub struct Pin {
    /// The argument's name and the keys below it. An array on the way takes no step.
    pub path: Vec<String>,
    /// What it always is.
    pub value: Value,
    /// Whether the description has both a parameter and a field of the body under its name.
    pub has_namesake: bool,
}

/// A name as the most forgiving of backends reads it.
///
/// ASP.NET ignores case, gRPC gateways take `tenant_id` for `tenantId`, PHP reads `tenant.id` as
/// `tenant_id`, and Rails and Express read `tenant[]` and `tenant[0]` as `tenant`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LooseName {
    /// Its letters and digits, in one case.
    letters: String,
    /// Where each of its steps ends in `letters`: `a[b]` and `a.b` have two steps.
    ends: Vec<usize>,
}

impl LooseName {
    /// The name of what lies at the end of these keys.
    pub fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut name = Self::default();
        for key in keys {
            // Code in C reads a name up to its first NUL.
            let key = key.as_ref().split('\0').next().unwrap_or_default();
            for step in key.split(['[', ']', '.']) {
                let is_index = !name.ends.is_empty() && step.bytes().all(|it| it.is_ascii_digit());
                let letters = step.chars().filter(|c| c.is_alphanumeric() && !is_index);
                name.letters
                    .extend(letters.flat_map(char::to_lowercase).flat_map(char::to_uppercase));
                if name.letters.len() > name.ends.last().map_or(0, |end| *end) {
                    name.ends.push(name.letters.len());
                }
            }
        }
        name
    }

    /// Whether a backend may take the two for one name.
    pub fn is_like(&self, other: &Self) -> bool {
        !self.letters.is_empty() && self.letters == other.letters
    }

    /// Whether the other names something inside this one, as `filter[tenant]` does in `filter`.
    pub fn holds(&self, other: &Self) -> bool {
        other.letters.len() > self.letters.len()
            && other.letters.starts_with(&self.letters)
            && other.ends.contains(&self.letters.len())
    }

    /// Whether a value under one of the names could change the value under the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_like(other) || self.holds(other) || other.holds(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_overlaps_its_other_spellings_and_no_neighbour() {
        let pinned = LooseName::new(["tenant_id"]);
        let overlaps = |name: &str| pinned.overlaps(&LooseName::new([name]));
        for name in ["Tenant_ID", "tenantId", "tenant.id", "tenant-id[]", "[tenant_id][0]"] {
            assert!(overlaps(name), "{name}");
        }
        assert!(overlaps(" tenant id") && overlaps("tenant_id[$ne]") && overlaps("tenant_ıd\0x"));
        for name in ["tenant", "tenant_ids", "id", "owner[tenant_id]", "", "[]"] {
            assert!(!overlaps(name), "{name}");
        }
    }
}
