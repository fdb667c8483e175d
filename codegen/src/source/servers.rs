//! The servers that a description names, and which of them calls go to.

use url::Url;

use super::documents::Documents;
use super::fetch::{without_secrets, without_userinfo};
use super::node::Node;
use crate::warning::NO_SERVER;

const MAX_URL_BYTES: usize = 8192;

pub(super) struct Servers<'a, 'd> {
    documents: &'a Documents<'d>,
    /// Where the description was fetched, if it was.
    fetched: Option<&'d Url>,
    base: Option<Url>,
}

impl<'a, 'd> Servers<'a, 'd> {
    pub(super) fn of(documents: &'a Documents<'d>) -> Self {
        let root = documents.root();
        let mut servers = Self { documents, fetched: root.document.remote_url(), base: None };
        servers.base = match root.get("servers").filter(|list| list.items().next().is_some()) {
            Some(list) => servers.choose(list),
            None => servers.swagger_base(root),
        };
        servers
    }

    pub(super) fn base_url(&self) -> Option<String> {
        self.base.as_ref().map(with_query)
    }

    pub(super) fn endpoint(&self) -> Option<String> {
        self.base.as_ref().map(endpoint)
    }

    /// The choice among a method's own servers, where that is not the description's.
    pub(super) fn endpoint_among(&self, list: Node<'_>) -> Option<String> {
        list.items().next()?;
        Some(endpoint(&self.choose(list)?)).filter(|own| Some(own) != self.endpoint().as_ref())
    }

    /// The server of the first owner that lists any, where that is not the description's.
    pub(super) fn base_url_among(&self, owners: impl Iterator<Item = Node<'d>>) -> Option<String> {
        let mut lists = owners.filter_map(|owner| owner.get("servers"));
        let list = lists.find(|list| list.items().next().is_some())?;
        let Some(own) = self.choose(list) else {
            self.documents.warn(list, "until then, its calls go to the description's main server");
            return None;
        };
        Some(with_query(&own)).filter(|own| Some(own) != self.base_url().as_ref())
    }

    /// Makes a URL in the description absolute, and free of a user and a password.
    pub(super) fn absolute(&self, text: &str) -> Option<Url> {
        let url = match self.fetched.or(self.base.as_ref()) {
            _ if lacks_scheme(text) => Url::parse(&format!("{}://{text}", self.scheme_for(text))),
            Some(base) => base.join(text),
            None if text.starts_with("//") => Url::parse(&format!("https:{text}")),
            None => Url::parse(text),
        };
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(self.kept_secure(without_userinfo(url)))
    }

    /// An address without what may be secret. A path stays one, to follow the base URL.
    pub(super) fn absolute_or_path(&self, text: &str) -> Option<String> {
        let path = text.trim().split(['?', '#']).next().filter(|path| !path.is_empty())?;
        let names_host = path.contains("//") || (lacks_scheme(path) && path.contains('/'));
        let url = if names_host { without_secrets(&self.absolute(text)?) } else { path.into() };
        Some(url).filter(|url| url.len() <= MAX_URL_BYTES)
    }

    /// Behind a proxy that ends TLS, a backend takes itself for `http` and may not know its port.
    fn kept_secure(&self, mut url: Url) -> Url {
        if let Some(home) = self.fetched.filter(|home| home.scheme() == "https")
            && (url.scheme(), url.host()) == ("http", home.host())
            && url.port().is_none_or(|port| Some(port) == home.port_or_known_default())
        {
            // These fail only for a URL that has no host.
            let _ = (url.set_scheme("https"), url.set_port(home.port()));
        }
        url
    }

    /// The server that the description was fetched from, if it is listed, and else the first.
    fn choose(&self, list: Node<'_>) -> Option<Url> {
        let texts =
            list.items().filter_map(substituted).inspect(|url| self.documents.spend(8 * url.len()));
        // An empty address would inherit the query of the description's own.
        let absolute = |text: String| self.absolute(if text.is_empty() { "?" } else { &text });
        let urls: Vec<Url> = texts.filter_map(absolute).collect();
        let is_home = |url: &&Url| self.fetched.is_some_and(|home| home.origin() == url.origin());
        let Some(chosen) = urls.iter().find(is_home).or(urls.first()) else {
            self.documents.warn(list, NO_SERVER);
            return None;
        };
        let pairs = |url: &Url| url.query_pairs().count();
        if without_secrets(chosen).parse().is_ok_and(|public| pairs(&public) < pairs(chosen)) {
            let message =
                "the server's query may hold a key, and is left out; give it with --base-url";
            self.documents.warn(list, message);
        }
        Some(chosen.clone())
    }

    /// From Swagger's `schemes`, `host` and `basePath`, each defaulting to where it was fetched.
    fn swagger_base(&self, root: Node<'_>) -> Option<Url> {
        let path = format!("/{}", root.str("basePath").unwrap_or_default().trim_start_matches('/'));
        let Some(host) = root.str("host").map(str::trim).filter(|host| !host.is_empty()) else {
            return self.absolute(&path);
        };
        let host = host.rsplit("://").next().unwrap_or(host).trim_end_matches('/');
        let lists = |scheme: &str| root.list("schemes").any(|listed| listed.value == scheme);
        let listed = ["https", "http"].into_iter().find(|scheme| lists(scheme));
        let scheme =
            listed.filter(|_| !self.is_fetched_from(host)).unwrap_or(self.scheme_for(host));
        self.absolute(&format!("{scheme}://{host}{path}"))
    }

    fn is_fetched_from(&self, address: &str) -> bool {
        let authority = address.split('/').next().unwrap_or_default();
        self.fetched.is_some_and(|url| url.authority() == authority)
    }

    fn scheme_for(&self, address: &str) -> &str {
        match self.fetched {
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
fn substituted(server: Node<'_>) -> Option<String> {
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

/// The URL without its query, which may hold a key, and without a final slash, since paths bring one.
pub(super) fn as_base_url(url: &Url) -> String {
    endpoint(url).trim_end_matches('/').to_owned()
}

/// As [`as_base_url`], with such parts of its query as `api-version`.
fn with_query(url: &Url) -> String {
    match without_secrets(url).split_once('?') {
        Some((_, query)) => format!("{}?{query}", as_base_url(url)),
        None => as_base_url(url),
    }
}

/// The URL without its query. The final slash stays, since no path is added to this one.
pub(super) fn endpoint(url: &Url) -> String {
    without_userinfo(url.clone())[..url::Position::AfterPath].to_owned()
}

#[cfg(test)]
mod tests {
    use mcpgen_catalog::names::{MAX_LENGTH, Naming};

    use crate::source::limits::Budget;
    use crate::source::node::Document;

    #[test]
    fn a_description_that_came_over_https_keeps_its_own_host_on_https() {
        for (fetched, server, wanted) in [
            ("https://kiln.example/api.json", "http://kiln.example/v1", "https://kiln.example/v1"),
            ("https://kiln.example/api.json", "http://kiln.example:443", "https://kiln.example"),
            ("https://kiln.example:8443/a", "http://kiln.example", "https://kiln.example:8443"),
            ("https://kiln.example/a", "http://kiln.example:8080", "http://kiln.example:8080"),
            ("https://kiln.example/a", "http://other.example", "http://other.example"),
            ("http://kiln.example/a", "http://kiln.example", "http://kiln.example"),
        ] {
            let text = format!("openapi: 3.1.0\npaths: {{}}\nservers: [{{url: '{server}'}}]");
            let document = Document::parse(text.as_bytes(), None, "", &Budget::default()).unwrap();
            let document = Document { url: fetched.parse().ok(), ..document };
            let pulled = crate::source::lower(
                document,
                None,
                &Naming::new(MAX_LENGTH, None),
                Default::default(),
            );
            assert_eq!(pulled.unwrap().catalog.base_url.unwrap(), wanted);
        }
    }
}
