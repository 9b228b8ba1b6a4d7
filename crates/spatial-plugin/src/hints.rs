use kelir_core::plugin::{Plugin, Registry};
use kelir_geometry::join::IndexMode;
use kelir_geometry::partition::Partitioner;

/// Overrides of the optimizer's choices, for all spatial operators of a context.
///
/// A hint only removes ways to run a query, and never changes its rows. Add it with
/// `Context::with_plugin` before reading files; the last one counts.
///
/// ```
/// use kelir_spatial_plugin::{Hints, Partitioner};
///
/// let context = kelir_core::Context::new().with_plugin(Hints::default().with_partitioner(Partitioner::Grid));
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Hints {
    pub(crate) partitioner: Option<Partitioner>,
    pub(crate) index: IndexMode,
}

impl Hints {
    /// Makes each join materialize its probe side and split it into tasks with `partitioner`. Only the local
    /// platform can do so.
    pub fn with_partitioner(self, partitioner: Partitioner) -> Self {
        Self { partitioner: Some(partitioner), ..self }
    }

    /// Says which index the platforms in this process use.
    pub fn with_index(self, index: IndexMode) -> Self {
        Self { index, ..self }
    }

    pub(crate) fn of(registry: &Registry) -> Self {
        registry.extensions().last().copied().unwrap_or_default()
    }
}

impl Plugin for Hints {
    fn register(self, registry: &mut Registry) {
        registry.add_extension(self.index);
        registry.add_extension(self);
    }
}
