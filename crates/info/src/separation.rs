//! Pinchaud's theorem 3.1: if the label is a function of a binary code whose units are independent
//! given the label, then a hyperplane sets each class apart.
//!
//! For a class, φᵢ is +1 where unit i is always on, −1 where it is always off, and else 0. The
//! hyperplane has weights 2φ and bias 1 − Σ(φᵢ² + φᵢ).

use ndarray::{Array1, Array2, ArrayView2, Axis};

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
        let phi = means.mapv(|mean| f32::from(mean >= 1.0) - f32::from(mean <= 0.0));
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
            // The label is a function of the code if each pair of classes always disagrees somewhere.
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
