//! One server taking the place of another, when mcpgen-host reloads its settings.

use mcpgen_core::secrets::Secrets;

use super::Server;
use crate::context::call::Dispatcher;

/// Puts a server in force that was built with a [`predecessor`](super::settings::Settings::predecessor):
/// its limits hold from now on, and clients that listen are told that the lists have changed.
pub fn take_over(server: &Server) {
    let directory = server.directory();
    server.0.pipeline.limiter.set_limits(directory.policy.rules.limits);
    if let Some(in_force) = &directory.in_force {
        in_force.send_replace(directory.registry.subscribe());
    }
}

/// The secrets that a server knows now, in a set of their own.
pub fn secrets_of_server(server: &Server) -> Secrets {
    server.secrets()
}

/// Whether these are clones of one server.
pub fn is_same(one: &Server, other: &Server) -> bool {
    std::sync::Arc::ptr_eq(&one.0, &other.0)
}

/// Whether any [`Context`](crate::Context) of this server is left. Each call has one.
pub fn has_calls(server: &Server) -> bool {
    server.0.state.is_shared()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::settings::Settings;

    #[test]
    fn copies_of_a_builder_share_its_state_and_count_their_calls_apart() {
        let builder = Server::builder("shop").state(String::from("shared"));
        let [one, other] = [(); 2].map(|()| Settings::of(&builder).copy().build().unwrap());
        let call = one.context();
        assert_eq!([has_calls(&one), has_calls(&other)], [true, false]);
        assert!(std::ptr::eq::<String>(call.state().unwrap(), other.context().state().unwrap()));
        drop(call);
        assert!(!has_calls(&one));
    }
}
