//! Calls of GEOS's C API that the `geos` crate does not wrap.
//!
//! That crate keeps its pointers private, so geometries cross to a context of our own, and back, as WKB.

#![allow(unsafe_code, reason = "GEOS has these functions only in its C API")]

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use geos::sys::{self, GEOSContextHandle_t, GEOSGeometry};
use geos::{CoordDimensions, Error, GResult, Geom, Geometry, WKBWriter};

use crate::Xy;

thread_local! {
    static LAST_ERROR: RefCell<String> = const { RefCell::new(String::new()) };
}

unsafe extern "C" fn keep_error(message: *const c_char, _: *mut c_void) {
    // SAFETY: GEOS passes a terminated string, which lives until this returns.
    let message = unsafe { CStr::from_ptr(message) };
    LAST_ERROR.set(message.to_string_lossy().into_owned());
}

fn last_error() -> Error {
    Error::GenericError(LAST_ERROR.take())
}

struct Context(GEOSContextHandle_t);

/// A geometry that is not null, and that is freed before its context.
struct Owned<'a> {
    context: &'a Context,
    pointer: *mut GEOSGeometry,
}

impl Context {
    fn new() -> Self {
        // SAFETY: a new context is never null, and the handler does not read its user data.
        unsafe {
            let handle = sys::GEOS_init_r();
            sys::GEOSContext_setErrorMessageHandler_r(handle, Some(keep_error), null_mut());
            Self(handle)
        }
    }

    /// Takes over a geometry that GEOS has just returned. Null means that the call failed.
    fn own(&self, pointer: *mut GEOSGeometry) -> GResult<Owned<'_>> {
        if pointer.is_null() { Err(last_error()) } else { Ok(Owned { context: self, pointer }) }
    }

    /// Takes over a string that GEOS has just returned.
    fn own_text(&self, pointer: *mut c_char) -> GResult<String> {
        if pointer.is_null() {
            return Err(last_error());
        }
        // SAFETY: the string is terminated, and is copied before it is freed.
        unsafe {
            let text = CStr::from_ptr(pointer).to_string_lossy().into_owned();
            sys::GEOSFree_r(self.0, pointer.cast());
            Ok(text)
        }
    }

    fn import(&self, geometry: &Geometry) -> GResult<Owned<'_>> {
        let mut writer = WKBWriter::new()?;
        writer.set_output_dimension(CoordDimensions::ThreeD);
        let wkb = writer.write_wkb(geometry)?;
        // SAFETY: the pointer and the length are those of one buffer.
        self.own(unsafe { sys::GEOSGeomFromWKB_buf_r(self.0, wkb.as_ptr(), wkb.len()) })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every geometry of this context borrowed it, and so is gone.
        unsafe { sys::GEOS_finish_r(self.0) }
    }
}

impl Owned<'_> {
    fn export(&self) -> GResult<Geometry> {
        let handle = self.context.0;
        let mut size = 0;
        // SAFETY: the writer and the buffer are checked, used and freed here. The buffer has `size` bytes.
        unsafe {
            let writer = sys::GEOSWKBWriter_create_r(handle);
            if writer.is_null() {
                return Err(last_error());
            }
            sys::GEOSWKBWriter_setOutputDimension_r(handle, writer, 3);
            let wkb = sys::GEOSWKBWriter_write_r(handle, writer, self.pointer, &mut size);
            sys::GEOSWKBWriter_destroy_r(handle, writer);
            if wkb.is_null() {
                return Err(last_error());
            }
            let geometry = Geometry::new_from_wkb(std::slice::from_raw_parts(wkb, size));
            sys::GEOSFree_r(handle, wkb.cast());
            geometry
        }
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else owns the geometry.
        unsafe { sys::GEOSGeom_destroy_r(self.context.0, self.pointer) }
    }
}

/// The new geometry that `call` makes, given a live context and a geometry of it.
fn derived(
    geometry: &Geometry,
    call: impl FnOnce(GEOSContextHandle_t, *mut GEOSGeometry) -> *mut GEOSGeometry,
) -> GResult<Geometry> {
    let context = Context::new();
    let input = context.import(geometry)?;
    let output = context.own(call(context.0, input.pointer))?;
    output.export()
}

pub fn concave_hull_of_polygons(polygons: &Geometry, ratio: f64, allow_holes: bool) -> GResult<Geometry> {
    derived(polygons, |handle, input| {
        // SAFETY: `derived` passes live pointers.
        unsafe { sys::GEOSConcaveHullOfPolygons_r(handle, input, ratio, 0, allow_holes.into()) }
    })
}

pub fn polygon_hull(polygons: &Geometry, fraction: f64, is_outer: bool) -> GResult<Geometry> {
    derived(polygons, |handle, input| {
        // SAFETY: `derived` passes live pointers.
        unsafe { sys::GEOSPolygonHullSimplify_r(handle, input, is_outer.into(), fraction) }
    })
}

pub fn constrained_delaunay(polygons: &Geometry) -> GResult<Geometry> {
    derived(polygons, |handle, input| {
        // SAFETY: `derived` passes live pointers.
        unsafe { sys::GEOSConstrainedDelaunayTriangulation_r(handle, input) }
    })
}

pub fn simplify_coverage(coverage: &Geometry, tolerance: f64, keep_boundary: bool) -> GResult<Geometry> {
    derived(coverage, |handle, input| {
        // SAFETY: `derived` passes live pointers.
        unsafe { sys::GEOSCoverageSimplifyVW_r(handle, input, tolerance, keep_boundary.into()) }
    })
}

pub fn invalid_coverage_edges(coverage: &Geometry, gap_width: f64) -> GResult<Geometry> {
    derived(coverage, |handle, input| {
        let mut edges = null_mut();
        // SAFETY: `derived` passes live pointers. On failure, `edges` stays null.
        unsafe { sys::GEOSCoverageIsValid_r(handle, input, gap_width, &mut edges) };
        edges
    })
}

/// A negative width or distance leaves GEOS's default.
pub fn clean_coverage(
    coverage: &Geometry,
    gap_width: f64,
    snapping: f64,
    strategy: i32,
) -> GResult<Geometry> {
    derived(coverage, |handle, input| {
        // SAFETY: `derived` passes live pointers, and the parameters are checked, used and freed here.
        unsafe {
            let parameters = sys::GEOSCoverageCleanParams_create_r(handle);
            if parameters.is_null() {
                return null_mut();
            }
            if gap_width >= 0.0 {
                sys::GEOSCoverageCleanParams_setGapMaximumWidth_r(handle, parameters, gap_width);
            }
            if snapping >= 0.0 {
                sys::GEOSCoverageCleanParams_setSnappingDistance_r(handle, parameters, snapping);
            }
            sys::GEOSCoverageCleanParams_setOverlapMergeStrategy_r(handle, parameters, strategy);
            let cleaned = sys::GEOSCoverageCleanWithParams_r(handle, input, parameters);
            sys::GEOSCoverageCleanParams_destroy_r(handle, parameters);
            cleaned
        }
    })
}

pub fn largest_empty_circle(obstacles: &Geometry, boundary: &Geometry, tolerance: f64) -> GResult<Geometry> {
    let context = Context::new();
    let obstacles = context.import(obstacles)?;
    let boundary = context.import(boundary)?;
    // SAFETY: the context and both geometries are live.
    let line =
        unsafe { sys::GEOSLargestEmptyCircle_r(context.0, obstacles.pointer, boundary.pointer, tolerance) };
    let line = context.own(line)?;
    line.export()
}

pub fn relate(a: &Geometry, b: &Geometry, rule: i32) -> GResult<String> {
    let context = Context::new();
    let a = context.import(a)?;
    let b = context.import(b)?;
    // SAFETY: the context and both geometries are live.
    let matrix = unsafe { sys::GEOSRelateBoundaryNodeRule_r(context.0, a.pointer, b.pointer, rule) };
    context.own_text(matrix)
}

pub fn validity_error(geometry: &Geometry, flags: i32) -> GResult<Option<(String, Xy)>> {
    let context = Context::new();
    let input = context.import(geometry)?;
    let mut reason = null_mut();
    let mut location = null_mut();
    // SAFETY: the context and the geometry are live. On failure, both results stay null.
    let status =
        unsafe { sys::GEOSisValidDetail_r(context.0, input.pointer, flags, &mut reason, &mut location) };
    if status == 1 {
        return Ok(None);
    }
    let reason = context.own_text(reason)?;
    let location = context.own(location)?.export()?;
    Ok(Some((reason, Xy::new(location.get_x()?, location.get_y()?))))
}
