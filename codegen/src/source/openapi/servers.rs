//! Where calls go.

use url::Url;

use super::routes::Route;
use crate::source::documents::Documents;
use crate::source::fetch::{without_secrets, without_userinfo};
use crate::source::site::Site;

const MAX_URL_BYTES: usize = 8192;

pub(in crate::source) struct Servers {
    /// Where the description was fetched, if it was.
    fetched: Option<Url>,
    base: Option<Url>,
}

impl Servers {
    pub(in crate::source) fn of(documents: &Documents<'_>) -> Self {
        let root = documents.root();
        let mut servers = Self { fetched: root.document.remote_url().cloned(), base: None };
        servers.base = match root.get("servers").filter(|list| list.items().next().is_some()) {
            Some(list) => servers.choose(documents, list),
            None => servers.swagger_base(root),
        };
        servers
    }

    pub(in crate::source) fn base_url(&self) -> Option<String> {
        self.base.as_ref().map(with_query)
    }

    pub(in crate::source) fn endpoint(&self) -> Option<String> {
        self.base.as_ref().map(endpoint)
    }

    /// The choice among a method's own servers, where that is not the description's.
    pub(in crate::source) fn endpoint_among(
        &self,
        documents: &Documents<'_>,
        list: Site<'_>,
    ) -> Option<String> {
        list.items().next()?;
        Some(endpoint(&self.choose(documents, list)?))
            .filter(|own| Some(own) != self.endpoint().as_ref())
    }

    /// The operation's own server or its path's, where that is not the description's.
    pub(super) fn of_route<'d>(
        &self,
        documents: &Documents<'d>,
        route: &Route<'d>,
    ) -> Option<String> {
        let mut lists =
            [&route.operation].into_iter().chain(&route.items).filter_map(|o| o.get("servers"));
        let list = lists.find(|list| list.items().next().is_some())?;
        let Some(own) = self.choose(documents, list) else {
            documents.warn(list, "until then, its calls go to the description's main server");
            return None;
        };
        Some(with_query(&own)).filter(|own| Some(own) != self.base_url().as_ref())
    }

    /// Makes a URL in the description absolute, and free of a user and a password.
    pub(super) fn absolute(&self, text: &str) -> Option<Url> {
        let url = match self.fetched.as_ref().or(self.base.as_ref()) {
            _ if lacks_scheme(text) => Url::parse(&format!("{}://{text}", self.scheme_for(text))),
            Some(base) => base.join(text),
            None if text.starts_with("//") => Url::parse(&format!("https:{text}")),
            None => Url::parse(text),
        };
        url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(without_userinfo)
    }

    /// The server that the description was fetched from, if it is listed, and else the first.
    fn choose(&self, documents: &Documents<'_>, list: Site<'_>) -> Option<Url> {
        let texts =
            list.items().filter_map(substituted).inspect(|url| documents.spend(8 * url.len()));
        // An empty address would inherit the query of the description's own.
        let absolute = |text: String| self.absolute(if text.is_empty() { "?" } else { &text });
        let urls: Vec<Url> = texts.filter_map(absolute).collect();
        let is_home =
            |url: &&Url| self.fetched.as_ref().is_some_and(|home| home.origin() == url.origin());
        let chosen = urls.iter().find(is_home).or(urls.first()).cloned();
        let public = |url: &Url| without_secrets(url).parse::<Url>().ok();
        let pairs = |url: &Url| url.query_pairs().count();
        match &chosen {
            None => documents
                .warn(list, "no server here has a complete address; give one with --base-url"),
            Some(url) if public(url).is_some_and(|kept| pairs(&kept) < pairs(url)) => {
                documents.warn(
                    list,
                    "the server's query may hold a key, and is left out; give it with --base-url",
                );
            }
            Some(_) => {}
        }
        chosen
    }

    /// From Swagger's `schemes`, `host` and `basePath`, each defaulting to where it was fetched.
    fn swagger_base(&self, root: Site<'_>) -> Option<Url> {
        let path = format!("/{}", root.str("basePath").unwrap_or_default().trim_start_matches('/'));
        let Some(host) = root.str("host").map(str::trim).filter(|host| !host.is_empty()) else {
            return self.absolute(&path);
        };
        let host = host.rsplit("://").next().unwrap_or(host).trim_end_matches('/');
        let lists = |scheme: &str| root.list("schemes").any(|listed| listed.value == scheme);
        let scheme = match () {
            () if self.is_fetched_from(host) => self.scheme_for(host),
            () if lists("https") => "https",
            () if lists("http") => "http",
            () => self.scheme_for(host),
        };
        self.absolute(&format!("{scheme}://{host}{path}"))
    }

    fn is_fetched_from(&self, address: &str) -> bool {
        let authority = address.split('/').next().unwrap_or_default();
        self.fetched.as_ref().is_some_and(|url| url.authority() == authority)
    }

    fn scheme_for(&self, address: &str) -> &str {
        match &self.fetched {
            Some(fetched) if self.is_fetched_from(address) => fetched.scheme(),
            _ if address.starts_with("localhost") || address.starts_with("127.") => "http",
            _ => "https",
        }
    }
}

/// `api.example.com/v1` and `localhost:8080`, which a URL parser takes for a path and a scheme.
fn lacks_scheme(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or_default();
    let host = first.split(':').next().unwrap_or_default();
    let has_domain = host.rsplit_once('.').is_some_and(|(name, end)| {
        !name.is_empty() && end.len() > 1 && end.chars().all(char::is_alphabetic)
    });
    !text.contains("://")
        && (has_domain || host == "localhost" || host.parse::<std::net::Ipv4Addr>().is_ok())
}

/// A server's URL with each variable at its default. One that has none leaves no usable URL.
fn substituted(server: Site<'_>) -> Option<String> {
    let mut rest = server.str("url").or(server.value.as_str())?.trim();
    let mut url = String::new();
    while let Some((before, after)) = rest.split_once('{') {
        let (name, after) = after.split_once('}').filter(|_| url.len() < MAX_URL_BYTES)?;
        let variable = server.get("variables")?.get(name)?;
        // OpenRPC also writes a variable as `${name}`.
        url += before.strip_suffix('$').unwrap_or(before);
        url += &variable.text("default").or_else(|| variable.list("enum").next()?.as_text())?;
        rest = after;
    }
    Some(url + rest)
}

/// Without a query, which may hold a key, and without the slash that every path starts with.
pub(in crate::source) fn written(url: &Url) -> String {
    endpoint(url).trim_end_matches('/').to_owned()
}

/// As [`written`], with such parts of its query as `api-version`.
fn with_query(url: &Url) -> String {
    match without_secrets(url).split_once('?') {
        Some((_, query)) => format!("{}?{query}", written(url)),
        None => written(url),
    }
}

/// For a URL that is called as it stands, where a final slash counts.
pub(in crate::source) fn endpoint(url: &Url) -> String {
    without_userinfo(url.clone())[..url::Position::AfterPath].to_owned()
}
