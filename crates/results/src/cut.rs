//! Shortens JSON or text to a number of characters.

use mcpgen_core::Content;
use mcpgen_core::content::text_mut;
use mcpgen_core::json_text::scan::{self, Member};
use mcpgen_core::text::{Length, head};
use serde::Serialize;
use serde_json::{Value, json};

use crate::place::Spot;
use crate::{length, length_within, quote};

/// What is nested deeper than this, and too large, is emptied.
const MAX_DEPTH: usize = 24;

/// The least room in which any value can be written: `"…"`.
pub(crate) const MIN_ROOM: usize = 3;

/// Members up to this size, such as ids, totals and cursors, are the last to go.
const SMALL_MEMBER: usize = 120;

/// The most places that the note lists.
const MAX_LOSSES: usize = 4;

/// One place where something is missing.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Loss {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// How much earlier parts have shown.
    #[serde(skip_serializing_if = "is_zero")]
    pub from: usize,
    pub kept: usize,
    pub of: usize,
    pub unit: Unit,
    /// For a string in JSON, where in memory it starts.
    #[serde(skip)]
    pub address: Option<usize>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    Items,
    Keys,
    Characters,
}

pub(crate) fn is_text(loss: &Loss) -> bool {
    loss.unit == Unit::Characters
}

/// The note `cut`.
pub(crate) fn describe(mut losses: Vec<Loss>, advice: &str) -> Value {
    // Missing items and keys matter more than the end of a text.
    losses.sort_by_key(is_text);
    let others = losses.len().saturating_sub(MAX_LOSSES);
    losses.truncate(MAX_LOSSES);
    losses.iter_mut().for_each(|loss| loss.path = quote(&loss.path));
    let mut note = json!({ "parts": losses });
    if others > 0 {
        note["other_parts"] = others.into();
    }
    note["advice"] = advice.into();
    note
}

/// Valid JSON of at most `room` characters, and what it lacks, outermost first.
pub(crate) fn json(json: &str, room: usize) -> (String, Vec<Loss>) {
    let path = if json.starts_with('{') { "" } else { "result" };
    let mut cutter = Cutter { out: String::new(), losses: Vec::new() };
    cutter.value(json, room.max(MIN_ROOM), path, 0);
    (cutter.out, cutter.losses)
}

/// The pieces with at most `room` characters of text between them, and where their text stops short.
/// Bytes cannot be cut, and stay.
pub(crate) fn content(pieces: &[Content], mut room: usize) -> (Vec<Content>, Loss, Option<Spot>) {
    let (mut all_kept, mut of, mut texts, mut stop) = (0, 0, 0, None);
    let shorten = |piece: &Content| {
        let (mut piece, size) = (piece.clone(), super::content::size(piece));
        let kept = match text_mut(&mut piece) {
            Some(text) if size > room => {
                text.truncate(in_whole_lines(head(text, Length::Chars(room))).len());
                room = length(text);
                stop.get_or_insert(Spot { text: texts, shown: room });
                room
            }
            // Part of a link is of no use.
            None if size > room => 0,
            _ => size,
        };
        texts += usize::from(piece.as_text().is_some());
        (room, all_kept, of) = (room - kept, all_kept + kept, of + size);
        (kept > 0 || size == 0).then_some(piece)
    };
    let pieces = pieces.iter().filter_map(shorten).collect();
    let (path, unit) = (String::new(), Unit::Characters);
    (pieces, Loss { path, from: 0, kept: all_kept, of, unit, address: None }, stop)
}

/// The start of a text without its unfinished last line, if that costs little.
pub(crate) fn in_whole_lines(start: &str) -> &str {
    let end = start.rfind('\n').filter(|&end| end >= start.len() - start.len() / 8);
    end.map_or(start, |end| &start[..=end])
}

struct Cutter {
    out: String,
    losses: Vec<Loss>,
}

impl Cutter {
    /// Writes a value in at most `room` characters, and returns how many it took.
    fn value(&mut self, json: &str, room: usize, path: &str, depth: usize) -> usize {
        let start = self.out.len();
        let inner_room = if depth < MAX_DEPTH { room.saturating_sub(2) } else { 0 };
        match json.as_bytes().first() {
            _ if length_within(json, room).is_some() => self.out += json,
            Some(b'[') => self.array(json, inner_room, path, depth),
            Some(b'{') => self.object(json, inner_room, path, depth),
            Some(b'"') => {
                let count = self.losses.len();
                self.string(&json[1..json.len() - 1], room - MIN_ROOM, path);
                if let Some(loss) = self.losses.get_mut(count) {
                    loss.address = Some(json.as_ptr().addr());
                }
            }
            // Part of a number would be another number.
            _ => self.string(json, 0, path),
        }
        length(&self.out[start..])
    }

    /// Keeps the leading items that fit whole, or else a part of the first.
    fn array(&mut self, json: &str, room: usize, path: &str, depth: usize) {
        let (mut whole, mut end, mut left, mut total) = (0, 0, room + 1, 0);
        let mut first = None;
        for item in scan::items(json) {
            if whole == total
                && let Some(size) = length_within(item, left.saturating_sub(1))
            {
                (whole, end, left) = (whole + 1, end + item.len() + 1, left - size - 1);
            }
            first = first.or(Some(item));
            total += 1;
        }
        let partial = first.filter(|_| whole == 0 && room >= MIN_ROOM);
        self.record(path, whole + usize::from(partial.is_some()), total, Unit::Items);
        self.out += &json[..end.max(1)];
        if let Some(item) = partial {
            self.value(item, room, &format!("{path}[0]"), depth + 1);
        }
        self.out.push(']');
    }

    /// Keeps small members whole, and shares the rest of the room evenly among the large.
    fn object(&mut self, json: &str, room: usize, path: &str, depth: usize) {
        let (chosen, total) = choose(json, room + 1);
        self.record(path, chosen.len(), total, Unit::Keys);
        let keys: usize = chosen.iter().map(|choice| choice.key_size).sum();
        let share = even_share(chosen.iter().map(|choice| choice.size).collect(), room + 1 - keys);
        let mut spare = 0;
        self.out.push('{');
        for (index, Choice { member, size, .. }) in chosen.into_iter().enumerate() {
            self.out.extend([if index == 0 { "" } else { "," }, member.key, ":"]);
            if size <= share {
                self.out += member.value;
            } else {
                let dot = if path.is_empty() { "" } else { "." };
                let path = format!("{path}{dot}{}", quote(&member.name()));
                spare = spare + share - self.value(member.value, spare + share, &path, depth + 1);
            }
        }
        self.out.push('}');
    }

    fn string(&mut self, written: &str, room: usize, path: &str) {
        let (mut kept, mut end, mut left, mut total) = (0, 0, room, 0);
        for character in characters(written) {
            if kept == total && length(character) <= left {
                (kept, end, left) = (kept + 1, end + character.len(), left - length(character));
            }
            total += 1;
        }
        self.record(path, kept, total, Unit::Characters);
        self.out.extend(["\"", &written[..end], "…\""]);
    }

    fn record(&mut self, path: &str, kept: usize, of: usize, unit: Unit) {
        if kept < of {
            self.losses.push(Loss {
                path: path.to_owned(),
                from: 0,
                kept,
                of,
                unit,
                address: None,
            });
        }
    }
}

struct Choice<'j> {
    position: usize,
    member: Member<'j>,
    /// The characters of the key, with a colon and a comma.
    key_size: usize,
    size: usize,
}

/// The members that get room, in their order, and how many there are in all. Each claims its size
/// or an eighth of the room, so that a large map loses whole entries, not a part of every one.
fn choose(json: &str, room: usize) -> (Vec<Choice<'_>>, usize) {
    let claim = |choice: &Choice| choice.key_size + choice.size.min((room / 8).max(MIN_ROOM));
    let (mut small, mut others) = (Vec::new(), Vec::new());
    let (mut small_claims, mut other_claims, mut total) = (0, 0, 0);
    for (position, member) in scan::members(json).enumerate() {
        let size = length_within(member.value, room).unwrap_or(room + MIN_ROOM);
        let choice = Choice { position, member, key_size: length(member.key) + 2, size };
        if size <= SMALL_MEMBER && small_claims + claim(&choice) <= room / 2 {
            small_claims += claim(&choice);
            small.push(choice);
        } else if other_claims < room && claim(&choice) <= room {
            other_claims += claim(&choice);
            others.push(choice);
        }
        total += 1;
    }
    while small_claims + other_claims > room
        && let Some(last) = others.pop()
    {
        other_claims -= claim(&last);
    }
    small.append(&mut others);
    small.sort_by_key(|choice| choice.position);
    (small, total)
}

/// The largest cap on sizes under which they add up to no more than `room`.
fn even_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

/// The inside of a JSON string, split where it may be cut: never in an escape or a surrogate pair.
fn characters(mut written: &str) -> impl Iterator<Item = &str> {
    let opens_pair = |a: &u8, b: &u8| b"dD".contains(a) && b"89abAB".contains(b);
    std::iter::from_fn(move || {
        let size = match written.as_bytes() {
            [b'\\', b'u', a, b, _, _, b'\\', b'u', ..] if opens_pair(a, b) => 12,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => written.chars().next()?.len_utf8(),
        };
        let character;
        (character, written) = written.split_at_checked(size)?;
        Some(character)
    })
}
