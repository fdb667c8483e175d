//! Telling a chat bot of each new approval, signed as Standard Webhooks describes.
//!
//! What is due lives in the database, so that a message outlives its process and only one replica
//! sends it at a time.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcpgen_config::{Config, ConfigError};
use mcpgen_net::{ConnectionSettings, Route, root_cause};
use ring::hmac;
use serde_json::json;
use tokio::task::JoinSet;
use url::Url;

use super::ledger::select;
use super::{Approval, PageAddress};
use crate::store::{Db, DbError, Store, Time};

const SEND_TIME: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);
const MAX_AT_ONCE: usize = 16;
const MIN_KEY_BYTES: usize = 16;

#[derive(Clone)]
pub(crate) struct Webhook {
    url: Url,
    key: hmac::Key,
    client: reqwest::Client,
    page: PageAddress,
}

impl Webhook {
    pub(crate) fn new(
        written: &mcpgen_config::Webhook,
        page: PageAddress,
        config: &Config,
    ) -> Result<Self, ConfigError> {
        let url = Url::parse(&config.text(&written.url)?).ok();
        let url = (url.filter(|url| matches!(url.scheme(), "http" | "https")))
            .ok_or_else(|| config.error_at(&written.url, "expected an http or https address"))?;
        let secret = config.text(&written.secret)?;
        let key = match secret.strip_prefix("whsec_") {
            Some(encoded) => STANDARD.decode(encoded).unwrap_or_default(),
            None => secret.into_bytes(),
        };
        if key.len() < MIN_KEY_BYTES {
            let expected =
                format!("expected {MIN_KEY_BYTES} bytes or more, as text or as whsec_ and base64");
            return Err(config.error_at(&written.secret, expected));
        }
        let client = ConnectionSettings::default()
            .client(Route::to(&url), |builder| builder.timeout(SEND_TIME))
            .map_err(|cause| config.error_at(&written.url, cause))?;
        Ok(Self { url, key: hmac::Key::new(hmac::HMAC_SHA256, &key), client, page })
    }

    /// Sends what is due for one server, and notes when to try again what fails.
    pub(crate) async fn deliver(&self, store: &Store, server: &str) -> Result<(), DbError> {
        let (ours, also_ours) = (server.to_owned(), server.to_owned());
        if store.read(move |db| due(db, &ours)).await?.is_empty() {
            return Ok(());
        }
        let taken = store.write(move |db| {
            let due = due(db, &also_ours)?;
            let if_we_die = Time::now() + SEND_TIME * 2;
            due.iter().try_for_each(|approval| schedule(db, approval, if_we_die))?;
            Ok(due)
        });
        let send = |approval| self.clone().send(store.clone(), approval);
        let sending: JoinSet<_> = taken.await?.into_iter().map(send).collect();
        sending.join_all().await.into_iter().collect()
    }

    async fn send(self, store: Store, approval: Approval) -> Result<(), DbError> {
        let next = match self.post(&approval).await {
            Ok(()) => Time::default(),
            Err(cause) => {
                let pause = (FIRST_PAUSE * (1 << approval.notify_tries.min(16))).min(LONGEST_PAUSE);
                let seconds = pause.as_secs();
                tracing::warn!(
                    approval = approval.id,
                    "the webhook failed, and is due again in {seconds} s: {cause}"
                );
                Time::now() + pause
            }
        };
        store.write(move |db| schedule(db, &approval, next)).await
    }

    async fn post(&self, approval: &Approval) -> Result<(), String> {
        let mut data = approval.to_json();
        data.as_object_mut().map(|data| data.shift_remove("arguments"));
        data["url"] = self.page.link(&approval.id).into();
        let requested_at = approval.requested_at.to_string();
        let body = json!({"type": "approval.requested", "timestamp": requested_at, "data": data})
            .to_string();
        // A receiver drops a message whose id it has seen, and a call may come to wait again.
        let id = match approval.version {
            1 => format!("msg_{}", approval.id),
            version => format!("msg_{}_{version}", approval.id),
        };
        let now = Time::now().since(Time::default()).as_secs();
        let signature = hmac::sign(&self.key, format!("{id}.{now}.{body}").as_bytes());
        let request = (self.client.post(self.url.clone()))
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        // The address is left out, since for many chat services it is the credential.
        let reply = request.body(body).send().await.map_err(|it| root_cause(&it))?;
        if reply.status().is_success() {
            Ok(())
        } else {
            Err(format!("it answered {}", reply.status()))
        }
    }
}

fn due(db: &mut Db<'_>, server: &str) -> Result<Vec<Approval>, DbError> {
    let condition = format!(
        "status = 'pending' AND expires_at > $1 AND server = $2 AND notify_at BETWEEN 1 AND $1 \
         ORDER BY notify_at LIMIT {MAX_AT_ONCE}"
    );
    select(db, &condition, json!([Time::now(), server]), "NULL")
}

fn schedule(db: &mut Db<'_>, approval: &Approval, at: Time) -> Result<(), DbError> {
    let sql = "UPDATE mcpgen_approvals SET notify_at = $2, notify_tries = $3 WHERE id = $1 AND version = $4";
    db.execute(sql, json!([approval.id, at, approval.notify_tries + 1, approval.version]))
}
