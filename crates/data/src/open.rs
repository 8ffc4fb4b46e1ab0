//! The one way in: from a path or a name to a checked data set.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use crate::{
    DataError, Dataset, Download, ImageShape, Labels, Missing, Problem, ReadOptions, Split,
    formats::{self, Contents},
    named,
};

impl Dataset {
    /// Reads a file, a folder, `-` for standard input, or one of the names `digits`, `mnist` and
    /// `cifar-10`. The format is told from the content. A path that exists wins over a name.
    pub fn open(source: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, DataError> {
        let source = source.as_ref();
        let split = options.split.unwrap_or_default();
        let name = source.display();
        let contents = if source.is_dir() {
            formats::read_folder(source, split)?
        } else if source.exists() {
            let file = File::open(source).map_err(|error| Problem::Io(error).of(&name))?;
            formats::read(file, source, options).map_err(|problem| problem.of(&name))?
        } else if source == Path::new("-") {
            formats::read(io::stdin(), source, options)
                .map_err(|problem| problem.of("standard input"))?
        } else if source == Path::new("digits") {
            named::digits(split).map_err(|problem| problem.of(&name))?
        } else if let Some(download) = Download::for_source(source) {
            return Ok(Self { name: name.to_string(), ..Self::open(download.path()?, options)? });
        } else {
            return Err(Problem::NotFound.of(name));
        };
        contents.into_dataset(&name.to_string(), options)
    }

    /// Reads a file's content from memory or from any stream.
    pub fn from_reader(reader: impl Read, options: &ReadOptions) -> Result<Self, DataError> {
        let contents = formats::read(reader, Path::new(""), options);
        contents.map_err(|problem| problem.of("the input"))?.into_dataset("the input", options)
    }

    /// Whether a source carries a test split of its own.
    pub fn has_test_split(source: impl AsRef<Path>) -> bool {
        let source = source.as_ref();
        if source.exists() {
            formats::has_test_split(source)
        } else {
            source == Path::new("digits") || Download::for_source(source).is_some()
        }
    }
}

impl Contents {
    /// Applies the options that do not depend on the format, and checks the result.
    pub(crate) fn into_dataset(
        mut self,
        name: &str,
        options: &ReadOptions,
    ) -> Result<Dataset, DataError> {
        if let Some(path) = &options.label_file {
            let labels = formats::read_labels(path, self.rows());
            self.labels = Some(labels.map_err(|problem| problem.of(path.display()))?);
            self.label_column = None;
        }
        let data = self.checked(name, options).map_err(|problem| problem.of(name))?;
        if options.missing != Missing::Keep {
            data.check_complete()?;
        }
        match options.image_shape {
            Some(shape) => data.with_image_shape(shape),
            None => Ok(data),
        }
    }

    fn checked(mut self, name: &str, options: &ReadOptions) -> Result<Dataset, Problem> {
        if options.split == Some(Split::Test) && !self.is_split {
            return Err(Problem::NoSplit(Split::Test));
        }
        if self.width == 0 {
            return Err(Problem::NoColumns);
        }
        if let Some(labels) = self.labels.as_ref().filter(|labels| labels.len() != self.rows()) {
            return Err(Problem::LabelCount { rows: self.rows(), labels: labels.len() });
        }
        if options.picks_columns() && !self.picked_columns {
            self.notices.push(
                "it has no columns to pick, so `label-column`, `id` and `ignore` do nothing".into(),
            );
        }
        let mut stored: Vec<usize> =
            (0..self.rows().min(options.limit.unwrap_or(usize::MAX))).collect();
        match options.missing {
            Missing::Drop => self.drop_incomplete(&mut stored, options.keep_unlabelled),
            Missing::Mean => self.fill_with_means()?,
            Missing::Refuse | Missing::Keep => {}
        }
        if stored.is_empty() {
            return Err(Problem::NoRows);
        }
        let pick = |names: &[String]| -> Vec<String> {
            stored.iter().map(|&row| names[row].clone()).collect()
        };
        // Rows to be predicted often lack labels, so a gap is a fault only once they are needed.
        let names = self.labels.as_deref().map(pick);
        let gap = names.iter().flatten().position(String::is_empty);
        let labels =
            names.filter(|_| gap.is_none()).map(|names| Labels::from_names(&names)).transpose()?;
        let expected = options.expected_image.filter(|image| image.values() == self.width);
        let square =
            || ImageShape::square(self.width).filter(|_| self.values.are_bytes_reaching(255));
        Ok(Dataset {
            name: name.to_owned(),
            image: self.image.or(expected).or_else(square),
            labels: match (labels, &options.group_labels) {
                (Some(labels), Some(grouping)) => Some(labels.grouped(grouping)?),
                (labels, _) => labels,
            },
            first_unlabelled: gap.map(|row| stored[row] + 1),
            ids: self.ids.map(|ids| crate::Ids { names: pick(&ids.names), ..ids }),
            values: Arc::new(self.values),
            width: self.width,
            stored,
            columns: self.columns,
            label_column: self.label_column,
            notices: self.notices,
        })
    }

    fn drop_incomplete(&mut self, rows: &mut Vec<usize>, keep_unlabelled: bool) {
        let before = rows.len();
        let labels = self
            .labels
            .as_ref()
            .filter(|labels| !keep_unlabelled && labels.iter().any(|label| !label.is_empty()));
        rows.retain(|&row| {
            (0..self.width).all(|column| self.values.get(row * self.width + column).is_finite())
                && labels.is_none_or(|labels| !labels[row].is_empty())
        });
        if rows.len() < before {
            self.notices.push(format!(
                "dropped {} of {before} rows for missing values",
                before - rows.len()
            ));
        }
    }

    fn fill_with_means(&mut self) -> Result<(), Problem> {
        if self.values.first_missing().is_none() {
            return Ok(());
        }
        let cells =
            || (0..self.values.len()).map(|cell| (cell % self.width, self.values.get(cell)));
        let mut totals = vec![(0.0, 0usize); self.width];
        for (column, value) in cells().filter(|(_, value)| value.is_finite()) {
            totals[column] = (totals[column].0 + value, totals[column].1 + 1);
        }
        if let Some(column) = totals.iter().position(|&(_, count)| count == 0) {
            return Err(Problem::EmptyColumn(formats::column_title(
                self.columns.as_deref(),
                column,
            )));
        }
        let filled = self.values.len() - totals.iter().map(|&(_, count)| count).sum::<usize>();
        let mean = |column: usize| totals[column].0 / totals[column].1 as f64;
        self.values = cells()
            .map(|(column, value)| if value.is_finite() { value } else { mean(column) })
            .collect();
        self.notices.push(format!("filled {filled} missing values with their columns' means"));
        Ok(())
    }
}
