//! Telling the client how far a call has come.

use tokio::sync::watch;

/// Where a call reports its progress. Reports go nowhere unless the client asked for them.
///
/// Only the latest report is kept, so a chatty tool cannot flood a slow client.
#[derive(Debug, Clone, Default)]
pub struct Progress(Option<watch::Sender<Option<Report>>>);

/// How far a call has come.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// In any unit, as long as it grows.
    pub done: f64,
    /// In the same unit, if it is known.
    pub total: Option<f64>,
    /// Words for a person.
    pub message: Option<String>,
}

impl Progress {
    /// For a client that asked: the end to report to, and the end that the transport reads.
    pub fn channel() -> (Self, watch::Receiver<Option<Report>>) {
        let (sender, receiver) = watch::channel(None);
        (Self(Some(sender)), receiver)
    }

    /// Reports that do not advance are skipped, since the protocol demands that progress increases.
    pub fn report(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(sender) = &self.0 else { return };
        sender.send_if_modified(|latest| {
            let advances = done.is_finite() && latest.as_ref().is_none_or(|last| done > last.done);
            if advances {
                *latest = Some(Report { done, total, message });
            }
            advances
        });
    }
}
