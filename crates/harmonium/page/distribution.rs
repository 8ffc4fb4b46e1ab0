//! How a model's reconstructions and samples compare with the data.

use burn::prelude::*;
use harmonium_kernels::{Stream, to_array};
use harmonium_models::Examples;
use harmonium_render::{Block, Mark, Plot, Series};
use ndarray::{Array2, Axis};

use super::units::evenly_spaced;
use crate::{
    model::Model, settings::SampleSettings, statistics::fixed_sample, tasks::picture::picture,
};

/// The most points in a scatter plot.
const POINTS: usize = 1500;

impl Model {
    /// `rows` are what the bottom layer receives. Samples far from them add to `findings`.
    pub(super) fn distribution_blocks(
        &self,
        rows: Option<&Examples>,
        findings: &mut Vec<String>,
    ) -> Vec<Block> {
        let mut blocks = Vec::new();
        let take = |rows: &Examples, count: usize| fixed_sample(rows, count).all().inputs;
        if let Some((rows, layer)) = rows.zip(self.stack().bottom())
            && let Some(rbm) = layer.generative()
        {
            let originals = take(rows, 14);
            let (count, rebuilt) =
                (originals.dims()[0], rbm.decode(layer.encode(originals.clone())));
            let picture =
                picture(self.input(), &to_array(Tensor::cat(vec![originals, rebuilt], 0)), count);
            blocks.extend(picture.map(|picture| {
                Block::Tiles(
                    "Rows of the data, and under them their reconstructions.".into(),
                    picture,
                )
            }));
        }

        let [count, steps] = self.quick_look();
        let Ok(samples) = self.sample(&SampleSettings::default().count(count).steps(steps)) else {
            return blocks;
        };
        if let Some(mut picture) = samples.picture {
            picture.images = picture.images.into_iter().step_by(count / 42).take(42).collect();
            picture.across = 14;
            blocks.push(Block::Tiles(
                format!(
                    "Samples from independent chains, started from noise and run for {steps} steps."
                ),
                picture,
            ));
        }
        let Some(rows) = rows else { return blocks };
        let data = take(rows, ((1 << 23) / rows.width()).clamp(1, 2000));
        let data = match self.stack().bottom().and_then(|layer| layer.generative()) {
            Some(rbm) => rbm.sample_inputs(data, Stream::new(0)),
            None => data,
        };
        let drawn = self.input().redo(samples.rows.view());
        let data = to_array(data);
        findings.extend(mismatch(&data, &drawn));
        blocks.extend(compare(data, drawn));
        blocks
    }
}

/// A finding, if the samples' means lie over a third of a standard deviation from the data's.
/// On digits, well-trained models are within a quarter, and collapsed ones at a half or more.
fn mismatch(data: &Array2<f32>, samples: &Array2<f32>) -> Option<String> {
    let gaps = samples.mean_axis(Axis(0))? - data.mean_axis(Axis(0))?;
    let distance = (gaps.dot(&gaps) / data.var_axis(Axis(0), 0.0).sum()).sqrt();
    (distance.is_finite() && distance > 1.0 / 3.0).then(|| {
        format!(
            "Samples do not resemble the data: their mean is {distance:.1} standard deviations \
             from the data's. The features may be good all the same. To model the data itself, \
             train for longer, with persistent chains and several Gibbs steps."
        )
    })
}

/// Scatter plots of the columns' means and correlations. A good model's points lie on the diagonal.
fn compare(data: Array2<f32>, samples: Array2<f32>) -> [Block; 2] {
    let sides = [data, samples].map(|rows| {
        let (mean, deviation) =
            (rows.sum_axis(Axis(0)) / rows.nrows() as f32, rows.std_axis(Axis(0), 0.0));
        ((&rows - &mean) / &deviation, mean, deviation)
    });
    let width = sides[0].1.len();
    let means = Stream::new(0)
        .subset(POINTS, width)
        .into_iter()
        .map(|column| sides.each_ref().map(|side| side.1[column]));

    // A column that hardly varies has correlations that are all noise.
    let least = sides[0].2.fold(0.0f32, |most, &deviation| most.max(deviation)) / 3.0;
    let varied: Vec<usize> = (0..width).filter(|&column| sides[0].2[column] > least).collect();
    let varied = evenly_spaced(&varied, (2 * POINTS).isqrt());
    let pairs = varied
        .iter()
        .enumerate()
        .flat_map(|(place, &a)| varied[..place].iter().map(move |&b| (a, b)));
    let correlations = pairs.map(|(a, b)| {
        sides.each_ref().map(|(standard, ..)| {
            standard.column(a).dot(&standard.column(b)) / standard.nrows() as f32
        })
    });

    let scatter = |caption: &str, quantity: &str, points: Vec<[f32; 2]>| {
        let points: Vec<(f64, f64)> =
            points.into_iter().map(|[x, y]| (x.into(), y.into())).collect();
        // The diagonal spans at least 0 to 1, so that a small miss looks small.
        let values = || points.iter().flat_map(|&(x, y)| [x, y]);
        let ends = [values().fold(0.0, f64::min), values().fold(1.0, f64::max)];
        let series = [
            Series::new("", Mark::Points, points),
            Series::new("equal", Mark::Dashed, ends.map(|end| (end, end))).colour(3),
        ];
        Block::Plot(
            caption.into(),
            Plot::new(format!("data: {quantity}"), format!("samples: {quantity}")).with(series),
        )
    };
    [
        scatter(
            "Each column's mean, in the data and in the samples.",
            "mean (scaled units)",
            means.collect(),
        ),
        scatter(
            "The correlation of pairs of columns.",
            "correlation (−1 to 1)",
            correlations.collect(),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::mismatch;

    #[test]
    fn blank_samples_are_a_finding_and_faithful_ones_are_not() {
        let data = array![[0.0, 1.0], [1.0, 0.0]];
        assert!(mismatch(&data, &array![[0.0, 0.0]]).unwrap().contains("1.0 standard deviations"));
        assert!(mismatch(&data, &array![[0.3, 0.3]]).unwrap().contains("0.4 standard deviations"));
        assert_eq!(mismatch(&data, &array![[0.6, 0.4]]), None);
    }
}
