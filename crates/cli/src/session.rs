//! From the options to a context with its tables, and from the SQL to frames.

use futures::future::try_join_all;
use kelir::prelude::*;

use crate::Failure;
use crate::arguments::{Platform, Session};

impl Session {
    pub async fn frames(self) -> Result<Vec<Frame>, Failure> {
        let sql = match &self.file {
            Some(file) => std::fs::read_to_string(file)
                .map_err(|error| Failure::Query(format!("cannot read {}: {error}", file.display())))?,
            None => self.sql.clone().unwrap_or_default(),
        };
        let frames = self.context().await?.script(sql.trim_start_matches('\u{feff}')).await?;
        if frames.is_empty() { Err(Failure::Query("the SQL holds no query".into())) } else { Ok(frames) }
    }

    async fn context(&self) -> Result<Context, Failure> {
        let servers: Vec<_> = self.postgis.iter().filter(|server| !server.is_empty()).collect();
        let mut context = kelir::context().with_warnings(|warning| eprintln!("warning: {warning}"));
        if let Some(threads) = self.threads {
            context = context.with_threads(threads.get())?;
        }
        context = match self.platform {
            Platform::Auto => context,
            Platform::Local => context.with_platform(Local::ID),
            Platform::Datafusion => context.with_platform(DataFusion::ID),
            Platform::Postgis if servers.is_empty() => {
                return Err(kelir::Error::missing_plugin("postgis", "--platform postgis").into());
            }
            Platform::Postgis => context.with_platform(PostGis::ID),
        };
        for (i, (name, _)) in self.tables.iter().enumerate() {
            if self.tables[..i].iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(name)) {
                return Err(Failure::Usage(format!("the table {name} is named twice")));
            }
        }
        let connected = try_join_all(servers.into_iter().map(|server| connect(server))).await?;
        let context = connected.into_iter().fold(context, Context::with_plugin);
        let frames = try_join_all(self.tables.iter().map(|(_, source)| open(&context, source))).await?;
        self.tables.iter().zip(frames).for_each(|((name, _), frame)| context.register(name, frame));
        Ok(context)
    }
}

async fn connect(server: &str) -> kelir::Result<PostGis> {
    // A URL can hold `=` too, but only after its `:`.
    match server.split_once('=').filter(|(name, _)| !name.contains(':')) {
        Some((name, url)) => Ok(PostGis::connect(url).await?.named(name)),
        None => PostGis::connect(server).await,
    }
}

async fn open(context: &Context, source: &str) -> kelir::Result<Frame> {
    let Some(table) = source.strip_prefix("pg:") else {
        return context.read(source).await;
    };
    let (server, table) =
        table.split_once('/').filter(|(server, _)| !server.contains('"')).unwrap_or(("pg", table));
    context.table(&format!("\"{server}\".{table}")).await
}
