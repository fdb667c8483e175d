//! Adding a new crate to the manifest of the user's workspace.

use std::fs;
use std::path::Path;

use glob::{MatchOptions, Pattern};
use mcpgen_host::internal::Failure;
use toml_edit::{Array, DocumentMut, Value};

use super::paths::relative;
use super::place::{Place, read_manifest, unreadable};
use super::vendor;

pub(super) struct Joined {
    /// The workspace's manifest, with its comments and layout.
    pub manifest: String,
    /// What was changed, a sentence each.
    pub said: Vec<String>,
}

/// Makes the crate a member. What nobody writes by hand is excluded, so that `--workspace` neither
/// tests nor lints it.
pub(super) fn join(place: &Place, api_folder: &str, has_copy: bool) -> Result<Joined, Failure> {
    let path = place.root.join("Cargo.toml");
    let before = fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
    let mut manifest: DocumentMut = before.parse().map_err(|cause| unreadable(&path, cause))?;
    let mut said = Vec::new();
    let mut add = |manifest: &mut DocumentMut, key: &str, folder: &str| {
        let list = manifest["workspace"].as_table_like_mut().and_then(|workspace| {
            workspace.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut()
        });
        let no_list = || unreadable(&path, format!("`workspace.{key}` is not a list"));
        push(list.ok_or_else(no_list)?, folder);
        said.push(format!("Added {folder:?} to `{key}` in {}.", path.display()));
        Ok::<_, Failure>(())
    };

    let member = relative(&place.folder(), &place.root);
    if !matches_a_member(&manifest, &member) {
        add(&mut manifest, "members", &Pattern::escape(&member))?;
    }
    // Cargo would look for a package in each folder on the way that a pattern matches.
    for (end, _) in member.match_indices('/') {
        let folder = &member[..end];
        if matches_a_member(&manifest, folder)
            && !place.root.join(folder).join("Cargo.toml").exists()
            && !is_under(&manifest, "exclude", folder.as_ref())
        {
            add(&mut manifest, "exclude", folder)?;
        }
    }
    // Cargo would look for a package in a `vendor` that a pattern matches.
    let copy = if matches_a_member(&manifest, "vendor") { "vendor" } else { vendor::FOLDER };
    let api = format!("{member}/{api_folder}");
    for folder in [api.as_str()].into_iter().chain(has_copy.then_some(copy)) {
        let is_under = |key| is_under(&manifest, key, folder.as_ref());
        if !is_under("exclude") && !is_under("members") {
            add(&mut manifest, "exclude", folder)?;
        }
    }

    let mut manifest = manifest.to_string();
    if before.contains("\r\n") {
        manifest = manifest.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(Joined { manifest, said })
}

/// Cargo would refuse the whole workspace if two of its packages had one name.
pub(super) fn refuse_taken_names(place: &Place, new_manifest: &str) -> Result<(), Failure> {
    let name_in =
        |manifest: DocumentMut| Some(manifest.get("package")?.get("name")?.as_str()?.to_owned());
    let Some(name) = new_manifest.parse().ok().and_then(name_in) else { return Ok(()) };
    for member in members(&place.root) {
        let taken = read_manifest(&member.folder()).ok().flatten().and_then(name_in);
        if let Some(taken) = taken.filter(|taken| *taken == name || *taken == format!("{name}-api"))
        {
            return Err(Failure::usage(format!(
                "the workspace has a package `{taken}` in {}, so no file was changed; \
                 give the new crate another name with --name",
                member.folder().display()
            )));
        }
    }
    Ok(())
}

/// The root and each folder that `members` names. One that cannot be read is Cargo's to report.
pub(super) fn members(root: &Path) -> Vec<Place> {
    let manifest = read_manifest(root).ok().flatten().unwrap_or_default();
    let escaped = Pattern::escape(&root.to_string_lossy());
    let found = entries(&manifest, "members").flat_map(|it| glob::glob(&format!("{escaped}/{it}")));
    let folders = [root.to_owned()].into_iter().chain(found.flatten().flatten());
    let within = folders.filter_map(|folder| Some(folder.strip_prefix(root).ok()?.to_owned()));
    let members = within.filter(|within| !excludes(&manifest, within));
    members.map(|within| Place { root: root.to_owned(), within }).collect()
}

/// Cargo's rule: `exclude` has no effect below a folder that `members` names without a pattern.
pub(super) fn excludes(manifest: &DocumentMut, folder: &Path) -> bool {
    is_under(manifest, "exclude", folder) && !is_under(manifest, "members", folder)
}

fn is_under(manifest: &DocumentMut, key: &str, folder: &Path) -> bool {
    entries(manifest, key).any(|entry| entry == "." || folder.starts_with(entry))
}

fn matches_a_member(manifest: &DocumentMut, folder: &str) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let mut patterns = entries(manifest, "members").flat_map(Pattern::new);
    patterns.any(|pattern| pattern.matches_with(folder, options))
}

fn entries<'a>(manifest: &'a DocumentMut, key: &str) -> impl Iterator<Item = &'a str> {
    let list = manifest.get("workspace").and_then(|workspace| workspace.get(key)?.as_array());
    let entries = list.into_iter().flatten().filter_map(Value::as_str);
    entries.map(|entry| entry.trim_start_matches("./").trim_end_matches('/'))
}

/// In a list that has a line for each entry the new one gets its own, below any comment on the last.
fn push(list: &mut Array, entry: &str) {
    let text = |raw: Option<&toml_edit::RawString>| {
        raw.and_then(|raw| raw.as_str()).unwrap_or_default().to_owned()
    };
    let mut end = text(Some(list.trailing()));
    let mut indent = "    ".to_owned();
    if let Some(last) = list.iter_mut().last() {
        // With no comma after the last entry, what follows it is its own suffix.
        end.insert_str(0, &text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        if let Some((_, own)) = text(last.decor().prefix()).rsplit_once('\n') {
            own.clone_into(&mut indent);
        }
    }
    match end.rsplit_once('\n') {
        Some((comments, closing)) => {
            list.push_formatted(Value::from(entry).decorated(format!("{comments}\n{indent}"), ""));
            list.set_trailing(format!("\n{closing}"));
        }
        None => {
            list.push(entry);
            list.set_trailing(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_layout_and_its_comments() {
        for (before, after) in [
            ("[]", r#"["new"]"#),
            (r#"[ "a" ] # All."#, r#"[ "a", "new" ] # All."#),
            ("[\n\t\"a\", # Ours.\n]", "[\n\t\"a\", # Ours.\n\t\"new\",\n]"),
            ("[\n  \"a\" # Ours.\n]", "[\n  \"a\", # Ours.\n  \"new\"\n]"),
            ("[\n    # None.\n]", "[\n    # None.\n    \"new\"\n]"),
        ] {
            let mut manifest: DocumentMut = format!("list = {before}\n").parse().unwrap();
            push(manifest["list"].as_array_mut().unwrap(), "new");
            assert_eq!(manifest.to_string(), format!("list = {after}\n"));
        }
    }
}
