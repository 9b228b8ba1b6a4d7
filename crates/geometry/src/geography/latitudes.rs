//! The auxiliary latitudes of WGS 84, by which a projection of the sphere becomes one of the ellipsoid.
//!
//! Each conversion adds a series in sin(2φ), sin(4φ) and so on. The coefficients are those of Karney, "On auxiliary
//! latitudes" (2023), evaluated for WGS 84. They are accurate to the last digits of an `f64`.

/// From the geodetic latitude to the conformal one, which preserves angles.
pub(super) const TO_CONFORMAL: Series = Series(&[
    -3.35655461979743e-3,
    4.694573027163e-6,
    -8.1944975472e-9,
    1.55799668e-11,
    -3.103292e-14,
    6.3891e-17,
]);
/// From the conformal latitude to the geodetic one.
pub(super) const FROM_CONFORMAL: Series = Series(&[
    3.35655146913283e-3,
    6.571873198628e-6,
    1.7646404113e-8,
    5.38775378e-11,
    1.764007e-13,
    6.0561e-16,
]);
/// From the conformal latitude to the rectifying one, which preserves distances along a meridian.
pub(super) const TO_RECTIFYING: Series = Series(&[
    8.3773182062447e-4,
    7.608527773572e-7,
    1.1976455033e-9,
    2.42917061e-12,
    5.711758e-15,
    1.4911e-17,
]);
/// From the rectifying latitude to the conformal one.
pub(super) const FROM_RECTIFYING: Series = Series(&[
    -8.37732164057949e-4,
    -5.90587015222e-8,
    -1.6734826653e-10,
    -2.16479804e-13,
    -3.787978e-16,
    -7.2487e-19,
]);
/// From the geodetic latitude to the authalic one, which preserves areas.
pub(super) const TO_AUTHALIC: Series =
    Series(&[-2.23920983867864e-3, 2.130860651326e-6, -2.5592576876e-9, 3.37019839e-12, -4.666572e-15]);
/// From the authalic latitude to the geodetic one.
pub(super) const FROM_AUTHALIC: Series =
    Series(&[2.23920899635416e-3, 2.883197804852e-6, 5.086220758e-9, 1.02018641e-11, 2.192888e-14]);

/// The coefficients of a conversion between two latitudes in radians.
pub(super) struct Series(&'static [f64]);

impl Series {
    pub fn convert(&self, latitude: f64) -> f64 {
        self.convert_complex(latitude, 0.0).0
    }

    /// The conversion of a complex latitude, by Clenshaw's summation. It gives the transverse Mercator projection.
    pub fn convert_complex(&self, real: f64, imaginary: f64) -> (f64, f64) {
        let multiply = |a: (f64, f64), b: (f64, f64)| (a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0);
        let (sin, cos) = (2.0 * real).sin_cos();
        let sinh = (2.0 * imaginary).sinh();
        let cosh = (1.0 + sinh * sinh).sqrt();
        let mut current = (0.0, 0.0);
        let mut previous = (0.0, 0.0);
        for coefficient in self.0.iter().rev() {
            let product = multiply((2.0 * cos * cosh, -2.0 * sin * sinh), current);
            let next = (product.0 - previous.0 + coefficient, product.1 - previous.1);
            previous = current;
            current = next;
        }
        let sum = multiply((sin * cosh, cos * sinh), current);
        (real + sum.0, imaginary + sum.1)
    }
}
