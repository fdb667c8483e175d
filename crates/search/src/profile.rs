//! What one tool is about, read from its name, its route and its prose.

use mcpgen_catalog::Effect;

use crate::Candidate;
use crate::english::Action;
use crate::vocabulary::{Role, Term, Vocabulary};
use crate::words::{is_plural, split};

/// Later words of a description are about details, and would match anything.
const MAX_WORDS: usize = 80;
const SUMMARY_WORDS: usize = 16;

#[derive(Debug)]
pub(crate) struct Profile {
    pub name: String,
    pub action: Action,
    /// The words of the name that say what the tool is about. A query should account for them.
    pub subject: Vec<Term>,
    /// The words of the title that say what the tool is about.
    pub headline: Vec<Term>,
    /// The first word of the title.
    pub opening: Option<Term>,
    /// The words of its enum arguments' values, other than those of its name and title.
    pub values: Vec<Term>,
    /// Words that follow one another in the name or the title.
    pub pairs: Vec<[Term; 2]>,
    pub is_outdated: bool,
}

type Words = Vec<(Term, Role)>;

impl Profile {
    /// Also gives each term with how surely it describes the tool, from 0 to 1.
    pub(crate) fn new(
        tool: &Candidate,
        values: &[String],
        vocabulary: &mut Vocabulary,
    ) -> (Self, Vec<(Term, f32)>) {
        let mut read = |texts: &mut dyn Iterator<Item = &str>, limit| -> Words {
            texts.flat_map(split).take(limit).map(|word| vocabulary.add(word)).collect()
        };
        let first_line = tool.description.trim_start().lines().next().unwrap_or_default();
        let segments = || tool.path.split('/');
        let name = &read(&mut [tool.name].into_iter(), MAX_WORDS);
        let title = &read(&mut tool.title.lines(), MAX_WORDS);
        let summary = &read(&mut first_line.split(". ").take(1), SUMMARY_WORDS);
        let description = &read(&mut tool.description.lines(), MAX_WORDS);
        let tags = &read(&mut tool.tags.iter().map(String::as_str), MAX_WORDS);
        let values = &read(&mut values.iter().map(String::as_str), MAX_WORDS);
        let route = &read(&mut segments().filter(|part| !part.starts_with('{')), MAX_WORDS);
        let placeholders = &read(&mut segments().filter(|part| part.starts_with('{')), MAX_WORDS);

        let prose = if title.is_empty() { summary } else { title };
        let headline = if prose.is_empty() { name } else { prose };
        let has = |words: &Words, term| words.iter().any(|word| word.0 == term);
        // A name made from a route has the placeholders in it.
        let is_subject =
            |&term: &Term| !has(placeholders, term) || has(route, term) || has(title, term);
        let pairs = |words| content(words).zip(content(words).skip(1)).map(<[Term; 2]>::from);
        let says_outdated =
            |word: &str| ["deprecated", "legacy"].iter().any(|w| w.eq_ignore_ascii_case(word));
        let profile = Self {
            name: tool.name.to_lowercase(),
            action: action(tool, name, prose),
            subject: distinct(content(name).filter(is_subject)),
            headline: distinct(content(headline)),
            opening: prose.first().map(|word| word.0),
            values: distinct(content(values).filter(|&term| !has(name, term) && !has(title, term))),
            pairs: pairs(name).chain(pairs(headline)).collect(),
            is_outdated: split(tool.name).chain(split(tool.title)).any(says_outdated),
        };
        let weighted = [
            (name, 0.8),
            (title, 0.8),
            (route, 0.5),
            (tags, 0.3),
            (summary, if title.is_empty() { 0.5 } else { 0.25 }),
            // The fewer words a description has, the more each says.
            (description, (1.5 / (description.len() as f32).sqrt()).min(0.7)),
            (values, 0.15),
        ];
        (profile, strengths(&weighted))
    }
}

/// Each text that has a term makes it surer. Repeating it within one text adds nothing.
fn strengths(weighted: &[(&Words, f32)]) -> Vec<(Term, f32)> {
    let mut mentions = Vec::new();
    for &(words, strength) in weighted {
        let telling = words.iter().filter(|word| matches!(word.1, Role::Content | Role::Verb(_)));
        let terms = distinct(telling.map(|word| word.0));
        mentions.extend(terms.into_iter().map(|term| (term, strength)));
    }
    mentions.sort_by_key(|mention| mention.0);
    let doubt = |group: &[(Term, f32)]| group.iter().map(|(_, sure)| 1.0 - sure).product::<f32>();
    mentions.chunk_by(|a, b| a.0 == b.0).map(|group| (group[0].0, 1.0 - doubt(group))).collect()
}

fn content(words: &Words) -> impl Iterator<Item = Term> {
    words.iter().filter(|word| word.1 == Role::Content).map(|word| word.0)
}

fn distinct(terms: impl Iterator<Item = Term>) -> Vec<Term> {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn action(tool: &Candidate, name: &Words, prose: &Words) -> Action {
    // A name made from a route starts with the method, which says less than the route does.
    let method = usize::from(tool.name.starts_with("post_") && !tool.path.is_empty());
    let mut verbs = prose.iter().take(1).chain(&name[method..]).filter_map(|word| match word.1 {
        Role::Verb(action) => Some(action),
        _ => None,
    });
    let ending = tool.path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(tool.name);
    let names_many = is_plural(ending.trim_end_matches(".json"));
    // "Read Variables" is a list, wherever its route ends.
    let reads_many = names_many || (!ending.starts_with('{') && is_plural(tool.title));
    let read = if reads_many { Action::List } else { Action::Get };
    if tool.effect == Effect::Read {
        return verbs.find(|verb| matches!(verb, Action::Search | Action::List)).unwrap_or(read);
    }
    match (tool.method, verbs.next()) {
        ("DELETE", _) => Action::Delete,
        // Many reads are POSTs, and an unknown effect counts as a write.
        (_, Some(Action::Get)) => read,
        (_, Some(verb)) => verb,
        ("POST", None) if names_many => Action::Create,
        _ if tool.effect == Effect::Destructive => Action::Delete,
        _ => Action::Update,
    }
}
