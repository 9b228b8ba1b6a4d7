//! The `kelir` command.

mod arguments;
#[cfg_attr(not(feature = "cluster"), path = "no_cluster.rs")]
mod cluster;
mod config;
mod connecting;
mod demo;
mod describe;
mod output;
mod profile;
mod progress;
mod query;
mod script;
mod serve;
mod session;
mod shell;
mod stream;
mod table;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use kelir::{Partitioning, ReadFiles, ScriptRunner};

use self::arguments::{Arguments, Command};
use self::output::print;
use self::session::Workspace;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TERMINATED: u8 = 143;

/// Why the command ends early.
#[derive(Debug)]
enum Failure {
    Usage(String),
    Query(String),
    /// An error of the library, which [`script::Run`] may yet give its place in the SQL.
    Library(kelir::Error),
    Interrupted,
    #[cfg_attr(not(unix), allow(dead_code, reason = "there is no such signal"))]
    Terminated,
    /// The reader of standard output has closed it, as `head` does.
    PipeClosed,
}

impl From<kelir::Error> for Failure {
    fn from(error: kelir::Error) -> Self {
        match error {
            kelir::Error::MissingPlugin { plugin, needed_by, .. } if plugin == "postgis" => Failure::Usage(
                format!("{needed_by} needs a server: give --postgis URL, or set KELIR_POSTGIS"),
            ),
            other => Failure::Library(other),
        }
    }
}

impl Failure {
    /// Tells the user, and returns the exit status.
    fn report(self) -> u8 {
        let (status, message) = match self {
            Failure::PipeClosed => return 0,
            Failure::Query(message) => (1, message),
            Failure::Library(error) => (1, error.to_string()),
            Failure::Usage(message) => (2, message),
            Failure::Interrupted => (130, "interrupted".to_owned()),
            Failure::Terminated => (TERMINATED, "terminated".to_owned()),
        };
        progress::tell(&format!("error: {message}"));
        status
    }
}

#[cfg(not(all(feature = "cluster", feature = "kafka")))]
fn lacking(feature: &str) -> String {
    format!("this build lacks the {feature} feature; build it with `--features {feature}`")
}

/// Dropping `work` removes any half-written file, and closes its connections.
async fn until_interrupted<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::select! {
        // The handler has to be in place before the work creates a file.
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
        outcome = work => outcome,
    }
}

/// As [`until_interrupted`], for `SIGTERM`. Work that is stuck in a write to a pipe has a second to notice.
#[cfg(unix)]
async fn until_terminated(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = || {
        signal(SignalKind::terminate())
            .map_err(|error| Failure::Query(format!("cannot handle signals: {error}")))
    };
    let mut first = listen()?;
    let mut second = listen()?;
    tokio::spawn(async move {
        if second.recv().await.is_some() {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            std::process::exit(TERMINATED.into());
        }
    });
    tokio::select! {
        Some(()) = first.recv() => Err(Failure::Terminated),
        outcome = work => outcome,
    }
}

#[cfg(not(unix))]
async fn until_terminated(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    work.await
}

/// A decoder's panic on a damaged file becomes the query's error, so printing it would report it twice.
fn silence_decoder_panics() {
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !kelir::is_decoder_panic() {
            default_hook(panic);
        }
    }));
}

fn main() -> ExitCode {
    silence_decoder_panics();
    let Arguments { command } = Arguments::parse();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(threads) = command.threads() {
        runtime.worker_threads(threads);
    }
    let runtime = runtime
        .enable_all()
        .build()
        .map_err(|error| Failure::Query(format!("cannot start threads: {error}")));
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(async {
            match command {
                // There, Ctrl-C ends only the statement, or lets an executor finish its tasks.
                Command::Shell { .. } | Command::Cluster(_) => run(command).await,
                _ => until_terminated(until_interrupted(run(command))).await,
            }
        });
        runtime.block_on(cluster::flush());
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.err().map_or(0, Failure::report))
}

async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Query { script, destination, session } => {
            let sql = script.text()?;
            let target = destination.target()?;
            let _bar = progress::show();
            let mut runner = ScriptRunner::default();
            query::rows(&mut Workspace::open(session).await?, &mut runner, &sql, &target).await?;
            Ok(runner.finish()?)
        }
        Command::Explain { script, format, analyze, output, session } => {
            let sql = script.text()?;
            let _bar = progress::show();
            query::plans(&mut Workspace::open(session).await?, &sql, format, analyze, output).await
        }
        Command::Describe { source, format, session } => {
            let _bar = progress::show();
            describe::run(&mut Workspace::open(session).await?, &source, format).await
        }
        Command::Shell { session } => shell::run(until_interrupted(Workspace::open(session)).await?).await,
        Command::Index { file, column, node_size } => {
            let _bar = progress::show();
            let written = session::context().write_index(file, column.as_deref(), node_size.into()).await?;
            print(&format!("Wrote {}\n", written.display()))
        }
        Command::Partition { source, read_options, output, by, files, smallest_side, time } => {
            let mut layout = Partitioning::by(by.partitioner(smallest_side));
            let _bar = progress::show();
            if let Some(files) = files {
                layout = layout.with_files(files.get());
            }
            if let Some(time) = time.as_deref() {
                layout = layout.with_time(time);
            }
            let layer = session::context().read_with(source, session::read_options(&read_options)?).await?;
            let files = layout.write(&layer, &output).await?;
            let plural = if files == 1 { "" } else { "s" };
            print(&format!("Wrote {files} file{plural} in {}\n", output.display()))
        }
        Command::Demo { postgis: None } => demo::run().await,
        Command::Demo { postgis: Some(url) } => demo::run_with_server(&url).await,
        Command::Calibrate { postgis, output, rows, threads } => {
            let _bar = progress::show();
            profile::calibrate(postgis, output, rows, threads).await
        }
        Command::Serve { port, tiles, time_limit, session } => {
            serve::run(session, port, tiles, time_limit).await
        }
        Command::Stream(task) => stream::run(*task).await,
        Command::Cluster(node) => cluster::run(node).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kelir", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}
