//! Files behind `https://` and `s3://`, read by ranges.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use kelir_core::{Error, Result};
use object_store::aws::AmazonS3Builder;
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{ClientOptions, GetOptions, ObjectMeta, ObjectStore, RetryConfig};
use percent_encoding::percent_decode_str;
use tokio::runtime::Runtime;
use url::Url;

use super::{Contents, Input};
use crate::read::OpenContext;

/// The size of the first request, which covers all of a small file.
const HEAD_BYTES: u64 = 1 << 14;
/// Ranges that lie closer than this are one request.
const GAP_BYTES: u64 = 1 << 16;

/// Workers block on requests, so requests run on a runtime of their own and never wait for a worker in turn.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("kelir-net")
        .enable_all()
        .build()
});

fn wait<T: Send + 'static>(request: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let runtime =
        RUNTIME.as_ref().map_err(|error| Error::Engine(format!("cannot start a thread: {error}")))?;
    let (sender, receiver) = std::sync::mpsc::channel();
    runtime.spawn(async move { sender.send(request.await).is_ok() });
    receiver.recv().map_err(|_| Error::internal("a request was lost"))
}

#[derive(Debug, Clone)]
pub(crate) struct Address {
    store: Arc<dyn ObjectStore>,
    /// In a bucket. An `https://` store is the file itself.
    key: Path,
    /// For `https://`, with what [`Address::name`] leaves out.
    url: Option<Url>,
    /// With no password and no query, which may hold a signature.
    pub name: String,
}

fn retries() -> RetryConfig {
    RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(30), ..RetryConfig::default() }
}

impl Address {
    /// `None` if `text` is no such address.
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let (scheme, rest) = text.split_once("://")?;
        Some(match scheme.to_ascii_lowercase().as_str() {
            "s3" => Self::in_bucket(rest),
            "http" | "https" => Url::parse(text)
                .map_err(|error| Error::Data(format!("an address is not valid: {error}")))
                .and_then(Self::on_the_web),
            other => Err(Error::Data(format!(
                "Kelir reads s3://, https:// and http:// addresses, but not {other}://"
            ))),
        })
    }

    fn on_the_web(url: Url) -> Result<Self> {
        let name = format!(
            "{}{}",
            url.origin().ascii_serialization(),
            percent_decode_str(url.path()).decode_utf8_lossy()
        );
        // A long timeout, since one request may download a whole large file.
        let options = ClientOptions::new()
            .with_allow_http(url.scheme() == "http")
            .with_timeout(Duration::from_secs(3600));
        let store = HttpBuilder::new()
            .with_url(url.as_str())
            .with_client_options(options)
            .with_retry(retries())
            .build();
        let store = store.map_err(|error| Error::Data(format!("{name}: {error}")))?;
        Ok(Self { store: Arc::new(store), key: Path::default(), url: Some(url), name })
    }

    fn in_bucket(rest: &str) -> Result<Self> {
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let name = format!("s3://{rest}");
        if bucket.contains([':', '@']) {
            return Err(Error::Data(
                "an s3:// address holds no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                    .into(),
            ));
        }
        let invalid = |error: &dyn std::fmt::Display| Error::Data(format!("{name}: {error}"));
        // With no credentials named, the library would ask the cloud's metadata service, and hang off the cloud.
        let ways = [
            "ACCESS_KEY_ID",
            "WEB_IDENTITY_TOKEN_FILE",
            "CONTAINER_CREDENTIALS_RELATIVE_URI",
            "CONTAINER_CREDENTIALS_FULL_URI",
            "SKIP_SIGNATURE",
        ];
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retries());
        if ways.iter().all(|way| std::env::var_os(format!("AWS_{way}")).is_none()) {
            builder = builder.with_skip_signature(true);
        }
        let store = builder.build().map_err(|error| invalid(&error))?;
        let key = Path::parse(key).map_err(|error| invalid(&error))?;
        Ok(Self { store: Arc::new(store), key, url: None, name })
    }

    pub fn is_in_bucket(&self) -> bool {
        self.url.is_none()
    }

    pub fn key(&self) -> &str {
        self.key.as_ref()
    }

    fn with_key(&self, key: Path) -> Self {
        let bucket = self.name.split('/').nth(2).unwrap_or_default();
        Self { name: format!("s3://{bucket}/{key}"), key, ..self.clone() }
    }

    pub fn with_extension(&self, extension: &str) -> Result<Self> {
        let changed =
            |path: &str| format!("{}.{extension}", path.rsplit_once('.').map_or(path, |(stem, _)| stem));
        let Some(mut url) = self.url.clone() else {
            return Ok(self.with_key(Path::parse(changed(self.key())).map_err(|error| self.error(&error))?));
        };
        url.set_path(&changed(url.path()));
        Self::on_the_web(url)
    }

    fn error(&self, error: &dyn std::error::Error) -> Error {
        let root = std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error);
        let mut cause = root.to_string();
        for secret in self
            .url
            .iter()
            .flat_map(|url| [url.query(), url.password()])
            .flatten()
            .filter(|secret| !secret.is_empty())
        {
            cause = cause.replace(secret, "…");
        }
        Error::Data(format!("{}: cannot read it: {:.300}", self.name, cause.trim()))
    }

    /// All files of the bucket below `folder`.
    pub fn list(&self, folder: &str) -> Result<Vec<Self>> {
        let folder = Path::parse(folder).map_err(|error| self.error(&error))?;
        let found = wait(self.store.list(Some(&folder)).try_collect::<Vec<_>>())?
            .map_err(|error| self.error(&error))?;
        Ok(found.into_iter().map(|file| self.with_key(file.location)).collect())
    }

    fn get(
        &self,
        range: Option<Range<u64>>,
    ) -> impl Future<Output = object_store::Result<object_store::GetResult>> + use<> {
        let store = self.store.clone();
        let key = self.key.clone();
        async move {
            store.get_opts(&key, GetOptions { range: range.map(Into::into), ..GetOptions::default() }).await
        }
    }

    fn get_range(
        &self,
        range: Range<u64>,
    ) -> impl Future<Output = object_store::Result<(ObjectMeta, Bytes)>> + use<> {
        let request = self.get(Some(range));
        async move {
            let found = request.await?;
            Ok((found.meta.clone(), found.bytes().await?))
        }
    }

    /// `None` if there is no such file.
    pub fn open(&self, opening: &OpenContext) -> Result<Option<Input>> {
        match wait(self.get_range(0..HEAD_BYTES))? {
            Ok((meta, head)) if meta.size == head.len() as u64 => {
                Ok(Some(Input::in_memory(&self.name, head)))
            }
            Ok((meta, head)) => Ok(Some(Input {
                name: self.name.as_str().into(),
                len: meta.size,
                contents: Contents::Remote(
                    Arc::new(Object { address: self.clone(), meta }),
                    Arc::new([(0, head)]),
                ),
            })),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            // The server knows no ranges, or the file is empty and has none.
            Err(error)
                if matches!(error, object_store::Error::NotSupported { .. })
                    || error.to_string().contains("416") =>
            {
                let whole = wait(self.get(None))?.map_err(|error| self.error(&error))?;
                let download =
                    Download { address: self, rest: Some(whole.into_stream()), block: Bytes::new() };
                opening.spool.keep(&self.name, download).map(Some)
            }
            Err(error) => Err(self.error(&error)),
        }
    }
}

struct Download<'a> {
    address: &'a Address,
    rest: Option<BoxStream<'static, object_store::Result<Bytes>>>,
    block: Bytes,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.is_empty()
            && let Some(rest) = self.rest.take()
        {
            if let (Some(block), rest) = wait(rest.into_future()).map_err(io::Error::other)? {
                self.block = block.map_err(|error| io::Error::other(self.address.error(&error)))?;
                self.rest = Some(rest);
            }
        }
        (&self.block.split_to(buffer.len().min(self.block.len()))[..]).read(buffer)
    }
}

/// A file as it was when it was opened.
pub(super) struct Object {
    address: Address,
    meta: ObjectMeta,
}

impl Object {
    pub fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.fetch_all(vec![range])?.pop().map(|(_, bytes)| bytes).unwrap_or_default())
    }

    /// Fetches byte ranges that cover `ranges`, and returns each with its offset.
    pub fn fetch_all(&self, mut ranges: Vec<Range<u64>>) -> Result<Vec<(u64, Bytes)>> {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let is_near = next.start <= last.end + GAP_BYTES;
            last.end = if is_near { last.end.max(next.end) } else { last.end };
            is_near
        });
        let requests: Vec<_> = ranges.iter().map(|range| self.address.get_range(range.clone())).collect();
        let fetched =
            wait(futures::future::try_join_all(requests))?.map_err(|error| self.address.error(&error))?;
        let is_same = |meta: &ObjectMeta| (meta.size, &meta.e_tag) == (self.meta.size, &self.meta.e_tag);
        let checked = |(range, (meta, bytes)): (&Range<u64>, (ObjectMeta, Bytes))| {
            if is_same(&meta) && bytes.len() as u64 == range.end - range.start {
                Ok((range.start, bytes))
            } else {
                Err(Error::Data(format!("{}: it has changed since the table was opened", self.address.name)))
            }
        };
        ranges.iter().zip(fetched).map(checked).collect()
    }
}
