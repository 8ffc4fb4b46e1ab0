//! Rows that come out of a model.

use std::path::Path;

use harmonium_data::{
    Alphabet, ColumnKind, Dataset, Ids, Problem, RowFormat, kind_at, write_atomically, write_fasta,
    write_rows, write_table,
};
use harmonium_models::Method;
use harmonium_render::Tiles;
use ndarray::Array2;

use crate::{
    error::{Error, Result},
    model::Input,
};

/// Rows that a model has drawn or completed, in the units of the user's data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Samples {
    /// Shape `[rows, columns]`. Text is given as positions among its column's
    /// [`levels`](Self::levels). A patch model gives whitened patches.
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
    pub(crate) kinds: Vec<ColumnKind>,
    /// The number of each row's completion, if there are several.
    pub(crate) completions: Option<Ids>,
    /// The data whose table is to be written back.
    pub(crate) original: Option<Dataset>,
}

impl Samples {
    /// The extensions of a FASTA file.
    #[doc(hidden)]
    pub const FASTA: [&str; 5] = ["fasta", "fa", "faa", "fna", "afa"];

    pub(crate) fn new(input: &Input, rows: Array2<f64>, method: Method) -> Self {
        let (columns, kinds) = (input.names(), input.layout().kinds.clone());
        let (ids, swap_rates, notices, warnings, picture, completions, original) =
            Default::default();
        Self {
            rows,
            columns,
            ids,
            swap_rates,
            notices,
            warnings,
            method,
            picture,
            kinds,
            completions,
            original,
        }
    }

    /// The levels of a column of text, from 0.
    pub fn levels(&self, column: usize) -> Option<&[String]> {
        match kind_at(&self.kinds, column) {
            ColumnKind::Text(levels) => Some(levels),
            _ => None,
        }
    }

    /// Writes a `.npy` or `.csv` file of the rows, a `.fasta` file of sequences, or a `.png` grid.
    /// A sample is drawn there as the mean given its hidden units, which has the same shape without
    /// the noise.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
            let picture = self.picture.as_ref().ok_or(Error::Cannot {
                task: "draw a picture",
                reason: "its rows are not images, so write them as .csv or .npy",
            })?;
            return Ok(write_atomically(path, |file| file.write_all(&picture.png()))?);
        }
        let leading = Vec::from_iter([&self.completions, &self.ids].into_iter().flatten().cloned());
        if path
            .extension()
            .is_some_and(|end| Self::FASTA.iter().any(|own| end.eq_ignore_ascii_case(own)))
        {
            let (task, reason) = ("write FASTA", "its rows are not sequences");
            let alphabet = Alphabet::of(&self.kinds).ok_or(Error::Cannot { task, reason })?;
            return Ok(write_fasta(path, &leading, alphabet, self.rows.view())?);
        }
        let format = RowFormat::of(path)
            .map_err(|_| Problem::Extension(".png, .npy, .csv or .fasta").of(path.display()))?;
        let rows = self.rows.view();
        Ok(match (format, &self.original) {
            (RowFormat::Csv, Some(original)) => original.write_back(path, rows),
            (RowFormat::Csv, None) => {
                write_table(path, &leading, (&self.columns, &self.kinds), rows)
            }
            (RowFormat::Npy, _) => {
                write_rows(path, &self.columns, None, rows.nrows(), [rows.to_owned()].into_iter())
            }
        }?)
    }
}
