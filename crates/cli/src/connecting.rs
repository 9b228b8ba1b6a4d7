//! Connecting to servers in the background.
//!
//! A new backend takes longer to load PostGIS than the rest of a small query takes. Meanwhile the command builds
//! its context, opens its files and warms up the planner.

use std::collections::BTreeMap;

use kelir::PostGisOptions;
use kelir::prelude::*;
use tokio::task::JoinSet;

/// Passes through each phase of planning, and reads no source.
const WARM_UP: &str =
    "SELECT count(*) FROM (VALUES (ST_Point(0, 0))) t(geom) WHERE ST_DWithin(geom, ST_Point(1, 1), 2)";

/// Dropping it gives up.
pub struct Connecting(JoinSet<kelir::Result<(String, PostGis)>>);

impl Connecting {
    /// `servers` are names with their connection strings.
    pub fn start<'a>(
        servers: impl Iterator<Item = (&'a String, &'a String)>,
        options: &PostGisOptions,
    ) -> Self {
        let mut tasks = JoinSet::new();
        for (name, url) in servers {
            tasks.spawn(connect(name.clone(), url.clone(), options.clone()));
        }
        Self(tasks)
    }

    /// Spends the wait on what only the first query of a process pays for: loading the planner's code from the
    /// binary, and building its tables of functions.
    pub async fn warm_up(&self, context: &Context) {
        if self.0.is_empty() {
            return;
        }
        // The user's own query reports any fault that concerns it.
        if let Ok(frame) = context.clone().with_platform(Local::ID).sql(WARM_UP).await {
            drop(frame.explain().await);
        }
    }

    /// The servers by name.
    pub async fn finish(mut self) -> kelir::Result<BTreeMap<String, PostGis>> {
        let mut servers = BTreeMap::new();
        while let Some(outcome) = self.0.join_next().await {
            let (name, postgis) = outcome.map_err(kelir::Error::internal)??;
            servers.insert(name, postgis);
        }
        Ok(servers)
    }
}

async fn connect(name: String, url: String, options: PostGisOptions) -> kelir::Result<(String, PostGis)> {
    Ok((name, PostGis::connect_with(&url, options).await?))
}
