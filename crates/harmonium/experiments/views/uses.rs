//! Why views are said to matter: a linear classifier of a representation, given few labels or few
//! of its units.

use burn::tensor::Tensor;
use harmonium_classify::{LinearClassifier, Svm, SvmConfig};
use harmonium_data::Dataset;
use harmonium_kernels::{Stream, select_rows};
use serde::{Deserialize, Serialize};

use crate::{error::Result, holdout::classes_among, model::Model};

/// The number of labels, and one in how many units is left.
pub const CASES: [[usize; 2]; 4] = [[20, 1], [100, 1], [1000, 1], [1000, 20]];
/// Each case is averaged over so many choices of rows and units.
const DRAWS: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub labels: usize,
    pub units: usize,
    pub test_accuracy: f64,
}

/// A trial for each of the `CASES`. One unit in `copies` stands for that many.
pub fn trials(
    model: &Model,
    [train, test]: &[Dataset; 2],
    copies: usize,
    stream: Stream,
) -> Result<Vec<Trial>> {
    let (labels, features) = (train.labels()?, model.features(train)?);
    let truths = classes_among(test.labels()?, labels.classes())?;
    let tested = model.features(test)?.all().inputs;
    let distinct = (features.width() / copies).max(1);

    let trial = |[count, thinning]: [usize; 2]| {
        let (units, mut right) = (features.width().div_ceil(thinning), 0);
        for stream in (0..DRAWS).map(|draw| stream.at(draw)) {
            let rows = evenly_among(labels.indices(), count, stream.named("rows"));
            let left = stream.named("units").subset(units, features.width());
            let left = Vec::from_iter(left.into_iter().map(|unit| unit % distinct));
            let thinned = |all: Tensor<2>| select_rows(all.t(), &left).t();
            let classes = Vec::from_iter(rows.iter().map(|&row| labels.indices()[row]));
            let svm = SvmConfig::default().svm(Some(Svm::SquaredHinge));
            let fitted = svm.fit_chunks(vec![thinned(features.batch(&rows).inputs)], &classes)?;
            let scores = fitted.classifier.scores(thinned(tested.clone()));
            let winners = scores.rows().into_iter().map(LinearClassifier::winner);
            right += winners.zip(&truths).filter(|(winner, truth)| winner == *truth).count();
        }
        let test_accuracy = right as f64 / (DRAWS * truths.len()) as f64;
        Ok(Trial { labels: count.min(train.rows()), units, test_accuracy })
    };
    CASES.into_iter().map(trial).collect()
}

/// So many random rows, taken from each class in turn.
fn evenly_among(labels: &[usize], count: usize, stream: Stream) -> Vec<usize> {
    let mut taken = vec![0; labels.iter().max().map_or(0, |last| last + 1)];
    let mut rows = stream.permutation(labels.len());
    rows.sort_by_cached_key(|&row| {
        taken[labels[row]] += 1;
        taken[labels[row]]
    });
    rows.truncate(count);
    rows
}
