//! The three things that a function can be made.

use std::fmt;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Tool,
    Prompt,
    Resource,
}

impl Kind {
    /// Whether its attribute has this setting.
    pub(super) fn takes(self, setting: &str) -> bool {
        match setting {
            "name" | "title" | "calls" => true,
            "uri" | "mime_type" => self == Self::Resource,
            _ => self == Self::Tool,
        }
    }

    /// The message for a setting that it does not have.
    pub(super) fn expected(self) -> &'static str {
        match self {
            Self::Tool => {
                "expected `read`, `write`, `destructive`, `idempotent`, `replace`, `raw_schema`, \
                 `calls(...)`, `name = \"...\"`, `title = \"...\"`, `price = \"...\"` or `output = Type`"
            }
            Self::Prompt => "expected `calls(...)`, `name = \"...\"` or `title = \"...\"`",
            Self::Resource => {
                "expected `uri = \"...\"`, `mime_type = \"...\"`, `calls(...)`, `name = \"...\"` \
                 or `title = \"...\"`"
            }
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
        })
    }
}
