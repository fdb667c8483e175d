//! How well one tool answers a query.
//!
//! The weights are round figures: halving any one, or adding half, moves few queries.

use super::english::Action;
use super::profile::Profile;
use super::query::{Part, Query, Word};
use super::senses::Senses;
use super::vocabulary::{Role, Term, role};
use super::{Index, rarity};

// What each sign is worth, beside 1 for having all of the query's words.
const PLAIN_ACTION: f32 = 0.45;
const IMPLIED_ACTION: f32 = 0.25;
const FOCUSED_NAME: f32 = 0.25;
const FOCUSED_TITLE: f32 = 0.15;
const SAME_OBJECT: f32 = 0.1;
const SAME_PHRASES: f32 = 0.1;
const OUTDATED: f32 = -0.1;

pub(super) struct Scorer<'a> {
    index: &'a Index,
    query: &'a Query,
    /// For each word of the query.
    senses: Vec<Senses>,
    /// For each tool, the share of the query's weight that it matches.
    recall: Vec<f32>,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(index: &'a Index, query: &'a Query) -> Self {
        let senses = Senses::of_all(&query.words, index);
        Self { recall: recall(index, &query.words, &senses), index, query, senses }
    }

    /// A tool that has none of the query's words has no score.
    pub(super) fn score(&self, position: usize) -> Option<f32> {
        let recall = Some(self.recall[position]).filter(|&recall| recall > 0.0)?;
        let tool = &self.index.tools[position];
        let signs = [
            (if self.query.is_plain { PLAIN_ACTION } else { IMPLIED_ACTION }, self.agreement(tool)),
            (FOCUSED_NAME, self.focus(&tool.subject)),
            (FOCUSED_TITLE, self.focus(&tool.headline)),
            (SAME_OBJECT, self.nearest(Part::Object, &tool.objects)),
            (SAME_PHRASES, self.shared_phrases(tool)),
            (OUTDATED, f32::from(tool.is_outdated)),
        ];
        Some(recall + signs.iter().map(|(worth, degree)| worth * degree).sum::<f32>())
    }

    /// Whether the tool does what the query's verb asks for.
    fn agreement(&self, tool: &Profile) -> f32 {
        let has_verb = || !self.query.is_plain && self.nearest(Part::Verb, &tool.subject) > 0.0;
        match (self.query.action, tool.action) {
            (_, Action::Create | Action::Update) if has_verb() => 1.0,
            (Some(asked), done) if asked == done => 1.0,
            (Some(asked), done) if asked.reads() && done.reads() => 0.75,
            (Some(Action::Create | Action::Update), Action::Create | Action::Update) => 0.45,
            (Some(_), _) => 0.0,
            // The verbs that read or delete are few and known, so any other is likely to write.
            (None, Action::Create | Action::Update) => 0.7,
            (None, _) => 0.3,
        }
    }

    /// Falls with each rare term that the query does not ask for: "create an issue" does not mean
    /// `create_issue_comment`.
    fn focus(&self, terms: &[Term]) -> f32 {
        let unasked = |&term: &Term| {
            let likeness =
                self.senses.iter().map(|senses| senses.likeness(term)).fold(0.0, f32::max);
            self.index.rarities[term] * (1.0 - 1.4 * likeness).max(0.0)
        };
        1.0 / (1.0 + 1.5 * terms.iter().map(unasked).sum::<f32>())
    }

    fn nearest(&self, part: Part, terms: &[Term]) -> f32 {
        let word = self.query.words.iter().position(|word| word.part == part);
        word.map_or(0.0, |at| self.senses[at].nearest(terms))
    }

    fn shared_phrases(&self, tool: &Profile) -> f32 {
        let is_shared = |words: &&[Senses]| {
            tool.pairs.iter().any(|&[a, b]| words[0].likeness(a) * words[1].likeness(b) > 0.0)
        };
        self.senses.windows(2).filter(is_shared).count() as f32 / self.senses.len() as f32
    }
}

fn recall(index: &Index, words: &[Word], senses: &[Senses]) -> Vec<f32> {
    let mut totals = vec![0.0; index.tools.len()];
    let mut whole = f32::EPSILON;
    for (word, senses) in words.iter().zip(senses).filter(|(_, senses)| !senses.0.is_empty()) {
        let mut matches = vec![0.0_f32; totals.len()];
        for &(term, likeness) in &senses.0 {
            for &(tool, strength) in &index.postings[term] {
                matches[tool] = matches[tool].max(likeness * strength);
            }
        }
        // Damped, since the rarest word of a query is often a detail, such as a field's name.
        let weight = importance(word) * rarity(matches.iter().sum(), totals.len()).powf(0.7);
        whole += weight;
        totals.iter_mut().zip(matches).for_each(|(total, degree)| *total += weight * degree);
    }
    totals.into_iter().map(|total| total / whole).collect()
}

fn importance(word: &Word) -> f32 {
    match (word.part, role(&word.text)) {
        // Its action is what counts, whichever word the tool has for it.
        (Part::Verb, Role::Verb(_)) => 0.2,
        (_, Role::Verb(_)) => 0.4,
        (Part::Verb, _) => 0.8,
        (Part::Other, _) => 1.0,
        (Part::Object, _) => 1.2,
    }
}
