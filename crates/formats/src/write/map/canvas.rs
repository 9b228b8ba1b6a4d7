//! The same figures as PNG or as SVG.

use kelir_core::{Error, Result};
use tiny_skia::{Color, FillRule, LineJoin, Paint, PathBuilder, Pixmap, Transform};

use super::view::Pixel;
use crate::Format;

/// Red, green, blue and opacity.
pub(super) type Colour = [u8; 4];

pub(super) struct Stroke {
    pub colour: Colour,
    pub width: f32,
}

/// Its paths are closed if it is filled.
pub(super) struct Figure {
    pub paths: Vec<Vec<Pixel>>,
    pub fill: Option<Colour>,
    pub stroke: Option<Stroke>,
}

impl Figure {
    /// A line of next to no length, whose round ends make the dot.
    pub fn dot((x, y): Pixel, radius: f32, colour: Colour) -> Self {
        Self {
            paths: vec![vec![(x, y), (x + 0.1, y)]],
            fill: None,
            stroke: Some(Stroke { colour, width: 2.0 * radius }),
        }
    }

    fn to_svg(&self) -> String {
        let paint = |name: &str, [red, green, blue, opacity]: Colour| {
            format!(
                r##" {name}="#{red:02x}{green:02x}{blue:02x}" {name}-opacity="{:.2}""##,
                f32::from(opacity) / 255.0
            )
        };
        let path = |path: &Vec<Pixel>| {
            let points: Vec<_> = path
                .iter()
                .map(|(x, y)| format!("{} {}", (x * 10.0).round() / 10.0, (y * 10.0).round() / 10.0))
                .collect();
            format!("M{}{}", points.join(" "), if self.fill.is_some() { "Z" } else { "" })
        };
        let fill = self.fill.map(|colour| paint("fill", colour)).unwrap_or_default();
        let stroke = self
            .stroke
            .as_ref()
            .map(|stroke| format!(r#"{} stroke-width="{}""#, paint("stroke", stroke.colour), stroke.width));
        let paths: String = self.paths.iter().filter(|path| !path.is_empty()).map(path).collect();
        format!("<path{fill}{} d=\"{paths}\"/>\n", stroke.unwrap_or_default())
    }

    fn paint(&self, pixmap: &mut Pixmap) {
        let mut builder = PathBuilder::new();
        for (first, rest) in self.paths.iter().filter_map(|path| path.split_first()) {
            builder.move_to(first.0, first.1);
            rest.iter().for_each(|(x, y)| builder.line_to(*x, *y));
            self.fill.inspect(|_| builder.close());
        }
        let Some(path) = builder.finish() else { return };
        let paint = |[red, green, blue, opacity]: Colour| {
            let mut paint = Paint::default();
            paint.set_color_rgba8(red, green, blue, opacity);
            paint
        };
        if let Some(colour) = self.fill {
            pixmap.fill_path(&path, &paint(colour), FillRule::EvenOdd, Transform::identity(), None);
        }
        if let Some(Stroke { colour, width }) = self.stroke {
            let stroke = tiny_skia::Stroke {
                width,
                line_cap: tiny_skia::LineCap::Round,
                line_join: LineJoin::Round,
                ..Default::default()
            };
            pixmap.stroke_path(&path, &paint(colour), &stroke, Transform::identity(), None);
        }
    }
}

pub(super) enum Canvas {
    Png(Pixmap),
    Svg(String),
}

impl Canvas {
    pub fn new(format: Format, (width, height): (u32, u32), title: &str) -> Result<Self> {
        if format == Format::Svg {
            return Ok(Canvas::Svg(format!(
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
                 fill=\"none\" fill-rule=\"evenodd\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n\
                 <title>{title}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
            )));
        }
        let mut pixmap = Pixmap::new(width, height).ok_or_else(|| Error::internal("a map has no size"))?;
        pixmap.fill(Color::WHITE);
        Ok(Canvas::Png(pixmap))
    }

    pub fn draw(&mut self, figure: &Figure) {
        match self {
            _ if figure.paths.iter().all(Vec::is_empty) => {}
            Canvas::Png(pixmap) => figure.paint(pixmap),
            Canvas::Svg(text) => text.push_str(&figure.to_svg()),
        }
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        match self {
            Canvas::Png(pixmap) => pixmap.encode_png().map_err(Error::internal),
            Canvas::Svg(text) => Ok((text + "</svg>\n").into_bytes()),
        }
    }
}
