//! `approvals`.

use mcpgen_core::json_text::long_numbers;
use mcpgen_records::approvals::{
    Approval, Choice, Decision, Position, Search, Sight, Undecided, decide, expire, find,
};
use mcpgen_records::store::Store;
use mcpgen_records::{Callers, Decider};

use super::arguments::{Answer, ApprovalsAction, ApprovalsArgs};
use crate::failure::Failure;
use crate::terminal::print;

const CALLS_PER_READ: usize = 200;

pub(super) async fn run(store: &Store, arguments: ApprovalsArgs) -> Result<(), Failure> {
    match arguments.action.unwrap_or(ApprovalsAction::List { json: false, all: false }) {
        ApprovalsAction::List { json, all } => list(store, json, all).await,
        ApprovalsAction::Allow(given) => answer(store, given, Choice::Allow).await,
        ApprovalsAction::Deny(given) => answer(store, given, Choice::Deny).await,
        ApprovalsAction::Undo(given) => answer(store, given, Choice::Undo).await,
    }
}

async fn list(store: &Store, as_json: bool, all: bool) -> Result<(), Failure> {
    let (mut next, mut is_empty) = (None, true);
    if !store.location().is_missing() {
        store.write(expire).await?;
        next = Some(Position::default());
    }
    while let Some(after) = next {
        let search = if all { Search::default() } else { Search::waiting() };
        let sight = Sight { server: None, callers: Callers::all() };
        let page = store.read(move |db| sight.page(db, &search, &after, CALLS_PER_READ)).await?;
        for mut approval in page.listed.approvals {
            if approval.arguments.is_none() {
                let id = approval.id.clone();
                approval = store.read(move |db| find(db, &id)).await?.unwrap_or(approval);
            }
            is_empty = false;
            print(&match as_json {
                true => long_numbers::to_string(&approval.to_json()),
                false => approval.to_string(),
            })?;
        }
        next = page.next;
    }
    if is_empty {
        let lately = if all { ", or did lately," } else { "" };
        eprintln!("No call waits for approval{lately} in {}.", store.location());
    }
    Ok(())
}

async fn answer(
    store: &Store,
    Answer { id, reason, by }: Answer,
    choice: Choice,
) -> Result<(), Failure> {
    let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let user = user.map_or("the command line".into(), |user| format!("{user} on the command line"));
    // Anyone can set a variable, so neither name is verified.
    let by = Decider::new(&by.unwrap_or(user), false);
    let (typed, decision) = (id.clone(), Decision { choice, by, reason, version: None });
    let decided = match store.location().is_missing() {
        true => Err(Undecided::NoSuchApproval),
        false => store.write(move |db| decide(db, &typed, &decision)).await?,
    };
    let done = match choice {
        Choice::Allow => "Allowed",
        Choice::Deny => "Denied",
        Choice::Undo => "Reopened",
    };
    match decided {
        Ok(Approval { id, tool, caller, .. }) => print(&format!("{done} {id}: {tool} by {caller}")),
        Err(why @ Undecided::NoSuchApproval) => Err(Failure::failed(format!(
            "approval {id} {why} in {}; if the server keeps its state elsewhere, give its \
             --state or --config",
            store.location()
        ))),
        Err(why) => Err(Failure::failed(format!("approval {id} {why}"))),
    }
}
