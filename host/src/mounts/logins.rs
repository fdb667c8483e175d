//! The logins of a mount, or of an MCP server that is the backend, for `login` and `logout`.

use mcpgen_backend::oauth::Logins;
use mcpgen_config::{Config, SourceKind};
use mcpgen_runtime::ServerBuilder;

use super::link::read_lock;
use super::settings::{self, ToolSource};
use super::source;
use super::upstream::{Transport, Upstream};
use crate::description::Loader;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::login::Found;
use crate::pull_credentials::PullTarget;

pub(crate) fn logins_of_mount(
    written: &str,
    config: &Config,
    loader: Option<Loader>,
) -> Result<Found, Failure> {
    let (name, all) = (settings::fitted_name(written), settings::all(config, loader)?);
    let Some(mount) = all.iter().find(|mount| mount.name == name) else {
        let known = match Vec::from_iter(all.iter().map(|it| it.name.as_str())).join("`, `") {
            names if names.is_empty() => "they have no mounts".into(),
            names => format!("they have `{names}`"),
        };
        return Err(Failure::usage(format!("the settings have no mount {written:?}; {known}")));
    };
    let mut guess = None;
    let catalog = match (&mount.upstream, &mount.tools) {
        (Some(upstream), _) => return of_upstream(upstream).map(Found::from),
        (_, ToolSource::Lock(path)) => read_lock(path, false),
        (_, ToolSource::Description(description, load)) => {
            let (loaded, backend) = (load(description), &mount.table.backend);
            let target =
                description.url.as_deref().map(|url| PullTarget { url, ..PullTarget::default() });
            let unread = loaded.as_ref().err().map(Failure::failed);
            guess = target.and_then(|it| it.guess(backend, config, unread));
            // The description itself may be what needs the login.
            let stand_in = |cause| target.and_then(|it| it.stand_in(backend, config)).ok_or(cause);
            loaded.map(|(catalog, _)| catalog).or_else(stand_in)
        }
        (_, ToolSource::Unusable(cause)) => Err(cause.clone()),
        (None, ToolSource::Listed | ToolSource::Own(_)) => return Ok(Logins::default().into()),
    };
    let catalog =
        catalog.map_err(|cause| Failure::usage(format!("the mount `{name}`: {cause}")))?;
    Found::new(&catalog, mount.backend.clone(), guess)
}

/// Nothing, unless the backend is an MCP server.
pub(crate) fn logins_of_source(
    server: &ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
) -> Result<Option<Logins>, Failure> {
    let own = match source::own_backend(server, flags, config)? {
        None if config.source.kind == Some(SourceKind::Mcp) => {
            Some(source::link(0, flags, config)?)
        }
        own => own,
    };
    own.and_then(|own| own.upstream).as_ref().map(of_upstream).transpose()
}

fn of_upstream(upstream: &Upstream) -> Result<Logins, Failure> {
    match (&upstream.transport, upstream.access()) {
        (_, Some(access)) => Ok(access.authorizer.logins()),
        (Transport::Web(_), None) => Err(Failure::usage(
            "that MCP server has a credential in `token`, `headers` or MCPGEN_TOKEN; remove it \
             to use a login",
        )),
        (Transport::Program(_), None) => {
            Err(Failure::usage("that MCP server is a command; only one with a `url` has a login"))
        }
    }
}
