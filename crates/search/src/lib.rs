//! Ranks tools for a query in plain words.
//!
//! A tool ranks high when it has the query's rare words, when the query accounts for the words of
//! its name, and when it does what the query's verb asks.

pub mod answer;
mod areas;
mod english;
mod expansions;
mod profile;
mod query;
mod score;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

use mcpgen_catalog::Effect;

pub use self::areas::areas;
use self::profile::Profile;
use self::query::Query;
use self::score::Scorer;
use self::vocabulary::Vocabulary;
use self::words::{split, stem};

/// A verb is in the names of reads too, as `follow` is in `list_following`.
const NOUNS_PER_VERB: usize = 10;

/// What is known of one tool.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// The tool's name, whose words count most.
    pub name: &'a str,
    /// The summary in a few words.
    pub title: &'a str,
    /// What the model is told about it.
    pub description: &'a str,
    /// The areas of the API that it belongs to.
    pub tags: &'a [String],
    /// The HTTP method, or nothing for a tool without a route.
    pub method: &'a str,
    /// The route, such as `/repos/{owner}`.
    pub path: &'a str,
    /// What it does to data, which is compared with the verb of a query.
    pub effect: Effect,
}

/// The tools, by the words that describe them.
#[derive(Debug)]
pub struct Index {
    vocabulary: Vocabulary,
    tools: Vec<Profile>,
    /// For each term, the tools that have it and how surely it describes them.
    postings: Vec<Vec<(usize, f32)>>,
    /// For each term, its [`rarity`].
    rarities: Vec<f32>,
}

impl Index {
    /// Takes each candidate with the values of its enum arguments. A tool's position among the
    /// candidates is what a search returns for it.
    pub fn new<'a>(candidates: impl Iterator<Item = (Candidate<'a>, Vec<String>)>) -> Self {
        let mut vocabulary = Vocabulary::default();
        let (mut tools, mut postings) = (Vec::new(), Vec::<Vec<_>>::new());
        for (position, (candidate, values)) in candidates.enumerate() {
            let (profile, strengths) = Profile::new(&candidate, &values, &mut vocabulary);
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
    pub fn search(&self, text: &str, limit: usize, admit: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let query = Query::parse(text, self);
        let scorer = Scorer::new(self, &query);
        let scored = self.tools.iter().enumerate().filter_map(|(position, tool)| {
            if tool.name.eq_ignore_ascii_case(text.trim()) {
                return Some((f32::INFINITY, position));
            }
            let score = scorer.score(position);
            // A required word may be part of a longer word in the name. That gives no score, and
            // must still find the tool.
            let score = score.or((!query.required.is_empty()).then_some(0.0))?;
            let has_required = query.required.iter().all(|word| has_word(&tool.name, word));
            has_required.then_some((score, position))
        });
        let mut found: Vec<_> = scored.collect();
        let length = |position: usize| self.tools[position].name.len();
        found.sort_by(|a, b| b.0.total_cmp(&a.0).then(length(a.1).cmp(&length(b.1))));
        let positions = found.into_iter().map(|(_, position)| position);
        positions.filter(|&at| admit(at)).take(limit).collect()
    }

    /// Tells "merge pull request" from "branch protection". The API's own verbs start the titles of
    /// its writes, and its nouns are in the names of its reads.
    fn is_verb(&self, word: &str) -> bool {
        let Some(term) = self.vocabulary.term(&stem(word)) else { return true };
        let tools = || self.postings[term].iter().map(|&(at, _)| &self.tools[at]);
        let as_verb = tools().filter(|tool| !tool.action.reads() && tool.opening == Some(term));
        let as_noun = tools().filter(|tool| tool.action.reads() && tool.subject.contains(&term));
        as_verb.count() * NOUNS_PER_VERB >= as_noun.count()
    }
}

/// How well a word tells tools apart, from 0 to 1, when it describes `uses` of them.
fn rarity(uses: f32, tools: usize) -> f32 {
    (tools as f32 / (1.0 + uses)).ln_1p() / (tools as f32).ln_1p()
}

fn has_word(name: &str, word: &str) -> bool {
    name.contains(word) || split(name).any(|part| stem(part) == stem(word))
}
