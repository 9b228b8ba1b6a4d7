//! Sorting the rings of a shape into shells and their holes.
//!
//! The file lists rings in any order. Shells should run clockwise and holes anticlockwise, but many writers
//! keep the winding of their source. So nesting decides: a ring is a hole if the smallest ring around it is
//! a shell, and otherwise a shell.

use std::cell::OnceCell;
use std::ops::Range;

use kelir_geometry::encoding::wkb;
use kelir_geometry::{Body, Bounds, Geometry, PackedTree, Predicate, Result, Shape, Vertex};

/// With fewer rings, comparing all their boxes is quicker than building an R-tree.
const MIN_INDEXED_RINGS: usize = 32;
const NODE_SIZE: usize = 16;

type Path = Vec<Vertex>;

struct Ring<'a> {
    /// Its position in the file's list.
    position: usize,
    vertices: &'a [Vertex],
    area: f64,
    is_clockwise: bool,
    /// The area within it, which indexes its edges once many rings are tested against it.
    shape: OnceCell<Option<Box<Shape>>>,
}

/// Negative for a clockwise ring.
fn signed_area(ring: &[Vertex]) -> f64 {
    let cross = |edge: &[Vertex]| {
        (edge[0].x - ring[0].x) * (edge[1].y - ring[0].y) - (edge[1].x - ring[0].x) * (edge[0].y - ring[0].y)
    };
    ring.windows(2).map(cross).sum::<f64>() / 2.0
}

impl<'a> Ring<'a> {
    fn new(position: usize, vertices: &'a [Vertex]) -> Self {
        let area = signed_area(vertices);
        Self { position, vertices, area: area.abs(), is_clockwise: area < 0.0, shape: OnceCell::new() }
    }

    /// `None` for a malformed ring, which is reported when the whole geometry is checked.
    fn shape(&self) -> Option<&Shape> {
        let decode = || {
            let polygon = Geometry::flat(Body::Polygon(vec![self.vertices.to_vec()]));
            Shape::from_wkb(&polygon.to_wkb()).ok().map(Box::new)
        };
        self.shape.get_or_init(decode).as_deref()
    }

    /// Whether `inner` lies within this ring. `point` is a buffer.
    ///
    /// Where the windings say so too, one vertex settles it, and a hole may stick out of its shell. Against
    /// the windings all of it must lie within, so that shells which overlap or repeat stay shells.
    fn encloses(&self, inner: &Ring<'_>, windings_agree: bool, point: &mut Shape) -> bool {
        let Some(outer) = self.shape() else { return false };
        for vertex in inner.vertices {
            if point.load(&wkb::point(vertex.xy())).is_err() || !Predicate::Intersects.holds(outer, point) {
                return false;
            }
            if !windings_agree {
                break;
            }
            if Predicate::Contains.holds(outer, point) {
                return true;
            }
        }
        let Some(within) = inner.shape() else { return false };
        let is_repeat = self.is_clockwise == inner.is_clockwise && Predicate::Covers.holds(within, outer);
        !is_repeat && Predicate::Covers.holds(outer, within)
    }
}

/// For each ring that is a hole, the position of its shell.
fn shells_of(paths: &[Path]) -> Result<Vec<Option<usize>>> {
    let mut rings: Vec<_> =
        paths.iter().enumerate().map(|(position, path)| Ring::new(position, path)).collect();
    // A ring comes after all that are around it.
    rings.sort_by(|a, b| b.area.total_cmp(&a.area).then(b.is_clockwise.cmp(&a.is_clockwise)));
    let boxes: Vec<_> =
        rings.iter().map(|ring| Bounds::around(ring.vertices.iter().map(Vertex::xy))).collect();
    let index =
        (rings.len() >= MIN_INDEXED_RINGS).then(|| PackedTree::build(&boxes, NODE_SIZE)).transpose()?;

    let mut shells: Vec<Option<usize>> = vec![None; rings.len()];
    let mut candidates: Vec<usize> = Vec::new();
    let mut point = Shape::default();
    for (i, ring) in rings.iter().enumerate() {
        candidates.clear();
        match &index {
            Some((tree, bytes)) => {
                let mut found = |other: u32| {
                    candidates.push(other as usize);
                    true
                };
                tree.search(&|range: Range<usize>| bytes.get(range), &Bounds::at(boxes[i].min), &mut found);
            }
            None => candidates.extend(0..i),
        }
        candidates.retain(|&other| other < i && boxes[other].covers(&boxes[i]));
        candidates.sort_unstable();
        for outer in candidates.iter().rev().map(|&other| &rings[other]) {
            let is_shell = shells[outer.position].is_none();
            let windings_agree = outer.is_clockwise == is_shell && ring.is_clockwise != is_shell;
            if outer.encloses(ring, windings_agree, &mut point) {
                shells[ring.position] = is_shell.then_some(outer.position);
                break;
            }
        }
    }
    Ok(shells)
}

/// Each shell followed by its holes, in the order of the file.
pub(super) fn polygons(mut paths: Vec<Path>) -> Result<Vec<Vec<Path>>> {
    paths.retain(|path| !path.is_empty());
    if paths.len() == 1 {
        return Ok(vec![paths]);
    }
    let shells = shells_of(&paths)?;
    let mut all: Vec<Vec<Path>> = vec![Vec::new(); paths.len()];
    for (position, path) in paths.into_iter().enumerate() {
        match shells[position] {
            Some(shell) => all[shell].push(path),
            None => all[position].insert(0, path),
        }
    }
    all.retain(|rings| !rings.is_empty());
    Ok(all)
}
