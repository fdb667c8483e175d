//! `mcpgen-host`.

use std::fmt::Debug;
use std::path::PathBuf;
use std::process::ExitCode;

use mcpgen_host::{Endpoint, Host, MountState, MountStatus, Mounts};
use mcpgen_runtime::{Call, Context, Listing, Output, Result, Server, ServerBuilder};
use serde::Serialize;
use serde_json::Value;

use super::{PlainData, Shareable, resolves_to};

fn host<Place: Into<PathBuf>>() {
    implements!(Host => Debug + Shareable);
    let _: fn(ServerBuilder) -> Host = Host::new;
    let _: fn(Host, &'static [u8], Place) -> Host = Host::config;
    let _: fn(Host) -> ExitCode = Host::run;
}

fn endpoint<State: Clone + Send + Sync + 'static>() {
    implements!(Endpoint => Debug + Shareable);
    let _: fn(Server) -> Endpoint = Endpoint::new;
    let _: fn(Endpoint, &str) -> Endpoint = Endpoint::allow_host;
    let _: fn(Endpoint, &str) -> Endpoint = Endpoint::allow_origin;
    let _: fn(Endpoint, usize) -> Endpoint = Endpoint::max_request_size;
    let _: fn(Endpoint) -> axum::Router<State> = Endpoint::into_router::<State>;
}

fn mounts(mounts: &Mounts, name: &str) {
    implements!(Mounts => Clone + Debug + Shareable);
    let _: fn(&Mounts) -> Vec<MountStatus> = Mounts::status;
    let _: fn(&Mounts, &Context, &str) -> Result<Vec<Listing>> = Mounts::list;
    let _: fn(&Mounts, &Context, &str, &str, Value) -> Call<Output> = Mounts::call;
    resolves_to::<Result<MountStatus>>(Mounts::connect(mounts, name));
    resolves_to::<Result<()>>(Mounts::disconnect(mounts, name));
}

fn mount_status(status: MountStatus) {
    implements!(MountStatus => Debug + Clone + Eq + Serialize + PlainData);
    let _: String = status.name;
    let _: MountState = status.state;
    let _: Option<String> = status.server;
    let _: Option<String> = status.version;
    let _: Option<String> = status.protocol;
    let _: usize = status.tools;
    let _: Vec<String> = status.roles;
    let _: u32 = status.restarts;
    let _: Option<String> = status.error;
}

#[test]
fn mount_states_keep_their_words() {
    implements!(MountState => Debug + Copy + Eq + Serialize + PlainData);
    let _: fn(MountState) -> &'static str = MountState::as_str;
    for (state, word) in [
        (MountState::Starting, "starting"),
        (MountState::Ready, "ready"),
        (MountState::Restarting, "restarting"),
        (MountState::Failed, "failed"),
        (MountState::Stopped, "stopped"),
    ] {
        assert_eq!(state.as_str(), word);
        assert_eq!(serde_json::json!(state), word);
    }
}
