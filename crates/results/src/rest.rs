//! The rest of the texts that a cut shortened, a part at a time.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use mcpgen_core::Content;
use mcpgen_core::content::text_mut;
use mcpgen_core::json_text::scan::unquote;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::text::{Length, head};
use serde_json::{Map, Value};

use crate::cut::{self, Loss, Unit};
use crate::paging::{Page, turn_page};
use crate::place::{Place, Spot};
use crate::room::{fill, notes_size};
use crate::{Shape, content, length, strings};

/// A part has this much room for text even beside a long path, so that reading comes to an end.
const MIN_PROGRESS: usize = 20;

/// Why a result cannot be read on from a [`Place`].
#[derive(Debug, PartialEq)]
pub enum Stale {
    /// The text is not the one that was being read.
    Changed,
    /// The result has no text at that place.
    Gone,
}

/// The texts that a place names.
struct Unread<'o> {
    /// Each with its path.
    strings: Vec<(String, Cow<'o, str>)>,
    pieces: Vec<&'o Content>,
}

impl<'o> Unread<'o> {
    fn at(place: &Place, json: Option<&'o str>, pieces: &'o [Content]) -> Option<Self> {
        let (mut strings, mut count) = (Vec::new(), 0);
        if let Some(json) = json.filter(|_| !place.strings.is_empty()) {
            strings::visit(json, |token, steps| {
                if place.strings.get(strings.len()).is_some_and(|spot| spot.text == count) {
                    strings.push((strings::path(steps), unquote(token.as_bytes())));
                }
                count += 1;
            });
        }
        let texts = pieces.iter().filter(|piece| piece.as_text().is_some());
        let pieces = Vec::from_iter(texts.skip(place.piece.map_or(usize::MAX, |spot| spot.text)));
        (strings.len() == place.strings.len() && pieces.is_empty() == place.piece.is_none())
            .then_some(Self { strings, pieces })
    }

    /// The rest of a reply does not count, since a time or a request's id differs at every call.
    fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.strings.hash(&mut hasher);
        self.pieces.iter().for_each(|piece| piece.as_text().hash(&mut hasher));
        hasher.finish()
    }
}

/// Where each of the strings that lost their end stops.
pub(crate) fn cut_strings(json: &str, losses: &[Loss]) -> Vec<Spot> {
    let mut losses = losses.iter().filter_map(|loss| Some((loss.address?, loss.kept))).peekable();
    let (mut spots, mut text) = (Vec::new(), 0);
    if losses.peek().is_some() {
        strings::visit(json, |token, _| {
            let loss = losses.next_if(|(address, _)| *address == token.as_ptr().addr());
            spots.extend(loss.map(|(_, shown)| Spot { text, shown }));
            text += 1;
        });
    }
    spots
}

/// Notes the call that reads on from a place, if there is one, and returns what to say of it.
pub(crate) fn offer(
    mut place: Place,
    (json, pieces): (Option<&str>, &[Content]),
    notes: &mut Map<String, Value>,
    shape: &Shape,
) -> Option<String> {
    let read_on = shape.read_on.filter(|_| !place.is_end())?;
    place.digest = Some(Unread::at(&place, json, pieces)?.digest());
    if let Some(next_page) = notes.shift_remove("next") {
        notes.insert("skip_to".into(), next_page);
    }
    let (key, note) = read_on(&place);
    notes.insert(key.into(), note);
    Some(match shape.match_argument.filter(|_| shape.word.is_none()) {
        Some(name) => format!("`{key}` reads on. Or add `{name}`: a word, to get its lines."),
        None => format!("`{key}` reads on."),
    })
}

/// As much as fits of what comes after a place. Strings come first, as an object by their paths.
pub(crate) fn part(
    mut output: OutputParts,
    place: &Place,
    shape: &Shape,
    page: Option<&Page>,
) -> Result<OutputParts, Stale> {
    output.drop_repeats();
    if !place.strings.is_empty() {
        content::prefer_json(&mut output);
    }
    let mut notes = std::mem::take(&mut output.notes);
    if let Some(fitting) = place.items {
        turn_page(&mut notes, page, fitting);
    }
    let json = output.as_json();
    let pieces = if json.is_some() { &output.attachments } else { output.content() };
    let unread = Unread::at(place, json, pieces).ok_or(Stale::Gone)?;
    if place.digest.is_some_and(|digest| digest != unread.digest()) {
        return Err(Stale::Changed);
    }
    let frame = notes_size(&notes);
    Ok(fill(shape.budget.unwrap_or(usize::MAX), frame, |room| {
        let mut after = place.clone();
        let (payload, losses) = match after.piece {
            Some(_) if after.strings.is_empty() => of_pieces(&unread, &mut after, room),
            _ => of_strings(&unread, &mut after, room),
        };
        let mut notes = notes.clone();
        let advice = offer(after, (json, pieces), &mut notes, shape);
        let note = cut::describe(losses, advice.as_deref().unwrap_or("The text ends here."));
        OutputParts { notes, ..payload.into() }.with_note("cut", note)
    }))
}

fn of_strings(unread: &Unread, place: &mut Place, mut room: usize) -> (Payload, Vec<Loss>) {
    let (mut members, mut losses, mut finished) = (Map::new(), Vec::new(), 0);
    for ((path, whole), spot) in unread.strings.iter().zip(&mut place.strings) {
        room = room.saturating_sub(path.chars().map(escaped_size).sum::<usize>() + 7);
        if members.is_empty() {
            room = room.max(MIN_PROGRESS);
        } else if room < MIN_PROGRESS || members.contains_key(path) {
            break;
        }
        let rest = &whole[head(whole, Length::Chars(spot.shown)).len()..];
        let mut fits = |c| room.checked_sub(escaped_size(c)).map(|left| room = left).is_some();
        let end = rest.find(|c| !fits(c));
        let shown = end.map_or(rest, |end| cut::in_whole_lines(&rest[..end]));
        let (from, kept, of) = (spot.shown, length(shown), length(whole));
        let unit = Unit::Characters;
        losses.push(Loss { path: path.clone(), from, kept, of, unit, address: None });
        members.insert(path.clone(), shown.into());
        spot.shown += kept;
        if end.is_some() {
            break;
        }
        finished += 1;
    }
    place.strings.drain(..finished);
    (Payload::Json(Value::Object(members).to_string()), losses)
}

fn of_pieces(unread: &Unread, place: &mut Place, room: usize) -> (Payload, Vec<Loss>) {
    let start = place.piece.unwrap_or_default();
    let mut pieces = Vec::from_iter(unread.pieces.iter().copied().cloned());
    let mut from = 0;
    if let Some(text) = pieces.first_mut().and_then(text_mut) {
        from = text.drain(..head(text, Length::Chars(start.shown)).len()).count();
    }
    let (pieces, loss, stop) = cut::content(&pieces, room.max(MIN_PROGRESS));
    place.piece = stop.map(|Spot { text, shown }| Spot {
        text: start.text + text,
        shown: if text == 0 { from + shown } else { shown },
    });
    (Payload::Content(pieces), vec![Loss { from, of: from + loss.of, ..loss }])
}

/// The characters that one takes in a JSON string.
fn escaped_size(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        ..' ' => 6,
        _ => 1,
    }
}
