//! Kelir's map workbench: one page, and the JSON API behind it.
//!
//! ```no_run
//! # async fn serve() -> kelir::Result<()> {
//! let server = kelir_web::Workbench::new(kelir::context()).bind(0).await?;
//! println!("{}", server.url());
//! server.run().await
//! # }
//! ```

mod catalog;
mod error;
mod guard;
mod map;
mod page;
mod query;
mod results;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use kelir::stream::LiveLayer;
use kelir::{Context, Error, Result};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::guard::Guard;
use self::results::Results;

const MAX_REQUEST_BYTES: usize = 1 << 20;
const MAX_QUERIES: usize = 4;

/// The workbench for the tables that a context has now. Requests can read those, and nothing else.
pub struct Workbench {
    context: Context,
    layers: BTreeMap<String, LiveLayer>,
    examples: Vec<(String, String)>,
    /// The template, and the origin that the page may load it from.
    tiles: Option<(String, String)>,
    time_limit: Duration,
}

/// What all requests share.
struct Shared {
    workbench: Workbench,
    results: Results,
    queries: Semaphore,
}

type State = axum::extract::State<Arc<Shared>>;

impl Workbench {
    /// Creates a workbench with no examples, no tiles, and a time limit of two minutes for each query.
    pub fn new(context: Context) -> Self {
        Self {
            context: context.fork(),
            layers: BTreeMap::new(),
            examples: Vec::new(),
            tiles: None,
            time_limit: Duration::from_secs(120),
        }
    }

    /// Adds a table that moves on the map as it changes.
    pub fn with_layer(mut self, name: &str, layer: LiveLayer) -> Self {
        self.layers.insert(name.to_lowercase(), layer);
        self
    }

    /// Offers a ready query.
    pub fn with_example(mut self, title: &str, sql: &str) -> Self {
        self.examples.push((title.to_owned(), sql.to_owned()));
        self
    }

    /// Shows raster tiles under the data, from a URL with `{z}`, `{x}` and `{y}`.
    pub fn with_tiles(self, template: &str) -> Result<Self> {
        let url = url::Url::parse(template)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && template.contains("{z}"));
        let is_plain = |origin: &String| {
            origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:/[]".contains(&byte))
        };
        match url.map(|url| url.origin().ascii_serialization()).filter(is_plain) {
            Some(origin) => Ok(Self { tiles: Some((template.to_owned(), origin)), ..self }),
            None => Err(Error::Query(
                "write the tiles' URL as https://HOST/…/{z}/{x}/{y}.png, with one fixed host".into(),
            )),
        }
    }

    /// Stops a query after this long.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Listens on a port of loopback; on any free one for 0.
    pub async fn bind(self, port: u16) -> Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) = listener.map_err(|error| {
            Error::Engine(format!("cannot listen on port {port}: {error}; choose another"))
        })?;
        let guard =
            Arc::new(Guard::new(address.port(), self.tiles.as_ref().map(|(_, origin)| origin.as_str()))?);
        let shared =
            Shared { workbench: self, results: Results::default(), queries: Semaphore::new(MAX_QUERIES) };
        let router = Router::new()
            .route("/{token}/", get(page::index))
            .route("/{token}/api/workspace", get(catalog::workspace))
            .route("/{token}/api/changes", get(catalog::changes))
            .route("/{token}/api/status", get(query::status))
            .route("/{token}/api/results", post(query::run))
            .route("/{token}/api/comparisons", post(query::compare))
            .route("/{token}/api/results/{id}/rows", get(results::rows))
            .route("/{token}/api/results/{id}/map", get(results::map))
            .route("/{token}/api/results/{id}/download", get(results::download))
            .route("/{token}/{*file}", get(page::file))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(axum::middleware::from_fn_with_state(guard.clone(), guard::check))
            .with_state(Arc::new(shared));
        Ok(Server { url: format!("http://{address}/{}/", guard.token), listener, router })
    }

    /// A request's own tables, with the columns that the live ones have by now.
    fn tables(&self) -> Result<Context> {
        let context = self.context.fork();
        for (name, layer) in &self.layers {
            context.register(name, layer.frame(&context, name)?);
        }
        Ok(context)
    }

    fn changes(&self) -> u64 {
        self.layers.values().map(LiveLayer::changes).sum()
    }
}

/// A [`Workbench`] that has its port.
pub struct Server {
    url: String,
    listener: TcpListener,
    router: Router,
}

impl Server {
    /// The URL of the page, including the token. Anyone who has the URL can read the tables.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until the future is dropped.
    pub async fn run(self) -> Result<()> {
        axum::serve(self.listener, self.router)
            .await
            .map_err(|error| Error::Engine(format!("the workbench failed: {error}")))
    }
}
