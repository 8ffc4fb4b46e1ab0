//! Rows that come out of a model.

use std::path::Path;

use harmonium_data::{Ids, Problem, RowFormat, write_atomically, write_rows};
use harmonium_models::Method;
use harmonium_render::Tiles;
use ndarray::Array2;

use crate::error::{Error, Result};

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
    /// What the user should know of these rows.
    pub notices: Vec<String>,
    /// Reasons to doubt them.
    pub warnings: Vec<String>,
    /// How they were drawn.
    pub method: Method,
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
