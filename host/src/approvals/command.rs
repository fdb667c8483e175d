//! `approvals`.

use clap::{Args, Subcommand};

use super::{Approval, Decision, Undecided, decide, expire, find, pending};
use crate::failure::Failure;
use crate::state::{Store, Time};
use crate::terminal::print;

/// The arguments of `approvals`.
#[derive(Debug, Args)]
pub struct ApprovalsArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Print the calls that wait, with their arguments (the default)
    List {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Let a call be made, once
    Allow(Answer),
    /// Refuse a call
    Deny(Answer),
}

#[derive(Debug, Args)]
struct Answer {
    /// The approval's id
    id: String,
    /// Why, for the journal; the agent is told the reason for a denial
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub(crate) async fn run(store: &Store, arguments: ApprovalsArgs) -> Result<(), Failure> {
    match arguments.action.unwrap_or(Action::List { json: false }) {
        Action::List { json } => list(store, json).await,
        Action::Allow(given) => answer(store, given, true).await,
        Action::Deny(given) => answer(store, given, false).await,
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
        print(&if as_json { approval.to_json().to_string() } else { describe(&approval) })?;
    }
    Ok(())
}

fn describe(approval: &Approval) -> String {
    let Approval { id, tool, effect, caller, server, .. } = approval;
    let minutes = approval.expires_at.since(Time::now()).as_secs().div_ceil(60);
    let head =
        format!("{id}  {tool} ({effect})  by {caller}  on {server}  expires in {minutes} min");
    let arguments = approval.arguments.as_deref().unwrap_or_default().replace('\n', "\n    ");
    format!("{}\n    {arguments}\n", head.replace('\n', " "))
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
