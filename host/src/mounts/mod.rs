//! Other MCP servers and backends, served as part of this one.
//!
//! `plan` reads the configuration, and a `link` keeps one mount running. For an MCP server it opens
//! a `connection` to an `endpoint`, and serves the `tools` that it lists through `call`.

mod call;
mod child;
mod connection;
mod description;
mod endpoint;
mod fault;
mod hosting;
mod import;
mod link;
mod plan;
mod source;
mod status;
mod tools;

use std::fmt;
use std::sync::{Arc, OnceLock};

use mcpgen_runtime::{Call, Context, Error, ErrorCode, Listing, Output, Result, Server};
use serde_json::Value;

pub use self::description::{Description, Loader};
pub(crate) use self::hosting::prepare;
use self::link::Link;
pub use self::source::list_source_tools;
pub use self::status::{MountState, MountStatus};

/// The mounts in `mcpgen.toml`. A hand-written tool gets them with `cx.state::<Mounts>()`.
#[derive(Clone)]
pub struct Mounts(Arc<Shared>);

struct Shared {
    links: Vec<Arc<Link>>,
    /// The server's own backend, where that is an MCP server.
    own: Option<Arc<Link>>,
    server: OnceLock<Server>,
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
        Ok(cx.server()?.mounted_tools(&self.link(mount)?.plan.name, cx.caller()))
    }

    /// Calls a mount's tool under the policy, validation and approvals that a client's call meets.
    pub fn call(&self, cx: &Context, mount: &str, tool: &str, arguments: Value) -> Call<Output> {
        cx.call(format!("{mount}.{tool}"), arguments)
    }

    /// Starts a mount that is stopped or has failed, and waits until it is ready or fails.
    pub async fn connect(&self, mount: &str) -> Result<MountStatus> {
        let link = self.link(mount)?;
        link.start(self);
        link.settled().await;
        match link.status() {
            status if status.state == MountState::Ready => Ok(status),
            _ => Err(call::is_down(&link.plan.name, &link.watch().borrow())),
        }
    }

    /// Stops a mount, and stops serving its tools.
    pub async fn disconnect(&self, mount: &str) -> Result<()> {
        let link = self.link(mount)?;
        link.withdraw(self.server()?).map_err(Error::internal)?;
        link.stop().await;
        Ok(())
    }

    fn link(&self, name: &str) -> Result<&Arc<Link>> {
        self.0.links.iter().find(|link| link.plan.name == name).ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("There is no mount `{name}` in mcpgen.toml."))
        })
    }

    fn server(&self) -> Result<&Server> {
        self.0.server.get().ok_or_else(|| Error::internal("The mounts have not been started."))
    }
}

impl fmt::Debug for Mounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mounts").field(&self.status()).finish()
    }
}
