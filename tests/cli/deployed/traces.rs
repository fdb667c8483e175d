//! Spans, sent to a collector that does not always take them.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::support::*;

/// A collector that gives these statuses in turn, and then takes everything.
fn collector(statuses: &'static [u16]) -> Backend {
    let statuses = Mutex::new(statuses.iter());
    Backend::start(move |_| {
        let status = statuses.lock().unwrap().next().copied().unwrap_or(200);
        let headers = Vec::from_iter((status == 429).then(|| ("retry-after", "2".to_owned())));
        Reply { status, headers, body: "{}".into() }
    })
}

fn traced_to(collector: &Backend) -> Desk {
    Desk::new(&format!("telemetry.otlp_url = '{}'", collector.url))
}

#[test]
fn spans_are_sent_again_when_the_collector_asks_and_no_sooner() {
    let collector = collector(&[429, 503]);
    let desk = traced_to(&collector);
    let server = desk.serve();
    let (began, mut exports) = (Instant::now(), Vec::new());
    server.anonymous().data(&read());
    eventually(|| {
        exports.extend(collector.take());
        (exports.len() == 3).then_some(())
    });
    assert!(began.elapsed() >= Duration::from_secs(2));
    assert!(exports.iter().all(|export| export.body == exports[0].body));
    assert_has(&exports[0].body, &["tools/call list_tickets"]);
    assert_lacks(&server.stop(), &["dropped"]);
    assert_eq!(collector.take(), []);
}

#[test]
fn spans_that_the_collector_refuses_for_good_are_dropped_with_a_warning() {
    let collector = collector(&[500]);
    let desk = traced_to(&collector);
    let server = desk.serve();
    server.anonymous().data(&read());
    assert_has(&server.stop(), &["spans were dropped", "500"]);
    assert_eq!(collector.take().len(), 1);
}
