//! The work that an operator or a conversion expects to do.

/// The work that an operator expects to do, as amounts of named quantities.
///
/// It is the total for all rows. A part of it can be marked as [start-up cost](Cost::at_start).
///
/// ```
/// use kelir_core::plugin::Cost;
///
/// // A profile gives the milliseconds for one unit of each quantity.
/// let on_four_threads = Cost::of("sort.row", 1e6).and("memory.byte", 8e6).shared_by(4);
/// assert_eq!(on_four_threads, Cost::of("sort.row", 250e3).and("memory.byte", 2e6));
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cost {
    amounts: Vec<(&'static str, f64)>,
    /// How many of the first amounts are start-up cost.
    startup_terms: usize,
}

impl Cost {
    /// `amount` of one quantity, which a plugin must have given a weight.
    pub fn of(quantity: &'static str, amount: f64) -> Self {
        Self::default().and(quantity, amount)
    }

    /// Adds `amount` of a quantity.
    pub fn and(mut self, quantity: &'static str, amount: f64) -> Self {
        self.amounts.push((quantity, amount));
        self
    }

    /// Adds all of `other`.
    pub fn plus(mut self, other: Cost) -> Self {
        let (startup, running) = other.amounts.split_at(other.startup_terms);
        let own_running = self.amounts.split_off(self.startup_terms);
        self.amounts.extend(startup.iter().chain(&own_running).chain(running));
        self.startup_terms += other.startup_terms;
        self
    }

    /// Marks all work so far as start-up cost: work before the first row, such as building an index.
    ///
    /// A limit above a [pipelined](crate::plugin::Alternative::pipelined) operator saves only its other work.
    pub fn at_start(self) -> Self {
        Self { startup_terms: self.amounts.len(), ..self }
    }

    /// The same work, `factor` times.
    pub fn times(mut self, factor: f64) -> Self {
        self.amounts.iter_mut().for_each(|(_, amount)| *amount *= factor);
        self
    }

    /// The same work, spread evenly over `threads`.
    pub fn shared_by(mut self, threads: usize) -> Self {
        self.amounts.iter_mut().for_each(|(_, amount)| *amount /= threads.max(1) as f64);
        self
    }

    /// The work until `share` of the rows have been given.
    pub(crate) fn until(mut self, share: f64) -> Self {
        self.amounts[self.startup_terms..].iter_mut().for_each(|(_, amount)| *amount *= share);
        self
    }

    pub(crate) fn amounts(&self) -> &[(&'static str, f64)] {
        &self.amounts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stopping_early_saves_no_start_up_cost() {
        let join = Cost::of("build", 8.0).at_start().and("probe", 8.0);
        let fetch = Cost::of("connect", 8.0).at_start().and("fetch", 8.0);
        let expected = [("build", 8.0), ("connect", 8.0), ("probe", 2.0), ("fetch", 2.0)];
        assert_eq!(join.plus(fetch).until(0.25).amounts(), expected);
    }
}
