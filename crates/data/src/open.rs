//! The one way in: from a path or a name to a checked data set.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use crate::{
    DataError, Dataset, Download, Grouping, ImageShape, Labels, Missing, Picks, Problem,
    ReadOptions, Reweight, Split,
    columns::column_title,
    dataset::Unlabelled,
    doubts,
    formats::{self, Contents},
    kind_at, named,
    summary::commonest,
    weights::Weights,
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
        if let Some(path) = &options.weight_file {
            let weights = formats::read_labels(path, self.rows());
            self.weights = Some(weights.map_err(|problem| problem.of(path.display()))?);
        }
        let mut data = self.checked(name, options).map_err(|problem| problem.of(name))?;
        data.check_rows()?;
        let remembered = options.expected.as_ref().and_then(|known| known.picks.reweight);
        match options.reweight {
            asked if data.numbering.is_some() && data.weights.is_none() => {
                let rule = asked.or(remembered).unwrap_or(Reweight::USUAL);
                data = data.reweighted(rule).map_err(|problem| problem.of(name))?;
            }
            None | Some(Reweight::NONE) => {}
            Some(_) => return Err(Problem::Reweight.of(name)),
        }
        if options.missing != Missing::Keep {
            data.check_complete()?;
        }
        if let Some(shape) = options.image_shape {
            data = data.with_image_shape(shape)?;
        }
        let mut doubts = doubts::about(&data);
        // A later file has the levels of the first.
        if options.expected.is_none() {
            doubts.extend(doubts::about_levels(&data));
        }
        data.warnings.extend(doubts);
        Ok(data)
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
                "it has no columns to pick, so `label-column`, `id`, `ignore` and their like do nothing".into(),
            );
        }
        let mut stored: Vec<usize> =
            (0..self.rows().min(options.limit.unwrap_or(usize::MAX))).collect();
        let weights = self.checked_weights(options)?;
        if options.labelled_only {
            self.drop_unlabelled(&mut stored);
        }
        let mut fill = None;
        match options.missing {
            Missing::Drop => self.drop_incomplete(&mut stored, options.keep_unlabelled),
            Missing::Mean => fill = self.fill_with_means(options)?,
            Missing::Refuse | Missing::Keep => {}
        }
        if stored.is_empty() {
            return Err(Problem::NoRows);
        }
        let pick = |names: &[String]| -> Vec<String> {
            stored.iter().map(|&row| names[row].clone()).collect()
        };
        let (labels, unlabelled) = match self.labels.as_deref().map(pick) {
            None => (None, Unlabelled::Absent),
            Some(names) if let Some(gap) = names.iter().position(String::is_empty) => {
                (None, Unlabelled::Gap(stored[gap] + 1))
            }
            Some(names) => match Labels::from_names(&names) {
                Err(Problem::ContinuousLabel(value)) => {
                    self.notices.push(format!("the label holds measurements such as {value}, not classes, so it is left out"));
                    (None, Unlabelled::Continuous(value))
                }
                labels => (Some(labels?), Unlabelled::Absent),
            },
        };
        let (labels, grouping) = self.group(labels, options)?;
        let expected = options.expected_image.filter(|image| image.values() == self.width);
        let square =
            || ImageShape::square(self.width).filter(|_| self.values.are_bytes_reaching(255));
        Ok(Dataset {
            name: name.to_owned(),
            image: self.image.or(expected).or_else(square),
            kinds: self.kinds.into(),
            weights: weights.map(|weights| weights.select(&stored)),
            numbering: self.numbering,
            families: None,
            keeps_blanks: options.missing == Missing::Keep,
            source: self.source.map(|source| source.select(&stored)),
            labels,
            unlabelled,
            ids: self.ids.map(|ids| crate::Ids { names: pick(&ids.names), ..ids }),
            values: Arc::new(self.values),
            width: self.width,
            stored,
            columns: self.columns,
            label_column: self.label_column,
            picks: Picks { grouping, ..self.picks },
            fill,
            notices: self.notices,
            warnings: self.warnings,
        })
    }

    fn checked_weights(&self, options: &ReadOptions) -> Result<Option<Weights>, Problem> {
        let Some(weights) = &self.weights else { return Ok(None) };
        if weights.len() != self.rows() {
            return Err(Problem::WeightCount { rows: self.rows(), weights: weights.len() });
        }
        let number = |text: &String| formats::number(text, options.decimal).unwrap_or(f64::NAN);
        Weights::new(weights.iter().map(number).collect()).map(Some)
    }

    /// Merges classes as the user asks or else, if these are its classes, as a model's were merged.
    fn group(
        &mut self,
        labels: Option<Labels>,
        options: &ReadOptions,
    ) -> Result<(Option<Labels>, Option<Grouping>), Problem> {
        if let Some(grouping) = &options.group_labels {
            return Ok((
                labels.map(|labels| labels.grouped(grouping)).transpose()?,
                Some(grouping.clone()),
            ));
        }
        let is_same_column =
            options.label_column.is_none() || self.label_column == options.expected_label;
        let before =
            options.expected.as_ref().and_then(|expected| expected.picks.grouping.as_ref());
        let before = before.filter(|_| is_same_column);
        let Some((grouping, merged)) =
            before.and_then(|grouping| Some((grouping, labels.as_ref()?.grouped(grouping).ok()?)))
        else {
            return Ok((labels, before.cloned()));
        };
        self.notices.push(format!("merged the classes as the model's were: {grouping}"));
        Ok((Some(merged), Some(grouping.clone())))
    }

    /// Leaves out the rows that lack a label. If all do, the data has no labels.
    fn drop_unlabelled(&mut self, rows: &mut Vec<usize>) {
        let Some(labels) = &self.labels else { return };
        let labelled = Vec::from_iter(rows.iter().copied().filter(|&row| !labels[row].is_empty()));
        if labelled.is_empty() {
            self.labels = None;
        } else if labelled.len() < rows.len() {
            self.notices.push(format!(
                "{} of the {} rows have a label",
                labelled.len(),
                rows.len()
            ));
            *rows = labelled;
        }
    }

    fn drop_incomplete(&mut self, rows: &mut Vec<usize>, keep_unlabelled: bool) {
        let (before, is_complete) = (rows.len(), self.values.first_missing().is_none());
        let labels = self
            .labels
            .as_ref()
            .filter(|labels| !keep_unlabelled && labels.iter().any(|label| !label.is_empty()));
        rows.retain(|&row| {
            let is_known = |column: usize| self.values.get(row * self.width + column).is_finite();
            (is_complete || (0..self.width).all(is_known))
                && labels.is_none_or(|labels| !labels[row].is_empty())
        });
        if rows.len() < before {
            self.notices.push(format!(
                "dropped {} of {before} rows for missing values",
                before - rows.len()
            ));
        }
    }

    /// Fills each missing value, and returns the means if there was any.
    fn fill_with_means(&mut self, options: &ReadOptions) -> Result<Option<Arc<[f64]>>, Problem> {
        if self.values.first_missing().is_none() {
            return Ok(None);
        }
        let (means, whose) = match options.expected.as_ref().map(|expected| &expected.means) {
            Some(Some(means)) if means.len() == self.width => {
                (means.clone(), "in the model's training rows")
            }
            Some(_) => (self.means()?, "in this file, since the model records none"),
            None => (self.means()?, "in this file"),
        };
        let filled = self.cells().filter(|(_, value)| !value.is_finite()).count();
        self.values = self.values.filled(|cell| means[cell % self.width]);
        self.notices
            .push(format!("filled {filled} missing values with their columns' means {whose}"));
        Ok(Some(means.into()))
    }

    fn means(&self) -> Result<Vec<f64>, Problem> {
        let mut totals = vec![(0.0, 0usize); self.width];
        for (column, value) in self.cells().filter(|(_, value)| value.is_finite()) {
            totals[column] = (totals[column].0 + value, totals[column].1 + 1);
        }
        if let Some(column) = totals.iter().position(|&(_, count)| count == 0) {
            return Err(Problem::EmptyColumn(column_title(self.columns.as_deref(), column)));
        }
        let mean = |(column, (sum, count)): (usize, (f64, usize))| {
            let values = (0..self.rows()).map(|row| self.values.get(row * self.width + column));
            match kind_at(&self.kinds, column).is_category() {
                true => commonest(values.map(|value| (value, 1.0))),
                false => sum / count as f64,
            }
        };
        Ok(totals.into_iter().enumerate().map(mean).collect())
    }

    /// Each value, with its column.
    fn cells(&self) -> impl Iterator<Item = (usize, f64)> {
        (0..self.values.len()).map(|cell| (cell % self.width, self.values.get(cell)))
    }
}
