//! What a query asks for.

use crate::Index;
use crate::english::{self, Action, ONESELF, is_among};
use crate::vocabulary::{Role, action, role};
use crate::words::{is_plural, split};

/// Words past these are not read.
const MAX_WORDS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct Query {
    /// In lower case and in their order, without fillers and prepositions.
    pub words: Vec<String>,
    /// The position of the word that may be the verb.
    pub verb: Option<usize>,
    /// What the query asks for, unless its verb is not a known one.
    pub action: Option<Action>,
    /// Whether the verb leaves no doubt of the action.
    pub is_plain: bool,
    /// What must be in a tool's name.
    pub required: Vec<String>,
}

impl Query {
    pub(crate) fn parse(text: &str, index: &Index) -> Self {
        let required = text.split_whitespace().filter_map(|word| word.strip_prefix('+'));
        let required = required.flat_map(split).map(str::to_lowercase).collect();
        let mut words = join_phrases(split(text).take(MAX_WORDS).map(str::to_lowercase).collect());
        let asks = words.first().is_some_and(|word| is_among(word, english::QUESTIONS));
        // An opening such as "how do I" or "I want to".
        words.drain(..words.iter().take_while(|word| !is_telling(word) || *word == "i").count());

        let mut query = Self { required, ..Self::default() };
        let verb = (!asks).then(|| query.find_verb(&words, index)).flatten();
        let names_many = object(&words, verb).is_some_and(is_many);
        if verb.is_none() {
            (query.action, query.is_plain) = (Some(Action::Get), asks || names_many);
        }
        if query.action == Some(Action::Get) && names_many {
            query.action = Some(Action::List);
        }
        query.verb = verb.map(|at| words[..at].iter().filter(|word| is_telling(word)).count());
        query.words = words.into_iter().filter(|word| is_telling(word)).collect();
        query
    }

    /// A verb comes first, or is a plain one that comes last, as in `issue create`.
    fn find_verb(&mut self, words: &[String], index: &Index) -> Option<usize> {
        let (first, last) = (words.first()?, words.len() - 1);
        let second = words.get(1).map_or("", String::as_str);
        let plain = |at: usize| Some((at, action(&words[at], &english::PLAIN_VERBS)?));
        // "archive a list" asks for no list.
        let may_trail = is_telling(second) && !is_plural(&words[last]);
        if let Some((at, action)) = plain(0).or_else(|| plain(last).filter(|_| may_trail)) {
            (self.action, self.is_plain) = (Some(action), true);
            return Some(at);
        }
        // "open issues", "members of a team" and "my profile" name things.
        if is_plural(first) || is_many(second) || second == "of" || is_among(first, ONESELF) {
            return None;
        }
        self.action = action(first, &english::OTHER_VERBS);
        let has_object = role(second) == Role::Filler || is_among(second, "my someone on to");
        (self.action.is_some() || has_object || index.is_verb(first)).then_some(0)
    }
}

fn is_telling(word: &str) -> bool {
    matches!(role(word), Role::Content | Role::Verb(_))
}

fn is_many(word: &str) -> bool {
    is_plural(word) || is_among(word, "history people children")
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

/// The last word of the phrase that the verb acts on.
fn object(words: &[String], verb: Option<usize>) -> Option<&str> {
    let is_vague = |word: &str| is_among(word, "details information info my i me someone");
    let is_content = |word: &&str| role(word) == Role::Content && !is_vague(word);
    let others = (0..words.len()).filter(|&at| Some(at) != verb).map(|at| words[at].as_str());
    let phrase = others.skip_while(|word| !is_content(word));
    phrase.take_while(|word| role(word) != Role::Preposition).filter(is_content).last()
}
