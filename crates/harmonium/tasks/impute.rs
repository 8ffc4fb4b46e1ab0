//! Filling missing values by clamped sampling.

use harmonium_data::Dataset;
use harmonium_kernels::{Stream, matrix, on_worker, to_array};
use harmonium_models::Method;
use ndarray::s;

use super::{picture::picture, samples::Samples};
use crate::{
    error::{Result, require},
    limits::check_table,
    model::Model,
    settings::ImputeSettings,
};

impl Model {
    /// The data with each missing value replaced by its mean given the rest of its row, under the
    /// bottom layer. The other values are returned exactly as they were. Read the data with
    /// [`Missing::Keep`](crate::Missing::Keep).
    pub fn impute(&self, data: &Dataset, settings: &ImputeSettings) -> Result<Samples> {
        const CHUNK: usize = 256;
        let (rbm, data, steps) = (
            self.bottom_rbm("impute")?,
            self.input().conform(data)?,
            settings.steps.unwrap_or(200),
        );
        require(steps > 0, "steps", "at least 1", steps)?;
        check_table("the completed rows", &[data.rows(), data.width(), 2])?;
        let (scaling, stream) = (
            self.input().scaling_for(&data),
            Stream::new(settings.seed.unwrap_or(0)).named("impute"),
        );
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
                        self.device(),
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
        let shown = scaling.apply_to(rows.slice(s![..rows.nrows().min(100), ..]));
        let picture = picture(self.input(), &shown, 10);
        let warning =
            if incomplete.is_empty() { None } else { self.at_layer(1)?.fidelity_warning() };
        Ok(Samples {
            rows,
            columns: self.input().names(),
            ids: data.ids().cloned(),
            swap_rates: Vec::new(),
            notices: Vec::new(),
            warnings: warning.into_iter().collect(),
            method: Method::Chains,
            picture,
        })
    }
}
