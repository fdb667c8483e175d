//! Tool names: short, safe for every client, and the same from one pull to the next.

use std::collections::{HashMap, HashSet};

use crate::Catalog;

/// The longest name that every client takes.
pub const MAX_LENGTH: usize = 64;
/// A shorter limit would leave no room for a word beside a digest.
const MIN_LENGTH: usize = 16;

/// What [`is_valid`] asks of a name, as a sentence for a message.
pub const RULE: &str = "a tool's name has 1 to 64 of the characters a-z, 0-9 and _";

/// The argument in which a caller chooses the fields that a backend returns.
pub const SELECT: &str = "_select";

/// Whether a tool may have this name. It is `const`, so that a name can be checked while compiling.
pub const fn is_valid(name: &str) -> bool {
    let mut rest = name.as_bytes();
    while let [b'a'..=b'z' | b'0'..=b'9' | b'_', tail @ ..] = rest {
        rest = tail;
    }
    rest.is_empty() && !name.is_empty() && name.len() <= MAX_LENGTH
}

/// FNV-1a, which unlike the standard hasher is the same in every release. Tool names contain it.
fn stable_hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// `MOUNT_tool`; or, where that is too long or taken, its start and a hash that never changes.
pub fn mounted(mount: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let name = format!("{mount}_{tool}");
    if name.len() <= MAX_LENGTH && !is_taken(&name) {
        return name;
    }
    let start: String = name.chars().take(MAX_LENGTH - 9).collect();
    format!("{start}_{:08x}", stable_hash(&format!("{mount}.{tool}")))
}

/// An operation that needs a name.
pub struct Unnamed<'a> {
    /// The backend's own name for it, if it has one.
    pub id: Option<&'a str>,
    /// As [`crate::Binding::address`] gives it.
    pub address: &'a str,
}

impl Unnamed<'_> {
    /// The name that it gets if nothing is in the way.
    pub fn natural_name(&self) -> String {
        let from_id = self.id.map(snake_case).filter(|name| !name.is_empty());
        from_id.unwrap_or_else(|| snake_case(self.address))
    }
}

/// Gives operations their names.
pub struct Naming {
    max_length: usize,
    /// The names of the last pull, by address.
    previous: HashMap<String, String>,
}

impl Naming {
    /// The names in `previous` are kept.
    pub fn new(max_length: usize, previous: Option<&Catalog>) -> Self {
        let max_length = max_length.clamp(MIN_LENGTH, MAX_LENGTH);
        let is_usable = |name: &str| is_valid(name) && name.len() <= max_length;
        let operations = previous.into_iter().flat_map(|catalog| &catalog.operations);
        let named = operations.map(|it| (it.binding.address(), it.name.clone()));
        let excluded = previous.into_iter().flat_map(|catalog| catalog.excluded.clone());
        let previous = named.chain(excluded).filter(|(_, name)| is_usable(name)).collect();
        Self { max_length, previous }
    }

    /// The longest name that it gives.
    pub fn max_length(&self) -> usize {
        self.max_length
    }

    /// One distinct name for each operation, whatever their order in the description.
    pub fn assign(&self, operations: &[Unnamed<'_>]) -> Vec<String> {
        let natural: Vec<String> = operations.iter().map(Unnamed::natural_name).collect();
        let mut order: Vec<usize> = (0..operations.len()).collect();
        order.sort_by_key(|&index| {
            let Unnamed { id, address } = operations[index];
            (id != Some(&natural[index]), id.is_none(), address.len(), address)
        });
        let mut names: Vec<Option<String>> = vec![None; operations.len()];
        let mut taken = HashSet::new();
        // Each round offers a worse kind of name, to the operations that have none yet.
        let mut round = 0;
        while !order.is_empty() {
            order.retain(|&index| {
                let name = self.candidate(round, &natural[index], operations[index].address, index);
                names[index] = name.filter(|name| {
                    (1..=self.max_length).contains(&name.len()) && taken.insert(name.clone())
                });
                names[index].is_none()
            });
            round += 1;
        }
        names.into_iter().flatten().collect()
    }

    fn candidate(
        &self,
        round: usize,
        natural: &str,
        address: &str,
        index: usize,
    ) -> Option<String> {
        match round {
            0 => self.previous.get(address).cloned(),
            1 => Some(natural.to_owned()),
            2 if natural.len() > self.max_length => Some(condensed(natural)),
            2 => qualified(natural, address),
            3 => Some(self.with_digest(&condensed(natural), address)),
            _ => Some(self.with_digest(natural, &format!("{address} {round} {index}"))),
        }
    }

    /// Drops words from the middle, since the first say what is done and the last to what.
    fn with_digest(&self, name: &str, identity: &str) -> String {
        let digest = digest(identity);
        let room = self.max_length - digest.len() - 1;
        if name.len() <= room {
            return format!("{name}_{digest}");
        }
        let (head, tail) = (&name[..=room / 2], &name[name.len() - room / 2..]);
        let head = head.rsplit_once('_').map_or(&head[..room / 2], |(words, _)| words);
        let tail = tail.split_once('_').map_or(&tail[1..], |(_, words)| words);
        format!("{head}_{tail}_{digest}")
    }
}

/// The name without its small words and without repeated ones.
fn condensed(name: &str) -> String {
    let mut said = HashSet::from(["a", "an", "by", "for", "in", "of", "the", "to"]);
    let words: Vec<&str> = name.split('_').filter(|word| said.insert(word)).collect();
    if words.is_empty() { name.to_owned() } else { words.join("_") }
}

/// The name followed by the words of the address that it lacks: `list` and `list_get_plums`.
fn qualified(name: &str, address: &str) -> Option<String> {
    let known: HashSet<&str> = name.split('_').collect();
    let address = snake_case(address);
    let added: Vec<&str> = address.split('_').filter(|word| !known.contains(word)).collect();
    (!added.is_empty()).then(|| format!("{name}_{}", added.join("_")))
}

/// Six hex digits, which tell apart names that would otherwise be equal.
fn digest(text: &str) -> String {
    let hash = stable_hash(text);
    format!("{:06x}", (hash >> 24) ^ (hash & 0x00ff_ffff))
}

/// `getHTTPStatus` gives `get_http_status`, and `listURLs` gives `list_urls`.
pub fn snake_case(text: &str) -> String {
    let chars: Vec<char> = text.chars().map(unaccented).collect();
    let is_lower = |index: usize| chars.get(index).is_some_and(char::is_ascii_lowercase);
    let mut name = String::with_capacity(text.len() + 8);
    for (index, c) in chars.iter().enumerate().filter(|(_, c)| c.is_ascii_alphanumeric()) {
        let before = index.checked_sub(1).map_or('_', |before| chars[before]);
        let is_plural = chars.get(index + 1) == Some(&'s') && !is_lower(index + 2);
        let ends_acronym = is_lower(index + 1) && !is_plural;
        let starts_word = !before.is_ascii_alphanumeric()
            || (c.is_ascii_uppercase() && (!before.is_ascii_uppercase() || ends_acronym));
        if starts_word && !name.is_empty() {
            name.push('_');
        }
        name.push(c.to_ascii_lowercase());
    }
    name
}

fn unaccented(c: char) -> char {
    const FROM_0XC0: &[u8; 64] =
        b"AAAAAAACEEEEIIIIDNOOOOO_OUUUUYTsaaaaaaaceeeeiiiidnooooo_ouuuuyty";
    if let '！'..='～' = c {
        // The full-width forms are ASCII, shifted.
        return char::from_u32(c as u32 - 0xFEE0).unwrap_or(c);
    }
    let plain = (c as usize).checked_sub(0xC0).and_then(|index| FROM_0XC0.get(index));
    plain.map_or(c, |&plain| plain.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_in_words_is_the_rule() {
        assert!(RULE.contains(&MAX_LENGTH.to_string()));
        assert!(["a", "0_9", &"z".repeat(MAX_LENGTH)].into_iter().all(is_valid));
        assert!(
            !["", "A", "a-b", "a.", "é", &"z".repeat(MAX_LENGTH + 1)].into_iter().any(is_valid)
        );
    }

    #[test]
    fn the_hash_gives_the_published_values_of_fnv_1a() {
        assert_eq!([stable_hash(""), stable_hash("foobar")], [0x811c_9dc5, 0xbf9c_f968]);
    }
}
