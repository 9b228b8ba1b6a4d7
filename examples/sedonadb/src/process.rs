//! The child process that runs `server.py`.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use kelir::{Error, Result};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;

use crate::statement::Statement;

/// Starts a server when one is first needed, and keeps it. Statements take turns.
pub(crate) struct Process {
    python: PathBuf,
    idle: Mutex<Option<Server>>,
}

impl Process {
    pub fn new(python: PathBuf) -> Self {
        Self { python, idle: Mutex::new(None) }
    }

    pub fn is_running(&self) -> bool {
        match self.idle.try_lock() {
            Ok(idle) => idle.is_some(),
            Err(_) => true,
        }
    }

    /// Writes the rows of `statement` to the file `result`, and returns their number.
    ///
    /// The future owns the server while it waits. So dropping a query kills the server, which is the only way to
    /// stop SedonaDB from outside, and the next statement starts another.
    pub async fn run(&self, statement: &Statement, result: &Path) -> Result<usize> {
        let mut tables = Map::new();
        for table in &statement.tables {
            tables.insert(table.name.clone(), json!(table.file.to_string_lossy()));
        }
        let request = json!({"sql": statement.sql, "tables": tables, "result": result.to_string_lossy()});

        let mut idle = self.idle.lock().await;
        let mut server = match idle.take() {
            Some(server) => server,
            None => Server::start(&self.python).map_err(|error| {
                Error::Engine(format!("cannot start SedonaDB with {}: {error}", self.python.display()))
            })?,
        };
        let Ok(reply) = server.ask(&request).await else {
            return Err(server.into_error().await);
        };
        *idle = Some(server);

        match reply["rows"].as_u64() {
            Some(rows) => Ok(rows as usize),
            None => {
                let message = reply["error"].as_str().unwrap_or("no message");
                Err(Error::Engine(format!("SedonaDB failed: {message}")))
            }
        }
    }
}

struct Server {
    child: Child,
    /// The server ends when this pipe closes, so it never outlives this process.
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    /// Its standard error. A pipe could fill up and block it.
    log: std::fs::File,
}

impl Server {
    fn start(python: &Path) -> io::Result<Self> {
        let log = tempfile::tempfile()?;
        // -I keeps the working directory out of the module path.
        let mut child = Command::new(python)
            .args(["-I", "-W", "ignore", "-c", include_str!("server.py")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            .kill_on_drop(true)
            .spawn()?;
        let requests = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let replies = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, requests, replies, log })
    }

    async fn ask(&mut self, request: &Value) -> io::Result<Value> {
        self.requests.write_all(format!("{request}\n").as_bytes()).await?;
        self.requests.flush().await?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply).await?;
        Ok(serde_json::from_str(&reply)?)
    }

    /// Why the server gave no reply: how it ended, and the last line of its log, where Python names an exception.
    async fn into_error(self) -> Error {
        let Self { mut child, requests, mut log, .. } = self;
        drop(requests);
        let status = match child.wait().await {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        let mut output = String::new();
        // The status alone is still an answer if the log cannot be read.
        _ = log.rewind().and_then(|()| log.read_to_string(&mut output));
        let last_line = output.lines().next_back().unwrap_or("no message");
        Error::Engine(format!("the SedonaDB process ended ({status}): {last_line}"))
    }
}
