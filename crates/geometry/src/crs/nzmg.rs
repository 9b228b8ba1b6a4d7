//! The New Zealand Map Grid, EPSG:27200, which neither projection library has.
//!
//! It is a complex polynomial in the isometric latitude and the longitude. The constants are those of the
//! Department of Lands and Survey's Technical Circular 1973/32.

use std::ops::{Add, Mul};

use crate::Xy;

const ORIGIN: Xy = Xy { x: 173.0, y: -41.0 };
const FALSE_ORIGIN: Xy = Xy { x: 2_510_000.0, y: 6_023_150.0 };
const RADIUS: f64 = 6_378_388.0;

/// The series take the latitude in units of 100,000 seconds of arc.
const UNITS_PER_DEGREE: f64 = 0.036;

const ISOMETRIC_LATITUDE: [f64; 10] = [
    0.6399175073,
    -0.1358797613,
    0.063294409,
    -0.02526853,
    0.0117879,
    -0.0055161,
    0.0026906,
    -0.001333,
    0.00067,
    -0.00034,
];

const MAPPING: [Complex; 6] = [
    Complex(0.7557853228, 0.0),
    Complex(0.249204646, 0.003371507),
    Complex(-0.001541739, 0.041058560),
    Complex(-0.10162907, 0.01727609),
    Complex(-0.26623489, -0.36249218),
    Complex(-0.6870983, -1.1651967),
];

/// Each step gains about a digit within the country.
const MAX_STEPS: usize = 60;

#[derive(Clone, Copy)]
struct Complex(f64, f64);

impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Mul for Complex {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}

/// From degrees on the datum of 1949 to metres.
pub(super) fn project(at: Xy) -> Xy {
    let north = (at.y - ORIGIN.y) * UNITS_PER_DEGREE;
    let latitude = ISOMETRIC_LATITUDE.iter().rev().fold(0.0, |sum, term| (sum + term) * north);
    let east = (at.x - ORIGIN.x + 180.0).rem_euclid(360.0) - 180.0;
    let place = Complex(latitude, east.to_radians());
    let Complex(y, x) = MAPPING.iter().rev().fold(Complex(0.0, 0.0), |sum, term| (sum + *term) * place);
    Xy::new(FALSE_ORIGIN.x + RADIUS * x, FALSE_ORIGIN.y + RADIUS * y)
}

/// The inverse, by correcting a guess with the scale at the origin. `None` far from the country.
pub(super) fn unproject(wanted: Xy) -> Option<Xy> {
    let scale = RADIUS * MAPPING[0].0;
    let mut guess = ORIGIN;
    for _ in 0..MAX_STEPS {
        let reached = project(guess);
        let miss = Xy::new(wanted.x - reached.x, wanted.y - reached.y);
        if miss.x.hypot(miss.y) < 1e-7 {
            return Some(guess);
        }
        guess.x += (miss.x / scale).to_degrees();
        guess.y += miss.y / (scale * ISOMETRIC_LATITUDE[0] * UNITS_PER_DEGREE);
    }
    None
}
