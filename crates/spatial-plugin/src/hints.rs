use kelir_core::plugin::{Plugin, Registry};
use kelir_geometry::join::IndexMode;
use kelir_geometry::partition::Partitioner;

/// Choices that are taken from the optimizer, for all spatial operators of a context.
///
/// A hint only removes ways to run a query, and never changes its rows. Add it with
/// `Context::with_plugin` before reading files; the last one counts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hints {
    pub(crate) partitioner: Option<Partitioner>,
    pub(crate) index: IndexMode,
}

impl Hints {
    /// Has each join hold the side that it would stream, and cut that into tasks in this way. Only the
    /// local platform does so.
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
