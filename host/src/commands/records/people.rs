//! `people`.

use std::collections::BTreeSet;

use clap::{Args, Subcommand};
use mcpgen_config::Config;
use mcpgen_records::sign_in::people::{self, Account};
use mcpgen_records::store::Store;
use serde_json::json;

use crate::auth::authority::PERSON_PREFIX;
use crate::failure::Failure;
use crate::sign_in::is_from_elsewhere;
use crate::sign_in::people::provider::{self, Provider};
use crate::sign_in::people::vault::Vault;
use crate::terminal::print;

/// The arguments of `people`.
#[derive(Debug, Args)]
pub struct PeopleArgs {
    #[command(subcommand)]
    action: Option<PeopleAction>,
    /// Only the people of this server, where several share the database
    #[arg(long, value_name = "NAME", global = true)]
    server: Option<String>,
}

#[derive(Debug, Subcommand)]
enum PeopleAction {
    /// Print who is signed in (the default)
    List {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Sign a person out of all their clients, and delete their credential
    Revoke {
        /// Their id, such as person:7, or their name
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        person: Option<String>,
        /// Sign everybody out
        #[arg(long)]
        all: bool,
    },
}

pub(super) async fn run(store: &Store, given: PeopleArgs, config: &Config) -> Result<(), Failure> {
    let mut accounts = match store.location().is_missing() {
        true => Vec::new(),
        false => store.read(people::all).await?,
    };
    accounts.retain(|account| given.server.as_ref().is_none_or(|it| *it == account.server));
    match given.action.unwrap_or(PeopleAction::List { json: false }) {
        PeopleAction::List { json } => list(store, accounts, json, config).await,
        PeopleAction::Revoke { person, .. } => {
            accounts.retain(|account| answers_to(account, person.as_deref()));
            if given.server.is_none() {
                accounts = of_this_server(accounts, config)?;
            }
            revoke(store, meant(accounts, person.as_deref(), store)?, config).await
        }
    }
}

/// Servers may share a database, and even a name. One's settings do not reach another's people.
fn of_this_server(accounts: Vec<Account>, config: &Config) -> Result<Vec<Account>, Failure> {
    let (mut own, mut others) = (Vec::new(), BTreeSet::new());
    for account in accounts {
        match is_from_elsewhere(&account, config)? {
            true => drop(others.insert(account.server)),
            false => own.push(account),
        }
    }
    if !others.is_empty() {
        let note = format!(
            "sign-ins at another `public_url` than that of these settings are left alone; to end \
             those too, give --server with one of: {}",
            Vec::from_iter(others).join(", ")
        );
        if own.is_empty() {
            return Err(Failure::failed(format!("nobody was revoked: {note}")));
        }
        eprintln!("note: {note}");
    }
    Ok(own)
}

async fn list(
    store: &Store,
    accounts: Vec<Account>,
    as_json: bool,
    config: &Config,
) -> Result<(), Failure> {
    if accounts.is_empty() {
        eprintln!("Nobody is signed in, according to {}.", store.location());
        return Ok(());
    }
    let vault = Vault::new(config)?;
    let has_many_servers = accounts.iter().any(|it| it.server != accounts[0].server);
    let counted = store.read(move |db| {
        let count = |it: Account| Ok((people::count_clients(db, &it)?, it));
        accounts.into_iter().map(count).collect::<Result<Vec<_>, _>>()
    });
    for (clients, account) in counted.await? {
        let (key, note) = match vault.is_current(&account) {
            true => ("current", ""),
            false if vault.open(account.clone()).is_some() => ("old", "  under an old secret key"),
            false => ("unknown", "  under a secret key that this command was not given"),
        };
        // The list is also for whoever lacks the server's variables.
        let is_elsewhere = is_from_elsewhere(&account, config).unwrap_or_default();
        let Account { person, name, server, signed_in_at, checked_at, .. } = account;
        print(&if as_json {
            let (signed_in_at, checked_at) = (signed_in_at.to_string(), checked_at.to_string());
            json!({
                "id": person, "name": name, "server": server, "clients": clients,
                "signed_in_at": signed_in_at, "checked_at": checked_at, "secret_key": key,
            })
            .to_string()
        } else {
            let plural = if clients == 1 { "" } else { "s" };
            let server = if has_many_servers { format!("  at {server}") } else { "".into() };
            let place = if is_elsewhere { "  under another public_url" } else { "" };
            format!(
                "{person}  {name:?}  {clients} client{plural}  signed in {signed_in_at}\
                 {server}{place}{note}"
            )
        })?;
    }
    Ok(())
}

/// People choose their own names, so a name never counts where it looks like an id.
fn answers_to(Account { person, name, .. }: &Account, typed: Option<&str>) -> bool {
    match typed {
        Some(typed) if typed.starts_with(PERSON_PREFIX) => person == typed,
        Some(typed) => name == typed || person.strip_prefix(PERSON_PREFIX) == Some(typed),
        None => true,
    }
}

/// Refuses nobody, and more than was meant.
fn meant(
    accounts: Vec<Account>,
    typed: Option<&str>,
    store: &Store,
) -> Result<Vec<Account>, Failure> {
    let people: BTreeSet<_> = accounts.iter().map(|it| it.person.as_str()).collect();
    let servers: BTreeSet<_> = accounts.iter().map(|it| it.server.as_str()).collect();
    let listed = |names: BTreeSet<&str>| Vec::from_iter(names).join(", ");
    Err(Failure::failed(if accounts.is_empty() {
        format!(
            "{} signed in, according to {}; see `people list`, and if the server keeps its state \
             elsewhere, give its --state or --config",
            typed.map_or("nobody is".into(), |typed| format!("{typed:?} is not")),
            store.location()
        )
    } else if servers.len() > 1 {
        format!("this would concern several servers; give one with --server: {}", listed(servers))
    } else if typed.is_some() && people.len() > 1 {
        format!("several people answer to that; give one of {}", listed(people))
    } else {
        return Ok(accounts);
    }))
}

async fn revoke(store: &Store, accounts: Vec<Account>, config: &Config) -> Result<(), Failure> {
    // They are read again, since a renewal may have replaced their tokens.
    let ended = store.write(move |db| {
        let mut ended = Vec::new();
        for account in &accounts {
            ended.extend(people::find(db, &account.id)?);
        }
        ended.iter().try_for_each(|it| people::end(db, it, "revoked by the operator"))?;
        Ok(ended)
    });
    for account in ended.await? {
        let who = format!("{} ({:?})", account.person, account.name);
        let outcome = at_provider(account, config).await.unwrap_or_else(|why| {
            format!("Their credential was not revoked at the backend: {}", why.message)
        });
        print(&format!("Revoked {who}. {outcome}"))?;
    }
    print("A revoked person can sign in again, unless `deny` in [auth.sign_in] lists their id.")
}

async fn at_provider(account: Account, config: &Config) -> Result<String, Failure> {
    let Some(section) = &config.auth.sign_in else {
        return Err(Failure::failed("this command was not given the server's settings."));
    };
    if !account.source.ends_with(&provider::fingerprint(section, config)?) {
        return Err(Failure::failed("they signed in under other settings than these."));
    }
    let Some(provider) = Provider::new(section, config)? else {
        return Ok("Their key is deleted here, and still works at the backend.".into());
    };
    let opened = Vault::new(config)?.open(account);
    let opened = opened.ok_or(Failure::failed("this command was not given the secret key."))?;
    match provider.revoke(&opened.contents).await.map_err(Failure::failed)? {
        true => Ok("Their tokens are revoked at the provider too.".into()),
        false => Err(Failure::failed("the provider has no address for that.")),
    }
}
