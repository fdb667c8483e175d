//! `approvals`.

use mcpgen_core::json_text::long_numbers;
use mcpgen_records::approvals::{Approval, Decision, Undecided, decide, expire, find, pending};
use mcpgen_records::store::Store;

use super::arguments::{Answer, ApprovalsAction, ApprovalsArgs};
use crate::failure::Failure;
use crate::terminal::print;

pub(super) async fn run(store: &Store, arguments: ApprovalsArgs) -> Result<(), Failure> {
    match arguments.action.unwrap_or(ApprovalsAction::List { json: false }) {
        ApprovalsAction::List { json } => list(store, json).await,
        ApprovalsAction::Allow(given) => answer(store, given, true).await,
        ApprovalsAction::Deny(given) => answer(store, given, false).await,
    }
}

async fn list(store: &Store, as_json: bool) -> Result<(), Failure> {
    let waiting = match store.location().is_missing() {
        true => Vec::new(),
        false => store.write(|db| expire(db).and_then(|()| pending(db, None))).await?,
    };
    if waiting.is_empty() {
        eprintln!("No call waits for approval in {}.", store.location());
    }
    for mut approval in waiting {
        if approval.arguments.is_none() {
            let id = approval.id.clone();
            approval = store.read(move |db| find(db, &id)).await?.unwrap_or(approval);
        }
        print(&if as_json {
            long_numbers::to_string(&approval.to_json())
        } else {
            approval.to_string()
        })?;
    }
    Ok(())
}

async fn answer(store: &Store, Answer { id, reason }: Answer, allow: bool) -> Result<(), Failure> {
    let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let by = user.map_or("the command line".into(), |user| format!("{user} on the command line"));
    let (typed, decision) = (id.clone(), Decision { allow, by, reason });
    let decided = match store.location().is_missing() {
        true => Err(Undecided::NoSuchApproval),
        false => store.write(move |db| decide(db, &typed, None, &decision)).await?,
    };
    match decided {
        Ok(Approval { id, tool, caller, .. }) => {
            print(&format!("{} {id}: {tool} by {caller}", if allow { "Allowed" } else { "Denied" }))
        }
        Err(why @ Undecided::NoSuchApproval) => Err(Failure::failed(format!(
            "approval {id} {why} in {}; if the server keeps its state elsewhere, give its \
             --state or --config",
            store.location()
        ))),
        Err(why) => Err(Failure::failed(format!("approval {id} {why}"))),
    }
}
