//! Brings a result within its budget, and says what that cost.

use mcpgen_core::Content;
use mcpgen_core::json_text::scan;
use mcpgen_core::output::{OutputParts, Payload, TextSource};
use serde_json::json;

use crate::cut::{self, Loss, Unit, describe, is_text};
use crate::paging::{Page, Turn, turn_page};
use crate::place::{Place, Spot};
use crate::room::{NOTE_ALLOWANCE, fill, frame_size, least_room, payload_size};
use crate::{Shape, content, length, rest, strings};

/// A result on its way to being cut.
struct Uncut<'a> {
    output: OutputParts,
    /// Its content or attachments as they came, if their text can be continued.
    pieces: Vec<Content>,
    /// Where the attachments were cut.
    stop: Option<Spot>,
    shape: &'a Shape<'a>,
    page: Option<&'a Page<'a>>,
}

pub(crate) fn enforce(
    output: OutputParts,
    budget: usize,
    shape: &Shape,
    page: Option<&Page>,
) -> OutputParts {
    let mut uncut = Uncut { output, pieces: Vec::new(), stop: None, shape, page };
    let budget = fit_attachments(&mut uncut, budget);
    let frame = frame_size(&uncut.output);
    let room = budget.saturating_sub(frame).max(least_room(budget));
    if uncut.stop.is_none() && payload_size(&uncut.output, room).is_some() {
        return uncut.output;
    }
    if shape.read_on.is_some() {
        uncut.pieces.extend_from_slice(uncut.output.content());
    }
    content::prefer_json(&mut uncut.output);
    let shorter = fill(budget, frame, |room| uncut.shorten(room));
    OutputParts { payload: shorter.payload, notes: shorter.notes, ..uncut.output }
}

/// Cuts the attachments to their share of the budget, and returns what is left for the payload.
fn fit_attachments(uncut: &mut Uncut, budget: usize) -> usize {
    let output = &mut uncut.output;
    if output.attachments.is_empty() {
        return budget;
    }
    let total = |pieces: &[Content]| pieces.iter().map(content::size).sum::<usize>();
    let json = output.as_json().map_or(0, length);
    // A client shows the model either form, and not both.
    let is_alternative = output.text_source == TextSource::Repeated && output.notes.is_empty();
    if is_alternative && json.max(total(&output.attachments)) <= budget {
        return budget;
    }
    output.drop_repeats();
    let wanted = total(&output.attachments);
    // There is a note on this cut, and one on how to read on.
    let share = budget - (json + 2 * NOTE_ALLOWANCE).min(budget / 2);
    if wanted <= share {
        return budget - wanted;
    }
    let (shorter, Loss { kept, .. }, stop) = cut::content(&output.attachments, share);
    uncut.pieces = std::mem::replace(&mut output.attachments, shorter);
    uncut.stop = stop.filter(|_| uncut.shape.read_on.is_some());
    let note = json!({ "kept": kept, "of": wanted, "unit": "characters" });
    output.notes.insert("content_cut".into(), note);
    budget - kept
}

impl Uncut<'_> {
    fn shorten(&self, room: usize) -> OutputParts {
        let Self { output, pieces, shape, page, .. } = self;
        let mut place = Place { piece: self.stop, ..Place::default() };
        let (payload, mut losses) = match output.as_json() {
            Some(json) => {
                let (shorter, losses) = cut::json(json, room);
                place
                    .strings
                    .extend(shape.read_on.iter().flat_map(|_| rest::cut_strings(json, &losses)));
                (Payload::Json(shorter), losses)
            }
            None => {
                let (pieces, loss, stop) = cut::content(output.content(), room);
                place.piece = stop;
                (Payload::Content(pieces), vec![loss])
            }
        };
        let mut shorter = OutputParts { notes: output.notes.clone(), ..payload.into() };
        place.items = self.items_if_any_are_lost(&shorter, &losses);
        let turn = place.items.and_then(|fitting| turn_page(&mut shorter.notes, *page, fitting));
        // A text that holds JSON is cut as JSON. What that loses can still be read in the text.
        let was_text = output.as_json().is_some() && self.stop.is_none() && !pieces.is_empty();
        let mut advice = Vec::from_iter(turn.map(Turn::advice));
        match turn {
            Some(Turn::After { shown }) => {
                let path = page.and_then(|page| page.items_path.as_deref());
                path.and_then(|path| keep_first(&mut shorter, &mut losses, path, shown));
            }
            // Its texts are cut again there, and continued from there.
            Some(Turn::Again) => place = Place::default(),
            _ if was_text && output.attachments.is_empty() && !losses.iter().all(is_text) => {
                place = Place { piece: Some(Spot::default()), ..Place::default() };
            }
            _ => {}
        }
        let starts_over = place.piece == Some(Spot::default()) && was_text;
        let offer = rest::offer(place, (output.as_json(), pieces), &mut shorter.notes, shape);
        if let Some(offer) = &offer {
            advice = vec![offer];
            advice.extend(starts_over.then_some("It starts again, as plain text."));
        }
        let narrowing = self.how_to_get_less();
        advice.extend((offer.is_none() || !losses.iter().all(is_text)).then_some(&*narrowing));
        shorter.with_note("cut", describe(losses, &advice.join(" ")))
    }

    /// How many items of a page fit, unless the next page still starts where it did.
    fn items_if_any_are_lost(&self, shorter: &OutputParts, losses: &[Loss]) -> Option<usize> {
        // A table's lines may be items, and a mounted server's `next` may go on from the end of a text.
        let may_leave_gap =
            self.output.as_json().is_none() || self.output.notes.contains_key("cut");
        let is_safe =
            losses.iter().all(is_text) && (self.shape.read_on.is_some() || !may_leave_gap);
        let Some((page, path)) =
            self.page.and_then(|page| Some((page, page.items_path.as_deref()?)))
        else {
            return (!is_safe).then_some(0);
        };
        let list = |output| scan::find(OutputParts::as_json(output)?, path);
        // The selection may have left the items out.
        list(&self.output)?;
        let fitting = list(shorter).map_or(0, |items| scan::items(items).count());
        (fitting != page.count).then_some(fitting)
    }

    fn how_to_get_less(&self) -> String {
        match self.shape.fields_argument.filter(|_| self.output.as_json().is_some()) {
            _ if !self.shape.is_read => {
                "The call succeeded; do not repeat it to see the rest.".into()
            }
            Some(name) => format!("Name the fields you need in `{name}`, or narrow the request."),
            None => "Narrow the request to get less.".into(),
        }
    }
}

/// Drops further items of a list that was cut, so that it ends where a page does.
fn keep_first(
    output: &mut OutputParts,
    losses: &mut [Loss],
    path: &str,
    count: usize,
) -> Option<()> {
    let Payload::Json(json) = &mut output.payload else { return None };
    let list = scan::find(json, path)?;
    let start = strings::position(json, list);
    let kept: usize = scan::items(list).take(count).map(|item| item.len() + 1).sum();
    json.replace_range(start + kept..start + list.len() - 1, "");
    let path = if path.is_empty() { "result" } else { path };
    losses.iter_mut().find(|loss| loss.path == path && loss.unit == Unit::Items)?.kept = count;
    Some(())
}
