//! What a crate may be called.

use std::path::Path;
use std::str::FromStr;

const MAX_CHARS: usize = 60;

/// A keyword that syn does not know, and the crates that a new crate's code can name.
const RESERVED: &[&str] = &[
    "gen",
    "alloc",
    "core",
    "proc_macro",
    "std",
    "test",
    "mcpgen_host",
    "mcpgen_runtime",
    "schemars",
    "serde",
    "serde_json",
    "tokio",
];

/// Cargo's own folders beside a binary, and the packages that the crate depends on by path.
fn is_taken(name: &str) -> bool {
    matches!(name, "build" | "deps" | "examples" | "incremental" | "mcpgen")
        || name.strip_prefix("mcpgen-").is_some_and(super::vendor::is_library)
}

/// The name of a package and of its binary.
#[derive(Debug, Clone)]
pub(crate) struct CrateName(String);

impl CrateName {
    pub(crate) fn of_folder(folder: &Path) -> Self {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.parse().unwrap_or_else(|_| Self::resembling(&name))
    }

    pub(crate) fn resembling(text: &str) -> Self {
        let words =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        name.truncate(MAX_CHARS - "mcp-".len());
        let name = name.trim_end_matches('-');
        name.parse()
            .unwrap_or_else(|_| Self(format!("mcp-{name}").trim_end_matches('-').to_owned()))
    }

    /// The first words of a title. Clients put a server's name before each tool's, and limit the sum.
    pub(crate) fn briefly(title: &str) -> String {
        const MAX_CHARS: usize = 16;
        let mut name = Self::resembling(&title.replace("'s ", " ")).0;
        if name.len() > MAX_CHARS {
            name.truncate(name[..=MAX_CHARS].rfind('-').unwrap_or(MAX_CHARS));
        }
        name
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The crate's own library, as Rust code names it.
    pub(super) fn library(&self) -> String {
        let name = snake_case(&self.0);
        let is_free = syn::parse_str::<syn::Ident>(&name).is_ok() && !RESERVED.contains(&&*name);
        if is_free { name } else { name + "_server" }
    }
}

pub(super) fn snake_case(package: &str) -> String {
    let words = package.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

impl FromStr for CrateName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.len() <= MAX_CHARS
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        match (is_valid, is_taken(name)) {
            (true, false) => Ok(Self(name.to_owned())),
            (true, true) => Err("Cargo or mcpgen needs this name itself".to_owned()),
            (false, _) => Err(format!(
                "a name starts with a letter and has up to {MAX_CHARS} letters, digits, - and _"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_has_a_name_that_code_can_use() {
        for (name, library) in
            [("My--Shop", "my_shop"), ("match", "match_server"), ("tokio", "tokio_server")]
        {
            assert_eq!(CrateName(name.to_owned()).library(), library);
        }
    }

    #[test]
    fn any_text_gives_a_valid_name() {
        for (text, name) in [
            ("Swagger Petstore - OpenAPI 3.0", "swagger-petstore-openapi-3-0"),
            ("1Password", "mcp-1password"),
            ("build", "mcp-build"),
            ("mcpgen host", "mcp-mcpgen-host"),
            ("mcpgen catalog", "mcp-mcpgen-catalog"),
            ("../..", "mcp"),
            ("支付", "mcp"),
        ] {
            assert_eq!(CrateName::resembling(text).as_str(), name);
        }
        assert!(CrateName::resembling(&"9 ".repeat(99)).as_str().parse::<CrateName>().is_ok());
    }
}
