//! The `kelir` command.

mod arguments;
mod demo;
mod output;
mod profile;
mod session;
mod table;

use std::process::ExitCode;

use clap::Parser;
use kelir::{Partitioning, ReadFiles};

use self::arguments::{Arguments, Command, PlanFormat};
use self::output::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why the command ends early.
#[derive(Debug)]
enum Failure {
    Usage(String),
    Query(String),
    Interrupted,
    /// Whoever read the output has had enough, as `head` does.
    PipeClosed,
}

impl From<kelir::Error> for Failure {
    fn from(error: kelir::Error) -> Self {
        match error {
            kelir::Error::MissingPlugin { plugin, needed_by } if plugin == "postgis" => Failure::Usage(
                format!("{needed_by} needs a server: give --postgis URL, or set KELIR_POSTGIS"),
            ),
            other => Failure::Query(other.to_string()),
        }
    }
}

fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(threads) = command.threads() {
        runtime.worker_threads(threads);
    }
    let outcome = runtime
        .enable_all()
        .build()
        .map_err(|error| Failure::Query(format!("cannot start threads: {error}")))
        .and_then(|runtime| {
            // Dropping the command removes any half-written file, and closes its connections.
            let outcome = runtime.block_on(async {
                tokio::select! {
                    outcome = run(command) => outcome,
                    Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
                }
            });
            runtime.shutdown_background();
            outcome
        });
    let (status, message) = match outcome {
        Ok(()) | Err(Failure::PipeClosed) => return ExitCode::SUCCESS,
        Err(Failure::Query(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Interrupted) => (130, "interrupted".to_owned()),
    };
    eprintln!("error: {message}");
    ExitCode::from(status)
}

async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Index { file, column, node_size } => {
            let written = session::context().write_index(file, column.as_deref(), node_size.into()).await?;
            Output::Standard.text(&format!("Wrote {}\n", written.display()))
        }
        Command::Partition { source, output, by, files, smallest_side, time } => {
            let layout = Partitioning::by(by.partitioner(smallest_side));
            let layout = files.into_iter().fold(layout, |layout, files| layout.with_files(files.get()));
            let layout = time.as_deref().into_iter().fold(layout, Partitioning::with_time);
            let files = layout.write(&session::context().read(source).await?, &output).await?;
            Output::Standard.text(&format!("Wrote {files} files in {}\n", output.display()))
        }
        Command::Demo { postgis: None } => demo::run().await,
        Command::Demo { postgis: Some(url) } => demo::run_with_server(&url).await,
        Command::Calibrate { postgis, output, rows, threads } => {
            profile::calibrate(postgis, output, rows, threads).await
        }
        Command::Query { session, format, output } => {
            let format = output::format_for(format, output.as_deref())?;
            let frames = session.frames().await?;
            if output.is_some() && frames.len() > 1 {
                return Err(Failure::Usage(format!(
                    "--output takes the result of one query, but the SQL holds {}",
                    frames.len()
                )));
            }
            let mut output = Output::to(output)?;
            for frame in frames {
                output.rows(frame.stream().await?, format).await?;
            }
            output.finish()
        }
        Command::Explain { session, format, analyze, output } => {
            let (frames, mut output) = (session.frames().await?, Output::to(output)?);
            for frame in frames {
                let plan = if analyze { frame.analyze().await? } else { frame.explain().await? };
                output.text(&match format {
                    PlanFormat::Text => format!("{plan}\n"),
                    PlanFormat::Json => plan.to_json() + "\n",
                    PlanFormat::Dot => plan.to_dot(),
                })?;
            }
            output.finish()
        }
    }
}
