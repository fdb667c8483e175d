//! The areas of an API, which tell a model what there is to search for.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::Candidate;
use crate::vocabulary::{Role, role};
use crate::words::split;

const MAX_AREA_BYTES: usize = 40;

/// The areas, biggest first and joined by commas, in at most `max_bytes`.
pub fn areas<'a>(candidates: impl Iterator<Item = Candidate<'a>>, max_bytes: usize) -> String {
    let tools: Vec<_> = candidates.collect();
    let routes = || tools.iter().filter(|tool| !tool.path.is_empty());
    // A prefix that all paths share, such as `/rest/2`, tells none apart.
    let is_shared = |&depth: &usize| {
        let mut found = routes().map(|tool| segments(tool.path).nth(depth));
        found.next().flatten().is_some_and(|first| found.all(|other| other == Some(first)))
    };
    let shared = (0..).take_while(is_shared).count();
    let has_tags = tools.iter().any(|tool| tool.tags.first() != tools[0].tags.first());

    let mut sizes = HashMap::<&str, usize>::new();
    for tool in &tools {
        let tag = tool.tags.first().map(|tag| tag.trim()).filter(|_| has_tags);
        let noun = || split(tool.name).find(|word| role(&word.to_lowercase()) == Role::Content);
        let area = tag.or_else(|| segments(tool.path).nth(shared)).or_else(noun);
        let is_name = |area: &&str| {
            (1..=MAX_AREA_BYTES).contains(&area.len()) && !area.contains(char::is_control)
        };
        if let Some(area) = area.filter(is_name) {
            *sizes.entry(area).or_default() += 1;
        }
    }
    let mut areas: Vec<_> = sizes.into_iter().collect();
    areas.sort_by_key(|&(area, size)| (Reverse(size), area));
    let mut used = 0;
    let fitting = areas.into_iter().map(|(area, _)| area).take_while(|area| {
        used += area.len() + 2;
        used - 2 <= max_bytes
    });
    fitting.collect::<Vec<_>>().join(", ")
}

/// The parts of a path that name something: no placeholders, and no versions.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    let is_version =
        |part: &str| part.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let parts = path.split(['?', '#']).next().unwrap_or_default().split(['/', '.', ':']);
    parts.filter(move |&part| {
        !(part.is_empty() || part.contains(['{', '}']) || part == "api" || is_version(part))
    })
}
