//! Rows of numbers, with whatever is known about them.

use std::{fmt, str::FromStr, sync::Arc};

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    ColumnKind, DataError, Labels, Picks, Problem,
    alignment::Numbering,
    columns::{column_title, find_columns},
    kind_at,
    source::Source,
    values::Values,
    weights::Weights,
};

/// The shape of the image in each row, whose values go by line, then column, then channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// The number of lines.
    pub height: usize,
    /// The number of pixels in a line.
    pub width: usize,
    /// 1 for grey, 3 for colour.
    pub channels: usize,
}

impl ImageShape {
    /// The number of values in an image.
    pub fn values(self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }

    /// The grey square of so many pixels, if there is one of 8 × 8 or more.
    #[doc(hidden)]
    pub fn square(pixels: usize) -> Option<Self> {
        let side = pixels.isqrt();
        (side >= 8 && side * side == pixels).then_some(Self {
            height: side,
            width: side,
            channels: 1,
        })
    }
}

impl fmt::Display for ImageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.height, self.width, self.channels)
    }
}

impl FromStr for ImageShape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>().as_deref() {
            Ok(&[height, width]) => Ok(Self { height, width, channels: 1 }),
            Ok(&[height, width, channels]) => Ok(Self { height, width, channels }),
            _ => Err("write HEIGHTxWIDTH or HEIGHTxWIDTHxCHANNELS, as in 28x28"),
        }
    }
}

/// A column that names each row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ids {
    /// The column's header.
    pub column: String,
    /// Each row's name.
    pub names: Vec<String>,
}

impl Ids {
    /// A column of this header and these names.
    #[doc(hidden)]
    pub fn new(column: impl Into<String>, names: Vec<String>) -> Self {
        Self { column: column.into(), names }
    }
}

/// Rows of numbers, and perhaps their labels.
///
/// Values keep the width that they had in the file, so 8-bit images take a byte each, and the zeros
/// of a sparse file take none. A selection of rows shares its parent's values.
///
/// ```
/// # use harmonium_data::{Dataset, ReadOptions, Split};
/// let test = Dataset::open("digits", &ReadOptions::default().split(Split::Test))?;
/// assert_eq!((test.rows(), test.width()), (1000, 784));
/// assert_eq!(test.labels()?.classes().len(), 10);
/// # Ok::<(), harmonium_data::DataError>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    pub(crate) name: String,
    pub(crate) values: Arc<Values>,
    pub(crate) width: usize,
    /// Where each row is in `values`.
    pub(crate) stored: Vec<usize>,
    pub(crate) columns: Option<Vec<String>>,
    /// Empty if every column is plain numbers.
    pub(crate) kinds: Arc<[ColumnKind]>,
    pub(crate) image: Option<ImageShape>,
    pub(crate) weights: Option<Weights>,
    /// For an alignment, its first sequence's residue numbers, and which rows are near copies.
    pub(crate) numbering: Option<Numbering>,
    pub(crate) families: Option<Vec<usize>>,
    /// Whether a model is to infer the missing values, and not refuse them.
    pub(crate) keeps_blanks: bool,
    /// The table that the rows were read from, if they may be written back into it.
    pub(crate) source: Option<Source>,
    pub(crate) labels: Option<Labels>,
    pub(crate) unlabelled: Unlabelled,
    pub(crate) label_column: Option<String>,
    pub(crate) ids: Option<Ids>,
    pub(crate) picks: Picks,
    /// The columns' means, if missing values were filled with them.
    pub(crate) fill: Option<Arc<[f64]>>,
    pub(crate) notices: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

/// What keeps data from having labels. It is a fault only once they are needed.
#[derive(Clone)]
pub(crate) enum Unlabelled {
    Absent,
    /// This row, from 1, has none.
    Gap(usize),
    /// They are measurements, such as this one.
    Continuous(String),
}

impl Dataset {
    /// The same rows with these labels.
    pub fn with_labels(
        mut self,
        labels: impl IntoIterator<Item: ToString>,
    ) -> Result<Self, DataError> {
        let names: Vec<String> = labels.into_iter().map(|label| label.to_string()).collect();
        if names.len() != self.rows() {
            return Err(
                Problem::LabelCount { rows: self.rows(), labels: names.len() }.of(&self.name)
            );
        }
        self.labels = Some(Labels::from_names(&names).map_err(|problem| problem.of(&self.name))?);
        Ok(self)
    }

    /// The same rows, each taken as an image of this shape.
    pub fn with_image_shape(mut self, shape: ImageShape) -> Result<Self, DataError> {
        if shape.values() != self.width {
            return Err(Problem::NotThatImage { width: self.width, shape }.of(&self.name));
        }
        self.image = Some(shape);
        Ok(self)
    }

    /// The same rows, whose missing values any RBM is to infer, as under
    /// [`Missing::Keep`](crate::Missing::Keep). Otherwise only `mixed` and `potts` models do.
    pub fn keeping_blanks(self) -> Self {
        Self { keeps_blanks: true, ..self }
    }

    /// Whether missing values are to be inferred.
    #[doc(hidden)]
    pub fn keeps_blanks(&self) -> bool {
        self.keeps_blanks
    }

    /// Whether missing values were filled with their columns' means.
    #[doc(hidden)]
    pub fn was_filled(&self) -> bool {
        self.fill.is_some()
    }

    /// The path or name that the data came from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of examples.
    pub fn rows(&self) -> usize {
        self.stored.len()
    }

    /// The number of values in an example.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The names of the feature columns, if the file had a header.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// The shape of each row, if it is an image.
    pub fn image_shape(&self) -> Option<ImageShape> {
        self.image
    }

    /// The labels, or an error that says how to supply them.
    pub fn labels(&self) -> Result<&Labels, DataError> {
        let problem = || match &self.unlabelled {
            Unlabelled::Absent => Problem::NoLabels,
            Unlabelled::Gap(row) => Problem::MissingLabel(*row),
            Unlabelled::Continuous(value) => Problem::ContinuousLabel(value.clone()),
        };
        self.labels.as_ref().ok_or_else(|| problem().of(&self.name))
    }

    /// The name of the column that held the labels.
    pub fn label_column(&self) -> Option<&str> {
        self.label_column.as_deref()
    }

    /// The names of the rows, if an id column was given or the rows are image files.
    pub fn ids(&self) -> Option<&Ids> {
        self.ids.as_ref()
    }

    /// What reading skipped or changed, in sentences for the user.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// What reading found that is probably wrong, in sentences for the user.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Which of the file's columns were not features, and how its classes were merged.
    #[doc(hidden)]
    pub fn picks(&self) -> &Picks {
        &self.picks
    }

    /// The given rows, in the given order. Like slicing, it panics on a row past the end.
    pub fn select(&self, rows: &[usize]) -> Self {
        let ids = |ids: &Ids| Ids {
            column: ids.column.clone(),
            names: rows.iter().map(|&row| ids.names[row].clone()).collect(),
        };
        Self {
            name: self.name.clone(),
            values: Arc::clone(&self.values),
            width: self.width,
            stored: rows.iter().map(|&row| self.stored[row]).collect(),
            columns: self.columns.clone(),
            kinds: Arc::clone(&self.kinds),
            image: self.image,
            weights: self.weights.as_ref().map(|weights| weights.select(rows)),
            numbering: self.numbering.clone(),
            families: self.families.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
            keeps_blanks: self.keeps_blanks,
            source: self.source.as_ref().map(|source| source.select(rows)),
            labels: self.labels.as_ref().map(|labels| labels.select(rows)),
            unlabelled: self.unlabelled.clone(),
            label_column: self.label_column.clone(),
            ids: self.ids.as_ref().map(ids),
            picks: self.picks.clone(),
            fill: self.fill.clone(),
            notices: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The columns with these names, in this order.
    pub fn select_columns(&self, names: &[String]) -> Result<Self, DataError> {
        let columns = find_columns(self.columns().unwrap_or_default(), names)
            .map_err(|problem| problem.of(&self.name))?;
        Ok(Self { columns: Some(names.to_vec()), ..self.gather(&columns) })
    }

    /// Grey images with each pixel repeated in three channels. Other data is unchanged.
    #[doc(hidden)]
    pub fn in_colour(&self) -> Self {
        let Some(grey) = self.image.filter(|image| image.channels == 1) else {
            return self.clone();
        };
        let columns = Vec::from_iter((0..3 * self.width).map(|value| value / 3));
        Self {
            image: Some(ImageShape { channels: 3, ..grey }),
            columns: None,
            ..self.gather(&columns)
        }
    }

    fn gather(&self, columns: &[usize]) -> Self {
        let kinds = columns.iter().map(|&column| kind_at(&self.kinds, column).clone());
        Self {
            values: Arc::new(self.values.gather(self.width, &self.stored, columns)),
            kinds: kinds.take_while(|_| !self.kinds.is_empty()).collect(),
            source: self.source.as_ref().map(|source| source.gather(columns)),
            numbering: None,
            width: columns.len(),
            fill: None,
            stored: (0..self.rows()).collect(),
            ..self.clone()
        }
    }

    /// The same rows with NaN wherever `mask` is not zero. A mask of one row serves for all.
    pub fn masked(&self, mask: &Self) -> Result<Self, DataError> {
        if mask.width != self.width || ![1, self.rows()].contains(&mask.rows()) {
            return Err(Problem::MaskShape {
                mask: [mask.rows(), mask.width],
                data: [self.rows(), self.width],
            }
            .of(&mask.name));
        }
        let values = ndarray::Zip::from(&self.to_array())
            .and_broadcast(&mask.to_array())
            .map_collect(|&value, &mask| if mask == 0.0 { value } else { f64::NAN });
        Ok(Self {
            values: Arc::new(values.into_iter().collect()),
            stored: (0..self.rows()).collect(),
            ..self.clone()
        })
    }

    /// Calls `visit` with each of the given rows in turn.
    #[doc(hidden)]
    pub fn for_rows(&self, rows: impl IntoIterator<Item = usize>, mut visit: impl FnMut(&[f64])) {
        let mut values = vec![0.0; self.width];
        for row in rows {
            let start = self.stored[row] * self.width;
            self.values.copy_to(start..start + self.width, &mut values);
            visit(&values);
        }
    }

    /// All the values. Text is given as positions among its column's [`levels`](Self::levels).
    pub fn to_array(&self) -> Array2<f64> {
        Array2::from_shape_fn([self.rows(), self.width], |(row, column)| self.value(row, column))
    }

    /// The value in one cell.
    #[doc(hidden)]
    pub fn value(&self, row: usize, column: usize) -> f64 {
        self.values.get(self.stored[row] * self.width + column)
    }

    /// Fails if no row counts, as in an empty selection.
    #[doc(hidden)]
    pub fn check_rows(&self) -> Result<(), DataError> {
        match self.weights() {
            _ if self.rows() == 0 => Err(Problem::NoRows.of(&self.name)),
            Some(weights) if weights.iter().all(|&weight| weight == 0.0) => {
                Err(Problem::Weightless.of(&self.name))
            }
            _ => Ok(()),
        }
    }

    /// Fails, naming the cell, if any value is missing.
    pub fn check_complete(&self) -> Result<(), DataError> {
        if self.values.first_missing().is_none() {
            return Ok(());
        }
        let (mut row, mut found) = (0, None);
        self.for_rows(0..self.rows(), |values| {
            row += 1;
            found =
                found.or_else(|| Some((row, values.iter().position(|value| !value.is_finite())?)));
        });
        let Some((row, column)) = found else { return Ok(()) };
        let column = column_title(self.columns(), column);
        Err(Problem::Missing { place: format!("row {row}, column {column}") }.of(&self.name))
    }

    /// A digest of the values, which is the same whichever format they were read from.
    pub fn fingerprint(&self) -> String {
        let mut digest = Sha256::new_with_prefix((self.width as u64).to_le_bytes());
        let mut bytes = Vec::new();
        self.for_rows(0..self.rows(), |values| {
            bytes.clear();
            bytes.extend(values.iter().map(|&value| value as u8));
            if bytes.iter().zip(values).any(|(&byte, &value)| f64::from(byte) != value) {
                bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            }
            digest.update(&bytes);
        });
        hex(&digest.finalize()[..12])
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dataset({}: {} × {})", self.name, self.rows(), self.width)
    }
}
