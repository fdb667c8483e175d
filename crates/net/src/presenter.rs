//! Credentials that a pull gets from elsewhere, since a build script must not compile the code
//! that fetches and renews them.

use reqwest::header::HeaderMap;
use reqwest::{Request, StatusCode};

/// Sends a request, and gives the head of its reply if one came.
pub type SendOnce<'a> = dyn FnMut(Request) -> Option<(StatusCode, HeaderMap)> + 'a;

/// Presents a backend's credentials.
pub trait Presenter {
    /// Sends the request with them, and again if it is refused and other credentials may help. The
    /// last reply counts. It fails if that is a refusal and a credential could not be had.
    fn exchange(&self, request: &Request, send: &mut SendOnce<'_>) -> Result<(), String>;

    /// Whether a text holds a credential that was presented.
    fn is_in(&self, text: &str) -> bool;
}
