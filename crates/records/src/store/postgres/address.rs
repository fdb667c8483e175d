//! Which servers an address means, and how each is reached.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{
    ChannelBinding, LoadBalanceHosts, SslMode, SslNegotiation, TargetSessionAttrs,
};

use super::parameters::{Environment, Parameters, read_text};
use super::syntax;
use crate::store::queue::STATEMENT_TIME;

const CONNECT_TIME: Duration = Duration::from_secs(5);
const USUAL_PORT: u16 = 5432;

/// Where builds of PostgreSQL put their socket.
const SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

const PASSWORD_FILE: &str = if cfg!(windows) { "pgpass.conf" } else { ".pgpass" };

/// An address as `psql` takes it, with what the environment adds.
pub(in crate::store) struct Address {
    pub(super) parameters: Parameters,
    /// What holds for every server.
    shared: Config,
    servers: Vec<Server>,
    /// What is tried in turn with a server over TCP.
    modes: &'static [SslMode],
}

#[derive(Clone)]
struct Server {
    /// A name, a number or a socket's folder. Without one, the usual socket is meant.
    host: Option<String>,
    /// Where to connect, in place of looking the name up.
    number: Option<IpAddr>,
    port: u16,
}

impl Address {
    /// An error is the rest of a sentence about the address.
    pub(in crate::store) fn parse(
        text: &str,
        environment: Environment<'_>,
    ) -> Result<Self, String> {
        let parameters = Parameters::read(text, environment)?;
        let (shared, servers) = (shared(&parameters)?, servers(&parameters)?);
        let modes = modes(&parameters, &servers)?;
        let address = Self { parameters, shared, servers, modes };
        if address.uses_tls() {
            super::tls::config(&address.parameters)?;
        }
        Ok(address)
    }

    /// Has no password.
    pub(in crate::store) fn name(&self) -> String {
        let server = self.servers.first().map(|it| format!("{}:{}", it.name(), it.port));
        format!("postgres://{}/{}", server.unwrap_or_default(), self.dbname())
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.modes.contains(&SslMode::Require) && !self.servers.iter().all(Server::is_socket)
    }

    /// For the connection and the handshake together. A job waits for no longer than a statement.
    pub(super) fn time_for_a_server(&self) -> Duration {
        let stated = self.parameters.get("connect_timeout").and(self.shared.get_connect_timeout());
        stated.map_or(STATEMENT_TIME, |time| STATEMENT_TIME.min(*time))
    }

    /// Each way to connect, in the order in which to try them.
    pub(super) fn attempts(&self, password_file: &str) -> Vec<Config> {
        let mut servers = self.servers.clone();
        if self.shared.get_load_balance_hosts() == LoadBalanceHosts::Random {
            servers.sort_by_cached_key(|_| getrandom::u32().unwrap_or_default());
        }
        let mut attempts = Vec::new();
        for server in servers {
            let mut config = self.shared.clone();
            config.host(server.place()).port(server.port);
            if let Some(number) = server.number {
                config.hostaddr(number);
            }
            let is_usual = server.is_socket() && server.place() == usual_socket_folder(server.port);
            let host = if is_usual { "localhost".into() } else { server.name() };
            let (port, user) =
                (server.port.to_string(), self.shared.get_user().unwrap_or_default());
            let from_file = || syntax::password(password_file, [&host, &port, self.dbname(), user]);
            if let Some(password) =
                self.parameters.get("password").map(str::to_owned).or_else(from_file)
            {
                config.password(password);
            }
            let modes = if server.is_socket() { &[SslMode::Disable] } else { self.modes };
            attempts.extend(modes.iter().map(|mode| config.clone().ssl_mode(*mode).clone()));
        }
        attempts
    }

    /// The text of the password file, if one is needed and there; or why it is not used.
    pub(super) fn password_file(&self) -> Result<String, String> {
        let path = self.parameters.file("passfile", PASSWORD_FILE);
        let Some(path) = path.filter(|_| self.parameters.get("password").is_none()) else {
            return Ok(String::new());
        };
        let fault = |why: &str| format!("the password file {} {why}", path.display());
        #[cfg(unix)]
        if path
            .metadata()
            .is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0)
        {
            return Err(fault("is not used, since others may read it; run chmod 600 on it"));
        }
        read_text(&path).map_err(|why| fault(&why))
    }

    fn dbname(&self) -> &str {
        self.shared.get_dbname().or(self.shared.get_user()).unwrap_or_default()
    }
}

impl Server {
    fn name(&self) -> String {
        let number = self.number.map(|number| number.to_string());
        self.host.clone().or(number).unwrap_or_else(|| "localhost".into())
    }

    /// The socket's folder, or the name that the certificate must have.
    fn place(&self) -> String {
        let is_named = self.host.is_some() || !self.is_socket();
        if is_named { self.name() } else { usual_socket_folder(self.port).to_owned() }
    }

    fn is_socket(&self) -> bool {
        cfg!(unix)
            && self.number.is_none()
            && self.host.as_ref().is_none_or(|it| it.starts_with('/'))
    }

    fn is_local(&self) -> bool {
        let name = self.name();
        let has_local_name =
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        self.is_socket() || (has_local_name && self.number.is_none_or(|it| it.is_loopback()))
    }
}

fn usual_socket_folder(port: u16) -> &'static str {
    let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or(SOCKET_FOLDERS[0])
}

fn servers(parameters: &Parameters) -> Result<Vec<Server>, String> {
    let list = |key| parameters.get(key).map_or(Vec::new(), |it| it.split(',').collect());
    let (hosts, numbers, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(numbers.len()).max(1);
    let fault = |key, why| parameters.fault(key, why);
    if !hosts.is_empty() && !numbers.is_empty() && hosts.len() != numbers.len() {
        return Err(fault("hostaddr", "needs one item for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(fault("port", "needs one item, or one for each host"));
    }
    let server = |at: usize| {
        let [host, number, port] =
            [hosts.get(at), numbers.get(at), ports.get(at).or(ports.first())]
                .map(|item| item.map(|it| it.trim()).filter(|it| !it.is_empty()));
        if host.is_some_and(|host| host.contains('@')) {
            return Err(fault(
                "host",
                "has an `@`; write one in a password as %40, and name a socket by its folder",
            ));
        }
        Ok(Server {
            host: host.map(str::to_owned),
            number: number
                .map(str::parse)
                .transpose()
                .map_err(|_| fault("hostaddr", "is no IP address"))?,
            port: port
                .map_or(Ok(USUAL_PORT), str::parse)
                .map_err(|_| fault("port", "is no port's number"))?,
        })
    };
    (0..count).map(server).collect()
}

/// Unlike libpq, this never falls back to plain text on the way to another machine.
fn modes(parameters: &Parameters, servers: &[Server]) -> Result<&'static [SslMode], String> {
    let is_local = servers.iter().all(Server::is_local);
    let is = |key, value| parameters.get(key) == Some(value);
    let is_required = is("requiressl", "1") || is("sslnegotiation", "direct");
    let is_wanted = is("channel_binding", "require")
        || ["sslcert", "sslkey", "sslrootcert", "sslcrl"]
            .iter()
            .any(|key| parameters.get(key).is_some());
    Ok(match parameters.get("sslmode") {
        // A variable that was set for some other database must not weaken an address.
        Some("disable")
            if !is_local
                && parameters.is_from_environment("sslmode")
                && !parameters.is_from_environment("host") =>
        {
            let why = "would turn TLS off; put sslmode=disable in the address if you mean that";
            return Err(parameters.fault("sslmode", why));
        }
        Some("disable") if is_required => {
            return Err(
                parameters.fault("sslmode", "turns off the TLS that another parameter requires")
            );
        }
        Some("disable") => &[SslMode::Disable],
        None | Some("allow" | "prefer") if is_local && !is_required => match is_wanted {
            true => &[SslMode::Require, SslMode::Disable],
            false => &[SslMode::Disable],
        },
        _ => &[SslMode::Require],
    })
}

fn shared(parameters: &Parameters) -> Result<Config, String> {
    // As in libpq, a number below one stands for the default.
    let number = |key| match parameters.get(key).map(|text| text.trim().parse::<i32>()) {
        Some(Err(_)) => Err(parameters.fault(key, "is no whole number")),
        number => Ok(number.and_then(|it| u32::try_from(it.ok()?).ok()).filter(|it| *it > 0)),
    };
    let seconds = |key| number(key).map(|it| it.map(|it| Duration::from_secs(it.into())));
    let user = parameters.get("user").map(str::to_owned).or_else(|| whoami::username().ok());
    let mut config = Config::new();
    config
        .user(user.ok_or("needs a `user`, since this account has no name")?)
        .connect_timeout(seconds("connect_timeout")?.unwrap_or(CONNECT_TIME))
        .keepalives(parameters.get("keepalives").is_none() || number("keepalives")?.is_some())
        .channel_binding(match parameters.get("channel_binding") {
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => ChannelBinding::Prefer,
        })
        .target_session_attrs(match parameters.get("target_session_attrs") {
            // Records can be kept only on a primary that takes writes.
            Some("primary" | "read-write") => TargetSessionAttrs::ReadWrite,
            Some("read-only") => TargetSessionAttrs::ReadOnly,
            _ => TargetSessionAttrs::Any,
        });
    let is = |key, value| parameters.get(key) == Some(value);
    let application =
        parameters.get("application_name").or(parameters.get("fallback_application_name"));
    application.map(|name| config.application_name(name));
    parameters.get("dbname").map(|name| config.dbname(name));
    parameters.get("options").map(|options| config.options(options));
    seconds("keepalives_idle")?.map(|time| config.keepalives_idle(time));
    seconds("keepalives_interval")?.map(|time| config.keepalives_interval(time));
    number("keepalives_count")?
        .or(number("keepalives_retries")?)
        .map(|it| config.keepalives_retries(it));
    number("tcp_user_timeout")?.map(|it| config.tcp_user_timeout(Duration::from_millis(it.into())));
    is("sslnegotiation", "direct").then(|| config.ssl_negotiation(SslNegotiation::Direct));
    is("load_balance_hosts", "random").then(|| config.load_balance_hosts(LoadBalanceHosts::Random));
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing here connects.
    fn parse(text: &str, variables: &str) -> Result<Address, String> {
        let value = |name: &str| {
            variables.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
        };
        Address::parse(text, &|name| value(name).map(str::to_owned))
    }

    #[test]
    fn tls_is_left_out_only_on_this_machine_or_when_the_address_says_so() {
        for (text, variables, uses_tls) in [
            ("postgres://db.invalid/d", "", true),
            ("postgres://db.invalid/d?sslmode=allow", "", true),
            ("postgres://db.invalid/d?sslmode=prefer", "PGSSLMODE=disable", true),
            ("postgres://localhost,db.invalid/d", "", true),
            ("postgres://localhost/d", "PGHOSTADDR=192.0.2.1", true),
            ("hostaddr=192.0.2.1", "", true),
            ("host=db.invalid hostaddr=127.0.0.1", "", true),
            ("postgres://localhost/d", "PGREQUIRESSL=1", true),
            ("postgres://127.0.0.1/d?sslmode=verify-ca", "", true),
            ("postgres://[::1]/d", "", false),
            ("postgres://db.invalid/d?sslmode=disable", "", false),
            ("postgres://", "PGHOST=db.invalid PGSSLMODE=disable", false),
        ] {
            let modes = Vec::from_iter(
                parse(text, variables).unwrap().attempts("").iter().map(Config::get_ssl_mode),
            );
            let expected = if uses_tls { SslMode::Require } else { SslMode::Disable };
            assert!(!modes.is_empty() && modes.iter().all(|mode| *mode == expected), "{text}");
        }
    }

    #[test]
    fn the_address_beats_the_variables_and_each_host_has_its_own_password() {
        let address =
            parse("host=localhost,::1 user=a port=1,2", "PGUSER=b PGDATABASE=d PGPORT=3").unwrap();
        assert_eq!(address.name(), "postgres://localhost:1/d");
        let attempts = address.attempts("localhost:1:d:a:one\n*:2:*:*:two");
        let passwords = Vec::from_iter(attempts.iter().map(|it| it.get_password().unwrap()));
        assert_eq!(passwords, [b"one", b"two"]);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name_and_without_its_value() {
        for (text, variables, name) in [
            ("sslpassword=hunter2", "", "`sslpassword`"),
            ("sslmod=hunter2", "", "`sslmod`"),
            ("password=a hunter2=b", "", "a name"),
            ("postgres://u:a@hunter2@localhost", "", "%40"),
            ("postgres://localhost:hunter2", "", "`port`"),
            ("gssencmode=require", "", "`gssencmode`"),
            ("connect_timeout=hunter2", "", "`connect_timeout`"),
            ("service=none", "", "service `none`"),
            ("postgres://localhost", "PGREQUIREAUTH=hunter2", "PGREQUIREAUTH"),
            ("postgres://db.invalid", "PGSSLMODE=disable", "PGSSLMODE"),
            ("postgres://db.invalid?sslverifyname=0", "", "`sslrootcert`"),
            ("postgres://db.invalid?sslverifyname=0&sslmode=verify-full", "", "verify-ca"),
            ("postgres://db.invalid?sslrootcert=none.pem", "", "`sslrootcert`"),
        ] {
            let error = parse(text, variables).err().expect(text);
            assert!(error.contains(name) && !error.contains("hunter2"), "{error}");
        }
    }
}
