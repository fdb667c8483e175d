//! Keeps heavy work off the threads that serve everyone.
//!
//! A call starts on a serving thread, where a small one also ends. Once it meets something large it
//! [leaves](leave), and from then on is polled on tokio's pool of blocking threads. The whole call
//! moves, and not one step of it, since large data is costly at every step, down to dropping it.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use serde_json::{Map, Value};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use crate::BoxFuture;

/// Work on up to this many bytes takes well under a millisecond.
pub const SMALL_BYTES: usize = 64 << 10;

/// Where the call that this thread is polling stands.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Place {
    /// The thread is polling nothing [`movable`].
    Outside,
    Serving,
    Leaving,
    Away,
}

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Outside) };
    static TURN: RefCell<Option<Box<dyn Send>>> = const { RefCell::new(None) };
}

/// Runs a call so that it can [`leave`]. Inside another such call, the outer one moves. One that is
/// spawned by a call that has left probably got its data, and leaves at once.
pub fn movable<T: Send + 'static>(mut work: BoxFuture<'static, T>) -> impl Future<Output = T> {
    let is_born_away = PLACE.get() == Place::Away;
    async move {
        let here = poll_fn(|task| match PLACE.get() {
            Place::Outside if is_born_away => Poll::Ready(None),
            Place::Outside => {
                let _stay = Stay::at(Place::Serving);
                match work.as_mut().poll(task) {
                    Poll::Pending if PLACE.get() == Place::Leaving => Poll::Ready(None),
                    polled => polled.map(Some),
                }
            }
            _ => work.as_mut().poll(task).map(Some),
        });
        match here.await {
            Some(outcome) => outcome,
            None => Box::pin(away(work)).await,
        }
    }
}

/// A thread is borrowed for each poll, so a call that only waits holds none.
async fn away<T: Send + 'static>(mut work: BoxFuture<'static, T>) -> T {
    let alarm = Arc::new(Alarm::default());
    loop {
        let waker = Waker::from(alarm.clone());
        let polled = spawn_blocking(move || {
            let _stay = Stay::at(Place::Away);
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(outcome) => Ok(outcome),
                Poll::Pending => Err(work),
            }
        });
        work = match polled.await.map_err(|cause| cause.try_into_panic()) {
            Ok(Ok(outcome)) => return outcome,
            Ok(Err(unfinished)) => unfinished,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and will drop this task too.
            Err(Err(_)) => pending().await,
        };
        alarm.0.notified().await;
    }
}

/// Moves the rest of a [`movable`] call off the serving thread.
pub async fn leave() {
    if matches!(PLACE.get(), Place::Serving | Place::Leaving) {
        PLACE.set(Place::Leaving);
        let mut has_yielded = false;
        // Not `yield_now`, which puts its wake-up off until the serving thread is idle.
        poll_fn(|task| match std::mem::replace(&mut has_yielded, true) {
            true => Poll::Ready(()),
            false => {
                task.waker().wake_by_ref();
                Poll::Pending
            }
        })
        .await;
    }
}

/// Whether the call has a turn at heavy work, which lasts until it next waits.
pub(crate) fn has_turn() -> bool {
    TURN.with_borrow(Option::is_some)
}

/// Since a turn is never held across a wait, no call can keep it from a call that it waits for.
pub(crate) fn hold_until_next_wait(turn: impl Send + 'static) {
    if PLACE.get() == Place::Away {
        TURN.set(Some(Box::new(turn)));
    }
}

/// Whether work on these arguments is heavy. Of large ones, only the start is read.
pub fn are_large(arguments: &Map<String, Value>) -> bool {
    fn after_fields(room: usize, fields: &Map<String, Value>) -> Option<usize> {
        fields
            .iter()
            .try_fold(room, |room, (name, field)| after(room.checked_sub(name.len())?, field))
    }
    fn after(room: usize, value: &Value) -> Option<usize> {
        let room = room.checked_sub(size_of::<Value>())?;
        match value {
            Value::String(text) => room.checked_sub(text.len()),
            Value::Array(items) => items.iter().try_fold(room, after),
            Value::Object(fields) => after_fields(room, fields),
            _ => Some(room),
        }
    }
    after_fields(SMALL_BYTES, arguments).is_none()
}

/// One poll. However it ends, the thread forgets the call.
struct Stay(Place);

impl Stay {
    fn at(place: Place) -> Self {
        PLACE.set(place);
        Self(place)
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        PLACE.set(Place::Outside);
        if self.0 == Place::Away {
            TURN.take();
        }
    }
}

#[derive(Default)]
struct Alarm(Notify);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_call_stays_until_it_leaves_and_takes_the_enclosing_call_along() {
        let serving = thread::current().id();
        let is_here = move || thread::current().id() == serving;
        let places = movable(Box::pin(async move {
            tokio::task::yield_now().await;
            let before = is_here();
            movable(Box::pin(leave())).await;
            let after = is_here();
            tokio::time::sleep(Duration::from_millis(1)).await;
            let spawned = tokio::spawn(movable(Box::pin(async move { is_here() })));
            [before, after, is_here(), spawned.await.unwrap()]
        }));
        assert_eq!(places.await, [true, false, false, false]);
    }

    #[tokio::test]
    async fn the_serving_thread_goes_on_while_a_call_that_left_is_busy() {
        let ((begin, begun), (end, ended)) = (tokio::sync::oneshot::channel(), mpsc::channel());
        let busy = tokio::spawn(movable(Box::pin(async move {
            leave().await;
            begin.send(()).unwrap();
            ended.recv_timeout(Duration::from_secs(30))
        })));
        begun.await.unwrap();
        end.send("served").unwrap();
        assert_eq!(busy.await.unwrap(), Ok("served"));
    }

    #[tokio::test]
    async fn a_panic_reaches_whoever_awaits_the_call() {
        let call = tokio::spawn(movable::<()>(Box::pin(async {
            leave().await;
            panic!("away")
        })));
        assert!(call.await.unwrap_err().is_panic());
    }

    #[test]
    fn arguments_are_large_by_their_text_or_by_their_number() {
        let is_large = |body: Value| are_large(&Map::from_iter([("body".to_owned(), body)]));
        assert!(!is_large(json!({"title": "x".repeat(9000), "labels": vec!["bug"; 100]})));
        assert!(is_large(json!(["x".repeat(SMALL_BYTES)])));
        assert!(is_large(json!({"x".repeat(SMALL_BYTES): 1})));
        assert!(is_large(json!(vec![0; 5000])));
    }
}
