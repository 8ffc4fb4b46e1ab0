//! Filling missing values by clamped sampling.

use harmonium_data::Dataset;
use harmonium_kernels::{Stream, matrix, on_worker, to_array};

use super::Samples;
use crate::{Model, Result, error::require, limits::check_table};

/// How missing values are filled.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ImputeSettings {
    /// Gibbs steps, over which each value is averaged. Default: 200.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

impl Model {
    /// The data with each missing value replaced by its mean given the rest of its row, under the
    /// bottom layer. The other values are returned exactly as they were. Read the data with
    /// [`Missing::Keep`](crate::Missing::Keep).
    pub fn impute(&self, data: &Dataset, settings: &ImputeSettings) -> Result<Samples> {
        const CHUNK: usize = 256;
        let (rbm, data, steps) =
            (self.bottom_rbm("impute")?, self.conform(data)?, settings.steps.unwrap_or(200));
        require(steps > 0, "steps", "at least 1", steps)?;
        check_table("the completed rows", &[data.rows(), data.width(), 2])?;
        let (scaling, stream) =
            (self.scaling_for(&data), Stream::new(settings.seed.unwrap_or(0)).named("impute"));
        let mut rows = data.to_array();
        let incomplete: Vec<usize> = (0..data.rows())
            .filter(|&row| rows.row(row).iter().any(|value| !value.is_finite()))
            .collect();
        on_worker(|| {
            for (number, chunk) in incomplete.chunks(CHUNK).enumerate() {
                let scaled = scaling.apply(&data, chunk);
                let upload = |map: fn(f32) -> f32| {
                    matrix(
                        scaled.iter().copied().map(map).collect(),
                        [chunk.len(), data.width()],
                        &self.device,
                    )
                };
                let (known, unknown) = (
                    upload(|x| if x.is_finite() { x } else { 0.0 }),
                    upload(|x| f32::from(!x.is_finite())),
                );
                let means =
                    to_array(rbm.conditional_means(known, unknown, steps, stream.at(number)));
                for ((place, column), &mean) in means.indexed_iter() {
                    let value = &mut rows[[chunk[place], column]];
                    *value = if value.is_finite() { *value } else { scaling.undo(column, mean) };
                }
            }
        });
        let shown = rows.nrows().min(100);
        let scaled = rows.indexed_iter().take(shown * data.width()).map(|((_, column), value)| {
            ((value - scaling.offsets[column]) * scaling.factors[column]) as f32
        });
        let picture =
            self.picture(matrix(scaled.collect(), [shown, data.width()], &self.device), 10);
        Ok(Samples {
            rows,
            columns: self.column_names(),
            ids: data.ids().cloned(),
            swap_rates: Vec::new(),
            picture,
        })
    }
}
