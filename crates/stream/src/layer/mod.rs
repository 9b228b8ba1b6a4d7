//! The latest state of each feature, in memory.

mod attributes;
mod grid;
mod ids;
mod snapshot;
mod spatial;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use kelir_core::{Context, Error, Frame, Result};
use kelir_geometry::Bounds;
use parking_lot::{Mutex, RwLock};

use self::snapshot::LayerTable;
use self::state::State;
use crate::{Authorizations, Columns, Feature, Message, Sink, Value};

/// Bounds how long an update blocks readers.
const MAX_MESSAGES_PER_LOCK: usize = 64;

/// How a live layer finds features by place.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum SpatialIndex {
    /// Buckets of square cells with this side. Quickest to update; take about the side of a usual window.
    Grid(f64),
    /// An R*-tree, which suits any scale and any mix of sizes.
    Tree,
}

/// The settings of a [`LiveLayer`].
#[derive(Debug, Clone)]
pub struct LayerOptions {
    pub(crate) columns: Columns,
    index: SpatialIndex,
    indexed: Vec<String>,
    expiry: Option<Duration>,
    pub(crate) is_by_event_time: bool,
    pub(crate) authorizations: Authorizations,
}

impl Default for LayerOptions {
    fn default() -> Self {
        Self {
            columns: Columns::default(),
            index: SpatialIndex::Grid(0.25),
            indexed: Vec::new(),
            expiry: None,
            is_by_event_time: false,
            authorizations: Authorizations::default(),
        }
    }
}

impl LayerOptions {
    /// Declares columns before any feature shows them, and the CRS.
    pub fn with_columns(self, columns: Columns) -> Self {
        Self { columns, ..self }
    }

    /// Sets the spatial index. The default is a grid with cells of side 0.25.
    pub fn with_index(self, index: SpatialIndex) -> Self {
        Self { index, ..self }
    }

    /// Also indexes a property.
    pub fn with_index_on(mut self, property: &str) -> Self {
        self.indexed.push(property.to_owned());
        self
    }

    /// Removes a feature once it is this old. In event time, age counts from the newest time so far, and
    /// goes on while no newer one comes.
    pub fn with_expiry(self, age: Duration) -> Self {
        Self { expiry: Some(age), ..self }
    }

    /// Orders updates by event time, so that an older one never replaces a newer one or revives a deleted
    /// feature. The layer then remembers each deleted id until it expires.
    pub fn by_event_time(self) -> Self {
        Self { is_by_event_time: true, ..self }
    }

    /// Admits the features whose labels `authorizations` satisfy. A hidden update removes its feature.
    pub fn with_authorizations(self, authorizations: Authorizations) -> Self {
        Self { authorizations, ..self }
    }
}

/// What has happened to one feature.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// The feature is new, or has a new state.
    Updated(Arc<Feature>),
    /// The feature was deleted, cleared or hidden.
    Removed(Arc<Feature>),
    /// The feature passed the layer's expiry age.
    Expired(Arc<Feature>),
}

type Listener = Arc<dyn Fn(&Change) + Send + Sync>;

pub(crate) struct Shared {
    state: RwLock<State>,
    listeners: RwLock<Vec<Listener>>,
    changes: AtomicU64,
    /// What has stopped its updates. An answer from old features would be wrong without saying so.
    fault: Mutex<Option<Error>>,
}

/// The latest state of each feature id. Clones share it, and any thread may update or read it.
///
/// ```
/// use kelir_stream::{Bounds, Feature, LayerOptions, LiveLayer, Message};
///
/// let ships = LiveLayer::new(LayerOptions::default())?;
/// ships.apply([(1.0, 9), (5.0, 12)].map(|(x, knots)| Message::Upsert(Feature::new("a").at(x, 0.0).with("knots", knots))))?;
///
/// assert!(ships.within(&Bounds::new(0.0, -1.0, 2.0, 1.0)).is_empty());
/// assert_eq!(*ships.within(&Bounds::new(4.0, -1.0, 6.0, 1.0))[0].get("knots"), 12.into());
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct LiveLayer(pub(crate) Arc<Shared>);

impl LiveLayer {
    /// An empty layer.
    pub fn new(options: LayerOptions) -> Result<Self> {
        let state = RwLock::new(State::new(options)?);
        Ok(Self(Arc::new(Shared {
            state,
            listeners: RwLock::default(),
            changes: AtomicU64::new(0),
            fault: Mutex::default(),
        })))
    }

    /// Applies messages in order, and stops at one that it cannot take: a feature with no event time in a
    /// layer that goes by it, or one that would bring the columns to more than 1,000.
    pub fn apply(&self, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        let mut messages = messages.into_iter();
        let mut chunk = Vec::new();
        loop {
            chunk.extend(messages.by_ref().take(MAX_MESSAGES_PER_LOCK));
            if chunk.is_empty() {
                return Ok(());
            }
            self.update(|state, changes| {
                state.prefetch(&chunk);
                chunk.drain(..).try_for_each(|message| state.apply(message, changes))
            })?;
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut State, &mut Vec<Change>) -> T) -> T {
        let mut state = self.0.state.write();
        let mut changes = Vec::new();
        let outcome = change(&mut state, &mut changes);
        state.expire(&mut changes);
        parking_lot::RwLockWriteGuard::unlock_fair(state);
        self.0.changes.fetch_add(changes.len() as u64, Relaxed);
        let listeners = self.0.listeners.read().clone();
        changes.iter().for_each(|change| listeners.iter().for_each(|listener| listener(change)));
        outcome
    }

    /// Removes what has grown too old. Updates and reads do so too, so only a listener needs this.
    pub fn expire(&self) {
        if self.0.state.read().is_due_to_expire() {
            self.update(|_, _| ());
        }
    }

    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.expire();
        read(&self.0.state.read())
    }

    /// Calls `listener` after each change from now on, on the thread that made it.
    pub fn on_change(&self, listener: impl Fn(&Change) + Send + Sync + 'static) {
        self.0.listeners.write().push(Arc::new(listener));
    }

    /// How many changes it has had.
    pub fn changes(&self) -> u64 {
        self.expire();
        self.0.changes.load(Relaxed)
    }

    /// The number of its features.
    pub fn count(&self) -> usize {
        self.read(|state| state.count)
    }

    /// The feature of an id.
    pub fn get(&self, id: &str) -> Option<Arc<Feature>> {
        self.read(|state| state.feature(state.slot_of(id)?).cloned())
    }

    /// The features whose bounding boxes intersect `window`.
    pub fn within(&self, window: &Bounds) -> Vec<Arc<Feature>> {
        self.read(|state| {
            let mut found = Vec::new();
            state.spatial.search(window, |slot| found.extend(state.feature(slot).cloned()));
            found
        })
    }

    /// The features whose `property` is `value`, by its index if it has one.
    pub fn find(&self, property: &str, value: &Value) -> Vec<Arc<Feature>> {
        self.read(|state| {
            let slots = state
                .index_on(property)
                .map_or_else(|| (0..state.slots()).collect(), |index| index.near(value));
            slots
                .into_iter()
                .filter_map(|slot| state.feature(slot))
                .filter(|one| one.get(property) == value)
                .cloned()
                .collect()
        })
    }

    /// The layer as a table, with the columns that it has now. Each query reads a consistent snapshot.
    pub fn frame(&self, context: &Context, name: &str) -> Result<Frame> {
        context.source(name, Arc::new(LayerTable::new(self.clone(), name)))
    }

    /// Whether it holds this id, or remembers it as deleted.
    #[cfg(feature = "kafka")]
    pub(crate) fn knows(&self, id: &str) -> bool {
        self.0.state.read().slot_of(id).is_some()
    }

    #[cfg(feature = "kafka")]
    pub(crate) fn fail(&self, error: Error) {
        *self.0.fault.lock() = Some(error);
    }
}

impl Sink for LiveLayer {
    fn write(&mut self, _: &Columns, messages: &[Message]) -> Result<()> {
        self.apply(messages.iter().cloned())
    }
}
