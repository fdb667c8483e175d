//! The guard's last step: a file on disk is kept, under a safe name, only if it is clean.

use mcpgen_backend::ReplyHead;
use mcpgen_backend::downloads::{Download, safe_name};
use mcpgen_core::output::{FILE_NOTE, Label, OutputParts, WITHHELD};
use mcpgen_core::secrets::Secrets;
use mcpgen_results::may_hold_masked;
use serde_json::Value;

use crate::directory::entry::Entry;

/// A longer name is left out, since the budget never cuts a note.
const MAX_NAME_BYTES: usize = 1000;

/// The note on the file has been redacted by now.
pub(super) fn admit(output: &mut OutputParts, entry: &Entry, secrets: &Secrets) {
    let Some(Value::Object(note)) = output.notes.get_mut(FILE_NOTE) else { return };
    // The name is otherwise shown as it was sent: a server that mounts this one could not find a
    // secret of its own in a changed one.
    note.retain(|_, value| value.as_str().is_none_or(|text| text.len() <= MAX_NAME_BYTES));
    let head = output.extension.get::<ReplyHead>();
    let Some(download) = head.and_then(|head| head.download.take()) else { return };
    let name = note.get("name").and_then(Value::as_str).and_then(safe_name);
    let name = name.as_deref().unwrap_or(&entry.name);
    match keep(download, name, output.label, &entry.rule().mask, secrets) {
        Ok(path) => _ = note.insert("path".into(), path.into()),
        Err(why) => {
            let reason = format!("The call succeeded, but its file was not saved: {why}.");
            output.notes.insert(WITHHELD.into(), reason.into());
        }
    }
}

fn keep(
    download: Download,
    name: &str,
    label: Label,
    masks: &[String],
    secrets: &Secrets,
) -> Result<String, String> {
    let failed = |cause| format!("{cause}; ask the operator to check `download_folder`");
    if download.any_window(|part, _| secrets.are_in_file(part)).map_err(failed)? {
        return Err("it holds a credential of this server".into());
    }
    let is_masked =
        |part: &[u8], is_first| label == Label::Json || may_hold_masked(part, is_first, masks);
    if !masks.is_empty() && download.any_window(is_masked).map_err(failed)? {
        return Err("it may hold a masked field".into());
    }
    Ok(download.keep(name).map_err(failed)?.display().to_string())
}
