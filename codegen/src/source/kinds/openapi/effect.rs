//! What an operation does to data: what its method promises, unless its description says otherwise.

use std::collections::HashMap;

use mcpgen_catalog::{Effect, Requirement};

use super::routes::Route;
use crate::source::documents::Documents;
use crate::source::node::Node;
use crate::source::verbs::{Action, Verb, action_of, only_looks, words};

pub(super) struct Verdict {
    pub effect: Effect,
    pub idempotent: bool,
    /// Why a GET is no read, as words for a warning.
    pub reason: Option<&'static str>,
}

/// The POSTs of a description, each under its `Action`, or else its path.
pub(super) struct Posts<'d>(HashMap<String, Node<'d>>);

impl<'d> Posts<'d> {
    pub(super) fn among(routes: &[Route<'d>]) -> Self {
        let posts = routes.iter().filter(|route| route.method == "POST");
        Self(posts.map(|post| (Self::key(post).to_owned(), post.operation)).collect())
    }

    fn beside(&self, route: &Route<'_>) -> Option<Node<'d>> {
        self.0.get(Self::key(route)).copied()
    }

    fn key<'a>(route: &'a Route<'_>) -> &'a str {
        rpc_action(route).unwrap_or(&route.template.path)
    }
}

/// `security` holds the alternatives that apply to the route.
pub(super) fn judge<'d>(
    documents: &Documents<'d>,
    route: &Route<'d>,
    posts: &Posts<'d>,
    security: &[Requirement],
) -> Verdict {
    let (effect, idempotent) = match route.method.as_str() {
        "GET" | "HEAD" => match Wording::of(documents, route).why_it_writes(posts, security) {
            Some((effect, reason)) => {
                return Verdict { effect, idempotent: false, reason: Some(reason) };
            }
            None => (Effect::Read, true),
        },
        "OPTIONS" | "TRACE" | "QUERY" => (Effect::Read, true),
        "PUT" => (Effect::Write, !Wording::of(documents, route).creates_anew()),
        "DELETE" => (Effect::Destructive, true),
        _ => (Effect::Write, false),
    };
    Verdict { effect, idempotent, reason: None }
}

/// Whether a POST seems to be a search, or another read whose arguments are too many for a URL.
pub(super) fn is_likely_read<'d>(
    documents: &Documents<'d>,
    route: &Route<'d>,
    security: &[Requirement],
) -> bool {
    // A read makes nothing, starts nothing, and has something to say.
    let answers_as_write = || {
        let has = |status| route.answers(status);
        has("201") || has("202") || (has("204") && !has("200"))
    };
    route.method == "POST"
        && only_looks(own_name(route), summary(documents, route.operation))
        && !answers_as_write()
        && Verb::of_name(last_word(route)).is_none_or(Verb::reads)
        && !needs_write_scope(security)
}

/// What a route's own words say. Those of its path item speak of all its methods, and do not count.
struct Wording<'a, 'd> {
    documents: &'a Documents<'d>,
    route: &'a Route<'d>,
    name: Option<Verb>,
    summary: Option<Verb>,
}

impl<'a, 'd> Wording<'a, 'd> {
    fn of(documents: &'a Documents<'d>, route: &'a Route<'d>) -> Self {
        let summary = Verb::of_sentence(summary(documents, route.operation));
        Self { documents, route, name: Verb::of_name(own_name(route)), summary }
    }

    fn why_it_writes(
        &self,
        posts: &Posts<'d>,
        security: &[Requirement],
    ) -> Option<(Effect, &'static str)> {
        let reads = |verb: Option<Verb>| verb.is_some_and(Verb::reads);
        // `/users/{id}/delete`, whose id may be a generated `getUsersIdDelete`.
        let of_path = Verb::of_name(last_word(self.route)).filter(|verb| verb.is_certain);
        let of_path = of_path.map(|verb| Verb { is_certain: false, ..verb });
        let words = summary(self.documents, self.route.operation);
        let in_name = Verb::shared_by(words, own_name(self.route)).filter(|_| !reads(self.name));
        // An id that was made from the method, such as `get_jobs_id_stop`, says nothing.
        let in_path = Verb::shared_by(words, last_word(self.route))
            .filter(|_| !reads(self.name) || self.summary.is_some());
        let stated = [
            (in_name.or(in_path), None, "its summary says that it changes data"),
            (of_path, self.summary, "its path says that it changes data"),
            (self.summary, self.name, "its summary says that it changes data"),
            (self.name, self.summary, "its name says that it changes data"),
        ];
        let changes = stated.into_iter().filter_map(|(verb, other, reason)| {
            let verb = verb.filter(|verb| !verb.reads() && (verb.is_certain || !reads(other)))?;
            let deletes = verb.action == Action::Delete;
            Some((if deletes { Effect::Destructive } else { Effect::Write }, reason))
        });
        if let Some(gravest) = changes.max_by_key(|(effect, _)| *effect) {
            return Some(gravest);
        }
        if posts.beside(self.route).is_some_and(|post| self.is_twin_of(post)) {
            return Some((Effect::Write, "a POST does the same"));
        }
        // Some true reads need the scope of the write that they report on.
        (!reads(self.name) && !reads(self.summary) && needs_write_scope(security))
            .then_some((Effect::Write, "it needs a write scope"))
    }

    /// Whether a POST has the same id and summary but for the method's own word. The
    /// method then promises nothing, and only a verb can show that the two read.
    fn is_twin_of(&self, post: Node<'d>) -> bool {
        let Self { documents, route, .. } = *self;
        let method = route.method.to_ascii_lowercase();
        let plain = |text: &str| {
            Vec::from_iter(words(text).into_iter().filter(|it| *it != method && it != "post"))
        };
        let [own, other] = [route.operation, post].map(|operation| {
            [operation.str("operationId").unwrap_or_default(), summary(documents, operation)]
                .map(plain)
        });
        let name = own_name(route);
        let reads = words(name).first().and_then(|first| action_of(first)) == Some(Action::Read);
        // An action starts with its verb: nothing later in `PromoteReadReplica` makes it a read.
        let later = [Verb::of_name(&plain(name).join("_")), self.summary];
        let reads =
            reads || (rpc_action(route).is_none() && later.into_iter().flatten().any(Verb::reads));
        own == other && own.iter().all(|words| !words.is_empty()) && !reads
    }

    /// Whether each PUT makes one more of something. A path that ends in a placeholder names the
    /// one thing that is made, so a second PUT finds it there.
    fn creates_anew(&self) -> bool {
        let names_its_target = segments(self.route).next().is_some_and(|last| last.contains('{'));
        let mut verbs = [self.name, self.summary].into_iter().flatten();
        let has = |status| self.route.answers(status);
        let always_creates = has("201") && !has("200") && !has("204");
        !names_its_target && (always_creates || verbs.any(|verb| verb.action == Action::Create))
    }
}

/// What the backend calls the operation: AWS's `Action`, else its id, else the end of its path.
fn own_name<'a>(route: &'a Route<'_>) -> &'a str {
    // In `GET_DeleteQueue` and `setTextUsingGET`, capitals show that "get" is not the verb.
    let id = route.operation.str("operationId").map(|id| {
        let id = id.strip_prefix(&format!("{}_", route.method)).unwrap_or(id);
        id.split(&format!("Using{}", route.method)).next().unwrap_or(id)
    });
    rpc_action(route).or(id).filter(|name| !name.is_empty()).unwrap_or_else(|| last_word(route))
}

/// The `DeleteQueue` of `/#Action=DeleteQueue`.
fn rpc_action<'a>(route: &'a Route<'_>) -> Option<&'a str> {
    let mut pairs = route.template.path.split(['?', '#', '&']).filter_map(|it| it.split_once('='));
    pairs.find(|(key, _)| key.eq_ignore_ascii_case("action")).map(|(_, name)| name)
}

/// The path's segments, from the last.
fn segments<'a>(route: &'a Route<'_>) -> impl Iterator<Item = &'a str> {
    let path = route.template.path.split(['?', '#']).next().unwrap_or_default();
    path.rsplit('/').filter(|segment| !segment.is_empty())
}

/// The last fixed part of the path, which in `/jobs/{id}:cancel` follows a placeholder.
fn last_word<'a>(route: &'a Route<'_>) -> &'a str {
    let mut fixed = segments(route).filter_map(|segment| segment.rsplit('}').next());
    fixed.find(|part| !part.is_empty()).unwrap_or_default()
}

fn summary<'d>(documents: &Documents<'d>, operation: Node<'d>) -> &'d str {
    let text = |key| documents.resolve(operation.get(key)?)?.value.as_str();
    let mut texts = ["summary", "description"].into_iter().filter_map(text);
    texts.find(|text| !text.trim_start().is_empty()).unwrap_or_default()
}

/// Whether every way to be let in takes only scopes such as `files:write` or `write:pets`.
fn needs_write_scope(security: &[Requirement]) -> bool {
    let is_write_only = |scope: &String| {
        let words = words(scope);
        let changes = |word: &String| action_of(word).is_some_and(|it| it != Action::Read);
        let is_write =
            words.first().is_some_and(|it| it == "write") || words.last().is_some_and(changes);
        is_write && !words.iter().any(|word| word == "read")
    };
    let needs_one = |requirement: &Requirement| {
        let mut scopes = requirement.values().flatten().peekable();
        scopes.peek().is_some() && scopes.all(is_write_only)
    };
    !security.is_empty() && security.iter().all(needs_one)
}
