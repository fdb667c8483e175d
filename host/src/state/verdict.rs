//! Jobs that may refuse a call.

use mcpgen_runtime::Error;

use super::{Db, Fault, Store};

/// Why a job did not succeed.
pub(crate) enum Stop {
    /// The jobs that commit with it go on, so it must refuse before it changes anything.
    Refused(Error),
    /// The whole transaction is rolled back.
    Failed(Fault),
}

impl Store {
    /// As [`write`](Self::write), with either kind of stop as an error for the caller.
    pub(crate) fn try_write<T, F>(
        &self,
        job: F,
    ) -> impl Future<Output = Result<T, Error>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Db<'_>) -> Result<T, Stop> + Send + 'static,
    {
        let written = self.write(|db| sorted(job(db)));
        async { written.await? }
    }

    /// The same for [`read`](Self::read).
    pub(crate) async fn try_read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db<'_>) -> Result<T, Stop> + Send + 'static,
    ) -> Result<T, Error> {
        self.read(|db| sorted(job(db))).await?
    }
}

fn sorted<T>(outcome: Result<T, Stop>) -> Result<Result<T, Error>, Fault> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Refused(refusal)) => Ok(Err(refusal)),
        Err(Stop::Failed(fault)) => Err(fault),
    }
}

impl From<Error> for Stop {
    fn from(refusal: Error) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}
