//! Fitting a linear SVM on a model's features, and predicting with it.

use std::path::Path;

use harmonium_classify::{Evaluation, LinearClassifier, PatchEncoding, Svm, SvmConfig, Trial};
use harmonium_data::{Dataset, Ids, spreadsheet_text, write_atomically};
use harmonium_kernels::{on_worker, to_array};
use harmonium_models::Batch;
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
use crate::choice;
use crate::{
    Error, Model, Result,
    error::{check_table, require},
    holdout,
    settings::{one_or_many, overlay, read_toml},
};

/// How a classifier is fitted and tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ClassifySettings {
    /// The loss. Default: hinge, by linfa-svm; squared-hinge for a patch model, or if linfa-svm's
    /// working set passes 4,000 rows.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Svm>()))]
    pub svm: Option<Svm>,
    /// The weight of the mean loss against ½‖w‖², so libsvm's C times the rows. Several values are
    /// chosen between by cross-validation. Default: 100.
    #[cfg_attr(feature = "cli", arg(long, value_name = "C[,C…]", value_delimiter = ','))]
    #[serde(deserialize_with = "one_or_many")]
    pub c: Option<Vec<f64>>,
    /// The folds of the cross-validation. Default: 5.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub folds: Option<usize>,
    /// Weighs each class the same, however rare it is.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true"))]
    pub balanced: Option<bool>,
    /// With no test data, the share of rows to test on. Default: those that the model's training
    /// held out, or 0.2.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub holdout: Option<f64>,
    /// Tests on the last rows, as suits a time series, and not on a stratified sample.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true"))]
    pub contiguous: Option<bool>,
    /// For a patch model, what is made of each filter's response. Default: threshold.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<PatchEncoding>()))]
    pub encoding: Option<PatchEncoding>,
    /// For a patch model, the soft threshold. Default: 0.25.
    #[cfg_attr(feature = "cli", arg(long, value_name = "T"))]
    pub threshold: Option<f64>,
    /// For a patch model, pools over N × N regions. Default: 2.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub regions: Option<usize>,
    /// The seed of the hold-out and the folds. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

impl ClassifySettings {
    /// Reads settings from a TOML file. A misspelt key is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_toml(path.as_ref())
    }

    /// These settings, with `others` filling in whatever is unset.
    pub fn or(&self, others: &Self) -> Result<Self> {
        overlay(self, others)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Classifier {
    pub linear: LinearClassifier,
    pub classes: Vec<String>,
    /// How it did when it was fitted.
    pub evaluation: Evaluation,
}

/// A fitted classifier, and how it did on the test rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Classification {
    /// The model with its new classifier, ready to predict or to be saved.
    #[serde(skip)]
    pub model: Model,
    /// The results on the test rows.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// The loss that was used.
    pub svm: Svm,
    /// The C that was used.
    pub c: f64,
    /// The cross-validation, if there were several values of C.
    pub trials: Vec<Trial>,
    /// The number of features.
    pub features: usize,
    /// The number of rows that the classifier was fitted on.
    pub training_rows: usize,
    /// The share of those that it gets right.
    pub training_accuracy: f64,
    /// The seconds that the fit took, without encoding.
    pub fit_seconds: f64,
    /// For the squared hinge, the objective that was reached, summed over the classes.
    pub objective: Option<f64>,
    /// For a DRBM, the accuracy of its own predictions on the test rows.
    pub own_accuracy: Option<f64>,
    /// Choices that were made, and warnings.
    pub notices: Vec<String>,
}

/// A class for each row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// The names of the classes.
    pub classes: Vec<String>,
    /// Shape `[rows, classes]`; the highest wins. They are votes from the hinge SVM, distances from
    /// the squared hinge, and probabilities from a DRBM.
    pub scores: Array2<f32>,
    /// The names of the rows, if the data had them.
    pub ids: Option<Ids>,
}

impl Predictions {
    /// The name of each row's class.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.winners().map(|class| self.classes[class].as_str())
    }

    fn winners(&self) -> impl Iterator<Item = usize> {
        self.scores.rows().into_iter().map(LinearClassifier::winner)
    }

    /// Compares the predictions with the labels of the data that they were made for.
    pub fn evaluate(&self, data: &Dataset) -> Result<Evaluation> {
        let truths = holdout::classes_among(data.labels()?, &self.classes)?;
        Ok(Evaluation::new(&self.classes, truths.into_iter().zip(self.winners())))
    }

    /// Writes a table with any id, a column called `prediction`, and perhaps a score for each class.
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
    /// Fits a linear SVM on the features of `train`, and tests it. With no `test`, rows of `train`
    /// are held out, and they are the ones that this model's training held out if it had the same data.
    pub fn classify(
        &self,
        train: &Dataset,
        test: Option<&Dataset>,
        settings: &ClassifySettings,
    ) -> Result<Classification> {
        let (mut model, config) = self.configured(settings)?;
        let mut notices = Vec::new();
        let [train, test] = self.sides(train, test, settings, &mut notices)?;
        let labels = holdout::checked_labels(&train, false)?;
        // The test rows are checked now, so that a mismatch does not waste the fit.
        holdout::classes_among(test.labels()?, labels.classes())?;
        model.inputs(&test)?;
        if let Some(class) = labels.counts().iter().position(|&count| count == 1) {
            notices.push(format!("class {:?} has a single training row", labels.classes()[class]));
        }

        let chunks = model.feature_chunks(&train)?;
        let (features, start) = (chunks[0].dims()[1], std::time::Instant::now());
        let fitted = config.fit_chunks(chunks, labels.indices())?;
        let fit_seconds = start.elapsed().as_secs_f64();
        let (linear, classes) = (fitted.classifier, labels.classes().to_vec());
        let evaluation = model
            .predict_by(&test, &classes, |batch| Some(linear.scores(batch.inputs)), true)?
            .evaluate(&test)?;
        let own_accuracy =
            model.predict(&test).and_then(|own| own.evaluate(&test)).ok().map(|own| own.accuracy);

        let svm = linear.svm;
        model.classifier = Some(Classifier { linear, classes, evaluation: evaluation.clone() });
        notices.extend(fitted.notices);
        let harmonium_classify::Fitted { c, trials, objective, training_accuracy, .. } = fitted;
        let training_rows = train.rows();
        Ok(Classification {
            model,
            evaluation,
            svm,
            c,
            trials,
            features,
            training_rows,
            training_accuracy,
            fit_seconds,
            objective,
            own_accuracy,
            notices,
        })
    }

    /// The accuracy of each value of C by stratified k-fold cross-validation. The layers are not
    /// retrained, so the figures are optimistic if they learned from these labels.
    pub fn cross_validate(
        &self,
        data: &Dataset,
        settings: &ClassifySettings,
    ) -> Result<Vec<Trial>> {
        let (model, config) = self.configured(settings)?;
        let labels = holdout::checked_labels(data, true)?;
        Ok(config.cross_validate(model.feature_chunks(data)?, labels.indices())?)
    }

    /// The classes that [`predict`](Self::predict) chooses between, if it can.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.classifier {
            Some(classifier) => Some(&classifier.classes),
            None => {
                let layer = &self.stages.last()?.layer;
                layer.log_class_probabilities(burn::tensor::Tensor::zeros(
                    [1, layer.inputs()],
                    &self.device,
                ))?;
                self.provenance.as_ref()?.classes.as_deref()
            }
        }
    }

    /// Classifies each row, by the model's linear classifier or, lacking one, by its DRBM.
    pub fn predict(&self, data: &Dataset) -> Result<Predictions> {
        let classes = self.classes().ok_or(NO_CLASSIFIER)?;
        match &self.classifier {
            Some(classifier) => self.predict_by(
                data,
                classes,
                |batch| Some(classifier.linear.scores(batch.inputs)),
                true,
            ),
            None => self.predict_by(
                data,
                classes,
                |batch| {
                    Some(to_array(
                        self.stages.last()?.layer.log_class_probabilities(batch.inputs)?.exp(),
                    ))
                },
                false,
            ),
        }
    }

    /// Scores either the features or what the top layer receives.
    fn predict_by(
        &self,
        data: &Dataset,
        classes: &[String],
        score: impl Fn(Batch) -> Option<Array2<f32>> + Sync,
        on_features: bool,
    ) -> Result<Predictions> {
        let rows = if on_features {
            self.features(data)?
        } else {
            self.through(self.stages.len() - 1, self.inputs(data)?)
        };
        let mut scores = Array2::zeros([0, classes.len()]);
        let mut append = |batch: Batch| scores.append(Axis(0), score(batch)?.view()).ok();
        // A single chunk is done sooner than another thread wakes.
        if rows.count() <= 16 {
            rows.chunks().try_for_each(&mut append)
        } else {
            on_worker(|| rows.chunks().try_for_each(&mut append))
        }
        .ok_or(NO_CLASSIFIER)?;
        Ok(Predictions { classes: classes.to_vec(), scores, ids: data.ids().cloned() })
    }

    /// The model without a classifier and with the encoding asked for, and the SVM's settings.
    fn configured(&self, settings: &ClassifySettings) -> Result<(Self, SvmConfig)> {
        let mut model = Self { classifier: None, ..self.clone() };
        let given = [
            ("encoding", settings.encoding.is_some()),
            ("threshold", settings.threshold.is_some()),
            ("regions", settings.regions.is_some()),
        ];
        if let Some(config) = model.patches.as_mut().map(|patches| &mut patches.config) {
            config.encoding = settings.encoding.unwrap_or(config.encoding);
            config.threshold = settings.threshold.unwrap_or(config.threshold);
            config.regions = settings.regions.unwrap_or(config.regions);
            require(config.threshold.abs() < 1e6, "threshold", "a number", config.threshold)?;
        } else if let Some((name, _)) = given.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::UnusedSetting {
                name: (*name).into(),
                kind: "a model that is not on patches".into(),
            });
        }
        let defaults = SvmConfig::default();
        let config = SvmConfig::default()
            .svm(settings.svm.or(self.patches.is_some().then_some(Svm::SquaredHinge)))
            .c(settings.c.clone().unwrap_or(defaults.c))
            .folds(settings.folds.unwrap_or(defaults.folds))
            .balanced(settings.balanced == Some(true))
            .seed(settings.seed.unwrap_or(0));
        config.check()?;
        Ok((model, config))
    }

    pub(crate) fn feature_chunks(&self, data: &Dataset) -> Result<Vec<burn::tensor::Tensor<2>>> {
        let features = self.features(data)?;
        check_table("the features", &[features.count(), features.width()])?;
        Ok(on_worker(|| features.chunks().map(|chunk| chunk.inputs).collect()))
    }

    /// The rows to fit on and the rows to test on.
    fn sides(
        &self,
        train: &Dataset,
        test: Option<&Dataset>,
        settings: &ClassifySettings,
        notices: &mut Vec<String>,
    ) -> Result<[Dataset; 2]> {
        let saw_labels =
            self.provenance.as_ref().is_some_and(|provenance| provenance.classes.is_some());
        let as_trained = |data: &Dataset| {
            self.provenance.as_ref().filter(|provenance| {
                provenance.rows == data.rows() && provenance.fingerprint == data.fingerprint()
            })
        };
        let optimistic = "so the accuracy is optimistic";
        if let Some(test) = test {
            if test.rows() == train.rows() && test.fingerprint() == train.fingerprint()
                || saw_labels && as_trained(test).is_some()
            {
                notices.push(format!("warning: the test rows were trained on, {optimistic}"));
            }
            return Ok([train.clone(), test.clone()]);
        }

        holdout::checked_labels(train, true)?;
        let is_chosen = settings.holdout.is_some() || settings.contiguous.is_some();
        if let Some(provenance) =
            as_trained(train).filter(|provenance| !provenance.held_out.is_empty() && !is_chosen)
        {
            notices.push(format!(
                "testing on the {} rows that the model's training held out",
                provenance.held_out.len()
            ));
            if self.stages.iter().any(|stage| stage.settings.keep == Some(crate::Keep::Validation))
                && saw_labels
            {
                notices.push(format!(
                    "warning: those rows chose the kept epoch, {optimistic}, if only slightly"
                ));
            }
            return Ok(holdout::split(train, &provenance.held_out));
        }
        let (share, contiguous) =
            (settings.holdout.unwrap_or(0.2), settings.contiguous == Some(true));
        require(share > 0.0, "holdout", "above 0 when there is no test data", share)?;
        let held_out = holdout::choose(train, share, contiguous, settings.seed.unwrap_or(0))?;
        let which = if contiguous { "the last" } else { "a stratified sample of" };
        notices.push(format!(
            "there is no test data, so {which} {} of the {} rows are held out",
            held_out.len(),
            train.rows()
        ));
        if saw_labels {
            notices.push(format!(
                "warning: the model may have learned from the labels of those rows, {optimistic}"
            ));
        }
        Ok(holdout::split(train, &held_out))
    }
}

const NO_CLASSIFIER: Error = Error::Cannot {
    task: "predict",
    reason: "it has no classifier; fit one with `classify MODEL DATA --out FILE`",
};
