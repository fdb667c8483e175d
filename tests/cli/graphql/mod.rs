//! GraphQL as a source.

mod compiled;
mod defaults;
mod drift;
mod endpoints;
mod operations;
mod orchard;
mod pages;
mod pull;
mod released;
mod replies;
mod routes;
mod selections;
mod served;
