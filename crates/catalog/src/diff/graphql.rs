//! The changes to a GraphQL backend that its tools' schemas do not show.

use super::{Change, ChangeKind};
use crate::{Catalog, GraphqlBinding, GraphqlConnection, GraphqlRequest};

const MAX_NAMES_SHOWN: usize = 5;

pub(super) fn of_binding(old: &GraphqlBinding, new: &GraphqlBinding) -> Option<Change> {
    let pages = |binding: &GraphqlBinding| {
        let GraphqlConnection { after, before, .. } =
            binding.connection.clone().unwrap_or_default();
        [after.is_some(), before.is_some()]
    };
    if pages(old).into_iter().zip(pages(new)).any(|(did, does)| did && !does) {
        return Some(Change::new(ChangeKind::Request, true, "can no longer be paged as it was"));
    }
    match (&old.request, &new.request) {
        (GraphqlRequest::Document(old), GraphqlRequest::Document(new)) if old.text != new.text => {
            Some(Change::new(ChangeKind::Request, false, "the text of its operation changed"))
        }
        _ => None,
    }
}

/// One change for all the types that a caller's own selection can reach, since a large schema
/// changes somewhere every day. What a tool selects by itself is compared as its result.
pub(super) fn of_types(old: &Catalog, new: &Catalog) -> Option<Change> {
    let has_selections = |it: &Catalog| {
        it.operations.iter().any(|it| it.binding.graphql().is_some_and(|it| it.field().is_some()))
    };
    let (mut changed, mut lost) = (Vec::new(), Vec::new());
    for (name, text) in old.graphql.iter().filter(|_| has_selections(old) && has_selections(new)) {
        if new.graphql.get(name).is_some_and(|now| now != text)
            && let Some((was, is)) = old.graphql_type(name).zip(new.graphql_type(name))
            && !was.is_root
        {
            let gone =
                was.fields.iter().filter(|it| is.fields.iter().all(|now| now.name != it.name));
            lost.extend(gone.map(|field| format!("{name}.{}", field.name)));
            changed.push(name.clone());
        }
    }
    let mut message = format!("what `_select` can reach changed in {}", some_of(&changed)?);
    message.extend(some_of(&lost).map(|lost| format!("; it can no longer name {lost}")));
    Some(Change::new(ChangeKind::Other, false, message))
}

fn some_of(names: &[String]) -> Option<String> {
    let (shown, rest) = names.split_at(names.len().min(MAX_NAMES_SHOWN));
    match (shown.join(", "), rest.len()) {
        _ if shown.is_empty() => None,
        (shown, 0) => Some(shown),
        (shown, more) => Some(format!("{shown} and {more} more")),
    }
}
