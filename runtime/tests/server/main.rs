//! The runtime as a program that uses it sees it.

mod asking;
mod client;
mod extending;
mod isolation;
mod library;
mod messages;
mod protocol;
mod registration;
mod tools;

#[test]
fn each_misuse_of_the_macro_gives_one_error_at_the_right_token() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
