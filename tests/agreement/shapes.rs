//! Valid geometries as WKT, on a small lattice where most pairs touch and each crossing is an exact position.

use crate::dice::Dice;

type Xy = (i32, i32);

pub const EMPTIES: [&str; 7] = [
    "POINT EMPTY",
    "LINESTRING EMPTY",
    "POLYGON EMPTY",
    "MULTIPOINT EMPTY",
    "MULTILINESTRING EMPTY",
    "MULTIPOLYGON EMPTY",
    "GEOMETRYCOLLECTION EMPTY",
];

fn listed(vertices: &[Xy]) -> String {
    format!("({})", vertices.iter().map(|(x, y)| format!("{x} {y}")).collect::<Vec<_>>().join(","))
}

fn corner(dice: &mut Dice) -> Xy {
    (2 * dice.number(-3..4), 2 * dice.number(-3..4))
}

fn line(dice: &mut Dice) -> String {
    let mut vertices = vec![corner(dice)];
    for _ in 0..dice.number(1..4) {
        let (dx, dy) = dice.pick(&[(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]);
        let (x, y) = vertices[vertices.len() - 1];
        let length = 2 * dice.number(1..4);
        vertices.push((x + dx * length, y + dy * length));
    }
    listed(&vertices)
}

fn ring((x, y): Xy, size: i32, corners: [Xy; 4]) -> String {
    listed(&[0, 1, 2, 3, 0].map(|i| (x + corners[i].0 * size, y + corners[i].1 * size)))
}

fn square(centre: Xy, size: i32) -> String {
    ring(centre, size, [(-1, -1), (1, -1), (1, 1), (-1, 1)])
}

fn diamond(centre: Xy, size: i32) -> String {
    ring(centre, size, [(1, 0), (0, -1), (-1, 0), (0, 1)])
}

pub fn point(dice: &mut Dice) -> String {
    format!("POINT{}", listed(&[corner(dice)]))
}

/// Which geometries a set of tables and its queries have.
#[derive(Clone, Copy, PartialEq)]
pub enum Shapes {
    /// Those for which every PostGIS answers rightly.
    Ordinary,
    /// Also collections, empty members, and rings that touch between two vertices.
    Awkward,
}

impl Shapes {
    /// Collections may nest, overlap and hold empty members.
    pub fn any(self, dice: &mut Dice) -> String {
        if self == Self::Awkward && dice.one_in(6) {
            return format!("GEOMETRYCOLLECTION({})", dice.several(1..4, |dice| self.any(dice)).join(","));
        }
        self.simple(dice)
    }

    pub fn simple(self, dice: &mut Dice) -> String {
        match dice.number(0..12) {
            0..=2 => point(dice),
            3 | 4 => format!("LINESTRING{}", line(dice)),
            5..=7 => self.polygon(dice),
            8 => {
                let points = dice.several(1..4, |dice| listed(&[corner(dice)]));
                format!("MULTIPOINT({})", self.members(dice, points))
            }
            9 => {
                let lines = dice.several(1..3, line);
                format!("MULTILINESTRING({})", self.members(dice, lines))
            }
            10 => {
                let at = corner(dice);
                let rings = [self.touched_square(dice, at, 2), diamond((at.0 + 4, at.1), 2)];
                format!("MULTIPOLYGON({})", self.members(dice, rings.map(|ring| format!("({ring})")).into()))
            }
            _ => dice.pick(&EMPTIES).to_owned(),
        }
    }

    pub fn polygon(self, dice: &mut Dice) -> String {
        let at = corner(dice);
        let size = 2 * dice.number(1..3);
        match dice.number(0..4) {
            0 | 1 => format!("POLYGON({})", square(at, size)),
            2 => format!("POLYGON({})", diamond(at, size)),
            _ => format!(
                "POLYGON({},{})",
                self.touched_square(dice, at, size + 2),
                diamond((at.0 + 2 * dice.number(0..2), at.1), size)
            ),
        }
    }

    /// With a vertex where another ring may touch it, which an awkward one may lack.
    fn touched_square(self, dice: &mut Dice, (x, y): Xy, size: i32) -> String {
        if self == Self::Awkward && dice.one_in(2) {
            return square((x, y), size);
        }
        listed(
            &[(-1, -1), (1, -1), (1, 0), (1, 1), (-1, 1), (-1, -1)]
                .map(|(dx, dy)| (x + dx * size, y + dy * size)),
        )
    }

    /// The members of a multi-geometry. An awkward one at times has an empty one among them.
    fn members(self, dice: &mut Dice, mut members: Vec<String>) -> String {
        if self == Self::Awkward && dice.one_in(4) {
            let position = dice.number(0..members.len() as i32 + 1);
            members.insert(position as usize, "EMPTY".into());
        }
        members.join(",")
    }
}

/// A place on the globe, often by a pole or the antimeridian.
pub fn place(dice: &mut Dice) -> String {
    let (x, y) = dice.pick(&[(0, 0), (0, 0), (179, 10), (-180, 10), (40, 89), (-140, 89), (10, -90)]);
    let [x, y] = [x, y].map(|degrees| f64::from(degrees) + f64::from(dice.number(0..11)) / 10.0);
    if dice.one_in(20) { EMPTIES[0].to_owned() } else { format!("POINT({x} {y})") }
}
