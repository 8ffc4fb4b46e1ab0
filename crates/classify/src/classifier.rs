//! A fitted linear classifier.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{matrix, product, to_array};
use linfa::traits::PredictInplace;
use ndarray::{Array1, Array2, ArrayBase, ArrayView1, Axis, Data, Ix2};
use serde::{Deserialize, Serialize};

use crate::features::Features;

/// The loss of a support vector machine, which also decides how several classes are handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Svm {
    /// linfa-svm, with a hyperplane for each pair of classes.
    Hinge,
    /// The L2-SVM, with a hyperplane for each class against the rest. It is faster on many rows.
    SquaredHinge,
}

impl Svm {
    /// The number of hyperplanes for so many classes.
    #[doc(hidden)]
    pub fn planes(self, classes: usize) -> usize {
        match self {
            Self::Hinge => classes.saturating_mul(classes.saturating_sub(1)) / 2,
            Self::SquaredHinge => classes,
        }
    }

    /// Turns one row's distances from the hyperplanes into a score for each class.
    pub(crate) fn class_scores(
        self,
        distances: ArrayView1<'_, f32>,
        classes: usize,
    ) -> Array1<f32> {
        if self == Self::SquaredHinge {
            return distances.to_owned();
        }
        let (mut votes, mut sums) = (Array1::<f32>::zeros(classes), Array1::<f32>::zeros(classes));
        for ([first, second], &distance) in pairs(classes).zip(distances) {
            votes[if distance >= 0.0 { first } else { second }] += 1.0;
            sums[first] += distance;
            sums[second] -= distance;
        }
        // The distances break ties, and stay under half a vote.
        votes + sums.mapv(|sum| sum / (3.0 * (sum.abs() + 1.0)))
    }
}

/// Each pair of classes. The first is on the positive side of their hyperplane.
pub(crate) fn pairs(classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| [first, second]))
}

/// Hyperplanes, and the standardisation of the features that they were fitted on.
#[derive(Module, Debug)]
#[non_exhaustive]
pub struct LinearClassifier {
    /// Shape `[features, planes]`.
    pub weight: Param<Tensor<2>>,
    /// Shape `[planes]`.
    pub bias: Param<Tensor<1>>,
    /// What is subtracted from each feature.
    pub feature_mean: Param<Tensor<1>>,
    /// What each feature is then multiplied by.
    pub feature_gain: Param<Tensor<1>>,
    /// The loss, which says what the hyperplanes separate.
    #[module(skip)]
    pub svm: Svm,
    /// The number of classes.
    pub classes: usize,
}

impl LinearClassifier {
    /// A classifier of zeros, for saved parameters to be loaded into.
    #[doc(hidden)]
    pub fn blank(svm: Svm, features: usize, classes: usize, device: &Device) -> Self {
        let zeros = |length: usize| Param::from_tensor(Tensor::zeros([length], device));
        let weight = Param::from_tensor(Tensor::zeros([features, svm.planes(classes)], device));
        Self {
            weight,
            bias: zeros(svm.planes(classes)),
            feature_mean: zeros(features),
            feature_gain: zeros(features),
            svm,
            classes,
        }
    }

    /// `planes` is `[planes, features + 1]`, with the biases last.
    pub(crate) fn new(svm: Svm, classes: usize, features: &Features, planes: &Array2<f64>) -> Self {
        let (weights, biases) = planes.view().split_at(Axis(1), features.width());
        Self {
            weight: Param::from_tensor(features.upload(weights.t())),
            bias: Param::from_tensor(features.upload(biases).squeeze_dim(1)),
            feature_mean: Param::from_tensor(features.mean.clone()),
            feature_gain: Param::from_tensor(features.gain.clone()),
            svm,
            classes,
        }
    }

    /// A score for each row and class, of which the highest wins: votes for the hinge loss, and
    /// distances from the hyperplanes for the squared hinge.
    ///
    /// # Panics
    ///
    /// Unless there are as many features as it was fitted on.
    pub fn scores(&self, features: Tensor<2>) -> Array2<f32> {
        assert_eq!(features.dims()[1], self.weight.dims()[0], "the number of features differs");
        let standard =
            (features - self.feature_mean.val().unsqueeze()) * self.feature_gain.val().unsqueeze();
        let distances =
            to_array(product(standard, self.weight.val()) + self.bias.val().unsqueeze());
        let mut scores = Array2::zeros([distances.nrows(), self.classes]);
        for (mut scores, distances) in scores.rows_mut().into_iter().zip(distances.rows()) {
            scores.assign(&self.svm.class_scores(distances, self.classes));
        }
        scores
    }

    /// The position of the highest score. The first of equals wins.
    #[doc(hidden)]
    pub fn winner(scores: ArrayView1<'_, f32>) -> usize {
        (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
    }
}

impl<D: Data<Elem = f32>> PredictInplace<ArrayBase<D, Ix2>, Array1<usize>> for LinearClassifier {
    fn predict_inplace<'a>(&'a self, records: &'a ArrayBase<D, Ix2>, targets: &mut Array1<usize>) {
        let features =
            matrix(records.iter().copied().collect(), records.dim().into(), &self.weight.device());
        targets.assign(&self.scores(features).map_axis(Axis(1), Self::winner));
    }

    fn default_target(&self, records: &ArrayBase<D, Ix2>) -> Array1<usize> {
        Array1::zeros(records.nrows())
    }
}
