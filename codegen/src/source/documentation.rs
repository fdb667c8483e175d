//! Where a documentation page, such as Swagger UI or Redoc, keeps its description.
//!
//! The page may name it or hold it, and so may one of its scripts, or a settings file that those name.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use url::Url;

use super::fetch::Page;

/// A page with one of these words, in its text or its address, is taken for documentation. The
/// scripts of any other page name all sorts of addresses, which must not be requested.
const VIEWERS: [&str; 5] = ["swagger", "redoc", "openapi", "rapidoc", "scalar"];

/// What stands before the address of a description. So does `url`, and before much else.
const ADDRESS_KEYS: [&str; 5] =
    ["spec-url", "specurl", "swaggerurl", "apidescriptionurl", "redoc.init"];

/// A `url` that names no file must have one of these words.
const ADDRESS_WORDS: [&str; 5] = ["doc", "swagger", "openapi", "spec", "schema"];

/// A script with one of these in its name sets the viewer up. The others are the viewer itself.
const SETUP_WORDS: [&str; 3] = ["init", "index", "config"];

/// What stands before a description that is written into a page or a script.
const EMBEDDING_KEYS: [&str; 4] = [r#""swaggerDoc":"#, r#""spec":{"data":"#, r#""spec":"#, "spec:"];

const MAX_FOUND: usize = 100;

pub(super) struct DocumentationPage {
    pub(super) page: Page,
    is_viewer: bool,
}

/// An address on the page's origin that is worth a look.
pub(super) struct Lead {
    pub(super) url: Url,
    /// Whether the viewer is told to show it.
    pub(super) is_description: bool,
}

impl DocumentationPage {
    /// Takes any HTML page.
    pub(super) fn new(page: Page) -> Option<Self> {
        let (html, path) = (text_of(&page).to_lowercase(), page.url.path().to_lowercase());
        let is_viewer = path.contains("doc")
            || VIEWERS.iter().any(|word| path.contains(word) || html.contains(word));
        html.trim_start().starts_with('<').then_some(Self { page, is_viewer })
    }

    /// The description that the page or one of its files holds, as if it had come from the page.
    pub(super) fn embedded(&self, file: &Page) -> Option<Page> {
        let text = text_of(file);
        let mut starts =
            EMBEDDING_KEYS.iter().filter_map(|key| Some(text.split_once(key)?.1.trim_start()));
        let json = starts.find_map(|rest| {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            values.next()?.ok().filter(|_| rest.starts_with('{'))?;
            Some(&rest[..values.byte_offset()])
        })?;
        let (url, status) = (self.page.url.clone(), self.page.status);
        Some(Page { url, status, bytes: json.into(), charset: None })
    }

    /// What the page or one of its files names. A browser resolves all of it against the page.
    pub(super) fn leads(&self, file: &Page) -> Vec<Lead> {
        let text = text_of(file).replace(r"\/", "/");
        let pieces: Vec<_> =
            text.split(['"', '\'', '`']).map(|it| it.trim_end_matches('\\')).collect();
        let mut leads: Vec<Lead> = Vec::new();
        for (at, address) in pieces.iter().enumerate().skip(1) {
            // In JSON the key is a piece of its own, before the colon.
            let before = pieces[at.saturating_sub(2)..at].concat();
            if let Some(is_description) = self.kind_of(last_word(&before), address)
                && let Ok(url) = self.page.url.join(&address.replace("&amp;", "&"))
                && url.origin() == self.page.url.origin()
                && leads.iter().all(|lead| lead.url != url)
            {
                leads.push(Lead { url, is_description });
            }
            if leads.len() == MAX_FOUND {
                break;
            }
        }
        leads.sort_by_key(|lead| !lead.is_description);
        leads
    }

    /// Whether a quoted text is a lead, and if so whether the viewer is told to show it.
    fn kind_of(&self, key: &str, address: &str) -> Option<bool> {
        let path = address.split('?').next().filter(|it| !it.is_empty() && !it.contains('\n'))?;
        let has = |words: &[&str], text: &str| words.iter().any(|word| text.contains(word));
        let is = |name: &str| self.is_viewer && key.eq_ignore_ascii_case(name);
        let script =
            path.rsplit('/').next().filter(|name| name.ends_with(".js")).unwrap_or_default();
        let is_likely = names_a_file(path) || has(&ADDRESS_WORDS, path);
        // The piece after a key in JSON is its colon.
        let is_address = path.contains(char::is_alphanumeric);
        if (is_address && ADDRESS_KEYS.into_iter().any(is))
            || (is_likely && (is("url") || is("data-url")))
        {
            return Some(true);
        }
        let is_lead = (is_address && is("configurl"))
            || (is("src") && has(&SETUP_WORDS, script))
            || (names_a_file(path)
                && !path.contains(' ')
                && has(&["api", "swagger", "spec"], path));
        is_lead.then_some(false)
    }
}

pub(super) fn names_a_file(path: &str) -> bool {
    let extensions = [".json", ".yaml", ".yml", ".graphql", ".graphqls", ".gql"];
    // Shopify's endpoints are called so.
    extensions.iter().any(|extension| path.ends_with(extension)) && !path.ends_with("/graphql.json")
}

/// Addresses are ASCII, and the viewers' own files are UTF-8.
fn text_of(page: &Page) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(&page.bytes).0
}

/// The name in `url: `, `src=` or `Redoc.init(`.
fn last_word(text: &str) -> &str {
    let text = text.trim_end_matches(|c: char| c.is_whitespace() || ":=(".contains(c));
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c))
        .next()
        .unwrap_or_default()
}
