//! The mounts of a server that a reload has built. Those that are unchanged run already.

use std::sync::Arc;

use mcpgen_config::{Config, Text, Written};

use super::link::Link;
use super::settings::{self, MountSettings, ToolSource};
use crate::kept::Kept;
use crate::settings::fingerprint::Fingerprint;

/// The link that the last server has for these very settings, or else a new one.
pub(super) fn link(mount: MountSettings, config: &Config, all: &Written, kept: &Kept) -> Arc<Link> {
    kept.value(fingerprint(&mount, config, all), || Link::new(mount))
}

fn fingerprint(mount: &MountSettings, config: &Config, all: &Written) -> Fingerprint {
    let MountSettings { name, table, tools, .. } = mount;
    let mut keys = config.mounts.keys();
    let key = keys.find(|key| settings::name(key).as_ref() == Ok(name));
    let written = match tools {
        ToolSource::Own(_) => Some(all.at(&["backend"])),
        _ => key.map(|key| all.at(&["mounts", key])),
    };
    // These may come from another program's file. The table's `Debug` has all but their texts.
    let texts = [&table.command, &table.cwd, &table.url].into_iter().flatten().chain(&table.args);
    let texts = texts.chain(table.env.values()).chain(table.backend.headers.values());
    let fingerprint = Fingerprint::new(Vec::from_iter(written), &table.backend, config);
    let fingerprint = texts.map(Text::as_written).fold(fingerprint, Fingerprint::and);
    let fingerprint = fingerprint.and(name).and(format!("{table:?}"));
    match tools {
        ToolSource::Lock(path) => fingerprint.and_file(path),
        ToolSource::Description(it, _) if it.url.is_none() => fingerprint.and_file(&it.path),
        ToolSource::Unusable(cause) => fingerprint.and(cause),
        _ => fingerprint,
    }
}

#[cfg(feature = "http")]
mod taking_over {
    use mcpgen_runtime::Server;

    use super::super::served::Host;
    use super::super::{MountStatus, Mounts};
    use super::ToolSource;
    use crate::failure::Failure;

    impl Mounts {
        /// Waits for the mounts that are new, and fails if one does not start.
        pub(crate) async fn await_new(&self) -> Result<(), Failure> {
            let is_ours = |host: Host| std::sync::Arc::ptr_eq(&host.mounts.0, &self.0);
            for link in self.every_link().filter(|link| link.host().is_ok_and(is_ours)) {
                link.settled().await;
                // As at the start, a bad entry of another program's file costs only that mount.
                if let MountStatus { name, error: Some(cause), .. } = link.status()
                    && !matches!(link.settings.tools, ToolSource::Unusable(_))
                {
                    return Err(Failure::failed(format!("the mount `{name}`: {cause}")));
                }
            }
            Ok(())
        }

        /// Moves the unchanged mounts to `server`: all of them, or none if its rules do not fit.
        pub(crate) fn take_over(&self, server: &Server) -> Result<(), Failure> {
            // Meanwhile, none can change its tools.
            let mut all: Vec<_> = self.every_link().map(|link| (link, link.served())).collect();
            for (link, served) in &all {
                let name = &link.settings.name;
                (link.copy_to(server, served))
                    .map_err(|cause| Failure::usage(format!("the mount `{name}`: {cause}")))?;
            }
            self.first_review(server)?;
            for (_, served) in &mut all {
                served.host = Some(Host { server: server.clone(), mounts: self.clone() });
            }
            Ok(())
        }
    }
}
