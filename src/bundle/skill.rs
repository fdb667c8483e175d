//! A folder in the Agent Skills format: `SKILL.md`, and the files that its commands read.

use std::fs;
use std::path::{self, Path, PathBuf};

use mcpgen_catalog::LOCK_FILE;
use mcpgen_host::internal::Failure;

use super::Server;
use super::settings::CERTIFICATES;
use crate::project::fill;

const FILE: &str = "SKILL.md";
const TEMPLATE: &str = include_str!("../../templates/SKILL.md.tmpl");

/// The line of the template by which we know a skill of ours.
const MARK: &str = "generator: mcpgen";

pub(super) fn files(server: &Server, folder: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>, Failure> {
    let whole = path::absolute(folder).unwrap_or_default();
    let name = whole.file_name().and_then(|name| name.to_str()).filter(|name| is_name(name));
    let name = name.ok_or_else(|| {
        Failure::usage(
            "a skill is named after its folder, so --skill must end in a name of up to 64 \
             lower-case letters, digits and single hyphens",
        )
    })?;
    let is_ours = fs::read_to_string(folder.join(FILE)).is_ok_and(|text| text.contains(MARK));
    if !is_ours && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Failure::usage(format!(
            "{} is not empty, and has no {FILE} that mcpgen wrote; choose another with --skill",
            folder.display()
        )));
    }
    let text = fill(TEMPLATE, |key| match key {
        "name" => name.to_owned(),
        "program" => server.program.name.clone(),
        "title" => server.title.clone(),
        "writes" => writes(server.settings.allow_writes).to_owned(),
        "variables" => variables(server),
        _ => String::new(),
    });
    let files = server.files.iter().cloned().chain([(FILE.to_owned(), text.into())]);
    Ok(files.map(|(name, bytes)| (folder.join(name), bytes)).collect())
}

/// Removes what only an earlier skill in this folder had. Its lock would bring its tools back.
pub(super) fn remove_leftovers(server: &Server, folder: &Path) -> Result<(), Failure> {
    let is_unused = |name: &&str| server.files.iter().all(|(used, _)| used != name);
    let unused = [LOCK_FILE, CERTIFICATES].into_iter().filter(is_unused);
    unused.map(|name| folder.join(name)).filter(|path| path.is_file()).try_for_each(|path| {
        fs::remove_file(&path)
            .map_err(|cause| Failure::failed(format!("cannot remove {}: {cause}", path.display())))
    })
}

fn is_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    name.len() <= 64 && name.split('-').all(is_word)
}

fn writes(allow_writes: Option<bool>) -> &'static str {
    match allow_writes {
        Some(true) => "Call a tool that changes data only if the user has asked for the change.",
        Some(false) => "These tools only read.",
        None => {
            "Tools that change data are hidden. Add `--allow-writes` to these commands only if the \
             user has asked for a change."
        }
    }
}

fn variables(Server { settings, .. }: &Server) -> String {
    let address = settings.lacks_base_url.then_some("MCPGEN_BASE_URL");
    let names = settings.variables.keys().map(String::as_str).chain(address);
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
