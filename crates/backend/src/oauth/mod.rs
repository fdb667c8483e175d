//! The one OAuth client: it finds a provider's addresses, asks for tokens by any grant, and
//! revokes them. A `login` keeps its tokens in a file that processes share (`saved`).

mod addresses;
mod client;
mod connection;
mod grant;
pub(crate) mod held;
mod login;
mod provider;
pub(crate) mod saved;
mod tokens;

pub use self::addresses::Addresses;
pub use self::client::Client;
pub use self::connection::{Answer, Connection};
pub use self::grant::{Grant, Wanted};
pub use self::held::useful_life;
pub use self::login::{Ended, Login, Logins};
pub use self::provider::Provider;
pub use self::saved::renewals_saved;
pub use self::tokens::{Fault, TokenError, Tokens};
