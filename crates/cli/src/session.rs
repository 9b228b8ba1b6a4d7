//! From the options to a context with its tables, and from the SQL to frames.

use futures::future::try_join_all;
use kelir::prelude::*;
use kelir::{Hints, IndexMode, PostGisOptions};

use crate::Failure;
use crate::arguments::{Index, Platform, Session};

pub fn context() -> Context {
    kelir::context().with_warnings(|warning| eprintln!("warning: {warning}"))
}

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
        let mut context = context().with_profile(crate::profile::load(self.profile.as_deref())?);
        let hints = Hints::default().with_index(match (self.node_size, self.index) {
            (Some(size), _) => IndexMode::Built(Some(size.into())),
            (_, Index::Auto) => IndexMode::Auto,
            (_, Index::None) => IndexMode::None,
            (_, Index::Built) => IndexMode::Built(None),
            (_, Index::Stored) => IndexMode::Stored,
            (_, Index::Saved) => IndexMode::Saved,
        });
        context = context
            .with_plugin(self.partitioner.map_or(hints, |cut| hints.with_partitioner(cut.partitioner(0.0))));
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
        let options = PostGisOptions::default().with_max_connections(self.max_connections);
        let options =
            self.statement_timeout.into_iter().fold(options, PostGisOptions::with_statement_timeout);
        let connected =
            try_join_all(servers.into_iter().map(|server| connect(server, options.clone()))).await?;
        let context = connected.iter().map(|(_, server)| server.clone()).fold(context, Context::with_plugin);
        let frames =
            try_join_all(self.tables.iter().map(|(_, source)| open(&context, &connected, source))).await?;
        self.tables.iter().zip(frames).for_each(|((name, _), frame)| context.register(name, frame));
        Ok(context)
    }
}

/// The name of a server, if it has one, and its URL.
pub fn named_server(server: &str) -> (Option<&str>, &str) {
    // A URL can hold `=` too, but only after its `:`.
    server
        .split_once('=')
        .filter(|(name, _)| !name.contains(':'))
        .map_or((None, server), |(name, url)| (Some(name), url))
}

async fn connect(server: &str, options: PostGisOptions) -> kelir::Result<(&str, PostGis)> {
    let (name, url) = named_server(server);
    let postgis = PostGis::connect_with(url, options).await?;
    Ok((name.unwrap_or("pg"), name.into_iter().fold(postgis, PostGis::named)))
}

async fn open(context: &Context, servers: &[(&str, PostGis)], source: &str) -> kelir::Result<Frame> {
    let Some(table) = source.strip_prefix("pg:") else {
        return context.read(source).await;
    };
    let (server, table) =
        table.split_once('/').filter(|(server, _)| !server.contains(['"', '('])).unwrap_or(("pg", table));
    match servers.iter().find(|(name, _)| name.eq_ignore_ascii_case(server)) {
        Some((_, postgis)) if table.starts_with('(') => context.source("query", postgis.query(table).await?),
        // Without that server, the context says what is missing.
        _ => {
            context
                .table(&format!("\"{server}\".{}", if table.starts_with('(') { "query" } else { table }))
                .await
        }
    }
}
