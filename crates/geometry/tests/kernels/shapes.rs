//! Seeded geometries.

use kelir_geometry::{Body, Bounds, Geometry, Kind, Layer, Vertex, Xy};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

pub struct Shapes(pub StdRng);

pub fn layer(geometries: &[Option<Geometry>]) -> Layer {
    Layer::new(geometries.iter().map(|geometry| geometry.as_ref().map(Geometry::to_wkb)).collect::<Vec<_>>())
        .unwrap()
}

fn vertex(x: f64, y: f64) -> Vertex {
    Xy::new(x, y).into()
}

impl Shapes {
    pub fn seeded(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn corner(&mut self) -> Vertex {
        vertex(self.0.random_range(0..8) as f64 * 2.0, self.0.random_range(0..8) as f64 * 2.0)
    }

    /// Steps along the axes and diagonals, so that every crossing is an exact position.
    fn line(&mut self) -> Body {
        let mut line = vec![self.corner()];
        for _ in 0..self.0.random_range(1..5) {
            let (dx, dy) = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]
                [self.0.random_range(0..8)];
            let last = line[line.len() - 1];
            let length = self.0.random_range(1..4) as f64 * 2.0;
            line.push(vertex(last.x + f64::from(dx) * length, last.y + f64::from(dy) * length));
        }
        Body::Line(line)
    }

    fn diamond(&mut self, centre: Vertex, radius: f64) -> Vec<Vertex> {
        let mut ring: Vec<_> = [(1., 0.), (0., 1.), (-1., 0.), (0., -1.), (1., 0.)]
            .map(|(x, y)| vertex(centre.x + x * radius, centre.y + y * radius))
            .into();
        if self.0.random() {
            ring.reverse();
        }
        ring
    }

    /// A valid geometry on a small lattice, where most pairs touch.
    pub fn on_lattice(&mut self) -> Geometry {
        let at = self.corner();
        let size = self.0.random_range(1..4) as f64 * 2.0;
        let square = |half: f64| Bounds::at(at.xy()).expanded(half, half).ring().map(Vertex::from).to_vec();
        Geometry::flat(match self.0.random_range(0..10) {
            0 => Body::Point(Some(at)),
            1 => Body::Multi(Kind::MultiPoint, (0..3).map(|_| Body::Point(Some(self.corner()))).collect()),
            2 => self.line(),
            3 => Body::Multi(Kind::MultiLineString, vec![self.line(), self.line()]),
            4 => Body::Polygon(vec![square(size)]),
            5 => Body::Polygon(vec![self.diamond(at, size)]),
            6 => Body::Polygon(vec![square(size + 2.0), self.diamond(at, size)]),
            // A hole that touches its shell in the middle of an edge.
            7 => Body::Polygon(vec![square(size + 2.0), self.diamond(vertex(at.x + 2.0, at.y), size)]),
            // Two parts that touch at a point.
            8 => {
                let beside = self.diamond(vertex(at.x + size + 2.0, at.y), 2.0);
                Body::Multi(
                    Kind::MultiPolygon,
                    vec![Body::Polygon(vec![square(size)]), Body::Polygon(vec![beside])],
                )
            }
            _ => Body::Line(self.diamond(at, size)),
        })
    }

    /// As [`Shapes::on_lattice`], with now and then a NULL or an empty geometry.
    pub fn column(&mut self, rows: usize) -> Vec<Option<Geometry>> {
        let one = |_| match self.0.random_range(0..20) {
            0 => None,
            1 => Some(Geometry::flat(Body::empty([Kind::Point, Kind::Polygon][self.0.random_range(0..2)]))),
            _ => Some(self.on_lattice()),
        };
        (0..rows).map(one).collect()
    }

    /// A jagged polygon with a hole, at coordinates that no float holds exactly.
    pub fn star(&mut self, centre: Xy, radius: f64, vertices: usize) -> Geometry {
        let mut ring = |least: f64, most: f64| {
            let spike = |i| {
                let angle = std::f64::consts::TAU * i as f64 / vertices as f64;
                let reach = radius * self.0.random_range(least..most);
                vertex(centre.x + reach * angle.cos(), centre.y + reach * angle.sin())
            };
            let mut ring: Vec<_> = (0..vertices).map(spike).collect();
            ring.push(ring[0]);
            ring
        };
        Geometry::flat(Body::Polygon(vec![ring(0.6, 1.0), ring(0.1, 0.25)]))
    }

    pub fn point_in(&mut self, bounds: &Bounds) -> Xy {
        Xy::new(
            self.0.random_range(bounds.min.x..=bounds.max.x),
            self.0.random_range(bounds.min.y..=bounds.max.y),
        )
    }
}
