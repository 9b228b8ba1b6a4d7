//! From the options to a context with its servers and tables.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use kelir::plugin::did_you_mean;
use kelir::prelude::*;
use kelir::stream::LiveLayer;
use kelir::{Hints, IndexMode, Parameter, PostGisOptions, ReadOptions, ScriptStatement};

use crate::arguments::{Index, Platform, ReadOption, Resources, Session};
use crate::config::{Config, TableEntry};
use crate::connecting::Connecting;
use crate::stream::{is_topic, kafka};
use crate::{Failure, progress};

const DEFAULT_SERVER: &str = "pg";

pub fn context() -> Context {
    kelir::context()
        .with_plugin(progress::SCANS.clone())
        .with_warnings(|warning| progress::tell(&format!("warning: {warning}")))
}

/// A later option overrides an earlier one.
pub fn read_options<'a>(given: impl IntoIterator<Item = &'a ReadOption>) -> kelir::Result<ReadOptions> {
    given
        .into_iter()
        .try_fold(ReadOptions::default(), |options, ReadOption { name, value, .. }| options.with(name, value))
}

/// The name of a server, if it has one, and its connection string.
///
/// `other=postgres://…` and `other=host=db` have a name, and `host=db user=me` has none.
pub fn named_server(server: &str) -> (Option<&str>, &str) {
    let Some((name, rest)) = server.split_once('=') else {
        return (None, server);
    };
    let after_word = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_url = after_word.starts_with("://");
    // A password can look like a setting, and an error would then show its start as an unknown keyword.
    let is_pairs = after_word.trim_start().starts_with('=') && !name.trim().ends_with("password");
    // A URL can hold `=` too, but only after its `:`.
    if !name.contains(':') && (is_url || is_pairs) { (Some(name), rest) } else { (None, server) }
}

/// The server and the table in what follows `pg:`.
fn server_and_table(name: &str) -> (String, &str) {
    let (server, table) = name
        .split_once('/')
        .filter(|(server, _)| !server.contains(['"', '(']))
        .unwrap_or((DEFAULT_SERVER, name));
    (server.to_lowercase(), table)
}

/// The names of the servers that hold any of `tables`.
fn servers_of(tables: &[(String, TableEntry)]) -> Vec<String> {
    let on_servers = tables.iter().filter_map(|(_, entry)| entry.source.strip_prefix("pg:"));
    on_servers.map(|name| server_and_table(name).0).collect()
}

impl Resources {
    pub fn applied_to(&self, mut context: Context) -> kelir::Result<Context> {
        if let Some(folder) = &self.spill_folder {
            context = context.with_spill_folder(folder);
        }
        if let Some(limit) = self.memory_limit {
            context = context.with_memory_limit(limit)?;
        }
        if let Some(threads) = self.threads {
            context = context.with_threads(threads.get())?;
        }
        Ok(context)
    }
}

impl Session {
    async fn context(&self) -> Result<Context, Failure> {
        let hints = Hints::default().with_index(match (self.node_size, self.index) {
            (Some(size), _) => IndexMode::Built(Some(size.into())),
            (_, Index::Auto) => IndexMode::Auto,
            (_, Index::None) => IndexMode::None,
            (_, Index::Built) => IndexMode::Built(None),
            (_, Index::Stored) => IndexMode::Stored,
            (_, Index::Saved) => IndexMode::Saved,
        });
        let hints = self.partitioner.map_or(hints, |cut| hints.with_partitioner(cut.partitioner(0.0)));
        let mut context =
            context().with_profile(crate::profile::load(self.profile.as_deref())?).with_plugin(hints);
        context = self
            .parameters
            .iter()
            .fold(context, |context, (name, value)| context.with_parameter(name, value.clone()));
        let (context, datafusion) =
            crate::cluster::attach(self.resources.applied_to(context)?, &self.cluster).await?;
        Ok(match self.platform {
            Platform::Auto => context,
            Platform::Local => context.with_platform(Local::ID),
            Platform::Datafusion => context.with_platform(datafusion),
            Platform::Postgis => context.with_platform(PostGis::ID),
        })
    }

    fn check_names(&self, config: &Config) -> Result<(), Failure> {
        for (i, (name, source)) in self.tables.iter().enumerate() {
            // The rest of such an address may be a password, so it is not shown.
            if name.contains("://") {
                return Err(Failure::Usage(
                    "a table needs a name before its address: -t NAME=ADDRESS".into(),
                ));
            }
            if self.tables[..i].iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(name)) {
                return Err(Failure::Usage(format!("the table {name} is named twice")));
            }
            if source == "-" && self.tables[..i].iter().any(|(_, earlier)| earlier == source) {
                return Err(Failure::Usage("standard input can be only one table".into()));
            }
        }
        let known = self.tables.iter().map(|(name, _)| name).chain(config.tables.keys()).map(String::as_str);
        let mut named = self.read_options.iter().filter_map(|option| option.table.as_ref());
        match named.find(|table| !known.clone().any(|known| known.eq_ignore_ascii_case(table))) {
            Some(table) => {
                Err(Failure::Usage(format!("--read names no table {table}{}", did_you_mean(table, known))))
            }
            None => Ok(()),
        }
    }
}

/// A context with its servers and tables. Those on the command line are opened at once, and those in the
/// config file when SQL first names them.
pub struct Workspace {
    pub context: Context,
    /// The tables that are live, by name in lower case.
    pub layers: BTreeMap<String, LiveLayer>,
    config: Config,
    servers: BTreeMap<String, PostGis>,
    server_options: PostGisOptions,
    read_options: Vec<ReadOption>,
}

impl Workspace {
    pub async fn open(session: Session) -> Result<Self, Failure> {
        let mut config = Config::load(session.config.clone())?;
        session.check_names(&config)?;
        // clap ignores the variable once `--postgis` is given, even if that names another server.
        if let Some(server) = std::env::var("KELIR_POSTGIS").ok().filter(|server| !server.is_empty()) {
            let (name, url) = named_server(&server);
            config.servers.insert(name.unwrap_or(DEFAULT_SERVER).to_lowercase(), url.to_owned());
        }
        let mut wanted = Vec::new();
        for (name, url) in
            session.postgis.iter().filter(|server| !server.is_empty()).map(|server| named_server(server))
        {
            let name = name.unwrap_or(DEFAULT_SERVER).to_lowercase();
            if wanted.contains(&name) {
                return Err(Failure::Usage(format!(
                    "two servers are named {name}: write --postgis NAME=URL"
                )));
            }
            config.servers.insert(name.clone(), url.to_owned());
            wanted.push(name);
        }
        if matches!(session.platform, Platform::Postgis) && wanted.is_empty() {
            wanted = config.servers.keys().cloned().collect();
            wanted.first().ok_or_else(|| kelir::Error::missing_plugin("postgis", "--platform postgis"))?;
        }
        let mut server_options = PostGisOptions::default().with_max_connections(session.max_connections);
        if let Some(timeout) = session.statement_timeout {
            server_options = server_options.with_statement_timeout(timeout);
        }
        let entry = |(name, source): (String, String)| (name, TableEntry { source, options: Vec::new() });
        let tables: Vec<_> = session.tables.iter().cloned().map(entry).collect();
        wanted.extend(servers_of(&tables));
        let servers = config.servers.iter().filter(|(name, _)| wanted.contains(name));
        let connecting = Connecting::start(servers, &server_options);
        let context = session.context().await?.with_suggested_tables(config.tables.keys());
        connecting.warm_up(&context).await;
        let mut workspace = Self {
            context,
            layers: BTreeMap::new(),
            config,
            servers: BTreeMap::new(),
            server_options,
            read_options: session.read_options,
        };
        workspace.open_tables(tables, connecting).await?;
        Ok(workspace)
    }

    /// Starts to connect to those of the servers that are known and not attached yet.
    fn connect(&self, names: &[String]) -> Connecting {
        let is_wanted = |name: &String| names.contains(name) && !self.servers.contains_key(name);
        Connecting::start(
            self.config.servers.iter().filter(|(name, _)| is_wanted(name)),
            &self.server_options,
        )
    }

    async fn attach(&mut self, connecting: Connecting) -> kelir::Result<()> {
        for (name, postgis) in connecting.finish().await? {
            let postgis = if name == DEFAULT_SERVER { postgis } else { postgis.named(&name) };
            self.context = self.context.clone().with_plugin(postgis.clone());
            self.servers.insert(name, postgis);
        }
        Ok(())
    }

    pub async fn attach_server_of(&mut self, name: &str) -> kelir::Result<()> {
        self.attach(self.connect(&[server_and_table(name).0])).await?;
        self.server_of(name).map(drop)
    }

    /// The attached server and the table in what follows `pg:`.
    pub fn server_of<'a>(&self, name: &'a str) -> kelir::Result<(&PostGis, &'a str)> {
        let (server, table) = server_and_table(name);
        let missing = || match server.as_str() {
            DEFAULT_SERVER => kelir::Error::missing_plugin("postgis", format!("the table pg:{name}")),
            _ => kelir::Error::Query(format!(
                "no server is named {server}{}",
                did_you_mean(&server, self.config.servers.keys().map(String::as_str))
            )),
        };
        Ok((self.servers.get(&server).ok_or_else(missing)?, table))
    }

    pub async fn add_tables(&mut self, tables: Vec<(String, TableEntry)>) -> kelir::Result<()> {
        let connecting = self.connect(&servers_of(&tables));
        self.open_tables(tables, connecting).await
    }

    /// Opens the files among `tables` while their servers are `connecting`, and then the rest.
    async fn open_tables(
        &mut self,
        tables: Vec<(String, TableEntry)>,
        connecting: Connecting,
    ) -> kelir::Result<()> {
        let (topics, tables): (Vec<_>, Vec<_>) =
            tables.into_iter().partition(|(_, entry)| is_topic(&entry.source));
        let (on_servers, files): (Vec<_>, Vec<_>) =
            tables.into_iter().partition(|(_, entry)| entry.source.starts_with("pg:"));
        let mut frames = try_join_all(files.iter().map(|(name, entry)| self.read(name, entry))).await?;
        self.attach(connecting).await?;
        frames.extend(try_join_all(on_servers.iter().map(|(name, entry)| self.read(name, entry))).await?);
        for ((name, _), frame) in files.iter().chain(&on_servers).zip(frames) {
            self.layers.remove(&name.to_lowercase());
            self.context.register(name, frame);
        }
        for (name, entry) in topics {
            self.layers.insert(name.to_lowercase(), kafka::layer(&self.context, &entry.source).await?);
        }
        self.refresh_layers()
    }

    /// Registers each live layer again, to pick up the columns that it has gained.
    fn refresh_layers(&self) -> kelir::Result<()> {
        for (name, layer) in &self.layers {
            self.context.register(name, layer.frame(&self.context, name)?);
        }
        Ok(())
    }

    async fn read(&self, name: &str, TableEntry { source, options }: &TableEntry) -> kelir::Result<Frame> {
        let Some(on_server) = source.strip_prefix("pg:") else {
            let given = |table: Option<&str>| {
                let table = table.map(str::to_lowercase);
                self.read_options
                    .iter()
                    .filter(move |option| option.table.as_deref().map(str::to_lowercase) == table)
            };
            return self
                .context
                .read_with(source, read_options(options.iter().chain(given(None)).chain(given(Some(name))))?)
                .await;
        };
        match self.server_of(on_server)? {
            (postgis, query) if query.starts_with('(') => {
                self.context.source("query", postgis.query(query).await?)
            }
            (_, table) => self.context.table(&format!("\"{}\".{table}", server_and_table(on_server).0)).await,
        }
    }

    /// A table by its name, or any source that `--table` takes.
    pub async fn table(&mut self, source: &str, name: &str) -> kelir::Result<Frame> {
        if self.context.table_names().contains(&source.to_lowercase()) {
            return self.context.table(&format!("\"{}\"", source.replace('"', "\"\""))).await;
        }
        let entry = self
            .unopened(source)
            .cloned()
            .unwrap_or(TableEntry { source: source.to_owned(), options: Vec::new() });
        self.add_tables(vec![(name.to_owned(), entry)]).await?;
        self.context.table(&format!("\"{name}\"")).await
    }

    pub async fn open_all(&mut self) -> kelir::Result<()> {
        let unopened = self.config.tables.iter().filter(|(name, _)| self.unopened(name).is_some());
        self.add_tables(unopened.map(|(name, entry)| (name.clone(), entry.clone())).collect()).await
    }

    /// How a table that is not open yet would be read.
    pub fn unopened(&self, name: &str) -> Option<&TableEntry> {
        let name = name.to_lowercase();
        if self.context.table_names().contains(&name) { None } else { self.config.tables.get(&name) }
    }

    pub fn sets_read_option(&self, wanted: &str) -> bool {
        self.read_options.iter().any(|option| option.name.replace('_', "-") == wanted)
    }

    /// The names of all tables, including configured ones that are not open yet.
    pub fn table_names(&self) -> Vec<String> {
        let mut names = self.context.table_names();
        names.extend(self.config.tables.keys().filter(|name| self.unopened(name).is_some()).cloned());
        names.sort();
        names
    }

    pub fn set_parameter(&mut self, name: &str, value: Parameter) {
        self.context = self.context.clone().with_parameter(name, value);
    }

    /// Parses `sql`, and opens the configured servers and tables that it names.
    pub async fn statements(&mut self, sql: &str) -> kelir::Result<Vec<ScriptStatement>> {
        self.refresh_layers()?;
        let statements = self.context.parse_script(sql)?;
        if self.config.tables.is_empty() && self.config.servers.len() == self.servers.len() {
            return Ok(statements);
        }
        let mut servers = Vec::new();
        let mut tables = BTreeMap::new();
        for name in self.context.tables_named_in(sql)? {
            match &name[..] {
                [server, _, ..] => servers.push(server.to_lowercase()),
                [table] => {
                    tables.extend(self.unopened(table).map(|entry| (table.to_lowercase(), entry.clone())))
                }
                [] => {}
            }
        }
        let connecting = self.connect(&servers);
        connecting.warm_up(&self.context).await;
        self.attach(connecting).await?;
        self.add_tables(tables.into_iter().collect()).await?;
        Ok(statements)
    }
}
