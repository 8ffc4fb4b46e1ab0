//! Samples beside data, as a table and as plots.

use std::fmt;

use harmonium_kernels::Stream;
use harmonium_render::{Block, Mark, Page, Plot, Series, Table};

use super::Report;
use crate::tasks::{Comparison, Likeness};

/// The most points of one side in a scatter plot.
const POINTS: usize = 1000;

impl Comparison {
    /// A page with the verdict, the measures and their plots.
    pub fn report(&self) -> Report {
        let mut page = Page::new("Samples beside the data");
        page.findings.push(self.verdict.clone());
        page.section("Measures", self.blocks());
        Report(page)
    }

    fn table(&self) -> Table {
        type Measure = fn(&Likeness) -> Option<f64>;
        let measures: [(&str, &str, Measure); 5] = [
            ("mean error", "0", |found| Some(found.mean_error)),
            ("covariance correlation", "1", |found| found.covariance_correlation),
            ("gap along components", "0", |found| Some(found.component_gap)),
            ("nearest-neighbour accuracy", "0.5", |found| Some(found.nearest_neighbour_accuracy)),
            ("nearness to the data", "0.5", |found| Some(found.nearness)),
        ];
        let show = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.3}"));
        let rows = measures.map(|(name, best, measure)| {
            vec![
                name.into(),
                show(measure(&self.likeness)),
                show(measure(&self.floor)),
                best.into(),
            ]
        });
        Table::new(["measure", "samples", "halves of the data", "best"], rows)
    }

    pub(super) fn blocks(&self) -> Vec<Block> {
        let Self { data_rows, sample_rows, sides, .. } = self;
        let caption = format!(
            "{sample_rows} samples against {data_rows} rows, and one half of those against the other."
        );
        let mut blocks = vec![Block::Table(caption, self.table())];
        for first in (1..sides[0].places.ncols()).step_by(2) {
            let series = sides.iter().zip(["data", "samples"]).map(|(side, name)| {
                let places = side.places.rows().into_iter().take(POINTS);
                Series::new(
                    name,
                    Mark::Points,
                    places.map(|row| (f64::from(row[first - 1]), f64::from(row[first]))),
                )
            });
            let [x, y] =
                [first, first + 1].map(|number| format!("component {number} (scaled units)"));
            let caption = "Samples over the data's principal components: the directions in which it varies most.";
            blocks.push(Block::Plot(caption.into(), Plot::new(x, y).with(series)));
        }
        let means =
            sides.each_ref().map(|side| side.means.iter().map(|&mean| mean.into()).collect());
        blocks.extend(against("Each column's mean.", "mean (scaled units)", means, 1.0));
        let covariances = sides.each_ref().map(|side| side.covariances.to_vec());
        blocks.extend(against(
            "The covariance of pairs of columns.",
            "covariance (scaled units²)",
            covariances,
            0.1,
        ));
        blocks
    }
}

/// The samples' values against the data's. The diagonal runs at least from 0 to `reach`, so that a
/// small miss looks small.
fn against(
    caption: &str,
    quantity: &str,
    [data, samples]: [Vec<f64>; 2],
    reach: f64,
) -> Option<Block> {
    let chosen = Stream::new(0).subset(POINTS, data.len());
    let points = Vec::from_iter(chosen.into_iter().map(|place| (data[place], samples[place])));
    let values = || points.iter().flat_map(|&(x, y)| [x, y]);
    let ends = [values().fold(0.0, f64::min), values().fold(reach, f64::max)];
    let diagonal = Series::new("equal", Mark::Dashed, ends.map(|end| (end, end))).colour(3);
    let plot = Plot::new(format!("data: {quantity}"), format!("samples: {quantity}"));
    (!data.is_empty()).then(|| {
        Block::Plot(caption.into(), plot.with([Series::new("", Mark::Points, points), diagonal]))
    })
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.table(), self.verdict)
    }
}
