//! Buffers, and PostGIS's syntax for their style.

use super::*;

/// The points within `radius`, with `segments` segments for each quarter circle.
pub fn buffer(geometry: &Geometry, radius: f64, segments: i32) -> Result<Geometry> {
    styled_buffer(geometry, radius, &format!("quad_segs={segments}"))
}

/// The points within `radius`. `style` is a list such as `endcap=flat join=mitre`, which can also set
/// `quad_segs`, `mitre_limit` and `side`.
#[cfg_attr(not(feature = "geos"), allow(unused_variables, reason = "it only fails"))]
pub fn styled_buffer(geometry: &Geometry, radius: f64, style: &str) -> Result<Geometry> {
    #[cfg(feature = "geos")]
    {
        let style = style::parse(style)?;
        let radius = if style.is_right_side { -radius } else { radius };
        let parameters = style.parameters.build().map_err(bridge::failed)?;
        let buffer = bridge::to_geos(geometry)?.buffer_with_params(radius, &parameters);
        bridge::Output::take(buffer.map_err(bridge::failed)?, geometry.dims.z)
    }
    #[cfg(not(feature = "geos"))]
    Err(GeometryError::NeedsGeos("buffer".into()))
}

#[cfg(feature = "geos")]
mod style {
    use geos::{BufferParams, BufferParamsBuilder, CapStyle, JoinStyle};

    use crate::{GeometryError, Result};

    const MAX_SEGMENTS: f64 = 100_000.0;

    pub struct Style {
        pub parameters: BufferParamsBuilder,
        /// GEOS buffers the right side when the radius is negative.
        pub is_right_side: bool,
    }

    pub fn parse(style: &str) -> Result<Style> {
        let mut parameters = BufferParams::builder();
        let mut is_right_side = false;
        for option in style.split(' ').filter(|option| !option.is_empty()) {
            parameters = match option.split_once('=').filter(|(_, value)| !value.is_empty()) {
                Some(("endcap", "round")) => parameters.end_cap_style(CapStyle::Round),
                Some(("endcap", "flat" | "butt")) => parameters.end_cap_style(CapStyle::Flat),
                Some(("endcap", "square")) => parameters.end_cap_style(CapStyle::Square),
                Some(("join", "round")) => parameters.join_style(JoinStyle::Round),
                Some(("join", "mitre" | "miter")) => parameters.join_style(JoinStyle::Mitre),
                Some(("join", "bevel")) => parameters.join_style(JoinStyle::Bevel),
                Some(("mitre_limit" | "miter_limit", limit)) => {
                    parameters.mitre_limit(leading_number(limit, "+-.eE"))
                }
                Some(("quad_segs", count)) => parameters.quadrant_segments(segments(count)?),
                Some(("side", side @ ("both" | "left" | "right"))) => {
                    is_right_side ^= side == "right";
                    parameters.single_sided(side != "both")
                }
                _ => {
                    return Err(GeometryError::Argument(format!(
                        "'{option}' is not a buffer style: write endcap=round|flat|square, \
                         join=round|mitre|bevel, side=both|left|right, mitre_limit=N or quad_segs=N, \
                         with spaces between them"
                    )));
                }
            };
        }
        Ok(Style { parameters, is_right_side })
    }

    fn segments(text: &str) -> Result<i32> {
        let count = leading_number(text, "+-");
        if count > MAX_SEGMENTS {
            return Err(GeometryError::Argument(format!(
                "a quarter circle can have at most {MAX_SEGMENTS} segments, not {count}"
            )));
        }
        Ok(count as i32)
    }

    /// As in PostGIS, what follows the digits and `symbols` is ignored, and no number at all is 0.
    fn leading_number(text: &str, symbols: &str) -> f64 {
        let mut pieces = text.split(|c: char| !c.is_ascii_digit() && !symbols.contains(c));
        pieces.next().and_then(|number| number.parse().ok()).unwrap_or(0.0)
    }
}
