//! What a program can do with its server.

mod call;
mod check;
pub(crate) mod diff;
mod list;
#[cfg(feature = "login")]
mod login;
mod outline;
mod records;
mod server;
#[cfg(feature = "http")]
pub(crate) mod token;

pub use self::check::Client;
pub use self::diff::DiffFlags;
#[cfg(feature = "login")]
pub use self::login::LoginCommand;
pub use self::records::RecordsCommand;
pub use self::server::ServerCommand;
