//! A random query, and what may be expected of it.

use crate::dice::Dice;
use crate::grammar::Generator;
use crate::shapes::Shapes;
use crate::tables::NAMES;

/// Whether a query can meet a value for which it has no result.
#[derive(Clone, Copy, PartialEq)]
pub enum Fallibility {
    /// Only by a rare overflow, which another plan may never compute.
    Accidental,
    /// In every plan or in none.
    Definite,
    /// In a row that a filter drops, so that either outcome is right.
    OrderDependent,
}

pub struct Query {
    /// With each spatial test between `«` and `»`.
    text: String,
    shapes: Shapes,
    pub fallibility: Fallibility,
}

impl Query {
    pub fn random(dice: &mut Dice, shapes: Shapes) -> Self {
        let (kind, tables, fallibility) = match dice.number(0..100) {
            0 => ("order dependent query", 1, Fallibility::OrderDependent),
            1..=4 => ("fallible query", 1, Fallibility::Definite),
            _ => ("query", dice.pick(&[1, 1, 1, 1, 1, 2, 2, 2, 2, 3]), Fallibility::Accidental),
        };
        let text = Generator::new(dice, shapes).generate(kind, &NAMES[..tables]);
        Self { text, shapes, fallibility }
    }

    pub fn sql(&self) -> String {
        self.text.replace('«', "(").replace('»', ")")
    }

    /// Whether PostGIS has all its functions, and answers rightly for its shapes.
    pub fn suits_postgis(&self) -> bool {
        let mentions = |words: [&str; 2]| words.iter().any(|word| self.text.contains(word));
        let reads_awkward_shapes = self.shapes == Shapes::Awkward && mentions(["geom", "ST_GeomFromText"]);
        !reads_awkward_shapes && !mentions(["ST_KNN", "ST_DWithinSphere"])
    }

    /// With each spatial test in a form that no rewrite sees, so that it is computed for every pair.
    pub fn without_spatial_operators(&self) -> String {
        self.text.replace('«', "(CAST((").replace('»', ") AS int) = 1)")
    }
}
