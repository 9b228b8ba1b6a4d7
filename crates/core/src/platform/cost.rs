//! Cost is milliseconds: a sum of named quantities, each times its weight in a [`Profile`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const PROFILE_VERSION: u32 = 1;

/// The work that an operator expects to do, as amounts of named quantities.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cost(Vec<(&'static str, f64)>);

impl Cost {
    /// `amount` of one quantity, which a plugin must have given a weight.
    pub fn of(quantity: &'static str, amount: f64) -> Self {
        Self(vec![(quantity, amount)])
    }

    /// Adds `amount` of a quantity.
    pub fn and(mut self, quantity: &'static str, amount: f64) -> Self {
        self.0.push((quantity, amount));
        self
    }

    /// Adds all of `other`.
    pub fn plus(mut self, other: Cost) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(crate) fn amounts(&self) -> &[(&'static str, f64)] {
        &self.0
    }

    /// The same work, spread evenly over `threads`.
    pub fn shared_by(mut self, threads: usize) -> Self {
        self.0.iter_mut().for_each(|(_, amount)| *amount /= threads.max(1) as f64);
        self
    }
}

/// The milliseconds that one unit of each quantity takes.
///
/// ```
/// use kelir_core::Profile;
///
/// let slow_link = Profile::from_json(r#"{"version": 1, "weights": {"postgis.round_trip": 40}}"#)?;
/// assert_eq!(slow_link.weight("postgis.round_trip"), Some(40.0));
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    weights: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    weights: BTreeMap<String, f64>,
}

impl Profile {
    /// Reads the form that [`Profile::to_json`] writes.
    pub fn from_json(json: &str) -> Result<Self> {
        let invalid = |cause: String| Error::Query(format!("invalid cost profile: {cause}"));
        let Stored { version, weights } =
            serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        if version != PROFILE_VERSION {
            return Err(invalid(format!(
                "it is of version {version}, and this Kelir reads version {PROFILE_VERSION}"
            )));
        }
        match weights.iter().find(|(_, weight)| **weight < 0.0) {
            Some((name, weight)) => Err(invalid(format!("the weight of {name} is {weight}, below zero"))),
            None => Ok(Self { weights }),
        }
    }

    /// Versioned JSON.
    pub fn to_json(&self) -> String {
        let stored = Stored { version: PROFILE_VERSION, weights: self.weights.clone() };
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

    pub(crate) fn override_with(&mut self, other: Profile) {
        self.weights.extend(other.weights);
    }

    pub(crate) fn fill_from(&mut self, defaults: Profile) {
        let chosen = std::mem::replace(self, defaults);
        self.override_with(chosen);
    }

    pub(crate) fn milliseconds(&self, cost: &Cost) -> Result<f64> {
        let term = |&(quantity, amount): &(&str, f64)| match self.weight(quantity) {
            // The cap keeps a wild estimate comparable, and NaN out of the search.
            Some(weight) => Ok(if weight * amount > 0.0 { (weight * amount).min(1e30) } else { 0.0 }),
            None => Err(Error::Query(format!(
                "the cost profile has no weight for {quantity}: its plugin must add one"
            ))),
        };
        cost.0.iter().map(term).try_fold(0.0, |sum, term: Result<f64>| Ok(sum + term?))
    }
}
