//! What an operation answers when it succeeds.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Lowering;
use super::media::{self, Family, MediaType};
use super::routes::Route;
use crate::source::site::Site;

const MAX_ACCEPTED: usize = 16;

impl<'d> Lowering<'_, 'd> {
    /// The `Accept` header, and the schema of a JSON reply.
    pub(super) fn responses(&mut self, route: &Route<'d>) -> (Option<String>, Option<Value>) {
        let (mut accepted, mut results) = (Vec::new(), Vec::new());
        for response in self.successes(route) {
            let offers = self.response_offers(route, response);
            let best = offers.iter().min_by_key(|(media_type, _)| media_type.rank());
            // Asked for alone, JSON is what a server that has several forms will send.
            match best.filter(|(media_type, _)| media_type.is_json()) {
                Some((json, _)) => accepted.push(json.or(media::JSON)),
                None => {
                    accepted.extend(offers.iter().map(|(media_type, _)| media_type.full.clone()))
                }
            }
            let best = best.filter(|(t, _)| matches!(t.family(), Family::Json | Family::Any));
            let schema =
                best.and_then(|(_, media)| media.get("schema")).map(|site| self.schema(site));
            results.extend(schema.filter(|schema| schema["format"] != "binary"));
        }
        let mut seen = HashSet::new();
        accepted.retain(|media_type| seen.insert(media_type.clone()));
        accepted.truncate(MAX_ACCEPTED);
        if results.len() > 1 {
            let mut seen = HashSet::new();
            results.retain(|schema| seen.insert(schema.to_string()));
        }
        let result =
            if results.len() > 1 { Some(json!({ "anyOf": results })) } else { results.pop() };
        (Some(accepted.join(", ")).filter(|accept| !accept.is_empty() && accept != "*/*"), result)
    }

    /// The 2xx responses, or else the default one.
    fn successes(&self, route: &Route<'d>) -> Vec<Site<'d>> {
        let all = route.operation.get("responses").and_then(|all| self.documents.resolve(all));
        let listed = all.into_iter().flat_map(Site::members);
        let listed = listed.inspect(|(status, _)| self.documents.spend(status.len()));
        let mut successes: Vec<_> = listed.filter(|(status, _)| status.starts_with('2')).collect();
        successes.sort_by_key(|(status, _)| *status);
        let default = all.filter(|_| successes.is_empty()).and_then(|all| all.get("default"));
        let sites = successes.into_iter().map(|(_, site)| site).chain(default);
        sites.filter_map(|site| self.documents.resolve(site)).collect()
    }

    fn response_offers(&self, route: &Route<'d>, response: Site<'d>) -> Vec<(MediaType, Site<'d>)> {
        if response.has("content") {
            return media::offered(self.documents, response);
        }
        let mut produces = media::listed(self.documents, route.operation, "produces");
        let schema = response.get("schema");
        let is_file = |schema: Site| {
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
