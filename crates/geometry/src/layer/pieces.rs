//! Approximating a scattered multi-geometry, such as a country with remote islands, by several tight boxes
//! instead of one that is mostly empty.

use crate::encoding::wkb::{self, Event};
use crate::{Bounds, Layer, Result};

const MAX_SPLIT_DEPTH: u32 = 4;

/// A split must shrink the area of the boxes to this fraction, to repay a second index entry.
const MAX_AREA_RATIO: f64 = 0.7;

/// A smaller geometry is refined so quickly that splitting it gains nothing.
const MIN_BYTES: usize = 256;

/// Some of a geometry's points, lines and rings.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Piece {
    pub bounds: Bounds,
    pub vertices: usize,
}

impl Piece {
    fn of_all(paths: &[Piece]) -> Self {
        paths.iter().fold(Self::default(), |all, path| Self {
            bounds: all.bounds.union(&path.bounds),
            vertices: all.vertices + path.vertices,
        })
    }

    fn area(&self) -> f64 {
        self.bounds.width() * self.bounds.height()
    }
}

impl Layer {
    /// Boxes that together contain a row. Empty if the row's own box is about as tight.
    pub(crate) fn pieces(&self, row: usize) -> Result<Vec<Piece>> {
        let Some(value) = self.wkb(row).filter(|value| value.len() >= MIN_BYTES && wkb::has_members(value))
        else {
            return Ok(Vec::new());
        };
        let mut paths = Vec::new();
        let mut pieces = Vec::new();
        wkb::walk(value, |event| {
            if let Event::Path(path) = event {
                paths.push(Piece { bounds: path.bounds(), vertices: path.xy().len() });
            }
        })?;
        cut(&mut paths, MAX_SPLIT_DEPTH, &mut pieces);
        Ok(if pieces.len() > 1 { pieces } else { Vec::new() })
    }
}

/// The ends of a piece along one axis.
type Interval = fn(&Piece) -> (f64, f64);

/// Splits recursively at the widest gap along x, or failing that along y.
fn cut(paths: &mut [Piece], depth: u32, pieces: &mut Vec<Piece>) {
    let whole = Piece::of_all(paths);
    if depth == 0 {
        return pieces.push(whole);
    }
    let sides: [Interval; 2] =
        [|one| (one.bounds.min.x, one.bounds.max.x), |one| (one.bounds.min.y, one.bounds.max.y)];
    for side in sides {
        paths.sort_unstable_by(|a, b| side(a).0.total_cmp(&side(b).0));
        let gaps = paths.windows(2).scan(f64::NEG_INFINITY, |reached, pair| {
            *reached = reached.max(side(&pair[0]).1);
            Some(side(&pair[1]).0 - *reached)
        });
        let Some((_, at)) = gaps.zip(1..).max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(gap, _)| *gap > 0.0)
        else {
            continue;
        };
        let (low, high) = paths.split_at_mut(at);
        if Piece::of_all(low).area() + Piece::of_all(high).area() < MAX_AREA_RATIO * whole.area() {
            cut(low, depth - 1, pieces);
            return cut(high, depth - 1, pieces);
        }
    }
    pieces.push(whole);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Body, Geometry, Kind};

    #[test]
    fn islands_far_apart_get_boxes_of_their_own() {
        let squares = |corners: &[(f64, f64)]| {
            let square =
                |&(x, y): &(f64, f64)| Geometry::rectangle(&Bounds::new(x, y, x + 1.0, y + 1.0)).body;
            Some(
                Geometry::flat(Body::Multi(Kind::MultiPolygon, corners.iter().map(square).collect()))
                    .to_wkb(),
            )
        };
        let apart = squares(&[(0.0, 0.0), (90.0, 50.0), (1.0, 0.0)]);
        let layer = Layer::new(vec![apart, squares(&[(0.0, 0.0), (1.1, 0.0), (2.2, 0.0)])]).unwrap();
        let found: Vec<_> = layer.pieces(0).unwrap().iter().map(|one| (one.bounds, one.vertices)).collect();
        assert_eq!(found, [(Bounds::new(0.0, 0.0, 2.0, 1.0), 10), (Bounds::new(90.0, 50.0, 91.0, 51.0), 5)]);
        assert!(layer.pieces(1).unwrap().is_empty());
    }
}
