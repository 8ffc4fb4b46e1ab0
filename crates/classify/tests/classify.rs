//! The classifiers and the image pipeline, against closed forms and plain calculations.

use burn::prelude::*;
use harmonium_classify::*;
use harmonium_kernels::{Stream, every_device, matrix, to_array, to_vec, uniform};
use linfa::prelude::{Dataset, Fit, Predict};
use ndarray::{Array1, Array2, Axis};

/// Overlapping normal clouds, one for each label, with strongly correlated columns.
fn clouds(labels: &[usize], width: usize, gap: f32) -> Array2<f32> {
    Array2::from_shape_fn([labels.len(), width], |(row, column)| {
        let noise = Stream::new(0).at(row);
        noise.normal(column as u32 + 1)
            + 2.0 * noise.normal(0)
            + gap * f32::from(column % 3 == labels[row])
    })
}

fn chunks(rows: &Array2<f32>, device: &Device) -> Vec<Tensor<2>> {
    matrix(rows.iter().copied().collect(), rows.dim().into(), device).split(70, 0)
}

#[test]
fn the_squared_hinge_solution_meets_its_dual_bound() {
    let labels = Vec::from_iter((0..200).map(|row| row % 3));
    // The wider case goes through the approximate preconditioner.
    for (device, width) in every_device()
        .unwrap()
        .into_iter()
        .flat_map(|device| [(device.clone(), 12), (device, 1100)])
    {
        let rows = clouds(&labels, width, 1.0);
        let fitted = SvmConfig::default()
            .svm(Some(Svm::SquaredHinge))
            .fit_chunks(chunks(&rows, &device), &labels)
            .unwrap();
        let x = rows.mapv(f64::from);
        let x = (&x - x.mean_axis(Axis(0)).unwrap()) / (x.var_axis(Axis(0), 0.0) + 0.01).sqrt();
        let x = ndarray::concatenate![Axis(1), x, Array2::ones([200, 1])];
        let w = Tensor::cat(
            vec![fitted.classifier.weight.val(), fitted.classifier.bias.val().unsqueeze()],
            0,
        );
        let w = to_array(w).mapv(f64::from);

        let (cost, signs) = (
            100.0 / 200.0,
            Array2::from_shape_fn(
                [200, 3],
                |(row, class)| if labels[row] == class { 1.0 } else { -1.0 },
            ),
        );
        let slacks = (1.0 - x.dot(&w) * &signs).mapv(|slack: f64| slack.max(0.0));
        let primal = w.pow2().sum() / 2.0 + cost * slacks.pow2().sum();
        let alpha = slacks * (2.0 * cost);
        let dual = alpha.sum()
            - x.t().dot(&(&alpha * &signs)).pow2().sum() / 2.0
            - alpha.pow2().sum() / (4.0 * cost);
        assert!(primal - dual < 1e-3 * primal, "primal {primal}, dual {dual}");
        assert!(
            (fitted.objective.unwrap() - primal).abs() < 1e-4 * primal
                && fitted.warnings.is_empty()
        );
    }
}

#[test]
fn both_losses_work_through_linfas_traits() {
    let labels = Array1::from_shape_fn(600, |row| row % 3);
    let all = Dataset::new(clouds(labels.as_slice().unwrap(), 9, 4.0), labels);
    let (train, test) = all.split_with_ratio(0.5);
    for svm in [Svm::Hinge, Svm::SquaredHinge] {
        let predicted: Array1<usize> =
            SvmConfig::default().svm(Some(svm)).fit(&train).unwrap().predict(test.records());
        assert_eq!(predicted, test.targets(), "{svm}");
    }
}

#[test]
fn balancing_finds_a_rare_class_and_cross_validation_rejects_a_useless_c() {
    let labels = Vec::from_iter((0..600).map(|row| usize::from(row % 20 == 0)));
    let device = every_device().unwrap().remove(0);
    for svm in [Svm::Hinge, Svm::SquaredHinge] {
        let config = SvmConfig::default().svm(Some(svm));
        let rows = clouds(&labels, 3, 1.0);
        let found = |balanced: bool| {
            let classifier = config
                .clone()
                .balanced(balanced)
                .fit_chunks(chunks(&rows, &device), &labels)
                .unwrap()
                .classifier;
            let predicted: Array1<usize> = classifier.predict(&rows);
            predicted.iter().step_by(20).sum::<usize>()
        };
        assert!(
            found(false) < 10 && found(true) > 20,
            "{svm}: {} and {} of 30",
            found(false),
            found(true)
        );

        let fitted = config
            .clone()
            .c(vec![1e-3, 100.0])
            .fit_chunks(chunks(&clouds(&labels, 6, 4.0), &device), &labels)
            .unwrap();
        assert_eq!(fitted.c, 100.0);
        assert!(
            fitted.cross_validation[1].accuracy == 1.0 && fitted.cross_validation[0].accuracy < 1.0,
            "{:?}",
            fitted.cross_validation
        );
    }
}

#[test]
fn whitening_is_symmetric_and_shrinks_each_variance_by_its_floor() {
    for device in every_device().unwrap() {
        // The covariance has eigenvalue 4 along (0.6, 0.8), and nothing across it.
        let along = (6f32 / 2.0).sqrt();
        let patches = matrix(
            [1.0, -1.0, 1.0, -1.0]
                .iter()
                .flat_map(|s| [5.0 + 0.6 * along * s, 0.8 * along * s])
                .collect(),
            [4, 2],
            &device,
        );
        let (high, low) = (4.1f32.sqrt().recip(), 0.1f32.sqrt().recip());
        let expected = [
            0.36 * high + 0.64 * low,
            0.48 * (high - low),
            0.48 * (high - low),
            0.64 * high + 0.36 * low,
        ];
        let found = to_vec(Whitening::fit(patches).unwrap().matrix.val());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
    }
}

#[test]
fn folded_filters_encode_an_image_as_its_whitened_patch_would_be() {
    for device in every_device().unwrap() {
        // Each image is a single patch, so the pooled sum has one term.
        let source = PatchSource::new([3, 3, 2], 3, 1).unwrap();
        let mut images = to_array(uniform([40, 18], Stream::new(0), &device));
        images.row_mut(0).fill(0.5);
        let sample = |count: usize, first: usize| {
            source.sample(
                count,
                |image| images.row(first + image).to_vec(),
                count,
                Stream::new(0),
                &device,
            )
        };
        let whitening = Whitening::fit(sample(40, 0)).unwrap();
        let filters =
            (uniform([18, 5], Stream::new(1), &device) - 0.5).slice_fill([0..18, 4..5], 0.0);
        let bias = Tensor::<1>::full([5], -0.3, &device);
        for image in [0, 1] {
            let z = whitening.apply(sample(1, image)).matmul(filters.clone());
            let unit = z.clone() / filters.clone().square().sum_dim(0).sqrt().clamp_min(1e-6);
            for (encoding, expected) in [
                (PatchEncoding::Probability, burn::tensor::activation::sigmoid(z - 0.3)),
                (
                    PatchEncoding::BothPolarities,
                    (Tensor::cat(vec![unit.clone(), -unit], 1) - 0.1).clamp_min(0.0),
                ),
            ] {
                let encoder = ImageEncoder::new(
                    source,
                    &whitening,
                    (filters.clone(), bias.clone()),
                    encoding,
                    0.1,
                );
                let found =
                    to_vec(encoder.encode(matrix(images.row(image).to_vec(), [1, 18], &device)));
                assert!(
                    found.iter().zip(to_vec(expected)).all(|(a, b)| (a - b).abs() < 5e-4),
                    "{found:?}"
                );
            }
        }
    }
}

#[test]
fn matching_pursuit_recovers_the_directions_that_patches_lie_along() {
    for device in every_device().unwrap() {
        let patches = (0..300).flat_map(|row| {
            (0..3).map(move |column| f32::from(row % 3 == column) * Stream::new(0).normal(row))
        });
        let filters = omp1(matrix(patches.collect(), [300, 3], &device), 12, 10, Stream::new(0));
        assert!(to_vec(filters.abs().max_dim(1)).iter().all(|&best| best > 0.999));
    }
}

/// With a small C every row is inside the margin, so w = C · mean(y x) over the rows of the pair.
#[test]
fn the_hinge_takes_its_mean_loss_over_each_pair_of_classes() {
    let labels = Vec::from_iter((0..60).map(|row| row % 3));
    let rows = Array2::from_shape_fn([60, 1], |(row, _)| labels[row] as f32);
    let fitted = SvmConfig::default()
        .c(vec![0.01])
        .fit_chunks(chunks(&rows, &every_device().unwrap()[0]), &labels);
    let gap = 1.0 / (2.0 / 3.0 + 0.01f32).sqrt();
    let weights = to_vec(fitted.unwrap().classifier.weight.val());
    for (weight, steps) in weights.into_iter().zip([1.0, 2.0, 1.0]) {
        assert!((weight + 0.01 * steps * gap / 2.0).abs() < 1e-6, "{weight}");
    }
}

#[test]
fn a_hinge_fit_that_runs_out_of_steps_is_not_used() {
    let labels = Vec::from_iter((0..24).map(|row| row % 2));
    let rows = chunks(&clouds(&labels, 2, 0.0), &every_device().unwrap()[0]);
    let config = SvmConfig::default().c(vec![1e9]);
    let fitted = config.clone().fit_chunks(rows.clone(), &labels).unwrap();
    assert!(fitted.classifier.svm == Svm::SquaredHinge && fitted.notices[0].contains("on work"));
    let unbounded = config.svm(Some(Svm::Hinge)).fit_chunks(rows, &labels);
    assert!(matches!(unbounded, Err(ClassifyError::Unconverged)));
}
