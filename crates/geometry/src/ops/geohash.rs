//! Geohashes: each character halves a box five times, by longitude and latitude in turn.

use crate::{Bounds, GeometryError, Result};

const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
const WORLD: Bounds = Bounds::new(-180.0, -90.0, 180.0, 90.0);
const POINT_CHARACTERS: usize = 20;
/// Beyond this a float has no digits left to halve.
const MAX_CHARACTERS: usize = 64;

/// The half of `cell` that the bit at `position` picks.
fn half(mut cell: Bounds, position: usize, upper: bool) -> Bounds {
    let middle = cell.centre();
    match (position.is_multiple_of(2), upper) {
        (true, true) => cell.min.x = middle.x,
        (true, false) => cell.max.x = middle.x,
        (false, true) => cell.min.y = middle.y,
        (false, false) => cell.max.y = middle.y,
    }
    cell
}

/// The geohash of the centre of `bounds`. By default, as in PostGIS, it is as long as `bounds` stays strictly
/// inside one half at each bisection of both axes.
pub fn encode(bounds: &Bounds, characters: Option<usize>) -> Result<String> {
    if !WORLD.covers(bounds) {
        let Bounds { min, max } = bounds;
        return Err(GeometryError::Argument(format!(
            "a geohash needs longitude and latitude, but got ({} {}, {} {})",
            min.x, min.y, max.x, max.y
        )));
    }
    let centre = bounds.centre();
    let mut cell = WORLD;
    let mut hash = String::new();
    for character in 0..characters.unwrap_or_else(|| fitting_length(bounds)).min(MAX_CHARACTERS) {
        let mut code = 0;
        for position in 5 * character..5 * (character + 1) {
            let upper =
                if position % 2 == 0 { centre.x >= cell.centre().x } else { centre.y >= cell.centre().y };
            cell = half(cell, position, upper);
            code = 2 * code + usize::from(upper);
        }
        hash.push(ALPHABET[code].into());
    }
    Ok(hash)
}

fn fitting_length(bounds: &Bounds) -> usize {
    if bounds.min == bounds.max {
        return POINT_CHARACTERS;
    }
    let mut cell = WORLD;
    for position in 0..5 * POINT_CHARACTERS {
        let along = |point: crate::Xy| if position % 2 == 0 { point.x } else { point.y };
        let above = along(bounds.min) > along(cell.centre());
        let below = along(bounds.max) < along(cell.centre());
        if !above && !below {
            return position / 2 * 2 / 5;
        }
        cell = half(cell, position, above);
    }
    POINT_CHARACTERS
}

/// The box that a geohash stands for.
pub fn decode(hash: &str) -> Result<Bounds> {
    hash.bytes().enumerate().try_fold(WORLD, |cell, (character, byte)| {
        let code = ALPHABET.iter().position(|known| *known == byte.to_ascii_lowercase());
        let code = code.ok_or_else(|| {
            GeometryError::Argument(format!(
                "'{hash}' is no geohash: it has a character outside 0-9 and b-z, or i, l or o"
            ))
        })?;
        Ok((0..5).fold(cell, |cell, bit| half(cell, 5 * character + bit, code >> (4 - bit) & 1 == 1)))
    })
}
