//! A Lunora deployment's function list as it is now.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::lunora::{self, FUNCTIONS_ROUTE, Function};
use mcpgen_catalog::names::Naming;
use mcpgen_catalog::{Operation, Schema};
use mcpgen_runtime::{Error, Result};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::functions::deployment::{Deployment, malformed};

const FRESH_FOR: Duration = Duration::from_secs(30);

pub(super) struct Listed {
    pub function: Function,
    /// As far as its descriptors tell.
    pub operation: Operation,
}

impl Listed {
    /// Its arguments as they are now, each with the full type that a pull found.
    pub(super) fn typed_by(&self, pulled: &Operation) -> Operation {
        if self.function.args.is_none() {
            return pulled.clone();
        }
        let [known, mut input] =
            [pulled, &self.operation].map(|it| it.input.parse().unwrap_or_default());
        for (name, schema) in properties(&mut input) {
            if let Some(shallow) = schema.pointer_mut("/anyOf/0")
                && let Some(full) = known["properties"].get(name)
            {
                *shallow = lunora::filled_in(full, shallow).unwrap_or_else(|| full.clone());
            }
        }
        Operation { input: Schema::new(&input), ..self.operation.clone() }
    }
}

type Functions = Arc<[Listed]>;

/// Holds the outcome of the latest fetch, and when it ended.
#[derive(Default)]
pub(super) struct Cache(Mutex<Option<(Instant, Result<Functions>)>>);

impl Cache {
    /// Those who ask during a fetch share its outcome. Only a success is kept for later callers.
    pub(super) async fn get(
        &self,
        fetch: impl Future<Output = Result<Functions>>,
    ) -> Result<Functions> {
        let asked = Instant::now();
        let mut latest = self.0.lock().await;
        match &*latest {
            Some((ended, Ok(functions))) if ended.elapsed() < FRESH_FOR => Ok(functions.clone()),
            Some((ended, Err(error))) if *ended > asked => Err(Error::clone(error)),
            _ => {
                let outcome = fetch.await;
                latest.insert((Instant::now(), outcome)).1.clone()
            }
        }
    }
}

/// Functions are named as a pull would name them, so that rules by name hold for new ones too.
pub(super) async fn fetch(deployment: &Deployment<'_>, naming: &Naming) -> Result<Functions> {
    let list = deployment.backend.lunora_admin(FUNCTIONS_ROUTE, deployment.scope).await?;
    let entries = list["functions"].as_array().ok_or_else(|| malformed("function list"))?;
    let mut paths = HashSet::new();
    let offered = entries.iter().filter_map(|entry| Function::listed(entry).ok());
    let functions: Vec<_> = offered.filter(|it| paths.insert(it.path.clone())).collect();
    let names = lunora::names(&functions, naming);
    let listed = |(function, name): (Function, String)| Listed {
        operation: function.operation(name, admitting_null(function.shallow_input().0)),
        function,
    };
    Ok(functions.into_iter().zip(names).map(listed).collect())
}

/// Descriptors do not say what may be null, so the deployment is left to judge.
fn admitting_null(mut input: Value) -> Value {
    for (_, schema) in properties(&mut input) {
        *schema = json!({ "anyOf": [schema.take(), { "type": "null" }] });
    }
    input
}

fn properties(input: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    input["properties"].as_object_mut().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_fetch_is_shared_and_only_a_success_is_kept() {
        let (cache, fetches) = (Cache::default(), Cell::new(0));
        let get = |succeeds: bool| {
            let fetches = &fetches;
            cache.get(async move {
                fetches.set(fetches.get() + 1);
                sleep(Duration::from_secs(1)).await;
                if succeeds { Ok(Functions::default()) } else { Err(Error::internal("down")) }
            })
        };
        let (first, second) = tokio::join!(get(false), get(true));
        assert!(first.is_err() && second.is_err() && fetches.get() == 1);

        let (first, second) = tokio::join!(get(true), get(false));
        assert!(first.is_ok() && second.is_ok() && fetches.get() == 2);

        sleep(Duration::from_secs(29)).await;
        assert!(get(false).await.is_ok() && fetches.get() == 2);
        sleep(Duration::from_secs(1)).await;
        assert!(get(false).await.is_err() && fetches.get() == 3);
    }
}
