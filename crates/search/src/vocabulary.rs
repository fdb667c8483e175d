//! The words of an index, each with what is known of it.

use std::collections::HashMap;

use crate::english::{self, Action, is_among};
use crate::words::{is_plural, stem};

/// A stem, by its number.
pub(crate) type Term = usize;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Content,
    /// A verb that says little beyond its action.
    Verb(Action),
    Preposition,
    Filler,
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    /// Words as they were written. Most recur, and are then not stemmed again.
    seen: HashMap<String, (Term, Role)>,
    terms: HashMap<String, Term>,
}

impl Vocabulary {
    pub(crate) fn add(&mut self, word: &str) -> (Term, Role) {
        if let Some(&known) = self.seen.get(word) {
            return known;
        }
        let lower = word.to_lowercase();
        let next = self.terms.len();
        let entry = (*self.terms.entry(stem(&lower)).or_insert(next), role(&lower));
        self.seen.insert(word.to_owned(), entry);
        entry
    }

    pub(crate) fn term(&self, stem: &str) -> Option<Term> {
        self.terms.get(stem).copied()
    }

    pub(crate) fn stems(&self) -> impl Iterator<Item = (&str, Term)> {
        self.terms.iter().map(|(stem, &term)| (stem.as_str(), term))
    }

    pub(crate) fn len(&self) -> usize {
        self.terms.len()
    }
}

pub(crate) fn role(word: &str) -> Role {
    if is_among(word, english::PREPOSITIONS) {
        return Role::Preposition;
    }
    if is_among(word, english::FILLERS) || is_among(word, english::QUESTIONS) {
        return Role::Filler;
    }
    action(word, &english::PLAIN_VERBS).map_or(Role::Content, Role::Verb)
}

/// The action of a verb in one of these lists, as in `create` or `creates`.
pub(crate) fn action(word: &str, verbs: &[(Action, &str)]) -> Option<Action> {
    let forms = [word.strip_suffix('s'), word.strip_suffix("es")].into_iter().flatten();
    let mut forms = forms.filter(|_| is_plural(word)).chain([word]);
    forms.find_map(|form| Some(verbs.iter().find(|(_, list)| is_among(form, list))?.0))
}
