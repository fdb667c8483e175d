//! The files that a new crate starts with. They then belong to the user.

use std::path::{Component, Path, PathBuf};

use mcpgen_catalog::Selector;
use mcpgen_codegen::source::Origin;
use mcpgen_config::SourceKind;

use super::{CrateName, vendor};

pub(crate) struct Scaffold {
    pub name: CrateName,
    /// Where the libraries are, unless they are vendored.
    pub checkout: Option<PathBuf>,
    pub build_script: bool,
    pub source: Source,
}

/// What a new `mcpgen.toml` says, so that a bare `mcpgen pull` repeats the first.
#[derive(Default)]
pub(crate) struct Source {
    pub origin: Option<Origin>,
    pub kind: Option<SourceKind>,
    pub include: Vec<Selector>,
    pub exclude: Vec<Selector>,
    pub overlays: Vec<PathBuf>,
    pub allow_remote_refs: bool,
}

const TEMPLATES: &[(&str, &str)] = &[
    (".gitignore", include_str!("../../templates/gitignore.tmpl")),
    ("README.md", include_str!("../../templates/README.md.tmpl")),
    ("mcpgen.toml", include_str!("../../templates/mcpgen.toml.tmpl")),
    ("src/main.rs", include_str!("../../templates/main.rs.tmpl")),
    ("src/tools.rs", include_str!("../../templates/tools.rs.tmpl")),
    ("Cargo.toml", include_str!("../../templates/Cargo.toml.tmpl")),
    // Cargo trims it to what the crate uses, and keeps the versions that mcpgen was tested with.
    ("Cargo.lock", include_str!("../../Cargo.lock")),
];

const BUILD_SCRIPT_TEMPLATES: &[(&str, &str)] = &[
    ("build.rs", include_str!("../../templates/build.rs.tmpl")),
    ("src/lib.rs", include_str!("../../templates/lib.rs.tmpl")),
];

impl Scaffold {
    pub(super) fn files(&self, folder: &Path) -> Vec<(&'static str, String)> {
        let templates =
            TEMPLATES.iter().chain(BUILD_SCRIPT_TEMPLATES.iter().filter(|_| self.build_script));
        templates
            .map(|(path, template)| (*path, fill(template, |key| self.value(key, folder))))
            .collect()
    }

    fn value(&self, key: &str, folder: &Path) -> String {
        match key {
            "name" => self.name.as_str().to_owned(),
            "library" => self.name.library(),
            "library_path" if self.build_script => "src/lib.rs".to_owned(),
            "library_path" => format!("{}/mod.rs", super::GENERATED),
            "host" | "runtime" => self.library_path(key),
            "build_dependencies" if self.build_script => format!(
                "\n[build-dependencies]\nmcpgen-codegen = {{ path = {} }}\n",
                self.library_path("codegen")
            ),
            "source" => self.source.keys(folder),
            _ => String::new(),
        }
    }

    fn library_path(&self, library: &str) -> String {
        match &self.checkout {
            Some(checkout) => quoted(&checkout.join(library).to_string_lossy()),
            None => quoted(&format!("{}/{library}", vendor::FOLDER)),
        }
    }
}

impl Source {
    fn keys(&self, folder: &Path) -> String {
        let path = |file: &PathBuf| setting(&relative(file, folder));
        let selector = |selector: &Selector| quoted(&selector.to_string());
        let mut lines = vec![match &self.origin {
            Some(Origin::Url(url)) => format!("url = {}", setting(url)),
            Some(Origin::File(spec)) => format!("spec = {}", path(spec)),
            Some(Origin::Command(words)) => {
                let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
                let (command, cwd) = (words[..words.len().min(1)].concat(), path(&".".into()));
                let args = words.get(1..).unwrap_or_default().join(", ");
                format!("command = {command}\nargs = [{args}]\ncwd = {cwd}")
            }
            None => "# url = \"https://api.example.com\"".to_owned(),
        }];
        lines.extend(self.kind.map(|kind| format!("kind = {}", quoted(kind.as_str()))));
        for (key, items) in [
            ("include", Vec::from_iter(self.include.iter().map(selector))),
            ("exclude", self.exclude.iter().map(selector).collect()),
            ("overlays", self.overlays.iter().map(path).collect()),
        ] {
            lines.extend((!items.is_empty()).then(|| format!("{key} = [{}]", items.join(", "))));
        }
        lines.extend(self.allow_remote_refs.then(|| "allow_remote_refs = true".to_owned()));
        lines.join("\n")
    }
}

/// Replaces each `{{key}}` in one pass, so that a value is never read as a template.
fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let mut pieces = template.split("{{");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| match piece.split_once("}}") {
        Some((key, rest)) => text + &value(key) + rest,
        None => text + "{{" + piece,
    })
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn setting(text: &str) -> String {
    quoted(&text.replace("${", "$${"))
}

/// The way from a folder, which may not exist yet, to a file; so the two can move together.
fn relative(file: &Path, folder: &Path) -> String {
    let (file, folder) = (resolved(file), resolved(folder));
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    if shared <= 1 {
        return file.to_string_lossy().into_owned();
    }
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let steps = up.chain(file.components().skip(shared));
    steps.map(|step| step.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.clone(),
    })
}
