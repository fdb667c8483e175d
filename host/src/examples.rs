//! The example that ends each `--help`.

use clap::Command;

/// Each command's words, and what follows them in its example.
const EXAMPLES: &[(&str, &str)] = &[
    ("", "serve --allow-writes"),
    ("serve", "--base-url https://api.example.com --allow-writes"),
    ("list", "--include 'tag:issue' --json"),
    ("call", r#"get_pet '{"id": 7}'"#),
    ("check", "--client cursor,codex"),
    ("install", "claude-code --allow-writes"),
    ("status", "--json"),
    ("diff", "--url https://api.example.com --breaking"),
    ("token", "alice --role write --expires 90d"),
    ("login", "--device"),
    ("logout", "--mount tracker"),
    ("approvals", "allow k7m2x9qd"),
    ("approvals list", "--json"),
    ("approvals allow", "k7m2x9qd"),
    ("approvals deny", "k7m2x9qd --reason 'Not on a Friday'"),
    ("approvals undo", "k7m2x9qd"),
    ("journal", "--since 2h --outcome unknown"),
    ("journal prune", "--older-than 90d"),
    ("people", "revoke person:7"),
    ("people list", "--json"),
    ("people revoke", "person:7"),
];

/// Gives an example, under the program's own name, to each command that has none.
pub(crate) fn with_examples(program: Command) -> Command {
    let name = program.get_name().to_owned();
    add(program, &name, "")
}

fn add(mut command: Command, program: &str, words: &str) -> Command {
    if let Some((_, rest)) = EXAMPLES.iter().find(|(known, _)| *known == words)
        && command.get_after_help().is_none()
    {
        let invocation = format!("{program} {words}");
        command = command.after_help(format!("Example:\n  {} {rest}", invocation.trim_end()));
    }
    command.mut_subcommands(|inner| {
        let words = format!("{words} {}", inner.get_name());
        add(inner, program, words.trim_start())
    })
}
