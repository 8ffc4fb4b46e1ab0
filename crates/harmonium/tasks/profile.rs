//! The information profile of a model's units, or of a matrix of the user's own.

use burn::prelude::*;
use harmonium_data::{Dataset, Scale};
use harmonium_info::{Profile, profile};
use harmonium_kernels::{Stream, bernoulli, on_worker, to_array, vector};

use crate::{
    error::Result,
    holdout,
    limits::check_table,
    model::{Input, Model},
    settings::{Binarize, ProfileSettings, Propagation},
};

impl Model {
    /// How the information about the data's labels is spread over the model's units.
    ///
    /// A [`raw`](Self::raw) model takes the data's own values as probabilities, and 8-bit pixels
    /// over 255. Every row counts the same, whatever its weight.
    pub fn profile(&self, data: &Dataset, settings: &ProfileSettings) -> Result<Profile> {
        let labels = holdout::checked_labels(data, false)?.indices();
        let (stack, device) = (self.stack(), self.device());
        let (features, above) = match stack.in_use() {
            [] => {
                let rule = if data.is_8_bit() { Scale::Unit } else { Scale::None };
                (Input::plain(data, rule, device.clone())?.rows(data)?, &[][..])
            }
            [_, above @ ..]
                if !above.is_empty() && settings.propagate == Some(Propagation::Sample) =>
            {
                (stack.through(1, self.rows(data)?), above)
            }
            _ if self.input().patches().is_some() => (self.features(data)?, &[][..]),
            all => (stack.activities(all.len(), self.rows(data)?), &[][..]),
        };
        check_table("the probabilities", &[features.rows(), features.width()])?;

        let stream = Stream::new(settings.seed.unwrap_or(0)).named("propagate");
        let chunks = || {
            features.chunks().enumerate().map(|(number, chunk)| {
                above.iter().zip(0..).fold(chunk.inputs, |below, (stage, depth)| {
                    stage.layer.activities(bernoulli(below, stream.at(number).at(depth)))
                })
            })
        };
        on_worker(|| {
            let thresholds = settings.binarize.map(|rule| match rule {
                Binarize::Zero => Tensor::zeros([1], device),
                Binarize::Median => vector(medians(chunks()), device),
            });
            let binarized = chunks().map(|chunk| match &thresholds {
                Some(thresholds) => {
                    (chunk - thresholds.clone().unsqueeze()).greater_elem(0.0).float()
                }
                None => chunk,
            });
            Ok(profile(binarized, labels, settings.config())?)
        })
    }
}

fn medians(chunks: impl Iterator<Item = Tensor<2>>) -> Vec<f32> {
    let chunks: Vec<_> = chunks.map(to_array).collect();
    let median = |column: usize| {
        let mut values: Vec<f32> =
            chunks.iter().flat_map(|chunk| chunk.column(column).to_vec()).collect();
        let middle = (values.len() - 1) / 2;
        *values.select_nth_unstable_by(middle, f32::total_cmp).1
    };
    (0..chunks[0].ncols()).map(median).collect()
}
