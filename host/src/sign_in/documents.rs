//! Fetching the document of a client whose id is its address. Any stranger can make us do that.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use mcpgen_net::{PublicClient, Route};
use mcpgen_records::sign_in::clients::Client;
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, StatusCode};
use url::Url;

use super::refusal::Refusal;
use super::{MAX_BODY_BYTES, clients};
use crate::outbound;

const MAX_ID_BYTES: usize = 512;
const KEPT_FOR: Duration = Duration::from_secs(5 * 60);
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct Documents {
    allows_private_addresses: bool,
    kept: Mutex<HashMap<String, (Instant, Client)>>,
    /// These are built on first use, since that loads the system's certificates.
    public: OnceLock<Result<PublicClient, String>>,
    unrestricted: [OnceLock<Result<reqwest::Client, String>>; Route::COUNT],
}

impl Documents {
    pub(super) fn new(allows_private_addresses: bool) -> Self {
        Self { allows_private_addresses, ..Self::default() }
    }

    /// `may_fetch` is asked unless the document is at hand.
    pub(super) async fn client(
        &self,
        id: &str,
        may_fetch: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<Client, Refusal> {
        if let Some((_, client)) = self.kept().get(id).filter(|(at, _)| at.elapsed() < KEPT_FOR) {
            return Ok(client.clone());
        }
        let url = self.address(id).ok_or_else(|| {
            let message = "The client's id must be a plainly written https address with a path, \
                           and with no user or fragment.";
            Refusal::new("invalid_client", message)
        })?;
        may_fetch()?;
        // The cause would tell a stranger which names and ports exist on our side.
        let document = self.fetch(url).await.map_err(|cause| {
            tracing::warn!("cannot fetch a client's document: {cause}");
            let message = "The client's document could not be fetched. The server's log says why.";
            Refusal::new("invalid_client", message)
        })?;
        let client = clients::from_document(id, &document)?;

        let mut kept = self.kept();
        let oldest = kept.iter().min_by_key(|(_, (at, _))| *at).map(|(id, _)| id.clone());
        if let Some(oldest) = oldest.filter(|_| kept.len() >= MAX_KEPT) {
            kept.remove(&oldest);
        }
        kept.insert(id.to_owned(), (Instant::now(), client.clone()));
        Ok(client)
    }

    /// An id that parsing would change, by its dot segments for one, could pass for another.
    fn address(&self, id: &str) -> Option<Url> {
        let url = mcpgen_net::web_url(id, None).filter(|url| url.as_str() == id)?;
        let is_protected = match self.allows_private_addresses {
            true => mcpgen_net::is_private(&url),
            false => url.scheme() == "https",
        };
        (is_protected && id.len() <= MAX_ID_BYTES && url.path() != "/").then_some(url)
    }

    async fn fetch(&self, url: Url) -> Result<Vec<u8>, String> {
        let origin = mcpgen_net::origin(&url);
        let request = self.request(url).map_err(|cause| format!("{origin}: {cause}"))?;
        let sent = request.header(ACCEPT, "application/json").send();
        let mut response = sent.await.map_err(outbound::explain)?;
        match response.status() {
            StatusCode::OK => outbound::body(&mut response, MAX_BODY_BYTES).await,
            status => Err(format!("{origin} answers {status}")),
        }
    }

    fn request(&self, url: Url) -> Result<RequestBuilder, String> {
        if self.allows_private_addresses {
            let client = &self.unrestricted[Route::to(&url) as usize];
            return Ok(client.get_or_init(|| outbound::client(&url)).clone()?.get(url));
        }
        Ok(self.public.get_or_init(|| PublicClient::new(outbound::TIMEOUT)).clone()?.get(url)?)
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<String, (Instant, Client)>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
