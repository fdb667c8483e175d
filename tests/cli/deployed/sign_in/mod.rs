//! People who sign in through their clients.

mod account;
mod approvers;
mod clients;
mod consent;
mod embedded;
mod flow;
mod people;
mod released;
mod reload;
mod settings;
mod support;
mod tokens;
