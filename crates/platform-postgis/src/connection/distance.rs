//! How far away a server is, and what that adds to the weights of its link.
//!
//! An exchange that the server answers without any work gives the round trip. What a long answer takes beyond that
//! gives the bandwidth.

use std::time::{Duration, Instant};

use kelir_core::Profile;
use tokio_postgres::{Client, Error};

/// A server that answers sooner than this keeps the default weights, so that noise does not change its plans.
const MIN_DISTANT: Duration = Duration::from_micros(1500);

/// Two round trips agree if neither is so many times as long as the other.
const MAX_SPREAD: f64 = 1.5;
const MAX_FURTHER_EXCHANGES: u32 = 3;

/// With its framing, the answer still fits the server's buffer of 8 kB.
const PROBE_BYTES: u32 = 8000;
/// Keeps the answer before the probe's from travelling in the same packet.
const PROBE_DELAY: Duration = Duration::from_millis(1);
/// A shorter transfer cannot be told from noise.
const MIN_TRANSFER: Duration = Duration::from_millis(3);

/// TCP, the request for TLS, its handshake, and the login.
const ROUND_TRIPS_TO_CONNECT: f64 = 4.0;

/// Where the bandwidth is not measured, a link is taken to carry this much in each round trip.
const BYTES_PER_ROUND_TRIP: f64 = 250e3;

/// The protocol adds 4 bytes to each value that is sent. The usual row has a key and a geometry.
const SENT_FRAMING_BYTES: f64 = 8.0;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Distance {
    round_trip: Duration,
    /// Milliseconds for a byte, if the link is slow enough to measure that.
    pub ms_per_byte: Option<f64>,
}

async fn timed(request: impl Future<Output = Result<(), Error>>) -> Result<Duration, Error> {
    let start = Instant::now();
    request.await?;
    Ok(start.elapsed())
}

impl Distance {
    pub(super) fn of_round_trip(round_trip: Duration) -> Self {
        Self { round_trip, ms_per_byte: None }
    }

    /// Measures the link, and runs `work` on the server while the probe's answer travels.
    ///
    /// `client` must be in a transaction, so that a pooler passes each exchange on to the server at once.
    pub(super) async fn measure_during<T>(
        client: &Client,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<(Self, T), Error> {
        let first = timed(client.check_connection()).await?;
        if first < MIN_DISTANT {
            return Ok((Self::of_round_trip(first), work.await?));
        }
        let probe = format!("SELECT pg_catalog.repeat('x', {PROBE_BYTES})");
        let probe_and_work = async {
            tokio::time::sleep(PROBE_DELAY).await;
            futures::future::join(timed(client.batch_execute(&probe)), work).await
        };
        let (second, (probed, outcome)) =
            futures::future::join(timed(client.check_connection()), probe_and_work).await;
        let second = second?;
        let probed = probed?;
        let outcome = outcome?;
        let mut least = first.min(second);
        if first.max(second) > least.mul_f64(MAX_SPREAD) {
            for _ in 0..MAX_FURTHER_EXCHANGES {
                if least < MIN_DISTANT {
                    break;
                }
                let time = timed(client.check_connection()).await?;
                let agrees = time.max(least) <= time.min(least).mul_f64(MAX_SPREAD);
                least = least.min(time);
                if agrees {
                    break;
                }
            }
        }
        // Whatever held up the exchange just before the probe has held up the probe too.
        Ok((Self::of_times(least, probed.saturating_sub(second)), outcome))
    }

    fn of_times(round_trip: Duration, transfer: Duration) -> Self {
        let is_measurable = round_trip >= MIN_DISTANT && transfer >= MIN_TRANSFER;
        let ms_per_byte = transfer.as_secs_f64() * 1e3 / f64::from(PROBE_BYTES);
        Self { round_trip, ms_per_byte: is_measurable.then_some(ms_per_byte) }
    }

    /// The weights that differ from the `defaults` because of it. None for a server that is near.
    pub fn weights(&self, defaults: &Profile) -> Profile {
        let mut weights = Profile::default();
        if self.round_trip < MIN_DISTANT {
            return weights;
        }
        let round_trip = self.round_trip.as_secs_f64() * 1e3;
        let per_byte = self.ms_per_byte.unwrap_or(round_trip / BYTES_PER_ROUND_TRIP);
        let slow_byte = self.ms_per_byte.unwrap_or(0.0);
        for (quantity, added) in [
            ("postgis.connect", ROUND_TRIPS_TO_CONNECT * round_trip),
            ("postgis.fetch.byte", per_byte),
            ("postgis.parameter.byte", per_byte),
            ("postgis.upload.byte", per_byte),
            ("postgis.parameter.row", SENT_FRAMING_BYTES * slow_byte),
            ("postgis.upload.row", SENT_FRAMING_BYTES * slow_byte),
        ] {
            weights = weights.with_weight(quantity, defaults.weight(quantity).unwrap_or(0.0) + added);
        }
        weights.with_weight("postgis.round_trip", round_trip)
    }

    /// The bytes that the protocol adds to a fetched row of so many `columns`, where the link is slow enough for
    /// them to count. On a faster one they are part of the weight of a row.
    pub fn framing_bytes(&self, columns: usize) -> f64 {
        if self.ms_per_byte.is_some() { 7.0 + 4.0 * columns as f64 } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_transfer_from_a_distant_server_gives_a_bandwidth() {
        let ms = Duration::from_millis;
        assert!(Distance::of_times(ms(4), ms(8)).ms_per_byte.is_some_and(|own| (own - 1e-3).abs() < 1e-9));
        assert_eq!(Distance::of_times(ms(1), ms(8)).ms_per_byte, None);
        assert_eq!(Distance::of_times(ms(20), ms(1)).ms_per_byte, None);
    }
}
