//! Non-negative least squares on relative errors.
//!
//! Several quantities nearly always occur together, and the times cannot tell them apart. So each
//! round looks for factors near 1 on the weights so far, and no weight ever falls to zero.

use std::collections::BTreeMap;

const ROUNDS: usize = 12;
const SWEEPS: usize = 300;

/// The weight of the ridge penalty on a factor's distance from 1, relative to the squared errors.
const REGULARIZATION: f64 = 0.05;
const MIN_FACTOR: f64 = 0.5;

/// One query: the amount of each quantity in its plan, and its time.
pub(super) struct Observation {
    pub amounts: BTreeMap<&'static str, f64>,
    pub ms: f64,
}

/// The weights that explain `observations` best, starting from the `initial` ones.
pub(super) fn fit<'a>(
    initial: &BTreeMap<&'a str, f64>,
    observations: &[Observation],
) -> BTreeMap<&'a str, f64> {
    let mut weights = initial.clone();
    for _ in 0..ROUNDS {
        // For each quantity, the share of each query's time that it explains.
        let shares = |(quantity, weight): (&&str, &f64)| -> Vec<f64> {
            observations
                .iter()
                .map(|one| one.amounts.get(quantity).map_or(0.0, |amount| amount * weight / one.ms))
                .collect()
        };
        let factors = factors(&weights.iter().map(shares).collect::<Vec<_>>(), observations.len());
        weights.values_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor);
    }
    weights
}

/// Coordinate descent, in which the best value of one factor, given the others, is found exactly.
fn factors(columns: &[Vec<f64>], rows: usize) -> Vec<f64> {
    let mut factors = vec![1.0; columns.len()];
    let mut errors: Vec<f64> =
        (0..rows).map(|row| columns.iter().map(|column| column[row]).sum::<f64>() - 1.0).collect();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for _ in 0..SWEEPS {
        for (factor, column) in factors.iter_mut().zip(columns) {
            let slope = dot(column, &errors) + REGULARIZATION * (*factor - 1.0);
            let step = (*factor - slope / (dot(column, column) + REGULARIZATION)).max(MIN_FACTOR) - *factor;
            errors.iter_mut().zip(column).for_each(|(error, share)| *error += step * share);
            *factor += step;
        }
    }
    factors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_weights_behind_the_times_and_leaves_unseen_ones() {
        let initial = BTreeMap::from([("row", 1e-3), ("byte", 1e-6), ("trip", 0.3), ("unseen", 7.0)]);
        let observe = |(rows, bytes, trips): (f64, f64, f64)| Observation {
            amounts: BTreeMap::from([("row", rows), ("byte", bytes), ("trip", trips)]),
            ms: rows * 2e-4 + bytes * 3e-5 + trips * 20.0,
        };
        let observations =
            [(1.0, 8.0, 1.0), (1e6, 8e6, 1.0), (1e6, 1e5, 2.0), (1e3, 1e7, 8.0), (1e5, 1e6, 1.0)]
                .map(observe);
        let fitted = fit(&initial, &observations);
        for (quantity, expected) in [("row", 2e-4), ("byte", 3e-5), ("trip", 20.0), ("unseen", 7.0)] {
            assert!((fitted[quantity] / expected - 1.0).abs() < 0.02, "{fitted:?}");
        }
    }

    #[test]
    fn no_weight_turns_negative_although_that_would_fit() {
        let observe = |(a, b, ms)| Observation { amounts: BTreeMap::from([("a", a), ("b", b)]), ms };
        let fitted =
            fit(&BTreeMap::from([("a", 1.0), ("b", 1.0)]), &[(1.0, 0.0, 10.0), (1.0, 1.0, 5.0)].map(observe));
        assert!(fitted["b"] > 0.0 && fitted["b"] < 0.1 && fitted["a"] > 5.0, "{fitted:?}");
    }
}
