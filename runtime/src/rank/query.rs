//! What a query asks for.

use super::english::{self, Action, is_among};
use super::vocabulary::{Role, action, role};
use super::words::{is_plural, split};

/// A query is a phrase; words past these are not read.
const MAX_WORDS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Query {
    /// In lower case and in their order, without fillers.
    pub words: Vec<Word>,
    pub action: Option<Action>,
    /// Whether the verb leaves no doubt of the action.
    pub is_plain: bool,
    /// What must be in a tool's name.
    pub required: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Word {
    pub text: String,
    pub part: Part,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Part {
    Verb,
    /// The last word of the phrase that the verb acts on.
    Object,
    Other,
}

impl Query {
    pub(super) fn parse(text: &str) -> Self {
        let required = text.split_whitespace().filter_map(|word| word.strip_prefix('+'));
        let required = required.flat_map(split).map(str::to_lowercase).collect();
        let mut words = join_phrases(split(text).take(MAX_WORDS).map(str::to_lowercase).collect());
        let opening = words.iter().take_while(|word| is_opening(word)).count();
        let asks = words.first().is_some_and(|word| is_among(word, english::QUESTIONS));
        if !asks && opening > 1 && opening < words.len() {
            words.drain(..opening);
        }

        let mut query = Self { required, ..Self::default() };
        let verb = (!asks).then(|| query.find_verb(&words)).flatten();
        let object = object(&words, verb);
        let names_many = object.is_some_and(|at| is_many(&words[at]));
        if verb.is_none() {
            (query.action, query.is_plain) = (Some(Action::Get), asks || names_many);
        }
        if query.action == Some(Action::Get) && names_many {
            query.action = Some(Action::List);
        }
        for (at, text) in words.into_iter().enumerate() {
            let part = match role(&text) {
                Role::Filler | Role::Preposition => continue,
                _ if Some(at) == verb => Part::Verb,
                _ if Some(at) == object => Part::Object,
                _ => Part::Other,
            };
            query.words.push(Word { text, part });
        }
        query
    }

    /// A verb comes first, or is a plain one that comes last, as in `issue create`.
    fn find_verb(&mut self, words: &[String]) -> Option<usize> {
        let first = words.first()?;
        let plain = |at: usize| Some((at, action(&words[at], &english::PLAIN_VERBS)?));
        let last = words.len() - 1;
        let second = words.get(1).map_or("", String::as_str);
        let has_article = is_among(second, "a an the my this all some someone");
        let trailing = || plain(last).filter(|_| !has_article && !is_plural(&words[last]));
        if let Some((at, action)) = plain(0).or_else(trailing) {
            (self.action, self.is_plain) = (Some(action), true);
            return Some(at);
        }
        // Without an article, "open issues" and "log entries" are things.
        let is_thing = is_plural(first) || is_plural(second) || second == "of";
        self.action = action(first, &english::OTHER_VERBS).filter(|_| !is_thing);
        (has_article || self.action.is_some()).then_some(0)
    }
}

fn is_many(word: &str) -> bool {
    is_plural(word) || is_among(word, "history people children")
}

/// Whether a word can be part of an opening such as "how do I" or "I want to".
fn is_opening(word: &str) -> bool {
    is_among(word, "how do can could should i we you want need would like to please a tool way")
}

fn join_phrases(mut words: Vec<String>) -> Vec<String> {
    let mut at = 0;
    while let Some([first, second]) = words.get(at..at + 2) {
        if let Some(phrase) = english::PHRASES.iter().find(|p| p.0 == first && p.1 == second) {
            words.splice(at..at + 2, [phrase.2.to_owned()]);
        }
        at += 1;
    }
    words
}

fn object(words: &[String], verb: Option<usize>) -> Option<usize> {
    let is_vague = |word: &str| is_among(word, "details information info my i me someone");
    let is_content = |&at: &usize| role(&words[at]) == Role::Content && !is_vague(&words[at]);
    let phrase = (0..words.len()).filter(|&at| Some(at) != verb).skip_while(|at| !is_content(at));
    phrase.take_while(|&at| role(&words[at]) != Role::Preposition).filter(is_content).last()
}
