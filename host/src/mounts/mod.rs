//! Other MCP servers and backends, served as part of this one.
//!
//! `settings` reads the configuration, and a `link` keeps one mount running. For an MCP server it opens
//! a `connection` to its `upstream`, and serves the `tools` that it lists, and its `library` of
//! prompts and resources, through `call`.

mod access;
mod authorized_client;
mod call;
mod child;
mod child_input;
mod connection;
mod errors;
mod flood;
mod hosting;
mod import;
mod library;
mod link;
#[cfg(feature = "login")]
mod logins;
mod relay;
mod served;
mod settings;
mod source;
mod status;
mod streams;
mod succession;
mod tools;
mod upstream;
mod web_client;

use std::fmt;
use std::sync::{Arc, OnceLock};

use mcpgen_runtime::internal::Directory;
use mcpgen_runtime::{Call, Context, Error, ErrorCode, Listing, Output, Result};
use serde_json::Value;

pub(crate) use self::hosting::{Startup, attach};
use self::link::Link;
#[cfg(feature = "login")]
pub(crate) use self::logins::{logins_of_mount, logins_of_source};
pub use self::source::list_source_tools;
pub use self::status::{MountState, MountStatus};

/// The mounts in `mcpgen.toml`. A hand-written tool gets them with `cx.state::<Mounts>()`.
#[derive(Clone)]
pub struct Mounts(Arc<Shared>);

struct Shared {
    links: Vec<Arc<Link>>,
    /// The server's own backend, where that is an MCP server.
    own: Option<Arc<Link>>,
    /// Set once every mount has started or failed, and the rules have been checked against them.
    reviewed: OnceLock<()>,
}

impl Mounts {
    /// How each mount is doing, in the order of their names.
    pub fn status(&self) -> Vec<MountStatus> {
        self.0.links.iter().map(|link| link.status()).collect()
    }

    /// The tools of a mount that the caller may use.
    pub fn list(&self, cx: &Context, mount: &str) -> Result<Vec<Listing>> {
        Ok(Directory::of(cx.server()?).view(cx.caller()).mounted(&self.link(mount)?.settings.name))
    }

    /// Calls a mount's tool under the policy, validation and approvals that a client's call meets.
    pub fn call(&self, cx: &Context, mount: &str, tool: &str, arguments: Value) -> Call<Output> {
        cx.call(format!("{mount}.{tool}"), arguments)
    }

    /// Starts a mount that is stopped or has failed, and waits until it is ready or fails.
    pub async fn connect(&self, mount: &str) -> Result<MountStatus> {
        let link = self.link(mount)?;
        link.start();
        link.settled().await;
        match link.status() {
            status if status.state == MountState::Ready => Ok(status),
            _ => Err(call::is_down(&link.settings.name, &link.watch().borrow())),
        }
    }

    /// Stops a mount, and stops serving its tools.
    pub async fn disconnect(&self, mount: &str) -> Result<()> {
        let link = self.link(mount)?;
        link.withdraw().map_err(Error::internal)?;
        link.stop().await;
        Ok(())
    }

    fn link(&self, name: &str) -> Result<&Arc<Link>> {
        self.0.links.iter().find(|link| link.settings.name == name).ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("There is no mount `{name}` in mcpgen.toml."))
        })
    }
}

impl fmt::Debug for Mounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mounts").field(&self.status()).finish()
    }
}
