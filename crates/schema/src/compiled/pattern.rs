//! Regular expressions that soon come to an end, with a verdict or without one.

use std::sync::{Once, OnceLock};
use std::time::Duration;

use fancy_regex::{Assertion, Expr, LookAround, Regex, RegexBuilder};

const MAX_BACKTRACKS: usize = 20_000;

/// A look-around can read the rest of the text from every position, and each such reading counts
/// as one backtrack at most. So the length of the text needs a limit of its own.
const MAX_BACKTRACKED_BYTES: usize = 2 << 10;

/// About what a byte of text costs if every backtrack reads it.
const WORST_TIME_A_BYTE: Duration = Duration::from_micros(10);

/// An ECMA-262 pattern, compiled when a value first meets it.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: String,
    compiled: OnceLock<Option<Compiled>>,
    warning: Once,
}

#[derive(Debug)]
struct Compiled {
    regex: Regex,
    /// Whether its time grows only with the length of the text.
    is_linear: bool,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Self {
        Self { source: source.to_owned(), compiled: OnceLock::new(), warning: Once::new() }
    }

    /// `None` if the answer would cost too much, or if the pattern does not compile.
    pub(crate) fn matches(&self, text: &str) -> Option<bool> {
        let Compiled { regex, is_linear } = self.compiled()?;
        let is_affordable = *is_linear || text.len() <= MAX_BACKTRACKED_BYTES;
        is_affordable.then(|| regex.is_match(text).ok()).flatten().or_else(|| self.too_costly())
    }

    /// How long [`matches`](Self::matches) may take, if it would backtrack.
    pub(crate) fn worst_time(&self, text: &str) -> Option<Duration> {
        let backtracks = !self.compiled()?.is_linear && text.len() <= MAX_BACKTRACKED_BYTES;
        backtracks.then(|| WORST_TIME_A_BYTE * text.len() as u32)
    }

    /// Gives no verdict, and tells the operator the first time.
    pub(crate) fn too_costly(&self) -> Option<bool> {
        let source = &self.source;
        self.warning.call_once(|| {
            tracing::warn!(
                "a value was too costly to match with the pattern {source:?}, and passed"
            );
        });
        None
    }

    fn compiled(&self) -> Option<&Compiled> {
        let compile = || {
            let compiled = compile(&self.source);
            if compiled.is_none() {
                let source = &self.source;
                tracing::warn!("the pattern {source:?} does not compile, so it is not checked");
            }
            compiled
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

fn compile(source: &str) -> Option<Compiled> {
    let pattern = jsonschema_regex::to_rust_regex(source).ok()?;
    let regex = RegexBuilder::new(&pattern).backtrack_limit(MAX_BACKTRACKS).build().ok()?;
    Some(Compiled { regex, is_linear: is_linear(&Expr::parse_tree(&pattern).ok()?.expr) })
}

/// Most look-aheads in descriptions stand right after `^`, as in `^(?!\s*$).+`, and read the text once.
fn is_linear(pattern: &Expr) -> bool {
    let is_plain_look_ahead = |part: &&Expr| match part {
        Expr::LookAround(inner, LookAround::LookAhead | LookAround::LookAheadNeg) => {
            is_plain(inner)
        }
        _ => false,
    };
    match pattern {
        Expr::Concat(parts) if parts.first() == Some(&Expr::Assertion(Assertion::StartText)) => {
            parts[1..].iter().skip_while(is_plain_look_ahead).all(is_plain)
        }
        _ => is_plain(pattern),
    }
}

/// Whether the library matches it with an automaton. It backtracks even for `\b`.
fn is_plain(pattern: &Expr) -> bool {
    let is_plain_itself = matches!(
        pattern,
        Expr::Empty
            | Expr::Any { .. }
            | Expr::Literal { .. }
            | Expr::Delegate { .. }
            | Expr::Assertion(Assertion::StartText | Assertion::EndText)
            | Expr::Concat(_)
            | Expr::Alt(_)
            | Expr::Group(_)
            | Expr::Repeat { .. }
    );
    is_plain_itself && pattern.children_iter().all(is_plain)
}
