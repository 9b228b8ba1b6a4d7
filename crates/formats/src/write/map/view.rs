//! From coordinates to pixels.

use kelir_geometry::{Bounds, Vertex, Xy};

pub(super) type Pixel = (f32, f32);

const LONGER_SIDE: f64 = 1600.0;
const MIN_SIDE: f64 = 200.0;
const MARGIN: f64 = 24.0;

pub(super) struct View {
    centre: Xy,
    /// Pixels for each unit of x and of y.
    scale: Xy,
    size: Xy,
}

impl View {
    /// Degrees of longitude are drawn as long as they are in the middle of the map.
    pub fn of(extent: &Bounds, is_lon_lat: bool) -> Self {
        let extent = if extent.is_empty() { Bounds::new(0.0, 0.0, 0.0, 0.0) } else { *extent };
        let squeeze = if is_lon_lat { extent.centre().y.clamp(-80.0, 80.0).to_radians().cos() } else { 1.0 };
        let width = extent.width() * squeeze;
        let height = extent.height();
        let scale = Some((LONGER_SIDE - 2.0 * MARGIN) / width.max(height))
            .filter(|scale| scale.is_normal())
            .unwrap_or(1.0);
        let side = |length: f64| (length * scale + 2.0 * MARGIN).clamp(MIN_SIDE, LONGER_SIDE).round();
        Self {
            centre: extent.centre(),
            scale: Xy::new(scale * squeeze, scale),
            size: Xy::new(side(width), side(height)),
        }
    }

    pub fn size(&self) -> (u32, u32) {
        (self.size.x as u32, self.size.y as u32)
    }

    pub fn place(&self, at: Xy) -> Pixel {
        let x = (at.x - self.centre.x) * self.scale.x;
        let y = (self.centre.y - at.y) * self.scale.y;
        ((self.size.x / 2.0 + x) as f32, (self.size.y / 2.0 + y) as f32)
    }

    /// A path in pixels, without the vertices that are too close to the previous one to see. A tiny path keeps a
    /// length.
    pub fn trace(&self, path: &[Vertex]) -> Vec<Pixel> {
        let mut pixels: Vec<Pixel> =
            path.iter().map(|at| self.place(at.xy())).filter(|(x, y)| (x + y).is_finite()).collect();
        pixels.dedup_by(|next, last| (next.0 - last.0).abs().max((next.1 - last.1).abs()) < 0.4);
        if let [(x, y)] = pixels[..] {
            pixels.push((x + 0.8, y));
        }
        pixels
    }
}
