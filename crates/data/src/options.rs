//! How to read data.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use strum::{Display, EnumString, VariantNames};

use crate::{Expected, Grouping, ImageShape, Reweight};

/// The choices in reading data. The defaults suit a clean file.
#[derive(Clone, Debug, Default, Deserialize, derive_setters::Setters)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Which part of data that has two. The default is the training part.
    pub split: Option<Split>,
    /// Keep only this many rows, from the top.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// The column of labels, by name or by position from 1; in an `.npz`, the array of labels.
    /// The default is a column called `label`, `class` or `target`.
    pub label_column: Option<String>,
    /// A file with one label for each row: text, IDX or `.npy`.
    pub label_file: Option<PathBuf>,
    /// Merges classes, as in odd and even digits.
    pub group_labels: Option<Grouping>,
    /// Columns to leave out, by name or position.
    pub ignore: Vec<String>,
    /// A column that names each row. It is not a feature, and is copied to the outputs.
    pub id: Option<String>,
    /// A column that holds each row's weight. It is not a feature.
    pub weight_column: Option<String>,
    /// A file with one weight for each row.
    pub weight_file: Option<PathBuf>,
    /// The identity above which aligned sequences share one weight. The default is that of a
    /// model's training data, or else 80%.
    pub reweight: Option<Reweight>,
    /// Whether a table may have columns of text. One of a few levels becomes a category, and ids
    /// and free text are left out. Otherwise text is refused.
    pub text: bool,
    /// Columns to take as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// Columns to take as quantities, however few values they have.
    pub numeric: Vec<String>,
    /// Whether a table's columns of numbers are also left out if they are ids, or are all blank.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub skips_ids: bool,
    /// Whether a row of blank cells, with others below it, is a row to be filled in and not a gap.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub keeps_blank_rows: bool,
    /// What to do with blank, `NA` and infinite cells.
    pub missing: Missing,
    /// Whether [`Missing::Drop`] keeps a row that lacks only its label, as suits a job that needs
    /// no labels.
    #[serde(skip)]
    pub keep_unlabelled: bool,
    /// Whether rows without a label are left out, whatever is done about other blanks.
    #[serde(skip)]
    pub labelled_only: bool,
    /// Whether a table's first row names its columns. The default is to tell from its cells.
    pub header: Option<bool>,
    /// A table's decimal mark. The other mark is then taken to separate thousands.
    pub decimal: Option<Decimal>,
    /// The array to take from an `.npz` or HDF5 file that has several, or a workbook's sheet.
    pub array: Option<String>,
    /// Whether a matrix in an HDF5 file is transposed from how NumPy would show it. The default is
    /// not to, except that a MATLAB matrix has its longer side taken as the rows.
    pub transpose: Option<bool>,
    /// Treats each flat row as an image of this shape.
    #[serde(deserialize_with = "shape_from_text")]
    pub image_shape: Option<ImageShape>,
    /// The feature columns that a model expects. They are taken by name from a table with a header,
    /// and its other columns are skipped.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub expected_columns: Option<Vec<String>>,
    /// The column from which a model's labels came. It is the label if the table has it.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub expected_label: Option<String>,
    /// The shape of a model's images. Flat rows of that size are taken to have it.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub expected_image: Option<ImageShape>,
    /// What else a model remembers of its training data.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub expected: Option<Expected>,
}

impl ReadOptions {
    pub(crate) fn picks_columns(&self) -> bool {
        let single = [&self.label_column, &self.id, &self.weight_column];
        let lists = [&self.ignore, &self.categorical, &self.numeric];
        single.iter().any(|name| name.is_some()) || lists.iter().any(|names| !names.is_empty())
    }

    /// The rows that a reader need not go past. Labels and weights in files of their own are
    /// compared with the whole data.
    pub(crate) fn reach(&self) -> usize {
        let is_whole = self.label_file.is_some() || self.weight_file.is_some();
        self.limit.filter(|_| !is_whole).unwrap_or(usize::MAX)
    }
}

fn shape_from_text<'de, D: Deserializer<'de>>(source: D) -> Result<Option<ImageShape>, D::Error> {
    String::deserialize(source)?.parse().map(Some).map_err(D::Error::custom)
}

/// One of the two parts of a data set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Split {
    /// The rows to learn from.
    #[default]
    Train,
    /// The rows to be judged on.
    Test,
}

/// What to do with a blank, `NA` or infinite cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Missing {
    /// Stop, and name the cell.
    #[default]
    Refuse,
    /// Leave out its row.
    Drop,
    /// Use the mean of its column, or a category's commonest level: in a model's training rows, or
    /// else in this file.
    Mean,
    /// Keep it as NaN, for an RBM to infer from the rest of its row.
    Keep,
}

/// The mark between the whole and the fractional part of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}
