//! Fitting a linear SVM on a model's features, and testing it.

use std::{fmt, sync::Arc};

use harmonium_classify::{CrossValidation, Evaluation, Svm, SvmConfig};
use harmonium_data::{Dataset, Seen};
use harmonium_kernels::on_worker;
use serde::Serialize;

use super::confusion::confusion_table;
use crate::{
    error::{Error, Result, require},
    holdout,
    limits::check_table,
    model::{Classifier, Model},
    settings::{ClassifySettings, Keep},
};

const OPTIMISTIC: &str = "so the accuracy is optimistic";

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
    /// For a DRBM or a fine-tuned network, the accuracy of its own predictions on the test rows.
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
            writeln!(f, "the model by itself: {:.2}%", own * 100.0)?;
        }
        write!(f, "\n{}", confusion_table(&self.evaluation))
    }
}

impl Model {
    /// Fits a linear SVM on the features of `train`, and tests it. With no `test`, rows of `train`
    /// are held out, and they are the ones that this model's training held out if it had the same
    /// data.
    pub fn classify(
        &self,
        train: &Dataset,
        test: Option<&Dataset>,
        settings: &ClassifySettings,
    ) -> Result<Classification> {
        let (model, config) = self.configured(settings)?;
        let (mut notices, mut warnings) = (Vec::new(), Vec::new());
        let [train, test] = self.sides(train, test, settings, [&mut notices, &mut warnings])?;
        let [train, test] = [train, test].map(|side| side.without_zero_weights());
        let config = config.weights(train.weights().map(|_| train.multiplicities()));
        let model = model.with_input(model.input().clone().settled_by(&train));
        let labels = holdout::checked_labels(&train, false)?;
        // The test rows are checked now, so that a mismatch does not waste the fit.
        holdout::classes_among(test.labels()?, labels.classes())?;
        model.rows(&test)?;
        notices.extend(holdout::respelling(test.labels()?, labels.classes()));
        if let Some(class) = labels.counts().iter().position(|&count| count == 1) {
            warnings.push(format!("class {:?} has a single training row", labels.classes()[class]));
        }

        let seen = Arc::new(Seen::of(&*model.input().conform(&train)?));
        if let Some(leak) = model.leakage(Some(&seen), &test) {
            // A count says more than the suspicions that `sides` has.
            warnings.retain(|warning| !warning.ends_with(OPTIMISTIC));
            warnings.push(leak);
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
        let model = model.with_classifier(Classifier {
            linear,
            classes,
            evaluation: evaluation.clone(),
            seen,
        });
        notices.extend(fitted.notices);
        warnings.extend(fitted.warnings);
        let harmonium_classify::Fitted {
            c, cross_validation, objective, training_accuracy, ..
        } = fitted;
        let training_rows = train.counted_rows();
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
        let data = &data.without_zero_weights();
        let config = config.weights(data.weights().map(|_| data.multiplicities()));
        let labels = holdout::checked_labels(data, true)?;
        Ok(config.cross_validate(model.feature_chunks(data)?, labels.indices())?)
    }

    /// The model without a classifier and with the encoding asked for, and the SVM's settings.
    fn configured(&self, settings: &ClassifySettings) -> Result<(Self, SvmConfig)> {
        let mut input = self.input().clone();
        let given = [
            ("encoding", settings.encoding.is_some()),
            ("threshold", settings.threshold.is_some()),
            ("regions", settings.regions.is_some()),
        ];
        if let Some(mut patches) = input.patches().cloned() {
            let config = &mut patches.config;
            config.encoding = settings.encoding.unwrap_or(config.encoding);
            config.threshold = settings.threshold.unwrap_or(config.threshold);
            config.regions = settings.regions.unwrap_or(config.regions);
            require(config.threshold.abs() < 1e6, "threshold", "a number", config.threshold)?;
            input = input.with_patches(patches);
        } else if let Some((name, _)) = given.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::UnusedSetting {
                name: (*name).into(),
                kind: "a model that is not on patches".into(),
            });
        }
        let defaults = SvmConfig::default();
        let config = SvmConfig::default()
            .svm(settings.svm.or(input.patches().is_some().then_some(Svm::SquaredHinge)))
            .c(settings.c.clone().unwrap_or(defaults.c))
            .folds(settings.folds.unwrap_or(defaults.folds))
            .balanced(settings.balanced == Some(true))
            .seed(settings.seed.unwrap_or(0));
        config.check()?;
        Ok((self.with_input(input), config))
    }

    fn feature_chunks(&self, data: &Dataset) -> Result<Vec<burn::tensor::Tensor<2>>> {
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
        let saw_labels = self.learned_classes().is_some();
        let as_trained =
            |data: &Dataset| self.provenance().filter(|provenance| provenance.is_of(data));
        if let Some(test) = test {
            if settings.holds_out() {
                let (name, kind) = ("a hold-out".into(), "a job that has test data".into());
                return Err(Error::UnusedSetting { name, kind });
            }
            if test.rows() == train.rows() && test.fingerprint() == train.fingerprint()
                || saw_labels && as_trained(test).is_some()
            {
                warnings.push(format!("the test rows were trained on, {OPTIMISTIC}"));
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
            if self
                .stack()
                .stages()
                .iter()
                .any(|stage| stage.settings.keep == Some(Keep::Validation))
                && saw_labels
            {
                warnings.push(format!(
                    "those rows chose the kept epoch, {OPTIMISTIC}, if only slightly"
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
                "the model may have learned from the labels of those rows, {OPTIMISTIC}"
            ));
        }
        Ok(holdout::split(train, &held_out))
    }
}
