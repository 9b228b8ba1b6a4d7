//! The one warning for a source whose arcs are replaced by straight edges.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kelir_core::Context;
use kelir_core::plugin::Batches;
use kelir_geometry::encoding::curves::ArcWarning;

/// Counts the geometries with arcs in each scan of a source, and warns after the first scan that has any.
#[derive(Clone)]
pub(super) struct ArcCounter {
    warn_once: Arc<dyn Fn(&str) + Send + Sync>,
}

impl fmt::Debug for ArcCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ArcCounter")
    }
}

impl ArcCounter {
    pub fn new(context: &Context) -> Self {
        let warn = context.warning_handler();
        let has_warned = AtomicBool::new(false);
        let warn_once = move |message: &str| {
            if !has_warned.swap(true, Ordering::Relaxed) {
                warn(message);
            }
        };
        Self { warn_once: Arc::new(warn_once) }
    }

    /// The same `parts`. The warning comes when the last of them has ended or is dropped.
    pub fn watch(&self, source: String, parts: Vec<Batches>) -> Vec<Batches> {
        let warning = Arc::new(ArcWarning::new(source, self.warn_once.clone()));
        let watched = |mut part: Batches| -> Batches {
            let mut share = Some(warning.clone());
            Box::new(std::iter::from_fn(move || {
                let batch = share.as_ref()?.counting(|| part.next());
                if batch.is_none() {
                    share = None;
                }
                batch
            }))
        };
        parts.into_iter().map(watched).collect()
    }
}
