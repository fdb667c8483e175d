//! Changes of the settings that a reload refuses, or cannot follow.

use std::path::Path;

use mcpgen_config::{Config, Written};

use crate::failure::Failure;
use crate::flags::ServerFlags;

/// The keys of `[source]` that say which description is meant.
const WHICH_SOURCE: [&str; 3] = ["url", "spec", "kind"];

/// Further ones that bear only on reading it, which is done once.
const HOW_IT_IS_READ: [&str; 7] = [
    "overlays",
    "operations",
    "scalars",
    "allow_remote_refs",
    "max_name_length",
    "token",
    "headers",
];

/// Refuses what would be valid at a start, and is more likely an accident now.
pub(super) fn check(present: &Config, next: &Config) -> Result<(), Failure> {
    for ((path, before), (new_path, now)) in files(present).zip(files(next)) {
        let file = path.display();
        if path != new_path && path != Path::new("") {
            return Err(Failure::usage(format!("{file} is gone; put it back")));
        }
        if now.trim().is_empty() && !before.trim().is_empty() {
            return Err(Failure::usage(format!(
                "{file} is empty, as it is while being written; if that is meant, put a comment in it"
            )));
        }
    }
    let (before, now) = (present.written(), next.written());
    let differs = |keys: &[&str]| before.at(keys) != now.at(keys);
    if differs(&["backend"]) && WHICH_SOURCE.iter().any(|key| differs(&["source", key])) {
        let message = "[source] and [backend] have both changed, and the new credentials could go \
                       to the old description's address; restart the server";
        return Err(next.error(message).into());
    }
    Ok(())
}

/// A warning for each key that is no longer as it was at the start, and is read only then.
pub(super) fn needing_restart(
    at_start: &Written,
    flags: &ServerFlags,
    config: &Config,
) -> Vec<String> {
    let of_http = ["threads"].into_iter().chain(flags.http.is_none().then_some("listen"));
    let of_source = WHICH_SOURCE.into_iter().chain(HOW_IT_IS_READ);
    let keys = of_http.map(|key| ["http", key]).chain(of_source.map(|key| ["source", key]));
    let now = config.written();
    keys.filter(|keys| at_start.at(keys) != now.at(keys))
        .map(|keys| format!("a restart is needed for the change of `{}`", keys.join(".")))
        .collect()
}

fn files(config: &Config) -> impl Iterator<Item = (&Path, &str)> {
    [config.as_written()].into_iter().chain(config.addition())
}
