//! New rows from a model, and the missing values of old ones.

mod impute;
mod sample;

use std::path::Path;

use burn::prelude::*;
use harmonium_data::{Ids, ImageShape, Problem, RowFormat, Scale, write_atomically, write_rows};
use harmonium_kernels::to_vec;
use harmonium_report::Tiles;
use ndarray::Array2;

pub use self::{impute::ImputeSettings, sample::SampleSettings};
use crate::{Error, Model, Result};

/// Rows that a model has drawn or completed, in the units of the user's data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Samples {
    /// Shape `[rows, columns]`. A patch model gives whitened patches.
    pub rows: Array2<f64>,
    /// The names of the columns.
    pub columns: Vec<String>,
    /// The class of each row, if they were drawn by class, or its id, if it was completed.
    pub ids: Option<Ids>,
    /// Under parallel tempering, the swap rate of each pair of temperatures.
    pub swap_rates: Vec<f32>,
    pub(crate) picture: Option<Tiles>,
}

impl Samples {
    /// Writes a `.npy` or `.csv` file of the rows, or a `.png` grid. A sample is drawn there as the
    /// mean given its hidden units, which has the same shape without the noise.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
            let picture = self.picture.as_ref().ok_or(Error::Cannot {
                task: "draw a picture",
                reason: "its rows are not images",
            })?;
            return Ok(write_atomically(path, |file| file.write_all(&picture.png()))?);
        }
        RowFormat::of(path)
            .map_err(|_| Problem::Extension(".png, .npy or .csv").of(path.display()))?;
        Ok(write_rows(
            path,
            &self.columns,
            self.ids.as_ref(),
            self.rows.nrows(),
            [self.rows.clone()].into_iter(),
        )?)
    }
}

impl Model {
    /// Scaled rows as a grid of images, if they are images.
    pub(crate) fn picture(&self, rows: Tensor<2>, across: usize) -> Option<Tiles> {
        let (shape, values) = (self.picture_shape()?, to_vec(rows));
        let extent = values.iter().fold([0.0f32, 1.0], |[least, greatest], &value| {
            [least.min(value), greatest.max(value)]
        });
        let range = self.patches.is_none().then_some(if self.scaling.rule == Scale::Unit {
            [0.0, 1.0]
        } else {
            extent
        });
        Some(Tiles {
            range,
            ..tiles(values.chunks(shape.values()).map(<[f32]>::to_vec).collect(), shape, across)
        })
    }
}

pub(crate) fn tiles(images: Vec<Vec<f32>>, shape: ImageShape, across: usize) -> Tiles {
    Tiles { images, shape: [shape.height, shape.width, shape.channels], across, range: None }
}
