//! Overlay, buffer, validity and the other operations that are delegated to GEOS. Without the `geos` feature
//! each one is an error.
//!
//! Z and M are treated as in PostGIS: a result never has M, and has Z if an argument had it and GEOS kept it.

#[cfg(feature = "geos")]
use geos::Geom;

use crate::ops::mixed_dims;
use crate::{Body, Geometry, GeometryError, Kind, Result};

/// Whether this build has GEOS.
pub const AVAILABLE: bool = cfg!(feature = "geos");

/// Declares functions that convert their geometry arguments to GEOS, call it, and convert the result back.
macro_rules! with_geos {
    ($($(#[$doc:meta])* fn $name:ident($($input:ident),*; $($extra:ident: $type:ty),*) -> $output:ty = $call:expr;)*) => {$(
        $(#[$doc])*
        #[cfg_attr(not(feature = "geos"), allow(unused_variables, reason = "it only fails"))]
        pub fn $name($($input: &Geometry,)* $($extra: $type),*) -> Result<$output> {
            #[cfg(feature = "geos")]
            {
                let may_have_z = [$($input.dims.z),*].contains(&true);
                $(let $input = bridge::to_geos($input)?;)*
                bridge::Output::take($call.map_err(bridge::failed)?, may_have_z)
            }
            #[cfg(not(feature = "geos"))]
            Err(GeometryError::NeedsGeos(stringify!($name).replace('_', " ")))
        }
    )*};
}

pub mod lines;

with_geos! {
    /// The points in both.
    fn intersection(a, b;) -> Geometry = a.intersection(&b);
    /// The points in either.
    fn union(a, b;) -> Geometry = a.union(&b);
    /// The points in the first and not in the second.
    fn difference(a, b;) -> Geometry = a.difference(&b);
    /// The points in exactly one.
    fn symmetric_difference(a, b;) -> Geometry = a.sym_difference(&b);
    /// The union of its parts.
    fn unary_union(a;) -> Geometry = a.unary_union();
    /// A valid geometry with the same vertices.
    fn make_valid(a;) -> Geometry = a.make_valid();
    /// Whether it is valid by the OGC's rules.
    fn is_valid(a;) -> bool = a.is_valid();
    /// `Valid Geometry`, or what is wrong and where.
    fn validity_reason(a;) -> String = a.is_valid_reason();
    /// Whether the geometry has no self-intersection.
    fn is_simple(a;) -> bool = a.is_simple();
    /// A point that is guaranteed to lie on the geometry.
    fn point_on_surface(a;) -> Geometry = a.point_on_surface();
    /// A simplification that keeps it valid.
    fn simplify_keeping_topology(a; tolerance: f64) -> Geometry = a.topology_preserve_simplify(tolerance);
    /// The greatest distance from a vertex of either geometry to the other geometry.
    fn hausdorff_distance(a, b;) -> f64 = a.hausdorff_distance(&b);
}

mod buffers;
mod constructions;
#[cfg(feature = "geos")]
mod ffi;
mod precision;
mod random_points;
mod subdivide;
mod wrap;

pub use self::buffers::{buffer, styled_buffer};
pub use self::constructions::*;
pub use self::precision::*;
pub use self::random_points::random_points;
pub use self::subdivide::subdivide;
pub use self::wrap::wrap_x;

/// The union of all `parts`; `None` if there are none. Those that are not empty must have the same ordinates.
pub fn union_all(mut parts: Vec<Geometry>) -> Result<Option<Geometry>> {
    let highest_kind = parts.iter().map(|part| part.body.kind()).max_by_key(|kind| *kind as u8);
    parts.retain(|part| !part.body.is_empty());
    let Some(dims) = parts.first().map(|part| part.dims) else {
        return Ok(highest_kind.map(|kind| Geometry::flat(Body::empty(kind))));
    };
    if parts.iter().any(|part| part.dims != dims) {
        return mixed_dims();
    }
    let body = Body::Multi(Kind::GeometryCollection, parts.into_iter().map(|part| part.body).collect());
    unary_union(&Geometry { dims, body }).map(Some)
}

#[cfg(feature = "geos")]
mod bridge {
    use geos::{CoordDimensions, GeometryTypes, WKBWriter};

    use super::*;
    use crate::Dims;

    pub fn failed(error: geos::Error) -> GeometryError {
        GeometryError::Geos(error.to_string())
    }

    pub fn to_geos(geometry: &Geometry) -> Result<geos::Geometry> {
        // GEOS derives the Z of an empty result from the number of ordinates, so these lose theirs as in PostGIS.
        let is_flat = geometry.body.is_empty() || (!geometry.dims.z && geometry.body.dimension() == 0);
        let dims = if is_flat { Dims::default() } else { geometry.dims };
        let mut body = geometry.body.clone();
        repeat_single_vertices(&mut body);
        geos::Geometry::new_from_wkb(&Geometry { dims, body }.to_wkb()).map_err(failed)
    }

    /// GEOS cannot hold a line of one vertex.
    fn repeat_single_vertices(body: &mut Body) {
        match body {
            Body::Line(line) if line.len() == 1 => line.push(line[0]),
            Body::Multi(_, members) => members.iter_mut().for_each(repeat_single_vertices),
            _ => {}
        }
    }

    /// Reads member by member, because in GEOS only some members of a collection may have Z.
    fn from_geos(geometry: &impl Geom, writer: &mut WKBWriter) -> Result<Geometry> {
        let kind = match geometry.geometry_type().map_err(failed)? {
            GeometryTypes::MultiPoint => Kind::MultiPoint,
            GeometryTypes::MultiLineString => Kind::MultiLineString,
            GeometryTypes::MultiPolygon => Kind::MultiPolygon,
            GeometryTypes::GeometryCollection => Kind::GeometryCollection,
            _ => return Geometry::from_wkb(&writer.write_wkb(geometry).map_err(failed)?),
        };
        let mut has_z = None;
        let mut members = Vec::new();
        for i in 0..geometry.get_num_geometries().map_err(failed)? {
            let member = from_geos(&geometry.get_geometry_n(i).map_err(failed)?, writer)?;
            if !member.body.is_empty() && *has_z.get_or_insert(member.dims.z) != member.dims.z {
                return mixed_dims();
            }
            members.push(member.body);
        }
        Ok(Geometry { dims: Dims { z: has_z == Some(true), m: false }, body: Body::Multi(kind, members) })
    }

    pub trait Output<T> {
        fn take(self, may_have_z: bool) -> Result<T>;
    }

    impl<T> Output<T> for T {
        fn take(self, _: bool) -> Result<T> {
            Ok(self)
        }
    }

    impl Output<Geometry> for geos::Geometry {
        fn take(self, may_have_z: bool) -> Result<Geometry> {
            let mut writer = WKBWriter::new().map_err(failed)?;
            writer.set_output_dimension(if may_have_z {
                CoordDimensions::ThreeD
            } else {
                CoordDimensions::TwoD
            });
            let Geometry { dims, body } = from_geos(&self, &mut writer)?;
            Ok(Geometry { dims: Dims { m: false, ..dims }, body })
        }
    }
}
