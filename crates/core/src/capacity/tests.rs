use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::*;

const MIB: usize = 1 << 20;
const LONG: Duration = Duration::from_secs(3600);

/// Nothing, if the body would have to wait.
async fn room(share: Share<'_>, body: Body, bytes: usize) -> Option<Room> {
    let mut room = Room::new(body);
    timeout(LONG, room.reserve(share, &mut Vec::new(), bytes)).await.ok()?.unwrap();
    Some(room)
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_fills_its_share_holds_up_only_its_own_large_bodies() {
    let capacity = Capacity::new(Some(16 * MIB));
    let (slow, other) = (capacity.share("slow"), capacity.share("other"));
    let mut held = Vec::new();
    while let Some(room) = room(slow, Body::Request, MIB).await {
        held.push(room);
    }
    assert_eq!(held.len(), 4 + 1, "a quarter, and the overdraft");
    assert!(room(slow, Body::Request, SMALL_BYTES).await.is_some());
    assert!(room(slow, Body::Reply, MIB).await.is_some());
    assert!(room(other, Body::Request, MIB).await.is_some());
    held.pop();
    assert!(room(slow, Body::Request, 99 * MIB).await.is_some());
}

#[tokio::test(start_paused = true)]
async fn unread_results_hold_back_further_replies() {
    let capacity = Capacity::new(Some(16 * MIB));
    let unread = Room::for_result(capacity.share("slow"), 5 * MIB);
    assert!(room(capacity.share("slow"), Body::Reply, MIB).await.is_none());
    assert!(room(capacity.share("other"), Body::Reply, MIB).await.is_some());
    drop(unread);
    assert!(room(capacity.share("slow"), Body::Reply, MIB).await.is_some());
}

#[tokio::test(start_paused = true)]
async fn bodies_of_unknown_length_all_end_and_stay_within_the_bound() {
    const LARGEST: usize = 6 * MIB;
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (capacity, used) =
            (Arc::new(Capacity::new(Some(16 * MIB))), Arc::new(AtomicUsize::new(0)));
        let mut bodies = JoinSet::new();
        for _ in 0..40 {
            let (capacity, used, mut rng) = (capacity.clone(), used.clone(), rng.fork());
            bodies.spawn(async move {
                let (caller, length) = (rng.u8(..4).to_string(), rng.usize(1..=LARGEST));
                let (mut room, mut read) = (Room::new(Body::Reply), 0);
                // Some are cancelled, perhaps while they wait.
                let patience =
                    if rng.u8(..5) == 0 { Duration::from_millis(rng.u64(..200)) } else { 2 * LONG };
                let reading = async {
                    while read < length {
                        let piece = rng.usize(1..MIB).min(length - read);
                        room.grow(capacity.share(&caller), read + piece).await;
                        read += piece;
                        assert!(used.fetch_add(piece, SeqCst) + piece <= 8 * MIB + LARGEST);
                        sleep(Duration::from_millis(rng.u64(..9))).await;
                    }
                };
                let _ = timeout(patience, reading).await;
                used.fetch_sub(read, SeqCst);
            });
        }
        timeout(LONG, bodies.join_all()).await.expect("no deadlock");
        assert!(capacity.callers.lock().unwrap().values().all(|it| it.strong_count() == 0));
    }
}

#[tokio::test]
async fn a_caller_who_uses_all_its_turns_waits_until_the_deadline_and_others_do_not() {
    let capacity = Arc::new(Capacity::new(None));
    let after_turn = |caller: &'static str, time: Duration, work: Box<dyn FnOnce() + Send>| {
        let capacity = capacity.clone();
        heavy::movable(Box::pin(async move {
            capacity.share(caller).turn(Instant::now() + time).await.map(|()| work())
        }))
    };
    let mut busy = Vec::new();
    for _ in 0..cores() {
        let ((begin, begun), (end, ended)) =
            (tokio::sync::oneshot::channel(), mpsc::channel::<()>());
        let work = Box::new(move || _ = (begin.send(()), ended.recv()));
        busy.push((end, tokio::spawn(after_turn("busy", LONG, work))));
        begun.await.unwrap();
    }
    let late = after_turn("busy", Duration::from_millis(5), Box::new(|| {})).await;
    assert_eq!(late.unwrap_err().code(), ErrorCode::Timeout);
    after_turn("other", Duration::ZERO, Box::new(|| {})).await.unwrap();
    drop(busy);
    after_turn("busy", LONG, Box::new(|| {})).await.unwrap();
}

#[tokio::test]
async fn a_turn_ends_when_its_call_waits() {
    let has_turn = heavy::movable(Box::pin(async {
        Capacity::new(None).share("").turn(Instant::now() + LONG).await.unwrap();
        let before = heavy::has_turn();
        sleep(Duration::from_millis(20)).await;
        tokio::task::yield_now().await;
        (before, heavy::has_turn())
    }));
    assert_eq!(has_turn.await, (true, false));
}
