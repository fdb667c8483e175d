//! Which differences between two catalogs count as drift.

use mcpgen_catalog::{Catalog, Change};
use mcpgen_codegen::internal::OperationFilter;
use mcpgen_core::text::printable;

/// How the backend changed, in the operations that pass the filter and wherever it is deployed.
pub(crate) fn drift(
    mut old: Catalog,
    mut new: Catalog,
    filter: &OperationFilter<'_>,
) -> Vec<Change> {
    for catalog in [&mut old, &mut new] {
        filter.narrow(catalog);
        catalog.excluded.clear();
        catalog.rust.clear();
    }
    // A lock of 0.1 has no OAuth flows, and the backend has not changed by our learning them.
    for (name, scheme) in &mut new.security_schemes {
        if let Some(same) = old.security_schemes.get(name).filter(|it| it.agrees_with(scheme)) {
            scheme.clone_from(same);
        }
    }
    let [was, is] = [&old, &new].map(|it| it.base_url.as_deref().map(origin).map(str::to_owned));
    if was != is {
        let [was, is] = [&was, &is].map(|origin| printable(origin.as_deref().unwrap_or("none")));
        eprintln!("note: the address was {was} and is now {is}, which is not counted as a change");
    }
    match (was, is) {
        (Some(was), Some(is)) if was == is => {}
        // The older one may mention the newer address too, as in a list of deployments.
        (Some(was), Some(is)) => {
            [old, new] = [old, new].map(|it| moved(&it, &is, &was).unwrap_or(it))
        }
        // A description on disk may name its server only by a path.
        _ => new.base_url.clone_from(&old.base_url),
    }
    old.changes_to(&new)
}

/// The scheme, host and port of an absolute URL.
fn origin(url: &str) -> &str {
    let host = url.find("://").map_or(0, |at| at + "://".len());
    url[host..].find(['/', '?']).map_or(url, |end| &url[..host + end])
}

/// An origin also stands in the addresses for signing in, in operations' servers and in texts.
fn moved(catalog: &Catalog, from: &str, to: &str) -> Option<Catalog> {
    let lock = catalog.to_lock().ok()?;
    let mut pieces = lock.split(from);
    let start = pieces.next()?.to_owned();
    let lock = pieces.fold(start, |text, rest| {
        // A longer host or port is another origin, but a full stop may end a sentence.
        let next = rest.strip_prefix(['.', ':']).unwrap_or(rest);
        let is_longer = next.starts_with(|c: char| c.is_alphanumeric() || c == '-');
        text + if is_longer { from } else { to } + rest
    });
    Catalog::from_lock(&lock).ok()
}
