//! Every fast path against a plain oracle, on seeded shapes that touch, nearly touch and degenerate.

#[cfg(feature = "geos")]
mod against_geos;
mod by_cells;
mod clusters;
mod components;
mod encodings;
mod h3;
mod joins;
mod kmeans;
mod many_points;
mod nearest;
mod overlapping_parts;
mod shapes;
mod three_d;
mod tiles;
mod windows;
