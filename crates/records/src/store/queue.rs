//! Jobs for the database, run on threads of their own and committed in groups.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use tokio::sync::oneshot;

use super::db::Connection;
use super::{Db, DbError, Location, schema};

/// How long a database may take over one statement, waiting for other processes included.
pub(super) const STATEMENT_TIME: Duration = Duration::from_secs(10);
const JOB_TIME: Duration = STATEMENT_TIME.saturating_add(Duration::from_secs(5));

const MAX_WAITING_JOBS: usize = 16_384;
const MAX_JOBS_PER_COMMIT: usize = 256;

/// A handle to the database. Clones share its two connections.
#[derive(Clone)]
pub struct Store {
    location: Arc<Location>,
    writer: SyncSender<Job>,
    /// Reads have a connection of their own, so that a search of the journal delays no call.
    reader: SyncSender<Job>,
}

struct Job {
    run: Run,
    committed: oneshot::Sender<Result<(), DbError>>,
}

type Run = Box<dyn FnOnce(&mut Db<'_>) -> Result<(), DbError> + Send>;

impl Store {
    /// Starts the threads, which connect when they get their first job.
    pub fn new(location: Location) -> Result<Self, DbError> {
        let (location, has_connected) = (Arc::new(location), Arc::<AtomicBool>::default());
        let start = |writes| {
            let (sender, jobs) = sync_channel(MAX_WAITING_JOBS);
            let (location, has_connected) = (location.clone(), has_connected.clone());
            let work = move || Worker::new(location, writes, has_connected).work(&jobs);
            (std::thread::Builder::new().name("state".into()).spawn(work).map(|_| sender))
                .map_err(|cause| DbError::new(format!("cannot start a thread: {cause}")))
        };
        Ok(Self { writer: start(true)?, reader: start(false)?, location })
    }

    /// Which database this is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Runs a job atomically, and gives its value once it is durable.
    ///
    /// The job is queued by this call, after all earlier ones, and runs even if the future is
    /// dropped. After an error it may or may not have taken effect.
    pub fn write<T, F>(&self, job: F) -> impl Future<Output = Result<T, DbError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Db<'_>) -> Result<T, DbError> + Send + 'static,
    {
        self.queue(&self.writer, job)
    }

    /// Waits until every earlier job is durable, which also shows that the database can be used.
    pub async fn flush(&self) -> Result<(), DbError> {
        self.write(|_| Ok(())).await
    }

    /// Runs a job that sees one moment of what has been committed.
    pub fn read<T, F>(&self, job: F) -> impl Future<Output = Result<T, DbError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Db<'_>) -> Result<T, DbError> + Send + 'static,
    {
        self.queue(&self.reader, job)
    }

    fn queue<T, F>(
        &self,
        worker: &SyncSender<Job>,
        job: F,
    ) -> impl Future<Output = Result<T, DbError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Db<'_>) -> Result<T, DbError> + Send + 'static,
    {
        let (answer, value) = oneshot::channel();
        let (committed, commit) = oneshot::channel();
        let run: Run = Box::new(|db| job(db).map(|value| drop(answer.send(value))));
        if worker.try_send(Job { run, committed }).is_err() {
            tracing::error!("the database {} is too far behind to take a record", self.location);
        }
        let location = self.location.clone();
        async move {
            let error = |cause| DbError::new(cause).at(&location);
            let commit = tokio::time::timeout(JOB_TIME, commit).await;
            let commit = commit.map_err(|_| error("it does not answer"))?;
            commit.map_err(|_| error("it is too far behind"))??;
            value.await.map_err(|_| error("it gave no answer"))
        }
    }
}

struct Worker {
    location: Arc<Location>,
    writes: bool,
    connection: Option<Box<dyn Connection>>,
    /// Whether either worker has, since the reader's first job may come at any time.
    has_connected: Arc<AtomicBool>,
    /// Kept so that an outage is logged once, and not for every call.
    last_error: Option<DbError>,
}

impl Worker {
    fn new(location: Arc<Location>, writes: bool, has_connected: Arc<AtomicBool>) -> Self {
        Self { location, writes, connection: None, has_connected, last_error: None }
    }

    /// The jobs that came during one commit share the next, and so its wait for the disk.
    fn work(mut self, jobs: &Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            let group = std::iter::once(first).chain(jobs.try_iter());
            let size = if self.writes { MAX_JOBS_PER_COMMIT } else { 1 };
            let (runs, waiting): (Vec<_>, Vec<_>) =
                group.take(size).map(|job| (job.run, job.committed)).unzip();
            let outcome = self.transact(runs).map_err(|error| error.at(&self.location));
            self.report(outcome.clone().err());
            waiting.into_iter().for_each(|committed| drop(committed.send(outcome.clone())));
        }
    }

    /// A connection is kept only after success, so an error rolls back and the next job starts anew.
    fn transact(&mut self, runs: Vec<Run>) -> Result<(), DbError> {
        let mut connection = self.begin()?;
        runs.into_iter().try_for_each(|run| run(&mut Db(connection.as_mut())))?;
        connection.commit()?;
        self.connection = Some(connection);
        Ok(())
    }

    fn begin(&mut self) -> Result<Box<dyn Connection>, DbError> {
        if let Some(mut connection) = self.connection.take()
            && connection.begin(self.writes).is_ok()
        {
            return Ok(connection);
        }
        // A database that vanishes must not be replaced in silence by an empty one.
        let may_create = !self.has_connected.load(Ordering::SeqCst);
        let mut connection = (self.location.connect)(may_create)?;
        schema::migrate(connection.as_mut(), may_create)?;
        self.has_connected.store(true, Ordering::SeqCst);
        connection.begin(self.writes)?;
        Ok(connection)
    }

    fn report(&mut self, error: Option<DbError>) {
        match &error {
            _ if error == self.last_error => return,
            Some(error) => tracing::error!("{error}"),
            None => tracing::info!("the database {} works again", self.location),
        }
        self.last_error = error;
    }
}
