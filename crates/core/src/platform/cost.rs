//! The work that an operator or a conversion expects to do.

/// The work that an operator expects to do, as amounts of named quantities.
///
/// ```
/// use kelir_core::plugin::Cost;
///
/// // A profile gives the milliseconds for one unit of each quantity.
/// let on_four_threads = Cost::of("sort.row", 1e6).and("memory.byte", 8e6).shared_by(4);
/// assert_eq!(on_four_threads, Cost::of("sort.row", 250e3).and("memory.byte", 2e6));
/// ```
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
