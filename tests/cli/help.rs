//! `--help` and `completions`.
#![allow(clippy::unwrap_used, reason = "a test's set-up may panic")]

use std::process::Command;

use crate::support::*;

/// Walks a program's commands, and returns how many it has.
pub(crate) fn assert_examples(name: &str, program: fn(&[&str]) -> Command, path: &[&str]) -> usize {
    let help = program(path).arg("--help").exits(0).out;
    assert!(!help.starts_with("Usage:"), "{path:?} has no description");
    let example = help.split_once("\nExample:\n  ").map(|(_, example)| example.trim_end());
    let example = example.unwrap_or_else(|| panic!("{path:?} has no example:\n{help}"));
    assert!(example.starts_with(&[&[name], path].concat().join(" ")), "{path:?}: {example}");

    // With --help at their end, the example's words are parsed and nothing is run.
    let command = example.split(" > ").next().unwrap().split(" -- ").next().unwrap();
    let pieces = command.split('\'').enumerate();
    let words = pieces.flat_map(|(index, piece)| match index % 2 {
        0 => piece.split_whitespace().collect(),
        _ => vec![piece],
    });
    program(&Vec::from_iter(words.skip(1))).arg("--help").exits(0);

    commands(&help).map(|word| 1 + assert_examples(name, program, &[path, &[word]].concat())).sum()
}

/// The commands that a help text lists.
pub(crate) fn commands(help: &str) -> impl Iterator<Item = &str> {
    let listed = help.split_once("\nCommands:\n").map_or("", |(_, rest)| rest);
    let lines = listed.lines().take_while(|line| !line.is_empty());
    lines.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help")
}

#[test]
fn every_command_has_an_example_that_parses() {
    assert!(assert_examples("mcpgen", mcpgen, &[]) > 12);
}

#[test]
fn every_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert_has(&mcpgen(&["completions", shell]).exits(0).out, &["install", "allow-writes"]);
    }
}
