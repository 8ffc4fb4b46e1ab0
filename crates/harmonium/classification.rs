//! Fitting a linear SVM on a model's features, and testing it.

use std::{fmt, path::Path};

use harmonium_classify::{
    CrossValidation, Evaluation, LinearClassifier, PatchEncoding, Svm, SvmConfig,
};
use harmonium_data::Dataset;
use harmonium_kernels::on_worker;
use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
use crate::choice;
use crate::{
    Error, Model, Result,
    config::{one_or_many, overlay, read_toml},
    error::require,
    holdout,
    limits::check_table,
    page::confusion_table,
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
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub balanced: Option<bool>,
    /// With no test data, the share of rows to test on. Default: those that the model's training
    /// held out, or 0.2.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub holdout: Option<f64>,
    /// Tests on the last rows, as suits a time series, and not on a stratified sample.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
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

    /// Whether they ask for rows to be held out, in place of any test split or stored hold-out.
    #[doc(hidden)]
    pub fn holds_out(&self) -> bool {
        self.holdout.is_some() || self.contiguous == Some(true)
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
    pub cross_validation: Vec<CrossValidation>,
    /// The number of features.
    pub features: usize,
    /// The number of rows that the classifier was fitted on.
    pub training_rows: usize,
    /// The share of those that it gets right.
    pub training_accuracy: f64,
    /// The seconds that the fit took, without encoding.
    pub fit_seconds: f64,
    /// For the squared hinge, the objective that was reached, summed over the classes.
    pub svm_objective: Option<f64>,
    /// For a DRBM, the accuracy of its own predictions on the test rows.
    pub own_accuracy: Option<f64>,
    /// Choices that were made.
    pub notices: Vec<String>,
    /// Reasons to doubt the result.
    pub warnings: Vec<String>,
}

impl fmt::Display for Classification {
    /// The accuracy, the baseline and the confusion matrix, for a terminal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for trial in &self.cross_validation {
            writeln!(f, "C = {}: {:.2}% by cross-validation", trial.c, trial.accuracy * 100.0)?;
        }
        writeln!(
            f,
            "{} SVM, C = {}, on {} rows of {} features",
            self.svm, self.c, self.training_rows, self.features
        )?;
        writeln!(f, "{}", self.evaluation)?;
        if let Some(own) = self.own_accuracy {
            writeln!(f, "the DRBM by itself: {:.2}%", own * 100.0)?;
        }
        write!(f, "\n{}", confusion_table(&self.evaluation))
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
        let (mut notices, mut warnings) = (Vec::new(), Vec::new());
        let [train, test] = self.sides(train, test, settings, [&mut notices, &mut warnings])?;
        model.input.label_column = train.label_column().map(String::from);
        model.scaling = model.scaling_for(&train);
        let labels = holdout::checked_labels(&train, false)?;
        // The test rows are checked now, so that a mismatch does not waste the fit.
        holdout::classes_among(test.labels()?, labels.classes())?;
        model.inputs(&test)?;
        if let Some(class) = labels.counts().iter().position(|&count| count == 1) {
            warnings.push(format!("class {:?} has a single training row", labels.classes()[class]));
        }

        let chunks = model.feature_chunks(&train)?;
        let (features, start) = (chunks[0].dims()[1], std::time::Instant::now());
        let fitted = config.fit_chunks(chunks, labels.indices())?;
        let fit_seconds = start.elapsed().as_secs_f64();
        let (linear, classes) = (fitted.classifier, labels.classes().to_vec());
        let evaluation = model.predict_by(&linear, &classes, &test)?.evaluate(&test)?;
        let own_accuracy =
            model.predict(&test).and_then(|own| own.evaluate(&test)).ok().map(|own| own.accuracy);

        let svm = linear.svm;
        model.classifier = Some(Classifier { linear, classes, evaluation: evaluation.clone() });
        notices.extend(fitted.notices);
        warnings.extend(fitted.warnings);
        let harmonium_classify::Fitted {
            c, cross_validation, objective, training_accuracy, ..
        } = fitted;
        let training_rows = train.rows();
        Ok(Classification {
            model,
            evaluation,
            svm,
            c,
            cross_validation,
            features,
            training_rows,
            training_accuracy,
            fit_seconds,
            svm_objective: objective,
            own_accuracy,
            notices,
            warnings,
        })
    }

    /// The accuracy of each value of C by stratified k-fold cross-validation. The layers are not
    /// retrained, so the figures are optimistic if they learned from these labels.
    pub fn cross_validate(
        &self,
        data: &Dataset,
        settings: &ClassifySettings,
    ) -> Result<Vec<CrossValidation>> {
        if settings.holds_out() {
            let (name, kind) = ("a hold-out".into(), "cross-validation".into());
            return Err(Error::UnusedSetting { name, kind });
        }
        let (model, config) = self.configured(settings)?;
        let labels = holdout::checked_labels(data, true)?;
        Ok(config.cross_validate(model.feature_chunks(data)?, labels.indices())?)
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
        check_table("the features", &[features.rows(), features.width()])?;
        Ok(on_worker(|| features.chunks().map(|chunk| chunk.inputs).collect()))
    }

    /// The rows to fit on and the rows to test on.
    fn sides(
        &self,
        train: &Dataset,
        test: Option<&Dataset>,
        settings: &ClassifySettings,
        [notices, warnings]: [&mut Vec<String>; 2],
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
            if settings.holds_out() {
                let (name, kind) = ("a hold-out".into(), "a job that has test data".into());
                return Err(Error::UnusedSetting { name, kind });
            }
            if test.rows() == train.rows() && test.fingerprint() == train.fingerprint()
                || saw_labels && as_trained(test).is_some()
            {
                warnings.push(format!("the test rows were trained on, {optimistic}"));
            }
            return Ok([train.clone(), test.clone()]);
        }

        holdout::checked_labels(train, true)?;

        if let Some(provenance) = as_trained(train)
            .filter(|provenance| !provenance.held_out.is_empty() && !settings.holds_out())
        {
            notices.push(format!(
                "testing on the {} rows that the model's training held out",
                provenance.held_out.len()
            ));
            if self.stages.iter().any(|stage| stage.settings.keep == Some(crate::Keep::Validation))
                && saw_labels
            {
                warnings.push(format!(
                    "those rows chose the kept epoch, {optimistic}, if only slightly"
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
            warnings.push(format!(
                "the model may have learned from the labels of those rows, {optimistic}"
            ));
        }
        Ok(holdout::split(train, &held_out))
    }
}
