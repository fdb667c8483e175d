//! What an operation answers when it succeeds.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::Lowering;
use super::media::{self, MediaKind, MediaType};
use super::routes::Route;
use crate::source::node::Node;

const MAX_ACCEPTED: usize = 16;
const MAX_HEADERS: usize = 100;

const NEXT_LINKS: [&str; 3] = ["nextLink", "@odata.nextLink", "odata.nextLink"];

impl<'d> Lowering<'_, 'd> {
    /// The `Accept` header, and the schema of a JSON reply.
    pub(super) fn responses(&mut self, route: &Route<'d>) -> (Option<String>, Option<Value>) {
        let (mut accepted, mut results) = (IndexSet::new(), IndexMap::new());
        for response in self.successes(route) {
            let offers = self.response_offers(route, response);
            let best = offers.iter().min_by_key(|(media_type, _)| media_type.rank());
            // Only JSON is asked for, so that a server that has several formats sends that.
            match best.filter(|(media_type, _)| media_type.is_json()) {
                Some((json, _)) => accepted.extend([json.or(media::JSON)]),
                None => accepted.extend(offers.iter().map(|(offered, _)| offered.full.clone())),
            }
            let best = best.filter(|(t, _)| matches!(t.kind(), MediaKind::Json | MediaKind::Any));
            let schema =
                best.and_then(|(_, media)| media.get("schema")).map(|node| self.schema(node));
            let schema = schema.filter(|schema| schema["format"] != "binary");
            results.extend(schema.map(|schema| (schema.to_string(), schema)));
        }
        let accept = Vec::from_iter(accepted.into_iter().take(MAX_ACCEPTED)).join(", ");
        let mut results = Vec::from_iter(results.into_values());
        let result =
            if results.len() > 1 { Some(json!({ "anyOf": results })) } else { results.pop() };
        (Some(accept).filter(|accept| !accept.is_empty() && accept != "*/*"), result)
    }

    /// The names of the headers that a success declares.
    pub(super) fn reply_headers(&self, route: &Route<'d>) -> Vec<String> {
        let declared = self.successes(route).into_iter().filter_map(|it| it.get("headers"));
        let names = declared.flat_map(Node::members).map(|(name, _)| name).take(MAX_HEADERS);
        let names = names.inspect(|name| self.documents.spend(name.len()));
        Vec::from_iter(BTreeSet::from_iter(names.map(str::to_ascii_lowercase)))
    }

    /// Whether it pages by a `nextLink`, as OData does. AutoRest's extension says so, and so does a
    /// reply that has such a field.
    pub(super) fn has_next_link(&self, route: &Route<'d>) -> bool {
        let has_field = |(_, media): (MediaType, Node<'d>)| {
            let schema = media.get("schema").and_then(|schema| self.documents.resolve(schema));
            let fields = schema.and_then(|schema| schema.get("properties"));
            fields.is_some_and(|fields| NEXT_LINKS.iter().any(|name| fields.has(name)))
        };
        let offers = |response| self.response_offers(route, response);
        route.operation.has("x-ms-pageable")
            || self.successes(route).into_iter().flat_map(offers).any(has_field)
    }

    /// The 2xx responses, or else the default one.
    fn successes(&self, route: &Route<'d>) -> Vec<Node<'d>> {
        let all = route.operation.get("responses").and_then(|all| self.documents.resolve(all));
        let listed = all.into_iter().flat_map(Node::members);
        let listed = listed.inspect(|(status, _)| self.documents.spend(status.len()));
        let mut successes: Vec<_> = listed.filter(|(status, _)| status.starts_with('2')).collect();
        successes.sort_by_key(|(status, _)| *status);
        let default = all.filter(|_| successes.is_empty()).and_then(|all| all.get("default"));
        let nodes = successes.into_iter().map(|(_, node)| node).chain(default);
        nodes.filter_map(|node| self.documents.resolve(node)).collect()
    }

    fn response_offers(&self, route: &Route<'d>, response: Node<'d>) -> Vec<(MediaType, Node<'d>)> {
        if response.has("content") {
            return media::offered(self.documents, response);
        }
        let mut produces = media::listed(self.documents, route.operation, "produces");
        let schema = response.get("schema");
        let is_file = |schema: Node| {
            schema.str("type") == Some("file") || schema.str("format") == Some("binary")
        };
        if schema.is_some_and(is_file) {
            produces.retain(|media_type| !media_type.is_json());
        } else if produces.is_empty() && schema.is_some() {
            produces.push(MediaType::new(media::JSON));
        }
        produces.into_iter().map(|media_type| (media_type, response)).collect()
    }
}
