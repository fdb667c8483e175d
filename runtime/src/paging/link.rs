//! The address of a next page, as arguments. The address itself is never shown: it may hold a key.

use super::Arguments;
use super::plan::{Plan, Slot};

/// The address with this relation in a `Link` header (RFC 8288).
pub(super) fn target<'h>(header: &'h str, relation: &str) -> Option<&'h str> {
    let mut rest = header;
    loop {
        let (address, after) = rest.split_once('<')?.1.split_once('>')?;
        let parameters = split_unquoted(after, ',').next()?;
        let relations = split_unquoted(parameters, ';').find_map(|parameter| {
            let (name, value) = parameter.split_once('=')?;
            name.trim().eq_ignore_ascii_case("rel").then(|| value.trim().trim_matches(['"', '\'']))
        });
        if relations
            .unwrap_or_default()
            .split(' ')
            .any(|found| found.eq_ignore_ascii_case(relation))
        {
            return Some(address);
        }
        rest = &after[parameters.len()..];
    }
}

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        character == separator && !quoted
    })
}

pub(super) fn is_address(text: &str) -> bool {
    ["http://", "https://", "?"].iter().any(|start| text.starts_with(start))
        || (text.contains('?') && text.contains('='))
}

/// The call that asks for this address, if the tool's arguments can tell it from the current one.
pub(super) fn arguments(address: &str, plan: &Plan, current: &Arguments) -> Option<Arguments> {
    let query = address.split('#').next()?.split_once('?')?.1;
    let pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
    let given = |name: &str| pairs.iter().find(|pair| pair.0 == name).map(|pair| &*pair.1);
    let is_position = |slot: &Slot| plan.positions().any(|position| position == slot);
    let follow = |moves: &dyn Fn(&Slot) -> bool| {
        let mut next = current.clone();
        let mut moved = false;
        for (name, slot) in &plan.query {
            match given(name).filter(|value| !value.is_empty()) {
                Some(value) if plan.size.as_ref() == Some(slot) => _ = slot.set(&mut next, value),
                Some(value) if moves(slot) && slot.set(&mut next, value).is_some() => {
                    moved |= slot.get(&next) != slot.get(current);
                }
                None if is_position(slot) => slot.clear(&mut next),
                _ => {}
            }
        }
        moved.then_some(next)
    };
    // Other bounds may be filters, so they count only when no known position moves.
    follow(&is_position).or_else(|| follow(&|_| true))
}
