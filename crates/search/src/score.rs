//! How well one tool answers a query.
//!
//! The words that they share decide. In a short query, such as "create an issue", many tools share
//! them all, so hints such as the verb's action count too. A long query has words enough, and its
//! first word is seldom its verb, so there the hints fade.

use crate::english::{Action, is_among};
use crate::expansions::Expansions;
use crate::profile::Profile;
use crate::query::Query;
use crate::vocabulary::{Role, Term, role};
use crate::{Index, rarity};

/// How much more the shared words are worth when they account for the whole of a tool's name.
const WHOLE_NAME: f32 = 0.5;

// What each hint adds to a score. Having all of the query's words is worth 1.
const PLAIN_ACTION: f32 = 0.7;
const IMPLIED_ACTION: f32 = 0.4;
const VERB_AS_VALUE: f32 = 1.0;
const FOCUSED_NAME: f32 = 0.2;
const FOCUSED_TITLE: f32 = 0.2;
const SAME_PHRASES: f32 = 0.15;
const OUTDATED: f32 = -0.1;

/// Hints count in full up to this many words, and a quarter at twice as many.
const SHORT_QUERY_WORDS: f32 = 3.0;

pub(crate) struct Scorer<'a> {
    index: &'a Index,
    query: &'a Query,
    /// One for each word of the query.
    expansions: Vec<Expansions>,
    /// For each term, its similarity to the nearest word of the query.
    asked: Vec<f32>,
    /// For each tool, the share of the query's weight that it matches.
    recall: Vec<f32>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(index: &'a Index, query: &'a Query) -> Self {
        let expansions = Expansions::of_all(&query.words, index);
        let mut asked = vec![0.0_f32; index.vocabulary.len()];
        for &(term, similarity) in expansions.iter().flat_map(|word| &word.0) {
            asked[term] = asked[term].max(similarity);
        }
        Self { recall: recall(index, query, &expansions), index, query, expansions, asked }
    }

    /// A tool that has none of the query's words has no score.
    pub(crate) fn score(&self, position: usize) -> Option<f32> {
        let recall = Some(self.recall[position]).filter(|&recall| recall > 0.0)?;
        let tool = &self.index.tools[position];
        let name_focus = self.focus(&tool.subject);
        let hints = [
            (if self.query.is_plain { PLAIN_ACTION } else { IMPLIED_ACTION }, self.agreement(tool)),
            (VERB_AS_VALUE, if self.takes_verb_as_value(tool) { recall } else { 0.0 }),
            (FOCUSED_NAME, name_focus),
            (FOCUSED_TITLE, self.focus(&tool.headline)),
            (SAME_PHRASES, self.shared_phrases(tool)),
            (OUTDATED, f32::from(tool.is_outdated)),
        ];
        let hints: f32 = hints.iter().map(|(worth, degree)| worth * degree).sum();
        let shortness = (SHORT_QUERY_WORDS / self.query.words.len() as f32).min(1.0).powi(2);
        Some(recall * (1.0 + WHOLE_NAME * name_focus) + shortness * hints)
    }

    /// Whether the tool does what the query's verb asks for.
    fn agreement(&self, tool: &Profile) -> f32 {
        let has_verb = || !self.query.is_plain && self.verb_among(&tool.subject) > 0.0;
        match (self.query.action, tool.action) {
            (_, Action::Create | Action::Update) if has_verb() => 1.0,
            // That "cancel" deletes is only a guess, and a costly one.
            (Some(Action::Delete), Action::Delete) if !self.query.is_plain && !has_verb() => 0.6,
            (Some(asked), done) if asked == done => 1.0,
            (Some(asked), done) if asked.reads() && done.reads() => 0.75,
            (Some(Action::Create | Action::Update), Action::Create | Action::Update) => 0.45,
            (Some(_), _) => 0.0,
            // The verbs that read or delete are few and known, so any other is likely to write.
            (None, Action::Create | Action::Update) => 0.7,
            (None, _) => 0.3,
        }
    }

    /// "cancel an order" may mean to set its state to `CANCELLED`. "open an issue" means a new one.
    fn takes_verb_as_value(&self, tool: &Profile) -> bool {
        let changes = tool.action == Action::Update && self.query.action != Some(Action::Create);
        changes && self.verb_among(&tool.values) >= 1.0
    }

    /// The verb's similarity to the nearest of these terms.
    fn verb_among(&self, terms: &[Term]) -> f32 {
        let Some(verb) = self.query.verb.map(|at| &self.expansions[at]) else { return 0.0 };
        terms.iter().map(|&term| verb.similarity(term)).fold(0.0, f32::max)
    }

    /// Falls with each rare term that the query does not ask for: "create an issue" does not mean
    /// `create_issue_comment`.
    fn focus(&self, terms: &[Term]) -> f32 {
        let unasked =
            |&term: &Term| self.index.rarities[term] * (1.0 - 1.4 * self.asked[term]).max(0.0);
        1.0 / (1.0 + 1.5 * terms.iter().map(unasked).sum::<f32>())
    }

    fn shared_phrases(&self, tool: &Profile) -> f32 {
        let is_shared = |words: &&[Expansions]| {
            tool.pairs.iter().any(|&[a, b]| words[0].similarity(a) * words[1].similarity(b) > 0.0)
        };
        self.expansions.windows(2).filter(is_shared).count() as f32 / self.expansions.len() as f32
    }
}

fn recall(index: &Index, query: &Query, expansions: &[Expansions]) -> Vec<f32> {
    let mut totals = vec![0.0; index.tools.len()];
    let mut whole = f32::EPSILON;
    for (at, terms) in expansions.iter().enumerate().filter(|(_, terms)| !terms.0.is_empty()) {
        let mut matches = vec![0.0_f32; totals.len()];
        for &(term, similarity) in &terms.0 {
            for &(tool, strength) in &index.postings[term] {
                matches[tool] = matches[tool].max(similarity * strength);
            }
        }
        // Damped, since the rarest word of a query is often a detail, such as a field's name.
        let weight = importance(query, at) * rarity(matches.iter().sum(), totals.len()).powf(0.7);
        whole += weight;
        totals.iter_mut().zip(matches).for_each(|(total, degree)| *total += weight * degree);
    }
    totals.into_iter().map(|total| total / whole).collect()
}

fn importance(query: &Query, at: usize) -> f32 {
    let word = &query.words[at];
    match role(word) {
        // A plain verb is matched by its action, so the word itself matters little.
        Role::Verb(_) => 0.2,
        // Rare in tools, which makes them seem telling, but common in any request.
        _ if is_among(word, "i me my") => 0.3,
        _ if query.verb == Some(at) => 0.8,
        _ => 1.0,
    }
}
