//! GraphQL as a source.

mod pages;
mod replies;
mod routes;
mod selections;
mod served;
