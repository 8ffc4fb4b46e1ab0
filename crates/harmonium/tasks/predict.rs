//! Classifying new rows.

use std::path::Path;

use burn::tensor::Tensor;
use harmonium_classify::{Evaluation, LinearClassifier};
use harmonium_data::{Dataset, Ids, Problem, spreadsheet_text, write_atomically};
use harmonium_kernels::{on_worker, to_array};
use harmonium_models::Examples;
use ndarray::{Array2, Axis};

use crate::{
    error::{Error, Result},
    holdout,
    model::Model,
};

const NO_CLASSIFIER: Error = Error::Cannot {
    task: "predict",
    reason: "it has no classifier; fit one with `classify`, and use the model that it gives",
};

/// A class for each row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// The names of the classes.
    pub classes: Vec<String>,
    /// Shape `[rows, classes]`; the highest wins. They are votes from the hinge SVM, distances from
    /// the squared hinge, and probabilities from a DRBM or a fine-tuned network.
    pub scores: Array2<f32>,
    /// The names of the rows, if the data had them.
    pub ids: Option<Ids>,
}

impl Predictions {
    fn new(
        data: &Dataset,
        classes: &[String],
        examples: &Examples,
        score: impl Fn(Tensor<2>) -> Option<Array2<f32>> + Sync,
    ) -> Result<Self> {
        let mut scores = Array2::zeros([0, classes.len()]);
        let mut score_all = || {
            examples
                .chunks()
                .try_for_each(|chunk| scores.append(Axis(0), score(chunk.inputs)?.view()).ok())
        };
        // A few rows are done sooner than another thread wakes.
        let done = if examples.rows() <= 16 { score_all() } else { on_worker(score_all) };
        done.ok_or(NO_CLASSIFIER)?;
        if let Some(row) =
            scores.rows().into_iter().position(|row| row.iter().any(|score| !score.is_finite()))
        {
            return Err(Error::HugeRow { data: data.name().into(), row: row + 1 });
        }
        Ok(Self { classes: classes.to_vec(), scores, ids: data.ids().cloned() })
    }

    /// The name of each row's class.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.winners().map(|class| self.classes[class].as_str())
    }

    fn winners(&self) -> impl Iterator<Item = usize> {
        self.scores.rows().into_iter().map(LinearClassifier::winner)
    }

    /// Compares the predictions with the labels of the data that they were made for, by its
    /// weights.
    pub fn evaluate(&self, data: &Dataset) -> Result<Evaluation> {
        let truths = holdout::classes_among(data.labels()?, &self.classes)?;
        if truths.len() != self.scores.nrows() {
            let problem = Problem::LabelCount { rows: self.scores.nrows(), labels: truths.len() };
            return Err(problem.of("the predictions").into());
        }
        let counts = |row: usize| data.counts().map_or(1, |counts| counts[row] as usize);
        let rows = truths.into_iter().zip(self.winners()).zip(data.multiplicities()).enumerate();
        let rows = rows.map(|(row, (pair, weight))| (pair.into(), counts(row), weight));
        Ok(Evaluation::weighted(&self.classes, &Vec::from_iter(rows), data.effective_rows()))
    }

    /// Writes a table with any id, a column called `prediction`, and perhaps a score for each
    /// class.
    pub fn write_csv(&self, target: impl std::io::Write, with_scores: bool) -> std::io::Result<()> {
        let mut table = csv::Writer::from_writer(target);
        let shown = if with_scores { self.classes.len() } else { 0 };
        let header = self.ids.iter().map(|ids| ids.column.clone()).chain(["prediction".into()]);
        let header =
            header.chain(self.classes[..shown].iter().map(|class| format!("score_{class}")));
        let rows = self.names().zip(self.scores.rows()).enumerate().map(|(row, (name, scores))| {
            let id = self.ids.iter().map(|ids| ids.names[row].clone());
            id.chain([name.into()]).chain(scores.iter().take(shown).map(f32::to_string)).collect()
        });
        for cells in std::iter::once(header.collect::<Vec<String>>()).chain(rows) {
            table
                .write_record(cells.iter().map(|cell| spreadsheet_text(cell).into_owned()))
                .map_err(|error| match error.into_kind() {
                    // Keeping the kind lets a caller tell a closed pipe from a full disk.
                    csv::ErrorKind::Io(error) => error,
                    other => std::io::Error::other(format!("{other:?}")),
                })?;
        }
        table.flush()
    }

    /// Writes that table to a file.
    pub fn save(&self, path: impl AsRef<Path>, with_scores: bool) -> Result<()> {
        Ok(write_atomically(path.as_ref(), |file| self.write_csv(file, with_scores))?)
    }
}

impl Model {
    /// Classifies each row, by the model's linear classifier or, lacking one, by its DRBM or its
    /// network.
    pub fn predict(&self, data: &Dataset) -> Result<Predictions> {
        let classes = self.classes().ok_or(NO_CLASSIFIER)?;
        if let Some(classifier) = self.classifier() {
            return self.predict_by(&classifier.linear, classes, data);
        }
        let (top, below) = self.stack().stages().split_last().ok_or(NO_CLASSIFIER)?;
        let rows = self.stack().through(below.len(), self.rows(data)?);
        Predictions::new(data, classes, &rows, |rows| {
            Some(to_array(top.layer.log_class_probabilities(rows)?.exp()))
        })
    }

    pub(super) fn predict_by(
        &self,
        linear: &LinearClassifier,
        classes: &[String],
        data: &Dataset,
    ) -> Result<Predictions> {
        Predictions::new(data, classes, &self.features(data)?, |rows| Some(linear.scores(rows)))
    }
}
