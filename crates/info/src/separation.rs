//! Pinchaud's theorem 3.1: if the label is a function of a binary code whose units are independent
//! given the label, then a hyperplane sets each class apart.
//!
//! For a class, φᵢ is +1 where unit i is always on, −1 where it is always off, and else 0. The
//! hyperplane has weights 2φ and bias 1 − Σ(φᵢ² + φᵢ).

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

/// How near to 0 or 1 a unit's mean in a class may be, for it to count as constant there.
const TOLERANCES: [f64; 6] = [0.0, 0.001, 0.01, 0.05, 0.1, 0.2];

/// One hyperplane for each class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hyperplanes {
    /// Shape `[classes, units]`.
    pub weights: Array2<f32>,
    /// Shape `[classes]`.
    pub biases: Array1<f32>,
}

impl Hyperplanes {
    /// The theorem's hyperplanes, from each unit's mean in each class: `[classes, units]`.
    pub fn from_class_means(means: ArrayView2<'_, f32>) -> Self {
        Self::within(0.0, means)
    }

    fn within(tolerance: f32, means: ArrayView2<'_, f32>) -> Self {
        let phi =
            means.mapv(|mean| f32::from(mean >= 1.0 - tolerance) - f32::from(mean <= tolerance));
        Self { biases: 1.0 - phi.mapv(|phi| phi * phi + phi).sum_axis(Axis(1)), weights: phi * 2.0 }
    }

    /// Whether each code lies on the positive side of its own class's hyperplane, and of no other.
    pub fn separate(&self, codes: ArrayView2<'_, f32>, labels: &[usize]) -> bool {
        codes.dim() == (labels.len(), self.weights.ncols())
            && codes.rows().into_iter().zip(labels).all(|(code, &label)| {
                let sides = self.weights.dot(&code) + &self.biases;
                label < sides.len()
                    && sides
                        .iter()
                        .enumerate()
                        .all(|(class, &side)| (side > 0.0) == (class == label))
            })
    }

    /// The shares of the codes that are separated, and that score highest on their own class's
    /// plane.
    fn shares(&self, codes: ArrayView2<'_, f32>, labels: &[usize]) -> [f64; 2] {
        let sides = codes.dot(&self.weights.t()) + &self.biases;
        let mut counts = [0.0; 2];
        for (sides, &label) in sides.rows().into_iter().zip(labels) {
            let others = sides.iter().enumerate().filter(|&(class, _)| class != label);
            let rival = others.fold(f32::MIN, |most, (_, &side)| most.max(side));
            counts[0] += f64::from(sides[label] > 0.0 && rival <= 0.0);
            counts[1] += f64::from(sides[label] > rival);
        }
        counts.map(|count| count / labels.len() as f64)
    }
}

/// How well those hyperplanes separate real classes. They are built from half of the rows, and
/// judged on the other half.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Separation {
    /// The share of rows on the positive side of their own class's hyperplane and of no other. The
    /// theorem's conditions make it 1.
    pub separated: f64,
    /// The share of rows that score higher on their own class's hyperplane than on any other.
    pub accuracy: f64,
    /// Real units are seldom always on or off in a class. One counts as that if it fails in at most
    /// this share of the class's rows, which is the value that suits the first half best.
    pub tolerance: f64,
}

impl Separation {
    /// Judges binary codes, whose rows are in no order of their classes. It needs two of them.
    pub(crate) fn of(codes: ArrayView2<'_, f32>, labels: &[usize], classes: usize) -> Option<Self> {
        let half = Some(labels.len() / 2).filter(|&half| half > 0)?;
        let (codes, labels) = (codes.split_at(Axis(0), half), labels.split_at(half));
        let (mut means, mut counts) =
            (Array2::zeros([classes, codes.0.ncols()]), vec![0.0; classes]);
        for (code, &label) in codes.0.rows().into_iter().zip(labels.0) {
            means.row_mut(label).scaled_add(1.0, &code);
            counts[label] += 1.0;
        }
        // A class that this half lacks has no constant units.
        let means = (means / Array1::from(counts).insert_axis(Axis(1)))
            .mapv(|mean: f32| if mean.is_nan() { 0.5 } else { mean });
        let tried = TOLERANCES.into_iter().rev().map(|tolerance| {
            let planes = Hyperplanes::within(tolerance as f32, means.view());
            (planes.shares(codes.0, labels.0).iter().sum::<f64>(), tolerance, planes)
        });
        let (_, tolerance, planes) = tried.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let [separated, accuracy] = planes.shares(codes.1, labels.1);
        Some(Self { separated, accuracy, tolerance })
    }
}

impl std::fmt::Display for Separation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Hyperplanes made of each class's nearly constant units set {:.1}% of the rows apart \
             from every other class, and rank the right class first for {:.1}%.",
            100.0 * self.separated,
            100.0 * self.accuracy
        )
    }
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::Stream;
    use ndarray::array;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn exclusive_or_is_not_separated() {
        let planes = Hyperplanes::from_class_means(Array2::from_elem([2, 2], 0.5).view());
        assert!(
            !planes.separate(array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]].view(), &[0, 1, 1, 0])
        );
    }

    #[test]
    fn a_unit_that_is_wrong_in_a_known_share_of_rows_leaves_that_share_unseparated() {
        let labels = Vec::from_iter((0..4000).map(|row| row % 2));
        let codes = Array2::from_shape_fn([4000, 3], |(row, unit)| match unit {
            0 => f32::from((labels[row] == 1) != (row / 2 % 25 == 0)),
            _ => f32::from(Stream::new(0).at(row).uniform(unit as u32) < 0.5),
        });
        let found = Separation::of(codes.view(), &labels, 2).unwrap();
        assert_eq!(found, Separation { separated: 0.96, accuracy: 0.96, tolerance: 0.05 });

        let noise = Separation::of(codes.slice(ndarray::s![.., 1..]), &labels, 2).unwrap();
        assert_eq!([noise.separated, noise.accuracy], [0.0; 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn conditionally_independent_codes_are_separated(
            classes in 2..6usize,
            spare in 0..8usize,
            seed: u64,
        ) {
            let stream = Stream::new(seed);
            let units = classes * classes + spare;
            let mut means = Array2::from_shape_fn([classes, units], |(class, unit)| {
                [0.0, 0.3, 0.5, 1.0][stream.at(class).below(unit, 4)]
            });
            // The label is a function of the code if each pair of classes always disagrees
            // somewhere.
            for (a, b) in (0..classes).flat_map(|a| (0..a).map(move |b| (a, b))) {
                (means[[a, a * classes + b]], means[[b, a * classes + b]]) = (1.0, 0.0);
            }
            let labels: Vec<usize> = (0..60).map(|row| row % classes).collect();
            let codes = Array2::from_shape_fn([60, units], |(row, unit)| {
                f32::from(
                    stream.named("codes").at(row).uniform(unit as u32) < means[[labels[row], unit]],
                )
            });
            prop_assert!(
                Hyperplanes::from_class_means(means.view()).separate(codes.view(), &labels)
            );
        }
    }
}
