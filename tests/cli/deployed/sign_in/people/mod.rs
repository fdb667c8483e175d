//! The person, and their credential at the backend.

mod commands;
mod entry;
mod keys;
mod renewal;
mod service;
mod settings;
