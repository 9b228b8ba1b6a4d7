//! How far away a server is, and what that adds to the weights of its link.

use std::time::{Duration, Instant};

use futures::TryStreamExt;
use futures::stream::FuturesUnordered;
use kelir_core::Profile;
use tokio_postgres::Client;

use super::Server;

/// A server that answers sooner than this keeps the default weights, so that noise does not change its plans.
const MIN_DISTANT: Duration = Duration::from_millis(5);

const MAX_EXCHANGES: u32 = 4;

/// TCP, the request for TLS, its handshake, and the login.
const ROUND_TRIPS_TO_CONNECT: f64 = 4.0;

/// The bandwidth is not measured. A long link is taken to carry this much in each round trip.
const BYTES_PER_ROUND_TRIP: f64 = 250e3;

/// The time for a message that the server answers without any work.
async fn exchange(client: &Client, delay: Duration) -> Result<Duration, tokio_postgres::Error> {
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    let start = Instant::now();
    client.check_connection().await?;
    Ok(start.elapsed())
}

/// The quickest of several exchanges, or the first that shows the server to be near.
///
/// They overlap, so all take little more than one round trip. `client` must be in a transaction, so that a
/// pooler passes them on to the server at once.
pub(super) async fn round_trip(client: &Client) -> Result<Duration, tokio_postgres::Error> {
    let mut exchanges = FuturesUnordered::new();
    for i in 0..MAX_EXCHANGES {
        exchanges.push(exchange(client, MIN_DISTANT * i));
    }
    let mut least = Duration::MAX;
    while least >= MIN_DISTANT
        && let Some(time) = exchanges.try_next().await?
    {
        least = least.min(time);
    }
    Ok(least)
}

impl Server {
    /// The weights that differ from the `defaults` because of its distance. None for a server that is near.
    pub fn link_weights(&self, defaults: &Profile) -> Profile {
        let mut weights = Profile::default();
        if self.round_trip < MIN_DISTANT {
            return weights;
        }
        let round_trip = self.round_trip.as_secs_f64() * 1e3;
        let per_byte = round_trip / BYTES_PER_ROUND_TRIP;
        for (quantity, added) in [
            ("postgis.connect", ROUND_TRIPS_TO_CONNECT * round_trip),
            ("postgis.fetch.byte", per_byte),
            ("postgis.parameter.byte", per_byte),
            ("postgis.upload.byte", per_byte),
        ] {
            weights = weights.with_weight(quantity, defaults.weight(quantity).unwrap_or(0.0) + added);
        }
        weights.with_weight("postgis.round_trip", round_trip)
    }
}
