//! The information profile of a model's units, or of a matrix of the user's own.

use std::path::Path;

use burn::prelude::*;
use harmonium_data::{Dataset, Scale, Scaling, write_atomically};
use harmonium_info::{Profile, ProfileConfig, profile};
use harmonium_kernels::{Stream, bernoulli, on_worker, to_array, vector};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[cfg(feature = "cli")]
use crate::choice;
use crate::{Error, Model, Result, holdout, limits::check_table, page};

/// How activations become bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Binarize {
    /// A unit is on above zero, as suits a ReLU.
    Zero,
    /// A unit is on above its own median.
    Median,
}

/// What a layer of a stack passes to the one above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Propagation {
    /// Its probabilities, as in training.
    #[default]
    Mean,
    /// One sample of its units for each row, as in Pinchaud's equation 1.
    Sample,
}

/// How a profile is measured.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ProfileSettings {
    /// The largest subset of units. Default: 128.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_size: Option<usize>,
    /// Ends sooner once the gain stays below this many bits; 0 runs to the end. Default: 0.001.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BITS"))]
    pub min_gain: Option<f64>,
    /// The number of random subsets. Default: enough for a standard error of 0.01 bit.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub draws: Option<usize>,
    /// The other units from which the gain is estimated; 0 measures information alone. Default: 32.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub probes: Option<usize>,
    /// Turns activations that are not probabilities into bits.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Binarize>()))]
    pub binarize: Option<Binarize>,
    /// What each layer of a stack passes up. Default: mean.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Propagation>()))]
    pub propagate: Option<Propagation>,
    /// The seed of the draws. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

impl ProfileSettings {
    pub(crate) fn config(&self) -> ProfileConfig {
        let defaults = ProfileConfig::default();
        defaults
            .max_size(self.max_size.unwrap_or(defaults.max_size))
            .min_gain(self.min_gain.unwrap_or(defaults.min_gain))
            .probes(self.probes.unwrap_or(defaults.probes))
            .draws(self.draws)
            .seed(self.seed.unwrap_or(0))
    }
}

impl Model {
    /// How the information about the data's labels is spread over the model's units.
    ///
    /// A [`raw`](Self::raw) model takes the data's own values as probabilities, and 8-bit pixels
    /// over 255.
    pub fn profile(&self, data: &Dataset, settings: &ProfileSettings) -> Result<Profile> {
        let labels = holdout::checked_labels(data, false)?.indices();
        let samples = settings.propagate == Some(Propagation::Sample) && self.depth > 1;
        let (features, above) = if self.stages.is_empty() {
            let rule = if data.is_8_bit() { Scale::Unit } else { Scale::None };
            (Self::new(data, Scaling::fit(data, rule)?, self.device.clone()).inputs(data)?, &[][..])
        } else if samples {
            (self.through(1, self.inputs(data)?), &self.stages[1..self.depth])
        } else {
            (self.features(data)?, &[][..])
        };
        check_table("the probabilities", &[features.rows(), features.width()])?;

        let stream = Stream::new(settings.seed.unwrap_or(0)).named("propagate");
        let chunks = || {
            features.chunks().enumerate().map(|(number, chunk)| {
                above.iter().zip(0..).fold(chunk.inputs, |below, (stage, depth)| {
                    stage.layer.encode(bernoulli(below, stream.at(number).at(depth)))
                })
            })
        };
        on_worker(|| {
            let thresholds = settings.binarize.map(|rule| match rule {
                Binarize::Zero => Tensor::zeros([1], &self.device),
                Binarize::Median => vector(medians(chunks()), &self.device),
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

/// Draws a profile: all its plots as an `.html` page, or its information curve as an `.svg`.
pub fn save_profile_plots(profile: &Profile, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let text = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("html") => page::profile::page(profile).html(),
        Some("svg") => page::profile::information_plot(profile).svg(),
        _ => {
            return Err(Error::from(
                harmonium_data::Problem::Extension(".html or .svg").of(path.display()),
            ));
        }
    };
    Ok(write_atomically(path, |file| file.write_all(text.as_bytes()))?)
}
