//! Ranks tools for a query in plain words.
//!
//! A tool ranks high when it has the query's rare words, when the query accounts for the words of
//! its name, and when it does what the query's verb asks to the thing that the query names.

mod areas;
mod english;
mod profile;
mod query;
mod score;
mod senses;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

use mcpgen_catalog::Effect;

pub(crate) use self::areas::areas;
use self::profile::Profile;
use self::query::Query;
use self::score::Scorer;
use self::vocabulary::Vocabulary;
use self::words::{split, stem};

/// What is known of one tool.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    pub title: &'a str,
    pub description: &'a str,
    pub tags: &'a [String],
    /// Empty for a tool without a route, as is `path`.
    pub method: &'a str,
    pub path: &'a str,
    pub effect: Effect,
}

/// The tools, by the words that describe them.
#[derive(Debug)]
pub(crate) struct Index {
    vocabulary: Vocabulary,
    tools: Vec<Profile>,
    /// For each term, the tools that have it and how surely it describes them.
    postings: Vec<Vec<(usize, f32)>>,
    /// For each term, its [`rarity`].
    rarities: Vec<f32>,
}

impl Index {
    pub(crate) fn new<'a>(candidates: impl Iterator<Item = Candidate<'a>>) -> Self {
        let mut vocabulary = Vocabulary::default();
        let (mut tools, mut postings) = (Vec::new(), Vec::<Vec<_>>::new());
        for (position, candidate) in candidates.enumerate() {
            let (profile, strengths) = Profile::new(&candidate, &mut vocabulary);
            postings.resize_with(vocabulary.len(), Vec::new);
            for (term, strength) in strengths {
                postings[term].push((position, strength));
            }
            tools.push(profile);
        }
        let uses = postings.iter().map(|found| found.iter().map(|posting| posting.1).sum());
        let rarities = uses.map(|uses| rarity(uses, tools.len())).collect();
        Self { vocabulary, tools, postings, rarities }
    }

    /// The positions of the best tools among those admitted, best first.
    pub(crate) fn search(
        &self,
        text: &str,
        limit: usize,
        admit: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        let query = Query::parse(text);
        let scorer = Scorer::new(self, &query);
        let scored = self.tools.iter().enumerate().filter_map(|(position, tool)| {
            if tool.name.eq_ignore_ascii_case(text.trim()) {
                return Some((f32::INFINITY, position));
            }
            let score = scorer.score(position);
            // A required word may be part of a longer one, which is no match of a term.
            let score = score.or((!query.required.is_empty()).then_some(0.0))?;
            query
                .required
                .iter()
                .all(|word| has_word(&tool.name, word))
                .then_some((score, position))
        });
        let mut found: Vec<_> = scored.collect();
        let length = |position: usize| self.tools[position].name.len();
        found.sort_by(|a, b| b.0.total_cmp(&a.0).then(length(a.1).cmp(&length(b.1))));
        found
            .into_iter()
            .map(|(_, position)| position)
            .filter(|&at| admit(at))
            .take(limit)
            .collect()
    }
}

/// How well a word tells tools apart, from 0 to 1, when it describes `uses` of them.
fn rarity(uses: f32, tools: usize) -> f32 {
    (tools as f32 / (1.0 + uses)).ln_1p() / (tools as f32).ln_1p()
}

fn has_word(name: &str, word: &str) -> bool {
    name.contains(word) || split(name).any(|part| stem(part) == stem(word))
}
