//! What a person is shown: calls and questions as one sequence, oldest first and in pages.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::ledger::{self, IS_LEFT_OVER, IS_LIVE};
use super::requests::ID_DIGITS;
use super::{Approval, ApprovalStatus};
use crate::Callers;
use crate::store::{Db, DbError, Time, ids};
use crate::works::{self, Question};

/// A list leaves out arguments that are larger, and [`find`](super::find) gives them.
const LISTED_ARGUMENTS: &str = "CASE WHEN size <= 32768 THEN arguments END";
/// How long a call is still listed after its time is up.
const RECENT: Duration = Duration::from_secs(60 * 60);
/// Spelt as in the index `mcpgen_journal_decisions`, which is otherwise not used.
const CHANGES_A_LIST: &str = "substr(kind, 1, 9) IN ('approval.', 'human.inp', 'work.fail')";

/// Whose calls and questions someone sees.
#[derive(Debug, Clone)]
pub struct Sight {
    /// Those of this server, or of any.
    pub server: Option<String>,
    /// Those of these callers.
    pub callers: Callers,
}

/// Which of them are wanted. A text matches a part, in any case.
#[derive(Debug, Clone, Default)]
pub struct Search {
    /// Without it, all that is recent. An open question counts as pending.
    pub status: Option<ApprovalStatus>,
    /// Of an approval of any age, or of a question.
    pub id: Option<String>,
    /// Of the caller's id.
    pub caller: Option<String>,
    /// Of the tool's name. No question has one.
    pub tool: Option<String>,
}

/// A place in the sequence, which stays valid whatever is decided meanwhile.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Position {
    at: Time,
    id: String,
}

/// Some calls and questions.
#[derive(Debug)]
pub struct Listed {
    /// Oldest first.
    pub approvals: Vec<Approval>,
    /// Oldest first.
    pub questions: Vec<Question>,
}

/// A part of what a search finds.
#[derive(Debug)]
pub struct Page {
    /// What is on it.
    pub listed: Listed,
    /// Where the next begins, unless this is the last.
    pub next: Option<Position>,
}

/// A text that changes whenever anything in sight does. Two looks at an index give it.
pub fn revision(db: &mut Db<'_>, sight: &Sight) -> Result<String, DbError> {
    let mut parameters = vec![json!(Time::now())];
    let in_sight = sight.condition(&mut parameters);
    // The inner limit makes SQLite start from the few lapsed rows, and not from all of a server's.
    let sql = format!(
        "SELECT (SELECT id FROM mcpgen_journal WHERE {CHANGES_A_LIST} AND {in_sight} \
                 ORDER BY id DESC LIMIT 1) AS latest, \
                (SELECT COUNT(*) FROM (SELECT server, caller FROM mcpgen_approvals \
                 WHERE {IS_LEFT_OVER} LIMIT 100000) lapsed WHERE {in_sight}) AS lapsed"
    );
    Ok(ids::hash(&[&json!(db.rows::<Value>(&sql, parameters.into())?).to_string()]))
}

impl Sight {
    /// Whether an approval is in it.
    pub fn has(&self, approval: &Approval) -> bool {
        self.server.as_ref().is_none_or(|server| *server == approval.server)
            && self.callers.contains(&approval.caller)
    }

    /// The calls and questions with these ids, in whatever state. Unknown ids are left out.
    pub fn get(&self, db: &mut Db<'_>, ids: &[String]) -> Result<Listed, DbError> {
        let mut parameters = Vec::new();
        let places: Vec<_> = ids.iter().map(|id| place(&mut parameters, id.as_str())).collect();
        let places = if places.is_empty() { "NULL".to_owned() } else { places.join(", ") };
        let condition = format!("id IN ({places}) AND {}", self.condition(&mut parameters));
        let approvals = ledger::select(db, &condition, json!(parameters), LISTED_ARGUMENTS)?;
        Ok(Listed {
            approvals: approvals.into_iter().map(Approval::caught_up).collect(),
            questions: works::questions_where(db, &condition, parameters.into())?,
        })
    }

    /// At most `limit` of what a search finds.
    pub fn page(
        &self,
        db: &mut Db<'_>,
        search: &Search,
        after: &Position,
        limit: usize,
    ) -> Result<Page, DbError> {
        let mut parameters = vec![json!(after.at), json!(after.id), json!(limit + 1)];
        let found = self.found(search, &mut parameters);
        let sql =
            format!("SELECT * FROM {found} WHERE (at, id) > ($1, $2) ORDER BY at, id LIMIT $3");
        let mut positions: Vec<Position> = db.rows(&sql, parameters.into())?;
        let has_more = positions.len() > limit;
        positions.truncate(limit);
        let next = positions.last().filter(|_| has_more).cloned();
        let ids: Vec<_> = positions.into_iter().map(|position| position.id).collect();
        Ok(Page { listed: self.get(db, &ids)?, next })
    }

    /// How many calls and questions a search finds.
    pub fn count(&self, db: &mut Db<'_>, search: &Search) -> Result<i64, DbError> {
        let mut parameters = Vec::new();
        let sql = format!("SELECT COUNT(*) FROM {}", self.found(search, &mut parameters));
        db.number(&sql, parameters.into())
    }

    /// The positions of what a search finds, as a table in SQL.
    fn found(&self, search: &Search, parameters: &mut Vec<Value>) -> String {
        let Search { status, id, caller, tool } = search;
        let mut calls = vec![self.condition(parameters)];
        calls.extend(caller.iter().map(|part| has_part("caller", part, parameters)));
        let mut questions = calls.clone();
        calls.extend(tool.iter().map(|part| has_part("tool", part, parameters)));
        calls.push(match id.as_deref().map(ids::as_issued) {
            // A link has the whole id, which needs no search of all history.
            Some(id) if id.len() == ID_DIGITS => format!("id = {}", place(parameters, id)),
            Some(part) => has_part("id", &part, parameters),
            None => format!("expires_at > {}", place(parameters, json!(Time::now() - RECENT))),
        });
        calls.extend(status.map(|status| has_status(status, parameters)));

        let mut sql = "SELECT requested_at AS at, id FROM mcpgen_approvals WHERE ".to_owned();
        sql += &calls.join(" AND ");
        if tool.is_none() && status.is_none_or(|status| status == ApprovalStatus::Pending) {
            questions.extend(id.iter().map(|part| has_part("id", part, parameters)));
            let (all, wanted) = (works::QUESTIONS, questions.join(" AND "));
            sql += &format!(
                " UNION ALL SELECT asked_at, id FROM {all} WHERE answer IS NULL AND {wanted}"
            );
        }
        format!("({sql}) found")
    }

    fn condition(&self, parameters: &mut Vec<Value>) -> String {
        let callers = self.callers.condition("caller", parameters);
        match self.server.as_deref() {
            Some(server) => format!("server = {} AND {callers}", place(parameters, server)),
            None => callers,
        }
    }
}

impl Search {
    /// All that waits for a person.
    pub fn waiting() -> Self {
        Self { status: Some(ApprovalStatus::Pending), ..Self::default() }
    }
}

/// It goes by the clock, since a row is marked as expired some seconds late.
fn has_status(status: ApprovalStatus, parameters: &mut Vec<Value>) -> String {
    let is_so = format!("status = {}", place(parameters, json!(status)));
    let mut now = || place(parameters, json!(Time::now()));
    match status {
        ApprovalStatus::Pending | ApprovalStatus::Allowed => {
            format!("{is_so} AND expires_at > {}", now())
        }
        ApprovalStatus::Expired => format!("({is_so} OR ({IS_LIVE} AND expires_at <= {}))", now()),
        ApprovalStatus::Denied | ApprovalStatus::Spent => is_so,
    }
}

/// Unlike `LIKE`, it gives no character a meaning.
fn has_part(column: &str, part: &str, parameters: &mut Vec<Value>) -> String {
    format!("replace(lower({column}), lower({}), '') <> lower({column})", place(parameters, part))
}

/// Adds a parameter, and gives its name.
fn place(parameters: &mut Vec<Value>, value: impl Into<Value>) -> String {
    parameters.push(value.into());
    format!("${}", parameters.len())
}

impl Position {
    /// Reads what [`Display`](fmt::Display) wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let (at, id) = text.split_once('-')?;
        let at = Time::default() + Duration::from_millis(at.parse().ok()?);
        Some(Self { at, id: id.to_owned() })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.at.since(Time::default()).as_millis(), self.id)
    }
}
