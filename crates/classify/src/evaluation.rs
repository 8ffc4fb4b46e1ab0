//! How well predictions match labels.

use serde::{Deserialize, Serialize};

/// Accuracy, and what is needed to judge it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows judged.
    pub test_rows: usize,
    /// The share of them that are right.
    pub accuracy: f64,
    /// Its standard error.
    pub accuracy_se: f64,
    /// Wilson's 95% interval for it.
    pub accuracy_interval: [f64; 2],
    /// The accuracy of always answering these rows' commonest class.
    pub majority_accuracy: f64,
    /// The results for each class.
    pub per_class: Vec<ClassResult>,
    /// For each true class, the number of rows given each predicted class.
    pub confusion: Vec<Vec<usize>>,
}

/// The results for one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClassResult {
    /// Its name.
    pub name: String,
    /// The number of rows that truly have it.
    pub rows: usize,
    /// The share of those that were found, unless there are none.
    pub recall: Option<f64>,
}

impl Evaluation {
    /// Tallies pairs of a true and a predicted class, both given as positions in `names`.
    #[doc(hidden)]
    pub fn new(names: &[String], pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let rows = Vec::from_iter(pairs.into_iter().map(|(truth, given)| ([truth, given], 1, 1.0)));
        Self::weighted(names, &rows, rows.len() as f64)
    }

    /// The same for pairs that each come with a count, for the tallies, and a weight, for the
    /// shares. Those are as precise as from `n` rows of equal weight.
    #[doc(hidden)]
    pub fn weighted(names: &[String], rows: &[([usize; 2], usize, f64)], n: f64) -> Self {
        let mut confusion = vec![vec![0; names.len()]; names.len()];
        let [mut right, mut all] = std::array::repeat(vec![0.0; names.len()]);
        for &([truth, predicted], count, weight) in rows {
            confusion[truth][predicted] += count;
            right[truth] += weight * f64::from(truth == predicted);
            all[truth] += weight;
        }
        let result = |class: usize| ClassResult {
            name: names[class].clone(),
            rows: confusion[class].iter().sum(),
            recall: (all[class] > 0.0).then(|| right[class] / all[class]),
        };
        let classes: Vec<ClassResult> = (0..names.len()).map(result).collect();
        let test_rows: usize = classes.iter().map(|class| class.rows).sum();

        let (total, z) = (all.iter().sum::<f64>(), 1.959964f64);
        let p = right.iter().sum::<f64>() / total;
        let reach = z * (p * (1.0 - p) / n + z * z / (4.0 * n * n)).sqrt();
        Self {
            test_rows,
            accuracy: p,
            accuracy_se: (p * (1.0 - p) / n).sqrt(),
            accuracy_interval: [-reach, reach]
                .map(|reach| ((p + z * z / (2.0 * n) + reach) / (1.0 + z * z / n)).clamp(0.0, 1.0)),
            majority_accuracy: all.iter().copied().fold(0.0, f64::max) / total,
            per_class: classes,
            confusion,
        }
    }
}

impl std::fmt::Display for Evaluation {
    /// The accuracy, its interval and the baseline, in a line.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [accuracy, low, high, majority] = [
            self.accuracy,
            self.accuracy_interval[0],
            self.accuracy_interval[1],
            self.majority_accuracy,
        ]
        .map(|share| share * 100.0);
        write!(
            f,
            "accuracy {accuracy:.2}% on {} rows (95% interval {low:.2} to {high:.2}; majority \
             baseline {majority:.2}%)",
            self.test_rows
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_the_one_in_newcombes_table() {
        // Newcombe (1998) gives 0.2553 to 0.3662 for 81 of 263.
        let pairs =
            (0..263).map(|row| (usize::from(row >= 200), usize::from((81..200).contains(&row))));
        let found = Evaluation::new(&["a".into(), "b".into(), "c".into()], pairs);
        assert!(
            (found.accuracy_interval[0] - 0.2553).abs() < 1e-4
                && (found.accuracy_interval[1] - 0.3662).abs() < 1e-4
        );
        assert_eq!(found.confusion, [[81, 119, 0], [63, 0, 0], [0, 0, 0]]);
        assert_eq!(
            Vec::from_iter(found.per_class.iter().map(|class| class.recall)),
            [Some(0.405), Some(0.0), None]
        );
        assert_eq!(found.majority_accuracy, 200.0 / 263.0);
    }
}
