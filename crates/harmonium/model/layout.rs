//! What a model expects of a user's row.

use harmonium_data::{ColumnKind, Dataset, Expected, ImageShape, Picks, ReadOptions, Summary};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub width: usize,
    pub columns: Option<Vec<String>>,
    /// Empty if every column is plain numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<ColumnKind>,
    pub image: Option<ImageShape>,
    pub label_column: Option<String>,
    #[serde(default, skip_serializing_if = "is_plain")]
    pub picks: Picks,
}

impl Layout {
    pub fn of(data: &Dataset) -> Self {
        Self {
            width: data.width(),
            columns: data.columns().map(<[String]>::to_vec),
            kinds: data.kinds().to_vec(),
            image: data.image_shape(),
            label_column: data.label_column().map(String::from),
            picks: data.picks().clone(),
        }
    }

    /// `options`, extended so that a file is read as rows of this layout, which `summary`
    /// describes.
    pub fn read_options(&self, mut options: ReadOptions, summary: Option<&Summary>) -> ReadOptions {
        options.expected_columns.clone_from(&self.columns);
        options.expected_label.clone_from(&self.label_column);
        options.text = !self.kinds.is_empty();
        options.expected_image = self.image;
        options.expected = Some(Expected {
            width: self.width,
            picks: self.picks.clone(),
            kinds: self.kinds.clone(),
            means: summary
                .map(|summary| summary.columns.iter().map(|column| column.mean).collect()),
        });
        options
    }
}

fn is_plain(picks: &Picks) -> bool {
    *picks == Picks::default()
}
