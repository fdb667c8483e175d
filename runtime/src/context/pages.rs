//! Reading a list to its end, for a program.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::pin::Pin;
use std::task::{self, Poll};

use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use mcpgen_core::output::{FromOutput, OutputParts};
use mcpgen_core::{Error, ErrorCode, Result};

use super::call::{Audience, Call, Target, UntypedCall, decode};

/// The pages of a list, or their items. Each page is fetched when it is needed.
///
/// It is also a [`Stream`](https://docs.rs/futures/0.3/futures/stream/trait.Stream.html). It ends
/// after its first error.
#[must_use = "nothing is sent until a page is asked for"]
pub struct Paged<T>(BoxStream<'static, Result<T>>);

impl<T: FromOutput + Send + 'static> Call<T> {
    /// This call's page and every later one. If the backend has pages that cannot be reached, the
    /// last is followed by an error, so that no list looks complete when it is not.
    pub fn pages(self) -> Paged<T> {
        let first = UntypedCall { audience: Audience::Pager, ..self.untyped };
        let pages = stream::try_unfold((Some(Ok(first)), None), |(call, last_hash)| async move {
            let Some(call) = call.transpose()? else { return Ok(None) };
            let (page, target) = (call.clone().send().await?, call.target.clone());
            // A backend that ignores the argument for pages would keep us here for ever.
            let hash = Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(page.as_json()));
            if hash == last_hash && page.as_json().is_some() {
                return Err(unfinished(&target, "The backend gave the same page again."));
            }
            let next = following(call, OutputParts::of(&page));
            Ok(Some((decode(page, &target)?, (next, hash))))
        });
        Paged(pages.fuse().boxed())
    }

    /// The items of every [page](Self::pages), where a page is a list.
    pub fn items(self) -> Paged<T::Item>
    where
        T: IntoIterator<Item: Send, IntoIter: Send>,
    {
        self.items_in(|page| page)
    }

    /// The items of every [page](Self::pages), where a page holds a list: `.items_in(|page| page.data)`.
    pub fn items_in<L>(self, mut list: impl FnMut(T) -> L + Send + 'static) -> Paged<L::Item>
    where
        L: IntoIterator<Item: Send, IntoIter: Send> + 'static,
    {
        let items = move |page| stream::iter(list(page).into_iter().map(Ok));
        Paged(self.pages().map_ok(items).try_flatten().boxed())
    }
}

/// The call for the page after this one, if there is such a page.
fn following(call: UntypedCall, page: &OutputParts) -> Option<Result<UntypedCall>> {
    match page.notes.get("next") {
        Some(next) => Some(Ok(UntypedCall { arguments: next["arguments"].clone(), ..call })),
        None if page.notes.contains_key("cut") => {
            Some(Err(unfinished(&call.target, "The mounted server cut its reply.")))
        }
        None => Some(Err(unfinished(&call.target, page.notes.get("more")?.as_str()?))),
    }
}

fn unfinished(target: &Target, reason: &str) -> Error {
    let tool = target.name();
    let message = format!(
        "The pages of `{tool}` cannot be read to their end. {reason} \
         `paging` under [tools.{tool}] can say how it pages."
    );
    Error::new(ErrorCode::BackendError, message)
}

impl<T> Paged<T> {
    /// The next one, or `None` after the last.
    pub async fn try_next(&mut self) -> Result<Option<T>> {
        self.0.try_next().await
    }

    /// All that are left.
    pub async fn collect_all(self) -> Result<Vec<T>> {
        self.0.try_collect().await
    }
}

impl<T> Stream for Paged<T> {
    type Item = Result<T>;

    fn poll_next(
        mut self: Pin<&mut Self>,
        task: &mut task::Context<'_>,
    ) -> Poll<Option<Result<T>>> {
        self.0.poll_next_unpin(task)
    }
}

impl<T> fmt::Debug for Paged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paged").finish_non_exhaustive()
    }
}
