//! Jobs that may refuse a call.

use mcpgen_runtime::Error;

use super::{Db, DbError, Store};

/// Why a job did not succeed.
pub enum JobError {
    /// The call is refused. The transaction is shared with other jobs and still commits, so a job
    /// must refuse before it changes anything.
    Refused(Error),
    /// The whole transaction is rolled back.
    Failed(DbError),
}

impl Store {
    /// As [`write`](Self::write), for a job that may refuse. Either kind of failure becomes an error
    /// for the caller.
    pub fn try_write<T, F>(&self, job: F) -> impl Future<Output = Result<T, Error>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Db<'_>) -> Result<T, JobError> + Send + 'static,
    {
        let written = self.write(|db| separate_refusal(job(db)));
        async { written.await? }
    }

    /// As [`read`](Self::read), for a job that may refuse.
    pub(crate) async fn try_read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db<'_>) -> Result<T, JobError> + Send + 'static,
    ) -> Result<T, Error> {
        self.read(|db| separate_refusal(job(db))).await?
    }
}

/// For a job that goes on after a refusal, and must stop at a failure.
pub fn separate_refusal<T>(outcome: Result<T, JobError>) -> Result<Result<T, Error>, DbError> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(JobError::Refused(refusal)) => Ok(Err(refusal)),
        Err(JobError::Failed(error)) => Err(error),
    }
}

impl From<Error> for JobError {
    fn from(refusal: Error) -> Self {
        Self::Refused(refusal)
    }
}

impl From<DbError> for JobError {
    fn from(error: DbError) -> Self {
        Self::Failed(error)
    }
}
