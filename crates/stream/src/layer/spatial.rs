//! The spatial index of a live layer, from boxes to slots.

use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::SpatialIndex;
use super::grid::Grid;

/// The tree computes areas, which must stay finite.
const MAX_COORDINATE: f64 = 1e100;

type Leaf = GeomWithData<Rectangle<[f64; 2]>, u32>;

pub(super) enum Spatial {
    Grid(Grid),
    Tree(RTree<Leaf>),
}

fn envelope(bounds: &Bounds) -> AABB<[f64; 2]> {
    let corner = |x: f64, y: f64| [x, y].map(|value| value.clamp(-MAX_COORDINATE, MAX_COORDINATE));
    AABB::from_corners(corner(bounds.min.x, bounds.min.y), corner(bounds.max.x, bounds.max.y))
}

impl Spatial {
    pub fn new(kind: SpatialIndex) -> Result<Self> {
        match kind {
            SpatialIndex::Grid(side) if side > 0.0 && side.is_finite() => Ok(Self::Grid(Grid::new(side))),
            SpatialIndex::Grid(side) => {
                Err(Error::Query(format!("a grid's cells need a side above 0, not {side}")))
            }
            SpatialIndex::Tree => Ok(Self::Tree(RTree::new())),
        }
    }

    /// An empty box is in no index.
    pub fn replace(&mut self, slot: u32, old: &Bounds, new: &Bounds) {
        let [old, new] = [old, new].map(|bounds| Some(bounds).filter(|bounds| !bounds.is_empty()));
        match self {
            _ if old == new => {}
            Self::Grid(grid) => grid.replace(slot, old, new),
            Self::Tree(tree) => {
                let leaf = |bounds| Leaf::new(envelope(bounds).into(), slot);
                if let Some(old) = old {
                    tree.remove(&leaf(old));
                }
                if let Some(new) = new {
                    tree.insert(leaf(new));
                }
            }
        }
    }

    pub fn search(&self, window: &Bounds, found: impl FnMut(u32)) {
        match self {
            _ if window.is_empty() => {}
            Self::Grid(grid) => grid.search(window, found),
            Self::Tree(tree) => {
                tree.locate_in_envelope_intersecting(envelope(window)).map(|leaf| leaf.data).for_each(found)
            }
        }
    }
}
