//! Which terms of the index a word of the query may stand for.

use std::sync::LazyLock;

use crate::Index;
use crate::english::{self, is_among};
use crate::vocabulary::Term;
use crate::words::stem;

// How alike two words are taken to be.
const SYNONYM: f32 = 0.6;
const SHORTENED: f32 = 0.75;
const RELATED: f32 = 0.6;
const MISSPELLED: f32 = 0.7;

/// Two words must go together this often before their initials stand for them.
const MIN_PHRASE_USES: usize = 5;

static SYNONYM_STEMS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    english::SYNONYMS.iter().map(|group| group.split(' ').map(stem).collect()).collect()
});

/// The terms that one word may stand for, each with its similarity to the word, from 0 to 1.
#[derive(Debug)]
pub(crate) struct Expansions(pub Vec<(Term, f32)>);

impl Expansions {
    /// The expansions of each word, in order.
    pub(crate) fn of_all(words: &[String], index: &Index) -> Vec<Self> {
        let mut all: Vec<_> = words.iter().map(|word| Self::of(word, index)).collect();
        // "web hook" finds `webhook`.
        for (at, pair) in words.windows(2).enumerate() {
            let joined = index.vocabulary.term(&stem(&pair.concat()));
            for expansions in &mut all[at..at + 2] {
                expansions.0.extend(joined.map(|term| (term, 1.0)));
            }
        }
        all
    }

    fn of(word: &str, index: &Index) -> Self {
        let vocabulary = &index.vocabulary;
        let own = stem(word);
        let is_known = vocabulary.term(&own).is_some();
        let similar = vocabulary
            .stems()
            .filter_map(|(other, term)| Some((term, similarity(&own, other, is_known)?)));
        let synonyms = SYNONYM_STEMS.iter().filter(|group| group.contains(&own)).flatten();
        let synonyms = synonyms.filter_map(|other| Some((vocabulary.term(other)?, SYNONYM)));
        let phrase = spelled_out(word, index).into_iter().flatten().map(|term| (term, 1.0));
        Self(similar.chain(synonyms).chain(phrase).collect())
    }

    pub(crate) fn similarity(&self, term: Term) -> f32 {
        let matching = self.0.iter().filter(|(known, _)| *known == term);
        matching.map(|(_, similarity)| *similarity).fold(0.0, f32::max)
    }
}

/// Finds `repository` for `repo`, `subscription` for `subscribe`, and `issue` for `isseu`.
fn similarity(own: &str, other: &str, is_known: bool) -> Option<f32> {
    let (short, long) = (own.len().min(other.len()), own.len().max(other.len()));
    let shared = own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    match shared {
        _ if shared == long => Some(1.0),
        4.. if shared == short => Some(SHORTENED),
        3 if shared == short && !is_known => Some(RELATED),
        6.. if shared + 1 == short => Some(RELATED),
        1.. if !is_known && long > 4 && strsim::osa_distance(own, other) == 1 => Some(MISSPELLED),
        _ => None,
    }
}

/// The commonest phrase with these two initials, as "pull request" is for "PR".
fn spelled_out(word: &str, index: &Index) -> Option<[Term; 2]> {
    let (&[first, second] | &[first, second, b's']) = word.as_bytes() else { return None };
    if english::SYNONYMS.iter().any(|group| is_among(word, group)) {
        return None;
    }
    let mut initials = vec![None; index.vocabulary.len()];
    index.vocabulary.stems().for_each(|(stem, term)| initials[term] = stem.bytes().next());
    let has_initials =
        |pair: &&[Term; 2]| pair.map(|term| initials[term]) == [Some(first), Some(second)];
    let mut pairs: Vec<_> =
        index.tools.iter().flat_map(|tool| &tool.pairs).filter(has_initials).collect();
    pairs.sort_unstable();
    let uses = pairs.chunk_by(|a, b| a == b).max_by_key(|uses| uses.len())?;
    let own_uses = index.vocabulary.term(&stem(word)).map_or(0, |term| index.postings[term].len());
    (uses.len() >= MIN_PHRASE_USES && uses.len() > own_uses).then_some(*uses[0])
}
