//! A collection whose members lie far apart, as a few boxes in place of one that is mostly empty.

use crate::encoding::wkb::{self, Event};
use crate::{Bounds, Layer, Result};

const MOST_CUTS_DEEP: u32 = 4;

/// A cut must leave at most this share of the area, to repay a second entry in an index.
const WORTHWHILE: f64 = 0.7;

/// Smaller geometries are tested about as quickly as their pieces are told apart.
const LEAST_BYTES: usize = 256;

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
    /// Boxes that hold all of a row between them; none if its own box does about as well.
    pub(crate) fn pieces(&self, row: usize) -> Result<Vec<Piece>> {
        let Some(value) = self.wkb(row).filter(|value| value.len() >= LEAST_BYTES && wkb::has_members(value))
        else {
            return Ok(Vec::new());
        };
        let (mut paths, mut pieces) = (Vec::new(), Vec::new());
        wkb::walk(value, |event| {
            if let Event::Path(path) = event {
                paths.push(Piece { bounds: path.bounds(), vertices: path.xy().len() });
            }
        })?;
        cut(&mut paths, MOST_CUTS_DEEP, &mut pieces);
        Ok(if pieces.len() > 1 { pieces } else { Vec::new() })
    }
}

/// The ends of a piece along one axis.
type Side = fn(&Piece) -> (f64, f64);

/// Cuts at the widest gap along either axis, again and again.
fn cut(paths: &mut [Piece], depth: u32, pieces: &mut Vec<Piece>) {
    let whole = Piece::of_all(paths);
    let sides: [Side; 2] =
        [|one| (one.bounds.min.x, one.bounds.max.x), |one| (one.bounds.min.y, one.bounds.max.y)];
    for side in sides.into_iter().filter(|_| depth > 0) {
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
        if Piece::of_all(low).area() + Piece::of_all(high).area() < WORTHWHILE * whole.area() {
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
