//! The names in one query, form or `Cookie` header.

use std::collections::BTreeSet;

use mcpgen_catalog::Style;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::style::{Pair, Writer};
use crate::{Error, Result};

/// An object spreads into names of the caller's choosing. None may repeat another argument's, which
/// the operator may have pinned: backends take the first or the last as they please.
#[derive(Default)]
pub(super) struct Names(BTreeSet<String>);

impl Names {
    /// The value as [`Writer::pairs`] gives it, unless that repeats a name.
    pub(super) fn spell(
        &mut self,
        argument: &str,
        writer: &Writer<'_>,
        value: &Value,
    ) -> Result<Vec<Pair>> {
        let pairs = writer.pairs(value);
        let names = pairs.iter().map(|(name, _)| name.as_str());
        match writer.style {
            // Its items have indexes, so a name comes twice only through a key such as `a][b`.
            Style::DeepObject => names.clone().try_for_each(|name| self.take(argument, [name])),
            _ => self.take(argument, names),
        }?;
        Ok(pairs)
    }

    /// Takes the names of one argument, whose items may share one.
    pub(super) fn take<'n>(
        &mut self,
        argument: &str,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<()> {
        let names: BTreeSet<_> = names.into_iter().collect();
        match names.into_iter().find(|&name| !self.0.insert(name.to_owned())) {
            None => Ok(()),
            Some(name) => {
                let name = percent_decode_str(name).decode_utf8_lossy();
                let fault = format!("would send `{name}`, which the request has already");
                Err(Error::invalid_argument(argument, fault))
            }
        }
    }
}
