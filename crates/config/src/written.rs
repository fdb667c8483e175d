//! Settings as they are written, for comparing two readings.

/// The value of a key, or its absence. It is not `Debug`, since it may hold secrets.
///
/// A process's variables never change, so values that are written the same mean the same.
#[derive(Clone, Default, PartialEq)]
pub struct Written(Option<toml::Value>);

impl Written {
    pub(crate) fn of(table: toml::Table) -> Self {
        Self(Some(toml::Value::Table(table)))
    }

    /// What stands under these keys, such as `["mounts", "files"]`.
    pub fn at(&self, keys: &[&str]) -> Self {
        Self(keys.iter().fold(self.0.as_ref(), |value, key| value?.get(key)).cloned())
    }
}
