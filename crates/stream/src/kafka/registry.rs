//! A Confluent Schema Registry. The schema of a topic's values is the subject `TOPIC-value`, and that of its
//! keys `TOPIC-key`.

use std::fmt;
use std::time::Duration;

use apache_avro::schema_compatibility::{Compatibility, SchemaCompatibility};
use kelir_core::{Error, Result};
use reqwest::{Method, StatusCode};
use serde_json::{Value as Json, json};
use url::Url;

use super::avro::Layout;
use super::client::REQUEST_TIMEOUT;
use crate::Columns;

const SUFFIX: &str = "-value";
const MAX_ATTEMPTS: u32 = 4;

/// A client of the registry that holds the Avro schemas of topics. Displays as its URL without the password.
#[derive(Clone)]
pub struct Schemas {
    url: Url,
    http: reqwest::Client,
}

impl fmt::Display for Schemas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'))
    }
}

impl fmt::Debug for Schemas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Schemas {
    /// The registry at an `http://` or `https://` URL, which may hold a user and a password.
    pub fn at(url: &str) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Error::Query("a registry's URL starts with http:// or https://".into()))?;
        let http = reqwest::Client::builder()
            .timeout(REQUEST_TIMEOUT)
            .pool_max_idle_per_host(0)
            .tls_built_in_root_certs(url.scheme() == "https");
        let is_here = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let http = if is_here { http.no_proxy() } else { http }.build();
        Ok(Self {
            url,
            http: http.map_err(|error| Error::Engine(format!("cannot make an HTTP client: {error}")))?,
        })
    }

    fn fault(&self, cause: impl fmt::Display) -> Error {
        Error::Engine(format!("the schema registry at {self}: {cause}"))
    }

    /// `None` if there is nothing at `path`.
    async fn call(&self, method: Method, path: &[&str], body: Option<Json>) -> Result<Option<Json>> {
        let mut url = self.url.clone();
        url.path_segments_mut().map_err(|()| self.fault("its URL has no path"))?.pop_if_empty().extend(path);
        let mut cause = String::new();
        for attempt in 0..MAX_ATTEMPTS {
            tokio::time::sleep(Duration::from_millis(250) * attempt.pow(2)).await;
            let request = self
                .http
                .request(method.clone(), url.clone())
                .header("content-type", "application/vnd.schemaregistry.v1+json");
            let answer = async {
                let answer =
                    body.iter().fold(request, |request, body| request.body(body.to_string())).send().await?;
                Ok::<_, reqwest::Error>((answer.status(), answer.bytes().await?))
            };
            match answer.await.map(|(status, body)| (status, serde_json::from_slice::<Json>(&body))) {
                Ok((StatusCode::NOT_FOUND, Ok(_))) => return Ok(None),
                Ok((status, Ok(json))) if status.is_success() => return Ok(Some(json)),
                Ok((status, _)) if status.is_server_error() => cause = format!("it answers {status}"),
                Ok((status, Ok(json))) => {
                    return Err(
                        self.fault(format!("{status}: {}", json["message"].as_str().unwrap_or_default()))
                    );
                }
                Ok((status, Err(_))) => {
                    return Err(self.fault(format!("it answers {status}, and not with JSON")));
                }
                Err(error) => {
                    let error = error.without_url();
                    let causes =
                        std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
                    cause = format!("cannot reach it: {}", causes.last().unwrap_or(&error));
                }
            }
        }
        Err(self.fault(cause))
    }

    fn schema_in(&self, answer: &Json) -> Result<String> {
        answer["schema"].as_str().map(str::to_owned).ok_or_else(|| self.fault("its answer holds no schema"))
    }

    fn id_in(&self, answer: &Json) -> Result<u32> {
        answer["id"]
            .as_u64()
            .and_then(|id| id.try_into().ok())
            .ok_or_else(|| self.fault("its answer holds no id"))
    }

    pub(super) async fn by_id(&self, id: u32) -> Result<Option<String>> {
        self.call(Method::GET, &["schemas", "ids", &id.to_string()], None)
            .await?
            .map(|answer| self.schema_in(&answer))
            .transpose()
    }

    /// The id and the text of a topic's newest schema.
    pub async fn latest(&self, topic: &str) -> Result<Option<(u32, String)>> {
        let answer = self
            .call(Method::GET, &["subjects", &format!("{topic}{SUFFIX}"), "versions", "latest"], None)
            .await?;
        answer.map(|answer| Ok((self.id_in(&answer)?, self.schema_in(&answer)?))).transpose()
    }

    pub(super) async fn has_key_schema(&self, topic: &str) -> Result<bool> {
        let subject = format!("{topic}-key");
        Ok(self.call(Method::GET, &["subjects", &subject, "versions", "latest"], None).await?.is_some())
    }

    /// The topics that have a schema, in order.
    pub async fn topics(&self) -> Result<Vec<String>> {
        let subjects = self.call(Method::GET, &["subjects"], None).await?.unwrap_or_default();
        let names = subjects
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|subject| subject.as_str()?.strip_suffix(SUFFIX));
        let mut topics: Vec<_> = names.map(str::to_owned).collect();
        topics.sort();
        Ok(topics)
    }

    /// Registers `schema` as a topic's newest, and returns its id. Fails unless it is backward compatible
    /// with the previous one.
    pub async fn create(&self, topic: &str, schema: &str) -> Result<u32> {
        let new = Layout::parse(schema)?;
        if let Some((_, old)) = self.latest(topic).await? {
            let cause = match SchemaCompatibility::can_read(&Layout::parse(&old)?.schema, &new.schema) {
                Ok(Compatibility::Full) => None,
                Ok(_) => Some("some of its values would not fit".to_owned()),
                Err(error) => Some(error.to_string()),
            };
            if let Some(cause) = cause {
                return Err(Error::Query(format!(
                    "this schema is incompatible with the present one of {topic}: {cause}; give new fields a default, and only widen types"
                )));
            }
        }
        let answer = self
            .call(
                Method::POST,
                &["subjects", &format!("{topic}{SUFFIX}"), "versions"],
                Some(json!({ "schema": schema })),
            )
            .await?;
        self.id_in(&answer.unwrap_or_default())
    }

    /// Removes all schemas of a topic, and returns whether it had any.
    pub async fn remove(&self, topic: &str) -> Result<bool> {
        Ok(self.call(Method::DELETE, &["subjects", &format!("{topic}{SUFFIX}")], None).await?.is_some())
    }

    /// The schema that Kelir writes features of these columns with. `time` names that of their event time.
    pub fn schema_for(columns: &Columns, time: Option<&str>) -> String {
        super::avro::schema_for(columns, time)
    }

    /// The columns that a schema gives a table.
    pub fn columns_of(schema: &str) -> Result<Columns> {
        Ok(Layout::parse(schema)?.columns())
    }
}
