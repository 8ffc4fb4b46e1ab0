//! Fitting a classifier: choosing the solver, weighting the classes, and choosing C.

use burn::prelude::*;
use harmonium_kernels::{Backend, Stream, matrix, on_worker};
use linfa::{DatasetBase, dataset::AsSingleTargets, traits::Fit};
use ndarray::{Array2, ArrayBase, Axis, Data, Ix2};
use serde::Serialize;

use crate::{
    ClassifyError, LinearClassifier, Svm, features::Features, hinge, squared_hinge::Solver,
};

/// How a linear SVM is fitted. It minimises ½‖w‖² + C · mean loss, on standardised features.
///
/// ```
/// # use harmonium_classify::SvmConfig;
/// use linfa::{Dataset, traits::{Fit, Predict}};
/// use ndarray::array;
///
/// let data = Dataset::new(array![[0.0f32], [1.0], [4.0], [5.0]], array![0usize, 0, 1, 1]);
/// let classifier = SvmConfig::default().fit(&data)?;
/// assert_eq!(classifier.predict(&array![[2.0f32], [3.0]]), array![0, 1]);
/// # Ok::<(), harmonium_classify::ClassifyError>(())
/// ```
#[derive(Clone, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct SvmConfig {
    /// The loss. The default is the hinge, by linfa-svm, and the squared hinge if that passes a
    /// limit.
    pub svm: Option<Svm>,
    /// C: 100 by default. It multiplies the *mean* loss, so libsvm's C is this over the number of
    /// rows: for the hinge, those of each pair of classes. Several
    /// values are chosen between by cross-validation.
    pub c: Vec<f64>,
    /// The folds of the cross-validation: 5 by default.
    pub folds: usize,
    /// Weighs each class the same, however many rows it has.
    pub balanced: bool,
    /// The seed of the folds.
    pub seed: u64,
    /// How much each row counts, if not all alike. The hinge takes only whole numbers.
    pub weights: Option<Vec<f64>>,
}

impl Default for SvmConfig {
    fn default() -> Self {
        Self { svm: None, c: vec![100.0], folds: 5, balanced: false, seed: 0, weights: None }
    }
}

/// One value of C, and how it did in cross-validation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The value tried.
    pub c: f64,
    /// The accuracy on each fold, with the classes weighted as in training.
    pub fold_accuracies: Vec<f64>,
    /// Their mean.
    pub accuracy: f64,
}

/// A classifier, and how it came about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The classifier, fitted on all rows.
    pub classifier: LinearClassifier,
    /// The C that it used.
    pub c: f64,
    /// The cross-validation, if there were several values of C.
    pub cross_validation: Vec<CrossValidation>,
    /// For the squared hinge, the objective that was reached, summed over the classes.
    pub objective: Option<f64>,
    /// The share of the training rows that it gets right.
    pub training_accuracy: f64,
    /// Choices that were made.
    pub notices: Vec<String>,
    /// Reasons to doubt the result.
    pub warnings: Vec<String>,
}

impl SvmConfig {
    /// Refuses settings that no data could make right.
    pub fn check(&self) -> Result<(), ClassifyError> {
        if let Some(value) = self
            .c
            .iter()
            .copied()
            .find(|c| !(1e-9..=1e9).contains(c))
            .or(self.c.is_empty().then_some(f64::NAN))
        {
            return Err(ClassifyError::Setting { name: "c", rule: "from 1e-9 to 1e9", value });
        }
        if !(2..=1000).contains(&self.folds) {
            return Err(ClassifyError::Setting {
                name: "folds",
                rule: "from 2 to 1000",
                value: self.folds as f64,
            });
        }
        Ok(())
    }

    /// Fits features that come in chunks of shape `[rows, width]`. `labels` numbers each row's
    /// class from 0. The chunks are standardised where they lie, so memory is that of one copy.
    pub fn fit_chunks(
        &self,
        chunks: Vec<Tensor<2>>,
        labels: &[usize],
    ) -> Result<Fitted, ClassifyError> {
        self.run(chunks, labels, |fitting| {
            let tried = if self.c.len() > 1 { fitting.cross_validate()? } else { Vec::new() };
            let best = tried.iter().rev().max_by(|a, b| a.accuracy.total_cmp(&b.accuracy));
            let c = best.map_or(self.c[0], |best| best.c);
            let (planes, objective) = fitting.solve(&fitting.weights.clone(), c)?;
            let training_accuracy = fitting.accuracy(&planes, &self.row_weights(labels.len()));
            let classifier =
                LinearClassifier::new(fitting.svm, fitting.classes, fitting.features, &planes);
            Ok(Fitted {
                classifier,
                c,
                cross_validation: tried,
                objective,
                training_accuracy,
                notices: std::mem::take(&mut fitting.notices),
                warnings: std::mem::take(&mut fitting.warnings),
            })
        })
    }

    /// Only cross-validates each value of C.
    pub fn cross_validate(
        &self,
        chunks: Vec<Tensor<2>>,
        labels: &[usize],
    ) -> Result<Vec<CrossValidation>, ClassifyError> {
        self.run(chunks, labels, |fitting| fitting.cross_validate())
    }

    fn row_weights(&self, rows: usize) -> Vec<f64> {
        self.weights.clone().unwrap_or_else(|| vec![1.0; rows])
    }

    fn run<T: Send>(
        &self,
        chunks: Vec<Tensor<2>>,
        labels: &[usize],
        job: impl Fn(&mut Fitting<'_>) -> Result<T, ClassifyError> + Send + Sync,
    ) -> Result<T, ClassifyError> {
        self.check()?;
        let rows = chunks.iter().map(|chunk| chunk.dims()[0]).sum();
        if rows != labels.len() {
            return Err(ClassifyError::LabelCount { rows, labels: labels.len() });
        }
        let weights = self.row_weights(rows);
        let odd = weights.iter().copied().find(|weight| !(1e-30..1e30).contains(weight));
        if let Some(value) = odd.or((weights.len() != rows).then_some(f64::NAN)) {
            let (name, rule) = ("a weight", "above zero, and given for each row");
            return Err(ClassifyError::Setting { name, rule, value });
        }
        if labels.iter().all(|&label| label == labels[0]) {
            return Err(ClassifyError::OneClass);
        }
        on_worker(|| {
            let features = Features::new(chunks, self.weights.as_deref())?;
            let attempt = |svm: Svm, notices: Vec<String>| {
                job(&mut Fitting::new(self, svm, &features, labels, notices)?)
            };
            let reason = match attempt(self.svm.unwrap_or(Svm::Hinge), Vec::new()) {
                outcome if self.svm.is_some() => return outcome,
                Err(ClassifyError::WorkingSet(limit)) => {
                    format!("linfa-svm's working set outgrew {limit} rows")
                }
                Err(ClassifyError::TooMuchWork) => {
                    "linfa-svm would pass its bound on work, which `svm = hinge` lifts".into()
                }
                Err(ClassifyError::Weights) => "linfa-svm takes only whole weights".into(),
                Err(ClassifyError::Unconverged) => "linfa-svm reached its limit of steps".into(),
                Err(ClassifyError::TooManyClasses { limit, .. }) => {
                    format!("there are over {limit} classes")
                }
                outcome => return outcome,
            };
            attempt(Svm::SquaredHinge, vec![format!("{reason}, so the squared hinge was used")])
        })
    }
}

struct Fitting<'a> {
    config: &'a SvmConfig,
    svm: Svm,
    features: &'a Features,
    labels: &'a [usize],
    classes: usize,
    weights: Vec<f64>,
    solver: Option<Solver<'a>>,
    notices: Vec<String>,
    warnings: Vec<String>,
}

impl<'a> Fitting<'a> {
    fn new(
        config: &'a SvmConfig,
        svm: Svm,
        features: &'a Features,
        labels: &'a [usize],
        notices: Vec<String>,
    ) -> Result<Self, ClassifyError> {
        let classes = labels.iter().max().map_or(0, |last| last.saturating_add(1));
        let limit = if svm == Svm::Hinge { 100 } else { 2000 };
        if classes > limit {
            return Err(ClassifyError::TooManyClasses { classes, limit, svm });
        }
        let mut counts = vec![0.0; classes];
        let own = config.row_weights(labels.len());
        labels.iter().zip(&own).for_each(|(&label, weight)| counts[label] += weight);
        let is_whole = own.iter().all(|weight| weight.fract() == 0.0)
            && own.iter().sum::<f64>() <= (10.0 * own.len() as f64).max(1e6);
        if svm == Svm::Hinge && !is_whole {
            return Err(ClassifyError::Weights);
        }
        let weights = labels
            .iter()
            .zip(own)
            .map(|(&label, weight)| if config.balanced { weight / counts[label] } else { weight })
            .collect();
        let solver = (svm == Svm::SquaredHinge)
            .then(|| Solver::new(features, labels, classes))
            .transpose()?;
        Ok(Self {
            config,
            svm,
            features,
            labels,
            classes,
            weights,
            solver,
            notices,
            warnings: Vec::new(),
        })
    }

    fn solve(
        &mut self,
        weights: &[f64],
        c: f64,
    ) -> Result<(Array2<f64>, Option<f64>), ClassifyError> {
        let Some(solver) = &self.solver else {
            let Self { features, labels, classes, config, .. } = *self;
            let is_bounded = config.svm.is_none();
            let copies = config.row_weights(labels.len());
            let planes = hinge::fit(features, labels, classes, [weights, &copies], c, is_bounded)?;
            return Ok((planes, None));
        };
        let solution = solver.solve(weights, c);
        if !solution.converged {
            self.warnings.push(format!(
                "the solver stopped short of its tolerance at C = {c}; a smaller C converges \
                 sooner"
            ));
        }
        Ok((solution.planes, Some(solution.objective)))
    }

    /// The weighted share of the rows that these hyperplanes get right.
    fn accuracy(&self, planes: &Array2<f64>, weights: &[f64]) -> f64 {
        let distances = self.features.scores(planes.view()).mapv(|distance| distance as f32);
        let winners = distances
            .columns()
            .into_iter()
            .map(|row| LinearClassifier::winner(self.svm.class_scores(row, self.classes).view()));
        let right =
            winners.zip(self.labels).zip(weights).filter(|((winner, label), _)| winner == *label);
        right.fold(0.0, |sum, (_, weight)| sum + weight) / weights.iter().sum::<f64>()
    }

    /// A fold is left out by giving its rows no weight, so the features are never copied.
    fn cross_validate(&mut self) -> Result<Vec<CrossValidation>, ClassifyError> {
        let folds = self.config.folds.min(self.labels.len());
        let fold_of =
            stratified_folds(self.labels, folds, Stream::new(self.config.seed).named("folds"));
        let values = self.config.c.clone();
        let validate = |c: f64| {
            let mut fold_accuracies = Vec::new();
            for fold in 0..folds {
                let [inside, outside] = [true, false].map(|inside| {
                    Vec::from_iter(
                        self.weights
                            .iter()
                            .zip(&fold_of)
                            .map(|(weight, &own)| weight * f64::from((own == fold) == inside)),
                    )
                });
                let (planes, _) = self.solve(&outside, c)?;
                fold_accuracies.push(self.accuracy(&planes, &inside));
            }
            Ok(CrossValidation {
                c,
                accuracy: fold_accuracies.iter().sum::<f64>() / folds as f64,
                fold_accuracies,
            })
        };
        values.into_iter().map(validate).collect()
    }
}

/// Each row's fold, such that every class is spread evenly over the folds.
pub fn stratified_folds(labels: &[usize], folds: usize, stream: Stream) -> Vec<usize> {
    let mut order = stream.permutation(labels.len());
    order.sort_by_key(|&row| labels[row]);
    let mut fold_of = vec![0; labels.len()];
    order.into_iter().enumerate().for_each(|(place, row)| fold_of[row] = place % folds);
    fold_of
}

impl<D, T> Fit<ArrayBase<D, Ix2>, T, ClassifyError> for SvmConfig
where
    D: Data<Elem = f32>,
    T: AsSingleTargets<Elem = usize>,
{
    type Object = LinearClassifier;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<LinearClassifier, ClassifyError> {
        let device =
            Backend::Auto.device().map_err(|error| linfa::Error::Parameters(error.to_string()))?;
        let chunks = dataset.records().axis_chunks_iter(Axis(0), 1024);
        let chunks = chunks
            .map(|chunk| matrix(chunk.iter().copied().collect(), chunk.dim().into(), &device));
        Ok(self
            .fit_chunks(chunks.collect(), &dataset.targets().as_single_targets().to_vec())?
            .classifier)
    }
}
