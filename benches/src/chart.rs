//! One series as an SVG chart, with time on a logarithmic axis.

use std::path::Path;

use plotters::prelude::*;

use crate::Result;
use crate::report::Series;

/// `auto` is drawn widest and first, so that the pin that it follows shows on top of it.
const STYLES: [(RGBColor, u32); 5] = [
    (RGBColor(240, 180, 60), 7),
    (RGBColor(0, 130, 90), 2),
    (RGBColor(190, 90, 160), 2),
    (RGBColor(0, 100, 180), 2),
    (RGBColor(210, 70, 30), 2),
];

pub fn draw(series: &Series, timeout: f64, file: &Path) -> Result<()> {
    let page = SVGBackend::new(file, (560, 340)).into_drawing_area();
    page.fill(&WHITE)?;
    let last = series.points.len() as i32 - 1;
    let mut chart = ChartBuilder::on(&page)
        .caption(series.title, ("sans-serif", 17))
        .margin(12)
        .x_label_area_size(42)
        .y_label_area_size(56)
        .build_cartesian_2d((0..last).into_segmented(), (0.005..timeout * 3.0).log_scale())?;
    let label = |at: &SegmentValue<i32>| match at {
        SegmentValue::CenterOf(i) => {
            series.points.get(*i as usize).map(|point| point.label.clone()).unwrap_or_default()
        }
        _ => String::new(),
    };
    let seconds = |value: &f64| format!("{value}");
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_label_formatter(&label)
        .y_label_formatter(&seconds)
        .x_desc(series.axis)
        .y_desc("seconds")
        .draw()?;

    for (i, (colour, width)) in STYLES.into_iter().take(series.points[0].timings.len()).enumerate() {
        let timings = || {
            series
                .points
                .iter()
                .zip(0..)
                .map(|(point, at)| (SegmentValue::CenterOf(at), point.timings[i].seconds))
        };
        let style = colour.stroke_width(width);
        chart
            .draw_series(LineSeries::new(
                timings().map(|(at, seconds)| (at, seconds.unwrap_or(timeout))),
                style,
            ))?
            .label(series.points[0].timings[i].platform)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        let timed_out = timings().filter(|(_, seconds)| seconds.is_none());
        let font = ("sans-serif", 12).into_font().color(&colour);
        chart.draw_series(timed_out.map(|(at, _)| {
            EmptyElement::at((at, timeout))
                + Cross::new((0, 0), 5, style)
                + Text::new("timed out", (-22, -18), font.clone())
        }))?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .background_style(WHITE.mix(0.8))
        .draw()?;
    Ok(page.present()?)
}
