//! The files that a new crate starts with. They then belong to the user.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mcpgen_catalog::Selector;
use mcpgen_codegen::internal::Origin;
use mcpgen_config::{SourceKind, Text};
use serde_json::Value;

use super::name::snake_case;
use super::paths::relative;
use super::place::Place;
use super::{CrateName, Libraries};

pub(crate) struct Scaffold {
    pub name: CrateName,
    pub libraries: Libraries,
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
    pub operations: Vec<PathBuf>,
    pub scalars: BTreeMap<String, Value>,
    /// A build script needs a feature to pull it.
    pub is_graphql: bool,
    pub allow_remote_refs: bool,
    pub base_url: Option<String>,
}

const TEMPLATES: &[(&str, &str)] = &[
    ("README.md", include_str!("../../templates/README.md.tmpl")),
    ("mcpgen.toml", include_str!("../../templates/mcpgen.toml.tmpl")),
    ("src/lib.rs", include_str!("../../templates/lib.rs.tmpl")),
    ("src/main.rs", include_str!("../../templates/main.rs.tmpl")),
    ("src/tools.rs", include_str!("../../templates/tools.rs.tmpl")),
];

const BUILD_SCRIPT_TEMPLATES: &[(&str, &str)] = &[
    ("api/build.rs", include_str!("../../templates/api/build.rs.tmpl")),
    ("api/lib.rs", include_str!("../../templates/api/lib.rs.tmpl")),
    ("api/Cargo.toml", include_str!("../../templates/api/Cargo.toml.tmpl")),
];

const MANIFEST: &str = include_str!("../../templates/Cargo.toml.tmpl");

/// These three are only for a crate that is a workspace of its own.
const GITIGNORE: (&str, &str) = (".gitignore", include_str!("../../templates/gitignore.tmpl"));
const WORKSPACE_TABLES: &str = include_str!("../../templates/workspace.toml.tmpl");
const DIST_COMMAND: &str =
    "cargo build --profile dist             # the fastest binary, in target/dist/\n";

const DOCKERFILE: &str = include_str!("../../templates/Dockerfile.tmpl");
const DOCKERIGNORE: &str = include_str!("../../templates/dockerignore.tmpl");

impl Scaffold {
    /// Every file but the manifest, by its path in the crate.
    pub(super) fn files(&self, place: &Place) -> Vec<(&'static str, String)> {
        let scripted = BUILD_SCRIPT_TEMPLATES.iter().filter(|_| self.build_script);
        let templates = scripted.chain(TEMPLATES).chain((!place.is_member()).then_some(&GITIGNORE));
        // A member is built from the workspace's root, so its list has to be named after the Dockerfile.
        let ignore = if place.is_member() { "Dockerfile.dockerignore" } else { ".dockerignore" };
        let docker = [("Dockerfile", DOCKERFILE), (ignore, DOCKERIGNORE)];
        templates
            .chain(docker.iter().filter(|_| self.libraries.reach_an_image(place)))
            .map(|(path, template)| (*path, fill(template, |key| self.value(key, path, place))))
            .collect()
    }

    pub(super) fn manifest(&self, place: &Place) -> String {
        fill(MANIFEST, |key| self.value(key, "Cargo.toml", place))
    }

    /// The folder of the package that holds the generated code.
    pub(super) fn api_folder(&self) -> &'static str {
        if self.build_script { "api" } else { super::GENERATED }
    }

    fn value(&self, key: &str, file: &str, place: &Place) -> String {
        let (name, library) = (self.name.as_str(), self.name.library());
        match key {
            "name" => name.to_owned(),
            "api" => snake_case(&format!("{name}-api")),
            "api_folder" => self.api_folder().to_owned(),
            "library" => library,
            "library_table" if library != name.replace('-', "_") => {
                format!("\n[lib]\nname = \"{library}\"\n")
            }
            "host" | "runtime" | "codegen" => {
                let package = place.folder().join(file).with_file_name("");
                let table = self.libraries.dependency(key, &package, place);
                match table
                    .strip_suffix(" }")
                    .filter(|_| key == "codegen" && self.source.is_graphql)
                {
                    Some(open) => format!("{open}, features = [\"graphql\"] }}"),
                    None => table,
                }
            }
            "workspace" if !place.is_member() => WORKSPACE_TABLES.to_owned(),
            "dist" if !place.is_member() => DIST_COMMAND.to_owned(),
            "image" => snake_case(name).replace('_', "-"),
            "docker_context" if place.is_member() => {
                let file = relative(&place.folder().join(file), &place.root);
                // The path stands in a comment, which a line break would end.
                let file = shlex::try_quote(&file).unwrap_or_default().replace(['\n', '\r'], " ");
                format!("--file {file} .    # in the workspace's root")
            }
            "docker_context" => ".".to_owned(),
            "profile" => if place.is_member() { "release" } else { "dist" }.to_owned(),
            "base_url" => match &self.source.base_url {
                Some(url) => format!("base_url = {}", setting(url)),
                None => "# base_url = \"https://api.example.com\"".to_owned(),
            },
            "source" => self.source.keys(&place.folder()),
            _ => String::new(),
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
            ("operations", self.operations.iter().map(path).collect()),
        ] {
            lines.extend((!items.is_empty()).then(|| format!("{key} = [{}]", items.join(", "))));
        }
        lines.extend(self.allow_remote_refs.then(|| "allow_remote_refs = true".to_owned()));
        let scalars =
            toml::Value::try_from(&self.scalars).ok().filter(|_| !self.scalars.is_empty());
        lines.extend(scalars.map(|scalars| format!("scalars = {scalars}")));
        lines.join("\n")
    }
}

/// Replaces each `{{key}}` in one pass, so that a value is never read as a template.
pub(crate) fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let mut pieces = template.split("{{");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| match piece.split_once("}}") {
        Some((key, rest)) => text + &value(key) + rest,
        None => text + "{{" + piece,
    })
}

pub(super) fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn setting(text: &str) -> String {
    quoted(Text::literal(text).as_written())
}
