//! Bodies that may leave out what their schema requires.
//!
//! Frameworks describe a resource once, with what a stored one has, and use that for every write.

use std::collections::HashSet;

use mcpgen_catalog::Edition;
use serde_json::Value;

use super::Lowering;
use super::body::RequestBody;
use super::media::{self, MediaType};
use super::routes::Route;
use crate::source::documents::Documents;
use crate::source::node::{Node, NodeId};
use crate::source::schema::Optional;
use crate::upgrade::Rule;

const PARTIAL_PATCHES: Rule =
    Rule { since: Edition::SECOND, gives: "a PATCH takes only the fields that change" };
const FILLED_FIELDS: Rule = Rule {
    since: Edition::SECOND,
    gives: "a field with a default, or a generated key, may be left out",
};

/// The schemas of what a description's POSTs and PUTs create or replace.
#[derive(Default)]
pub(super) struct WholeRows<'d> {
    places: HashSet<NodeId>,
    /// A description with no references repeats a schema word for word.
    schemas: HashSet<&'d Value>,
}

impl<'d> WholeRows<'d> {
    pub(super) fn among(documents: &Documents<'d>, routes: &[Route<'d>]) -> Self {
        let mut whole = Self::default();
        if routes.iter().any(|route| route.method == "PATCH") {
            let writes = routes.iter().filter(|route| matches!(&*route.method, "POST" | "PUT"));
            for row in writes.flat_map(|route| rows(documents, route)) {
                if whole.places.insert(row.id()) {
                    whole.schemas.insert(row.value);
                }
            }
        }
        whole
    }

    fn has(&self, row: Node<'d>) -> bool {
        // To change a record of one field, such as a comment's text, is to send that field.
        let has_one_field = row.map("properties").take(2).count() == 1 && !row.has("allOf");
        !has_one_field && (self.places.contains(&row.id()) || self.schemas.contains(row.value))
    }
}

impl<'d> Lowering<'_, 'd> {
    pub(super) fn allow_partial(&mut self, route: &Route<'d>, body: &mut RequestBody) {
        let media_type = MediaType::new(&body.binding.media_type);
        let shares_schema = || rows(self.documents, route).iter().any(|row| self.whole.has(*row));
        let (optional, rule) = if media_type.is_merge_patch() {
            (Optional::Merged, PARTIAL_PATCHES)
        } else if route.method == "PATCH" && shares_schema() {
            (Optional::Outermost, PARTIAL_PATCHES)
        } else {
            (Optional::Filled, FILLED_FIELDS)
        };
        if self.schemas.is_too_strict(&body.schema, optional) && self.documents.follows(rule) {
            self.schemas.loosen(&mut body.schema, optional);
        }
    }
}

/// The schemas in a route's body that stand for one record: behind references, lists and alternatives.
fn rows<'d>(documents: &Documents<'d>, route: &Route<'d>) -> Vec<Node<'d>> {
    let parameters = route.owners().flat_map(|owner| owner.list("parameters"));
    let parameters = parameters.filter_map(|parameter| documents.quietly_resolve(parameter));
    let in_body = parameters.filter(|parameter| parameter.str("in") == Some("body"));
    let body = route.operation.get("requestBody").and_then(|it| documents.quietly_resolve(it));
    // A JSON Patch lists steps, each of which needs its fields.
    let offers = body.into_iter().flat_map(|body| body.map("content"));
    let offers = offers.filter(|(name, _)| *name != media::JSON_PATCH).map(|(_, offer)| offer);
    let mut open: Vec<Node> = in_body.chain(offers).filter_map(|it| it.get("schema")).collect();

    let (mut rows, mut seen) = (Vec::new(), HashSet::new());
    while let Some(node) = open.pop().filter(|_| !documents.has_failed()) {
        documents.spend(size_of::<Node>());
        let node = documents.quietly_resolve(node);
        let Some(node) = node.filter(|node| seen.insert(node.id())) else { continue };
        // A member that only adds a description or a `required` makes no new record.
        let mut shaping = node.list("allOf").filter(|it| it.has("$ref") || it.has("properties"));
        if node.has("properties") || node.has("required") || shaping.nth(1).is_some() {
            rows.push(node);
        } else {
            let members = ["allOf", "oneOf", "anyOf"].into_iter().flat_map(|key| node.list(key));
            open.extend(members.chain(node.get("items")));
        }
    }
    rows
}
