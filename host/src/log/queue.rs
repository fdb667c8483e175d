//! Lines on their way to a reader that may be slow, or may never read.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem, thread};

/// About 8,000 lines of calls.
const MAX_WAITING_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    has_lines: Condvar,
    is_written: Condvar,
}

#[derive(Default)]
struct State {
    lines: String,
    /// How many came after `lines` and found no room.
    dropped: u64,
    /// Whether anything is still to be written, here or in the writer's hands.
    is_busy: bool,
}

impl Queue {
    /// A thread passes each line to `write`. Where lines are missing, it passes a `note` of how many.
    pub(super) fn start(
        mut write: impl FnMut(&str) + Send + 'static,
        note: impl Fn(u64) -> String + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let queue = Arc::<Self>::default();
        let source = queue.clone();
        thread::Builder::new().name("log".into()).spawn(move || {
            loop {
                let (lines, dropped) = source.take();
                // A pipe keeps a short write whole, even if other processes write to it too.
                lines.split_inclusive('\n').for_each(&mut write);
                if dropped > 0 {
                    write(&note(dropped));
                }
            }
        })?;
        Ok(queue)
    }

    /// Never waits for the reader.
    pub(super) fn push(&self, line: &str) {
        let mut state = self.state();
        if state.lines.len() < MAX_WAITING_BYTES {
            state.lines += line;
        } else {
            state.dropped += 1;
        }
        let was_busy = mem::replace(&mut state.is_busy, true);
        drop(state);
        if !was_busy {
            self.has_lines.notify_one();
        }
    }

    /// Waits until everything is written, but no longer than this.
    pub(super) fn flush(&self, patience: Duration) {
        drop(self.is_written.wait_timeout_while(self.state(), patience, |state| state.is_busy));
    }

    fn take(&self) -> (String, u64) {
        let mut state = self.state();
        while state.lines.is_empty() {
            state.is_busy = false;
            self.is_written.notify_all();
            state = self.has_lines.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        (mem::take(&mut state.lines), mem::take(&mut state.dropped))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::sync_channel;

    use super::*;

    #[test]
    fn each_line_is_written_in_order_or_counted_where_it_is_missing() {
        const LINES: u64 = 5000;
        let (sender, read) = sync_channel(0);
        let write = move |line: &str| drop(sender.send(line.to_owned()));
        let queue = Queue::start(write, |count| format!("dropped {count}")).unwrap();
        // Nothing reads meanwhile.
        (0..LINES).for_each(|number| queue.push(&format!("{number:999}\n")));
        queue.flush(Duration::from_millis(1));

        let (mut next, mut dropped) = (0, 0);
        while next < LINES {
            let line: String = read.recv().unwrap();
            let missing = line.strip_prefix("dropped ").map(|count| count.parse().unwrap());
            assert!(missing.is_some() || line.trim() == next.to_string(), "{}", line.trim());
            next += missing.unwrap_or(1);
            dropped += missing.unwrap_or(0);
        }
        assert!(next == LINES && dropped > 2500, "{next} lines, {dropped} dropped");
        queue.push("again\n");
        assert_eq!(read.recv().unwrap(), "again\n");
    }
}
