//! Line and scatter plots, as SVG.

use std::{error::Error, ops::Range};

use plotters::{coord::Shift, prelude::*};

/// Okabe and Ito's colours, which colour-blind readers can tell apart, without their pale yellow.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(0, 0, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(230, 159, 0),
    RGBColor(130, 130, 130),
];
const SIZE: (u32, u32) = (420, 290);
const LEGEND_ROW: u32 = 19;
const FONT: (&str, u32) = ("sans-serif", 16);

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A line through the points.
    Line,
    /// A dashed line, for a control or a reference.
    Dashed,
    /// The points alone.
    Points,
    /// The points and a line through them.
    Both,
}

/// Points that belong together.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    mark: Mark,
    points: Vec<(f64, f64)>,
    errors: Vec<f64>,
    colour: Option<usize>,
}

impl Series {
    /// A series. One without a name is left out of the legend.
    pub fn new(
        name: impl Into<String>,
        mark: Mark,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Self {
            name: name.into(),
            mark,
            points: points.into_iter().collect(),
            errors: Vec::new(),
            colour: None,
        }
    }

    /// Shades this far above and below each point.
    pub fn errors(self, errors: impl IntoIterator<Item = f64>) -> Self {
        Self { errors: errors.into_iter().collect(), ..self }
    }

    /// Uses the colour that the series in this position would have.
    pub fn colour(self, position: usize) -> Self {
        Self { colour: Some(position), ..self }
    }

    fn edge(&self, side: f64) -> impl DoubleEndedIterator<Item = (f64, f64)> {
        self.points.iter().zip(&self.errors).map(move |(&(x, y), error)| (x, y + side * error))
    }
}

/// A plot with two labelled axes and a legend below them.
#[derive(Clone, Debug)]
pub struct Plot {
    labels: [String; 2],
    series: Vec<Series>,
    marker: Option<(f64, String)>,
    is_logarithmic: bool,
    window: Option<[Range<f64>; 2]>,
}

impl Plot {
    /// An empty plot. Each label should name its unit.
    pub fn new(x_label: impl Into<String>, y_label: impl Into<String>) -> Self {
        Self {
            labels: [x_label.into(), y_label.into()],
            series: Vec::new(),
            marker: None,
            is_logarithmic: false,
            window: None,
        }
    }

    /// Adds series.
    pub fn with(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Marks a place on the horizontal axis.
    pub fn marker(self, x: f64, name: impl Into<String>) -> Self {
        Self { marker: Some((x, name.into())), ..self }
    }

    /// Makes the vertical axis logarithmic.
    pub fn logarithmic(self) -> Self {
        Self { is_logarithmic: true, ..self }
    }

    /// Fixes the axes, which otherwise fit the points.
    pub fn window(self, x: Range<f64>, y: Range<f64>) -> Self {
        Self { window: Some([x, y]), ..self }
    }

    /// The plot as an SVG document.
    pub fn svg(&self) -> String {
        let mut series = self.series.clone();
        for (position, series) in series.iter_mut().enumerate() {
            series.colour.get_or_insert(position);
            series
                .points
                .iter_mut()
                .filter(|_| self.is_logarithmic)
                .for_each(|point| point.1 = point.1.log10());
            series.points.retain(|(x, y)| x.is_finite() && y.is_finite());
        }
        let points = || {
            series.iter().flat_map(|series| {
                series.points.iter().copied().chain(series.edge(1.0)).chain(series.edge(-1.0))
            })
        };
        let window = self.window.clone().unwrap_or_else(|| {
            [span(points().map(|point| point.0)), span(points().map(|point| point.1))]
        });
        if let Some((x, name)) = &self.marker {
            series.push(
                Series::new(name, Mark::Dashed, [(*x, window[1].start), (*x, window[1].end)])
                    .colour(7),
            );
        }

        let named = series.iter().filter(|series| !series.name.is_empty()).count() as u32;
        let mut svg = String::new();
        let canvas = SVGBackend::with_string(
            &mut svg,
            (SIZE.0, SIZE.1 + named.div_ceil(2) * LEGEND_ROW + 4),
        )
        .into_drawing_area();
        self.draw(canvas, &series, window).expect("drawing into a string cannot fail");
        svg
    }

    fn draw(
        &self,
        canvas: DrawingArea<SVGBackend<'_>, Shift>,
        series: &[Series],
        [x, y]: [Range<f64>; 2],
    ) -> Result<(), Box<dyn Error>> {
        canvas.fill(&WHITE)?;
        let (top, legend) = canvas.split_vertically(SIZE.1);
        let mut chart = ChartBuilder::on(&top)
            .margin(8)
            .margin_right(18)
            .x_label_area_size(42)
            .y_label_area_size(76)
            .build_cartesian_2d(x, y)?;
        let points = || self.series.iter().flat_map(|series| &series.points);
        let x_tick = linear_tick(points().map(|point| point.0));
        let y_tick = linear_tick(points().map(|point| point.1));
        let y_tick =
            |y: &f64| if self.is_logarithmic { rounded(10f64.powf(*y), 2) } else { y_tick(y) };
        (chart.configure_mesh().x_desc(&self.labels[0]).y_desc(&self.labels[1]))
            .label_style(FONT)
            .axis_desc_style(FONT)
            .x_labels(7)
            .y_labels(7)
            .x_label_formatter(&x_tick)
            .y_label_formatter(&y_tick)
            .max_light_lines(0)
            .bold_line_style(RGBColor(232, 232, 232))
            .draw()?;

        let mut entries = 0;
        for series in series {
            let position = series.colour.unwrap_or(0);
            let colour = COLOURS[position % COLOURS.len()];
            let (points, stroke) = (series.points.iter().copied(), colour.stroke_width(2));
            if !series.errors.is_empty() {
                chart.draw_series([Polygon::new(
                    Vec::from_iter(series.edge(1.0).chain(series.edge(-1.0).rev())),
                    colour.mix(0.18),
                )])?;
            }
            let is_dashed = series.mark == Mark::Dashed || position >= COLOURS.len();
            if is_dashed {
                chart.draw_series(DashedLineSeries::new(points.clone(), 5, 4, stroke))?;
            } else if series.mark != Mark::Points {
                chart.draw_series(LineSeries::new(points.clone(), stroke))?;
            }
            if matches!(series.mark, Mark::Points | Mark::Both) || series.points.len() == 1 {
                let (radius, opacity) = if series.points.len() > 40 { (2, 0.45) } else { (3, 1.0) };
                chart.draw_series(
                    points.map(|point| Circle::new(point, radius, colour.mix(opacity).filled())),
                )?;
            }

            if !series.name.is_empty() {
                let (x, y) = (
                    24 + entries % 2 * (SIZE.0 as i32 / 2 - 10),
                    10 + entries / 2 * LEGEND_ROW as i32,
                );
                let dashes: &[(i32, i32)] =
                    if is_dashed { &[(0, 6), (11, 17)] } else { &[(0, 17)] };
                if series.mark == Mark::Points {
                    legend.draw(&Circle::new((x + 8, y), 3, colour.filled()))?;
                } else {
                    dashes.iter().try_for_each(|(from, to)| {
                        legend.draw(&PathElement::new([(x + from, y), (x + to, y)], stroke))
                    })?;
                }
                legend.draw(&Text::new(series.name.clone(), (x + 23, y - 5), FONT))?;
                entries += 1;
            }
        }
        Ok(canvas.present()?)
    }
}

/// A range that holds the values with a little room.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (least, greatest) = values
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or((0.0, 1.0));
    let room = if greatest - least > 1e-9 * greatest.abs().max(1e-3) {
        (greatest - least) * 0.04
    } else {
        least.abs().max(1.0) / 2.0
    };
    least - room..greatest + room
}

/// Labels the ticks of an axis. One that counts something is labelled only at whole numbers.
fn linear_tick(mut values: impl Iterator<Item = f64>) -> impl Fn(&f64) -> String {
    let is_whole = |value: f64| (value - value.round()).abs() < 1e-9;
    let counts = values.all(is_whole);
    move |&tick| if counts && !is_whole(tick) { String::new() } else { rounded(tick, 5) }
}

/// A number to so many significant digits, without trailing zeros.
fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match value.abs() {
        ..1e-12 => "0".into(),
        1e-3..1e5 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_has_no_fractional_ticks() {
        let svg = |last| {
            let points = [(10.0, 7.0), (80.0, last)];
            Plot::new("epoch", "units").with([Series::new("", Mark::Line, points)]).svg()
        };
        assert!(svg(9.0).contains("\n8\n") && !svg(9.0).contains("7.5"));
        assert!(svg(9.1).contains("\n7.5\n"));
    }
}
