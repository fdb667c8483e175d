//! The address of a next page, as arguments. The address itself is never shown: it may hold a key.

use std::borrow::Cow;

use mcpgen_catalog::spelling::fold;
use mcpgen_core::pins::LooseName;
use mcpgen_core::secrets::REDACTED;
use mcpgen_core::text::split_unquoted;
use serde_json::{Value, json};

use super::Arguments;
use super::plan::{PagingArgument, PagingPlan};

/// Parts of the names of undeclared parameters that turn pages, as [`fold`] writes them.
const TOKENS: &[&str] = &[
    "skip",
    "page",
    "paging",
    "pagination",
    "cursor",
    "continu",
    "marker",
    "bookmark",
    "scroll",
    "offset",
    "next",
    "after",
    "start",
    "deltatoken",
];

const MAX_TOKEN_PARTS: usize = 16;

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
        let mut relations = relations.unwrap_or_default().split(' ');
        if relations.any(|found| found.eq_ignore_ascii_case(relation)) {
            return Some(address);
        }
        rest = &after[parameters.len()..];
    }
}

pub(super) fn is_address(text: &str) -> bool {
    ["http://", "https://", "?"].iter().any(|start| text.starts_with(start))
        || (text.contains('?') && text.contains('='))
}

/// The call that asks for this address, if the tool's arguments can tell it from the current one.
pub(super) fn arguments(
    address: &str,
    plan: &PagingPlan,
    current: &Arguments,
) -> Option<Arguments> {
    let pairs = pairs(address)?;
    let moved = |(next, has_moved)| if has_moved { Some(next) } else { None };
    // Other bounds may be filters, so they count only when no known position moves.
    moved(follow(&pairs, plan, current, &|argument| plan.is_position(argument)))
        .or_else(|| moved(follow(&pairs, plan, current, &|_| true)))
}

/// The call that asks for this address with a token, under the argument `name`. A token is the
/// parameters that the description lacks, such as `$skiptoken`. Nothing else of the address is
/// used, so the request goes where this one went, with the same filters and pins.
pub(super) fn with_token(
    address: &str,
    is_in_body: bool,
    plan: &PagingPlan,
    current: &Arguments,
    name: &str,
) -> Option<Arguments> {
    let (pairs, declared) = (pairs(address)?, plan.declared.as_ref()?);
    // A body may be a document that the caller stored, which must not add just any parameter.
    let turns_pages = |name: &str| TOKENS.iter().any(|word| fold(name).contains(word));
    let token = pairs.iter().filter(|(name, value)| {
        let loose = LooseName::new([name]);
        !declared.iter().any(|declared| declared.overlaps(&loose))
            && (!is_in_body || turns_pages(name))
            && !value.contains(REDACTED)
    });
    let token = Vec::from_iter(token.map(|(name, value)| json!([name, value])));
    let token = Value::from(Some(token).filter(|it| (1..=MAX_TOKEN_PARTS).contains(&it.len()))?);
    (current.get(name) != Some(&token)).then_some(())?;
    let (mut next, _) = follow(&pairs, plan, current, &|argument| plan.is_position(argument));
    next.insert(name.to_owned(), token);
    Some(next)
}

type Pair<'a> = (Cow<'a, str>, Cow<'a, str>);

fn pairs(address: &str) -> Option<Vec<Pair<'_>>> {
    let query = address.split('#').next()?.split_once('?')?.1;
    Some(form_urlencoded::parse(query.as_bytes()).collect())
}

/// The arguments with the address's size and positions, and whether one of those `moves` changed.
fn follow(
    pairs: &[Pair],
    plan: &PagingPlan,
    current: &Arguments,
    moves: &dyn Fn(&PagingArgument) -> bool,
) -> (Arguments, bool) {
    let given = |name: &str| pairs.iter().find(|pair| pair.0 == name).map(|pair| &*pair.1);
    let (mut next, mut moved) = (current.clone(), false);
    for (name, argument) in &plan.query {
        match given(name).filter(|value| !value.is_empty()) {
            Some(value) if plan.size.as_ref() == Some(argument) => {
                _ = argument.set(&mut next, value)
            }
            Some(value) if moves(argument) && argument.set(&mut next, value).is_some() => {
                moved |= argument.get(&next) != argument.get(current);
            }
            None if plan.is_position(argument) => argument.clear(&mut next),
            _ => {}
        }
    }
    (next, moved)
}
