use serde::{Deserialize, Serialize};

/// What a tool does to the data behind it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// May change something. An unknown effect counts as this.
    Write,
    /// May delete something.
    Destructive,
}

impl Effect {
    /// The word for it in locks, configuration and messages.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
        }
    }
}
