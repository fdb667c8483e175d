//! What an agent needs to pick a work up, and a person to check it, read from the journal.

use mcpgen_core::json_text::long_numbers;
use serde_json::{Value, json};

use super::artifacts::Artifact;
use super::questions;
use super::work::Work;
use crate::Callers;
use crate::journal::{CALLED, COMPLETED, Filter, REJECTED, Record, UNKNOWN, cut};
use crate::store::{Db, DbError};

const MAX_LISTED: u32 = 100;
/// The limit on each list, so that a long work still fits a model's context.
const MAX_LIST_BYTES: usize = 24_000;
const MAX_INPUT_CHARS: usize = 2000;

/// The work with its latest calls, those that have no result, and its questions.
pub(super) fn overview(db: &mut Db<'_>, work: &Work) -> Result<Value, DbError> {
    let events = events(work, "tool.*").newest(db, 0, MAX_LISTED * 2)?;
    let ending = |call: &Record| {
        events.iter().find(|event| event.kind != CALLED && event.call_id == call.call_id)
    };
    let is_first = |event: &&Record| {
        let has_intent =
            || events.iter().any(|other| other.kind == CALLED && other.call_id == event.call_id);
        event.kind == CALLED || (event.kind == REJECTED && !has_intent())
    };
    let calls: Vec<_> =
        events.iter().filter(is_first).map(|event| call(event, ending(event))).collect();
    let mut is_cut = events.len() == MAX_LISTED as usize * 2;
    let listed = calls.len();
    let mut calls = within_budget(calls);
    is_cut |= calls.len() < listed;
    calls.reverse();

    let unknown = Filter { outcome: Some(UNKNOWN.into()), ..self::events(work, CALLED) };
    let unknown = unknown.oldest(db, 0, MAX_LISTED)?;
    let mut overview = work.to_json();
    overview["calls"] = calls.into();
    if is_cut {
        overview["note"] = "Only the latest calls are listed. `history` has them all.".into();
    }
    overview["unfinished_calls"] = unknown.iter().map(|it| call(it, ending(it))).collect();
    overview["open_questions"] = json!(questions::of_work(db, work)?);
    overview["answers"] = answers(db, work)?.into();
    if let Some(result) = result(db, work)? {
        overview["result"] = result;
    }
    Ok(overview)
}

/// A work of one of the callers, with its latest questions and their answers, for a person.
pub fn account(
    db: &mut Db<'_>,
    server: &str,
    callers: &Callers,
    id: &str,
) -> Result<Option<Value>, DbError> {
    let mut parameters = vec![json!(id), json!(server)];
    let visible = callers.condition("caller", &mut parameters);
    let sql = format!("SELECT * FROM mcpgen_works WHERE id = $1 AND server = $2 AND {visible}");
    let Some(work) = db.rows::<Work>(&sql, parameters.into())?.pop() else { return Ok(None) };

    let asked = events(&work, "human.input_requested").newest(db, 0, MAX_LISTED + 1)?;
    let after = asked.last().map(|oldest| oldest.id);
    let given =
        Filter { after, ..events(&work, "human.input_provided") }.oldest(db, 0, u32::MAX)?;
    let exchange = |asked: &Record| {
        let id = &asked.payload["call_id"];
        let answer = given.iter().find(|given| given.payload["call_id"] == *id);
        let answer = answer.map(|Record { occurred_at, payload, .. }| {
            json!({
                "text": payload["answer"], "at": occurred_at.to_string(), "via": payload["via"],
                "by": payload["by"], "verified": payload["verified"] == true,
            })
        });
        json!({
            "call_id": id, "question": asked.payload["question"],
            "asked_at": asked.occurred_at.to_string(), "answer": answer,
        })
    };
    let mut account = work.to_json();
    account["caller"] = json!(work.caller);
    account["questions"] = asked.iter().take(MAX_LISTED as usize).rev().map(exchange).collect();
    account["has_more_questions"] = (asked.len() > MAX_LISTED as usize).into();
    account["result"] = json!(result(db, &work)?.and_then(|payload| {
        let texts = ["summary", "reason", "detail"].iter().filter_map(|key| payload[key].as_str());
        texts.map(str::to_owned).reduce(|reason, detail| format!("{reason}: {detail}"))
    }));
    Ok(Some(account))
}

/// The payload of the event that finished the work.
fn result(db: &mut Db<'_>, work: &Work) -> Result<Option<Value>, DbError> {
    if !work.is_finished() {
        return Ok(None);
    }
    Ok(events(work, "work.*").newest(db, 0, 1)?.pop().map(|record| record.payload))
}

/// The events after the first `skip`, and the `seq` of the last if more follow.
pub(super) fn history(
    db: &mut Db<'_>,
    work: &Work,
    skip: u32,
) -> Result<(Vec<Value>, Option<u64>), DbError> {
    let records = events(work, "*").oldest(db, skip, MAX_LISTED + 1)?;
    let envelope = |(record, seq): (&Record, u64)| {
        json!({
            "v": 1, "id": format!("evt_{}", record.id), "work_id": work.id, "seq": seq,
            "type": record.kind, "occurred_at": record.occurred_at.to_string(),
            "recorded_at": record.recorded_at.to_string(), "payload": record.payload,
        })
    };
    let numbered = records.iter().zip(u64::from(skip) + 1..).take(MAX_LISTED as usize);
    let page = within_budget(numbered.map(envelope).collect());
    let next = (page.len() < records.len()).then_some(u64::from(skip) + page.len() as u64);
    Ok((page, next))
}

/// The files that the work's calls wrote, as they left them, each with the id of its event.
pub(super) fn written(db: &mut Db<'_>, work: &Work) -> Result<Vec<(Artifact, String)>, DbError> {
    let files = |mut record: Record| {
        let files: Vec<Artifact> =
            serde_json::from_value(record.payload["after"].take()).unwrap_or_default();
        files.into_iter().map(move |file| (file, format!("evt_{}", record.id)))
    };
    Ok(events(work, COMPLETED).oldest(db, 0, u32::MAX)?.into_iter().flat_map(files).collect())
}

fn events(work: &Work, kind: &str) -> Filter {
    Filter { work: Some(work.id.clone()), kind: Some(kind.to_owned()), ..Filter::default() }
}

fn call(first: &Record, ending: Option<&Record>) -> Value {
    let input = &first.payload["input"];
    let text = long_numbers::to_string(input);
    let input = if text.len() > MAX_INPUT_CHARS {
        cut(&text, MAX_INPUT_CHARS).into()
    } else {
        input.clone()
    };
    let mut call = json!({
        "call_id": first.call_id, "name": first.tool, "input": input,
        "at": first.occurred_at.to_string(), "outcome": first.outcome,
    });
    for key in ["content", "reason"] {
        if let Some(value) = ending.and_then(|ending| ending.payload.get(key)) {
            call[key] = value.clone();
        }
    }
    call
}

fn answers(db: &mut Db<'_>, work: &Work) -> Result<Vec<Value>, DbError> {
    let events = events(work, "human.input_*").newest(db, 0, MAX_LISTED)?;
    let answered = |given: &Record| {
        let (id, answer) = (&given.payload["call_id"], given.payload.get("answer")?);
        let mut same = events.iter().filter(|event| event.payload["call_id"] == *id);
        let question = same.find_map(|event| event.payload.get("question"));
        Some(json!({"call_id": id, "question": question, "answer": answer}))
    };
    let mut answers = within_budget(events.iter().filter_map(answered).collect());
    answers.reverse();
    Ok(answers)
}

/// The first items, and always at least one.
fn within_budget(mut items: Vec<Value>) -> Vec<Value> {
    let mut bytes = 0;
    items.retain(|item| {
        let is_first = bytes == 0;
        bytes += item.to_string().len();
        is_first || bytes <= MAX_LIST_BYTES
    });
    items
}
