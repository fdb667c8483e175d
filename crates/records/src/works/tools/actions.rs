//! What the work tools do.

use std::sync::Arc;

use mcpgen_runtime::internal::enclosing_work;
use mcpgen_runtime::{Context, Error, ErrorCode, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::CLIENT_EVENTS;
use crate::journal::{EventScope, cut};
use crate::store::{Db, JobError, Store, Time, ids};
use crate::works::artifacts::Artifact;
use crate::works::lease::WorkLease;
use crate::works::work::{SESSION, Work, WorkStatus, owner};
use crate::works::{Works, questions, report};

const MAX_PAYLOAD_CHARS: usize = 262_144;
const WORKS_PER_PAGE: usize = 50;
const MAX_LISTED_OBJECTIVE_CHARS: usize = 200;

/// One call of a work tool.
pub(super) struct Invocation {
    pub works: Arc<Works>,
    pub cx: Context,
    pub scope: EventScope,
}

#[derive(Deserialize)]
pub(super) struct Create {
    objective: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    parent: Option<String>,
    agent_name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct List {
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize)]
pub(super) struct Get {
    id: String,
    #[serde(default)]
    history: bool,
    after: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Ask {
    #[serde(rename = "_work")]
    work: String,
    question: String,
}

#[derive(Deserialize)]
pub(super) struct Answer {
    call_id: String,
    answer: String,
}

#[derive(Deserialize)]
pub(super) struct ClientEvent {
    work_id: String,
    #[serde(rename = "type")]
    kind: String,
    payload: Value,
}

#[derive(Deserialize)]
pub(super) struct Complete {
    #[serde(rename = "_work")]
    work: String,
    summary: String,
    #[serde(default)]
    artifacts: Vec<ArtifactPath>,
}

/// Any hash that comes with a path is ignored.
#[derive(Deserialize)]
#[serde(untagged)]
enum ArtifactPath {
    Path(String),
    File { path: String },
}

#[derive(Deserialize)]
pub(super) struct Fail {
    #[serde(rename = "_work")]
    work: String,
    reason: String,
    #[serde(default)]
    detail: String,
}

impl Invocation {
    pub(super) async fn create(self, given: Create) -> Result<Value> {
        let Create { objective, kind, parent, agent_name } = given;
        let kind = kind.unwrap_or_else(|| "request".to_owned());
        if kind == SESSION && parent.is_some() {
            return Err(Error::invalid_argument("parent", "a session has no parent"));
        }
        let above = parent.as_deref().map(|parent| self.scope(parent));
        let (id, now, EventScope { server, caller, .. }) =
            (ids::unique("work")?, Time::now(), self.scope.clone());
        let mut work = Work {
            id,
            server,
            caller,
            status: WorkStatus::Queued,
            kind,
            objective,
            parent,
            agent_name,
            created_at: now,
            updated_at: now,
            calls: 0,
        };
        let created = self.store().try_write(move |db| {
            above.map(|above| Work::open(db, &above)).transpose()?;
            work.insert(db)?;
            Ok(work.to_json())
        });
        created.await
    }

    pub(super) async fn list(self, List { offset }: List) -> Result<Value> {
        let sql = "SELECT * FROM mcpgen_works WHERE owner = $1 \
                   ORDER BY status IN ('completed', 'failed'), updated_at DESC, id LIMIT $2 OFFSET $3";
        let parameters = json!([owner(&self.scope), WORKS_PER_PAGE + 1, offset]);
        let mut works: Vec<Work> = self.store().read(|db| db.rows(sql, parameters)).await?;
        let next = (works.len() > WORKS_PER_PAGE).then_some(offset + WORKS_PER_PAGE);
        works.truncate(WORKS_PER_PAGE);
        for work in &mut works {
            work.objective = cut(&work.objective, MAX_LISTED_OBJECTIVE_CHARS).into_owned();
        }
        let works: Value = works.iter().map(Work::to_json).collect();
        Ok(json!({"works": works, "next_offset": next}))
    }

    pub(super) async fn get(self, Get { id, history, after }: Get) -> Result<Value> {
        let scope = self.scope(&id);
        let shown = self.store().try_read(move |db| {
            let work = Work::get(db, &scope)?;
            let mut shown = match after {
                Some(_) => work.to_json(),
                None => report::overview(db, &work)?,
            };
            if history || after.is_some() {
                let (events, next) = report::history(db, &work, after.unwrap_or_default())?;
                (shown["history"], shown["next_after"]) = (events.into(), next.into());
            }
            Ok(shown)
        });
        shown.await
    }

    pub(super) async fn select(self, Get { id, .. }: Get) -> Result<Value> {
        let scope = self.scope(&id);
        let shown = self.store().try_read(move |db| {
            let work = Work::open(db, &scope)?;
            Ok(report::overview(db, &work)?)
        });
        shown.await
    }

    pub(super) async fn ask(self, Ask { work, question }: Ask) -> Result<Value> {
        let _lease = self.lease(&work).await?;
        self.change(&work, move |db, work| {
            let call_id = questions::ask(db, work, &question)?;
            Ok(json!({"call_id": call_id, "work_id": work.id, "status": work.status, "question": question}))
        })
        .await
    }

    pub(super) async fn answer(self, Answer { call_id, answer }: Answer) -> Result<Value> {
        let EventScope { server, caller, .. } = self.scope.clone();
        let answered = self.store().try_write(move |db| {
            let is_ours = "id = $1 AND server = $2 AND caller = $3";
            let asked = questions::questions_where(db, is_ours, json!([call_id, server, caller]))?;
            questions::answer(db, asked.first(), &answer, None)
        });
        answered.await
    }

    pub(super) async fn record(
        self,
        ClientEvent { work_id, kind, payload }: ClientEvent,
    ) -> Result<Value> {
        let kind = (CLIENT_EVENTS.into_iter().find(|known| *known == kind))
            .ok_or_else(|| Error::invalid_argument("type", "expected one of a client's events"))?;
        if kind == "usage.recorded" && payload["kind"] != "model_inference" {
            return Err(Error::invalid_argument("payload.kind", "expected model_inference"));
        }
        if payload.to_string().chars().count() > MAX_PAYLOAD_CHARS {
            let message =
                format!("`payload` is over the limit of {MAX_PAYLOAD_CHARS} characters, as JSON.");
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        let payload = self.works.recorder.redactor.redact_whole(&self.cx, payload);
        self.change(&work_id, move |db, work| {
            work.record(db, kind, payload)?;
            Ok(json!({"work_id": work.id, "recorded": kind}))
        })
        .await
    }

    pub(super) async fn complete(
        self,
        Complete { work, summary, artifacts }: Complete,
    ) -> Result<Value> {
        let _lease = self.lease(&work).await?;
        let (files, end_approvals) = (self.hash(artifacts).await?, self.works.approvals.end);
        self.change(&work, move |db, work| {
            work.must_not_wait_for_input()?;
            let written = if files.is_empty() { Vec::new() } else { report::written(db, work)? };
            let proof = |file: &Artifact| written.iter().find(|it| it.0 == *file).map(|it| &it.1);
            let refs: Vec<_> = files.iter().filter_map(proof).collect();
            let marked = |file: &Artifact| {
                json!({"path": file.path, "sha256": file.sha256, "claimed": proof(file).is_none()})
            };
            let artifacts: Value = files.iter().map(marked).collect();

            end_approvals(db, &work.id)?;
            work.change(db, WorkStatus::InProgress, "resumed")?;
            let evidence = json!({"claim": summary, "refs": refs, "artifacts": artifacts});
            work.record(db, "evidence.recorded", evidence)?;
            work.enter(db, WorkStatus::Completed, "work.completed", json!({"summary": summary}))?;
            Ok(json!({"id": work.id, "status": work.status, "artifacts": artifacts}))
        })
        .await
    }

    pub(super) async fn fail(self, Fail { work, reason, detail }: Fail) -> Result<Value> {
        let _lease = self.lease(&work).await?;
        let end_approvals = self.works.approvals.end;
        self.change(&work, move |db, work| {
            questions::withdraw_open(db, work)?;
            end_approvals(db, &work.id)?;
            let payload = json!({"reason": reason, "detail": detail});
            work.enter(db, WorkStatus::Failed, "work.failed", payload)?;
            Ok(json!({"id": work.id, "status": work.status}))
        })
        .await
    }

    fn store(&self) -> &Store {
        &self.works.recorder.store
    }

    fn scope(&self, work: &str) -> EventScope {
        EventScope { work_id: Some(work.trim().to_owned()), ..self.scope.clone() }
    }

    /// A tool that calls this one from within the same work holds the lease already.
    async fn lease(&self, work: &str) -> Result<Option<WorkLease>> {
        if enclosing_work(&self.cx) == Some(work.trim()) {
            return Ok(None);
        }
        self.works.queues.lease(self.store(), &self.scope(work)).await.map(Some)
    }

    /// Runs a job on one of the caller's unfinished works.
    async fn change(
        &self,
        work: &str,
        job: impl FnOnce(&mut Db<'_>, &mut Work) -> Result<Value, JobError> + Send + 'static,
    ) -> Result<Value> {
        let scope = self.scope(work);
        let changed = self.store().try_write(move |db| {
            let mut work = Work::open(db, &scope)?;
            job(db, &mut work)
        });
        changed.await
    }

    async fn hash(&self, artifacts: Vec<ArtifactPath>) -> Result<Vec<Artifact>> {
        let folder = self.works.folder.clone();
        let hash = move |(at, artifact): (usize, ArtifactPath)| {
            let (ArtifactPath::Path(path) | ArtifactPath::File { path }) = artifact;
            let refuse = |cause: &str| Error::invalid_argument(format!("artifacts[{at}]"), cause);
            let folder =
                folder.as_ref().ok_or_else(|| refuse("this server has no folder for artifacts"))?;
            folder.hash(&path).map_err(|cause| refuse(&cause))
        };
        let all = || artifacts.into_iter().enumerate().map(hash).collect();
        tokio::task::spawn_blocking(all).await.map_err(Error::internal)?
    }
}
