//! A position as degrees, minutes and seconds, by a template such as `D°M'S.SSS"C`.
//!
//! A run of `D`, `M` or `S` is a number: the letters before its point give the least width, and those after it the
//! decimals. `C` is the compass direction. Without one, southern and western degrees are negative.

use crate::error::refuse;
use crate::{Result, Xy};

const DEFAULT_TEMPLATE: &str = "D°M'S.SSS\"C";
const MAX_TEMPLATE_BYTES: usize = 1024;

#[derive(Clone, Copy)]
enum Piece {
    Literal(char),
    Compass,
    Number { unit: char, width: usize, decimals: usize },
}

struct Template(Vec<Piece>);

/// Writes the latitude and then the longitude of `point`, each by `template`. An empty one is the default.
pub fn write(point: Xy, template: &str) -> Result<String> {
    if !point.x.is_finite() || !point.y.is_finite() {
        return refuse("the coordinates must be finite");
    }
    let template = Template::parse(if template.is_empty() { DEFAULT_TEMPLATE } else { template })?;
    let point = normalized(point);
    Ok(format!("{} {}", template.format(point.y, ['N', 'S']), template.format(point.x, ['E', 'W'])))
}

/// The same place with a latitude within ±90 and a longitude within ±180.
fn normalized(point: Xy) -> Xy {
    let wrapped = |angle: f64, limit: f64| {
        let angle = angle % 360.0;
        if angle.abs() > limit { angle - 360f64.copysign(angle) } else { angle }
    };
    let latitude = wrapped(point.y, 270.0);
    if latitude.abs() > 90.0 {
        Xy::new(wrapped(point.x + 180.0, 180.0), 180f64.copysign(latitude) - latitude)
    } else {
        Xy::new(wrapped(point.x, 180.0), latitude)
    }
}

impl Template {
    fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_TEMPLATE_BYTES {
            return refuse(format!("the template is longer than {MAX_TEMPLATE_BYTES} bytes"));
        }
        let mut template = Self(Vec::new());
        let mut rest = text;
        while let Some(letter) = rest.chars().next() {
            let mut length = letter.len_utf8();
            let piece = match letter {
                'C' if template.has_compass() => return refuse("the template has C more than once"),
                'C' => Piece::Compass,
                'D' | 'M' | 'S' if template.decimals(letter).is_some() => {
                    return refuse(format!("the template has more than one run of {letter}"));
                }
                'D' | 'M' | 'S' => {
                    length = rest.len() - rest.trim_start_matches([letter, '.']).len();
                    let run = &rest[..length];
                    let width = run.find('.').unwrap_or(length);
                    Piece::Number { unit: letter, width, decimals: run.matches(letter).count() - width }
                }
                _ => Piece::Literal(letter),
            };
            template.0.push(piece);
            rest = &rest[length..];
        }
        if template.decimals('D').is_none() {
            return refuse("the template must have degrees, as D");
        }
        if template.decimals('S').is_some() && template.decimals('M').is_none() {
            return refuse("a template with seconds must have minutes, as M");
        }
        Ok(template)
    }

    fn has_compass(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Compass))
    }

    /// The decimals of a unit, if the template has it.
    fn decimals(&self, wanted: char) -> Option<usize> {
        self.0.iter().find_map(|piece| match *piece {
            Piece::Number { unit, decimals, .. } if unit == wanted => Some(decimals),
            _ => None,
        })
    }

    /// Degrees, minutes and seconds. Only the smallest unit of the template has a fraction.
    fn split(&self, angle: f64) -> [f64; 3] {
        if self.decimals('M').is_none() {
            return [angle, 0.0, 0.0];
        }
        let degrees = angle.trunc();
        let minutes = angle.fract() * 60.0;
        let Some(decimals) = self.decimals('S') else {
            return [degrees, minutes, 0.0];
        };
        let seconds = minutes.fract() * 60.0;
        let scale = 10f64.powi(decimals.min(20) as i32);
        if (seconds * scale).round() < 60.0 * scale {
            [degrees, minutes.trunc(), seconds]
        } else if minutes < 59.0 {
            [degrees, minutes.trunc() + 1.0, 0.0]
        } else {
            [degrees + 1.0, 0.0, 0.0]
        }
    }

    fn format(&self, angle: f64, [positive, negative]: [char; 2]) -> String {
        let [degrees, minutes, seconds] = self.split(angle.abs());
        let is_negative = angle < 0.0;
        let pieces = self.0.iter().map(|piece| match *piece {
            Piece::Literal(letter) => letter.to_string(),
            Piece::Compass => String::from(if is_negative { negative } else { positive }),
            Piece::Number { unit, width, decimals } => {
                let value = match unit {
                    'D' if is_negative && !self.has_compass() => -degrees,
                    'D' => degrees,
                    'M' => minutes,
                    _ => seconds,
                };
                format!("{value:width$.decimals$}")
            }
        });
        pieces.collect()
    }
}
