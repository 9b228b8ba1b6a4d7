//! The weights that turn a cost into milliseconds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cost::Cost;
use crate::{Error, Result};

const PROFILE_VERSION: u32 = 1;

/// The milliseconds that one unit of each quantity takes. A [server](Profile::with_server) can have weights of its own.
///
/// ```
/// use kelir_core::Profile;
///
/// let slow_disk = Profile::from_json(r#"{"version": 1, "weights": {"disk.byte": 0.001}}"#)?;
/// assert_eq!(slow_disk.weight("disk.byte"), Some(0.001));
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    weights: BTreeMap<String, f64>,
    servers: BTreeMap<String, Profile>,
}

#[derive(Serialize, Deserialize)]
struct ProfileJson {
    version: u32,
    #[serde(default)]
    weights: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    servers: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Profile {
    /// Reads the form that [`Profile::to_json`] writes.
    pub fn from_json(json: &str) -> Result<Self> {
        let invalid = |cause: String| Error::Query(format!("invalid cost profile: {cause}"));
        let ProfileJson { version, weights, servers } =
            serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        if version != PROFILE_VERSION {
            return Err(invalid(format!(
                "it is of version {version}, and this Kelir reads version {PROFILE_VERSION}"
            )));
        }
        let mut all = weights.iter().chain(servers.values().flatten());
        if let Some((name, weight)) = all.find(|(_, weight)| **weight < 0.0) {
            return Err(invalid(format!("the weight of {name} is {weight}, below zero")));
        }
        let servers = servers.into_iter().map(|(name, weights)| (name, Self { weights, ..Self::default() }));
        Ok(Self { weights, servers: servers.collect() })
    }

    /// Versioned JSON.
    pub fn to_json(&self) -> String {
        let servers = self.servers.iter().map(|(name, own)| (name.clone(), own.weights.clone())).collect();
        let stored = ProfileJson { version: PROFILE_VERSION, weights: self.weights.clone(), servers };
        serde_json::to_string_pretty(&stored).unwrap_or_default()
    }

    /// The weight of a quantity.
    pub fn weight(&self, quantity: &str) -> Option<f64> {
        self.weights.get(quantity).copied()
    }

    /// Each quantity with its weight, by name.
    pub fn weights(&self) -> impl Iterator<Item = (&str, f64)> {
        self.weights.iter().map(|(quantity, weight)| (quantity.as_str(), *weight))
    }

    /// Sets the weight of a quantity. A negative one counts as zero.
    pub fn with_weight(mut self, quantity: &str, milliseconds: f64) -> Self {
        self.weights.insert(quantity.to_owned(), milliseconds.max(0.0));
        self
    }

    /// Sets the weights of one server, by its name or its `host:port`. There they win over the shared ones.
    pub fn with_server(mut self, server: &str, weights: Profile) -> Self {
        self.servers.insert(server.to_owned(), Self { weights: weights.weights, ..Self::default() });
        self
    }

    /// A server's own weights.
    pub fn server(&self, server: &str) -> Option<&Profile> {
        self.servers.get(server)
    }

    /// Each server that has weights of its own, with those.
    pub fn servers(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.servers.iter().map(|(server, weights)| (server.as_str(), weights))
    }

    pub(crate) fn override_with(&mut self, other: Profile) {
        self.weights.extend(other.weights);
        for (server, weights) in other.servers {
            self.servers.entry(server).or_default().override_with(weights);
        }
    }

    pub(crate) fn fill_from(&mut self, defaults: Profile) {
        let chosen = std::mem::replace(self, defaults);
        self.override_with(chosen);
    }

    pub(crate) fn milliseconds(&self, cost: &Cost) -> Result<f64> {
        let term = |&(quantity, amount): &(&str, f64)| match self.weight(quantity) {
            // Infinity and NaN would break the comparison of plans.
            Some(weight) => Ok(if weight * amount > 0.0 { (weight * amount).min(1e30) } else { 0.0 }),
            None => Err(Error::Query(format!(
                "the cost profile has no weight for {quantity}: its plugin must add one"
            ))),
        };
        cost.amounts().iter().map(term).try_fold(0.0, |sum, term: Result<f64>| Ok(sum + term?))
    }
}
