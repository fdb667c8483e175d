//! The Model Context Protocol. Nothing outside this folder names rmcp's types.

mod handler;
mod results;
mod stdio;
mod user;
