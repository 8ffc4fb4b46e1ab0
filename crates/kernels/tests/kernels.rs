//! Every operation on every backend, against a plain loop in double precision.

use burn::tensor::{Device, Tensor};
use harmonium_kernels::*;
use ndarray::{Array2, s};

fn devices() -> Vec<Device> {
    every_device().unwrap()
}

/// Normal numbers, of which only a share `density` is kept.
fn random(shape: [usize; 2], density: f32, seed: u64) -> Array2<f64> {
    let stream = Stream::new(seed);
    Array2::from_shape_fn(shape, |(row, column)| {
        let element = (row * shape[1] + column) as u32;
        if stream.at(0).uniform(element) < density { stream.normal(element).into() } else { 0.0 }
    })
}

fn upload(values: &Array2<f64>, device: &Device) -> Tensor<2> {
    matrix(values.iter().map(|&x| x as f32).collect(), values.dim().into(), device)
}

/// The same matrix, stored by columns.
fn upload_transposed(values: &Array2<f64>, device: &Device) -> Tensor<2> {
    upload(&values.t().to_owned(), device).t()
}

#[track_caller]
fn assert_close<const D: usize>(
    found: Tensor<D>,
    expected: impl IntoIterator<Item = f64>,
    tolerance: f64,
) {
    let (device, expected): (_, Vec<f64>) = (found.device(), expected.into_iter().collect());
    let found = to_vec(found);
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        let error = (f64::from(found) - expected).abs();
        assert!(
            error <= tolerance * (1.0 + expected.abs()),
            "{found} for {expected} on {device:?}"
        );
    }
}

#[test]
fn products_match_for_every_shape_layout_and_density() {
    let shapes = [
        [1, 1, 1],
        [1, 70, 130],
        [7, 33, 17],
        [13, 5, 108],
        [50, 90, 200],
        [400, 20, 3],
        [3, 2100, 70],
        [70, 1, 70],
    ];
    for device in devices() {
        for ([rows, depth, columns], density) in
            shapes.into_iter().flat_map(|s| [(s, 0.1), (s, 1.0)])
        {
            let (left, right) =
                (random([rows, depth], density, 1), random([depth, columns], 1.0, 2));
            let layouts = [upload, upload_transposed];
            for (first, second) in [(0, 0), (1, 0), (0, 1)] {
                let found =
                    product(layouts[first](&left, &device), layouts[second](&right, &device));
                assert_close(found, left.dot(&right), 2e-4);
            }
        }
    }
}

#[test]
fn products_match_at_each_size_of_gpu_tile() {
    for (device, side) in
        devices().into_iter().flat_map(|d| [470, 930, 1850].map(|side| (d.clone(), side)))
    {
        let (left, right) = (random([side, 19], 1.0, 1), random([19, side + 3], 1.0, 2));
        assert_close(
            product(upload(&left, &device), upload(&right, &device)),
            left.dot(&right),
            2e-4,
        );
    }
}

#[test]
fn an_update_adds_every_term_and_leaves_other_holders_alone() {
    for (device, density) in devices().into_iter().flat_map(|d| [(d.clone(), 0.1), (d, 1.0)]) {
        let start = random([45, 150], 1.0, 0);
        let parts = [(0.5, 9, 1), (-2.0, 30, 3)].map(|(scale, depth, seed)| {
            (scale, random([45, depth], density, seed), random([depth, 150], 1.0, seed + 1))
        });
        let expected =
            parts.iter().fold(&start * 0.9, |sum, (scale, a, b)| sum + a.dot(b) * *scale);
        let terms = parts.iter().map(|(scale, left, right)| Term {
            scale: *scale as f32,
            left: upload_transposed(left, &device),
            right: upload(right, &device),
        });
        let held = upload(&start, &device);
        assert_close(add_products(held.clone(), 0.9, terms.collect()), expected, 1e-4);
        assert_close(held, start, 1e-7);
    }
}

#[test]
fn cpu_products_do_not_depend_on_threads_or_on_neighbouring_rows() {
    let device = Backend::Flex.device().unwrap();
    let (left, right) =
        (upload(&random([300, 200], 0.6, 1), &device), upload(&random([200, 90], 1.0, 2), &device));
    let with_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        pool.install(|| to_array(product(left.clone(), right.clone())))
    };
    let whole = with_threads(1);
    assert_eq!(whole, with_threads(5));
    assert_eq!(whole.slice(s![7..8, ..]), to_array(product(left.narrow(0, 7, 1), right)));
}

#[test]
fn elementwise_operations_match_their_formulas() {
    let (input, bias) = (random([70, 301], 1.0, 1) * 12.0, random([1, 301], 1.0, 2));
    let field = &input + &bias;
    let p = field.mapv(|x| f64::from((1.0 / (1.0 + (-x).exp())) as f32));
    let term = |p: f64| if p > 0.0 { -p * p.ln() } else { 0.0 };
    for device in devices() {
        let (x, b) = (upload(&input, &device), upload(&bias, &device).squeeze_dim(0));
        assert_close(sigmoid(x.clone(), b.clone()), p.clone(), 1e-6);
        let sums = field.rows().into_iter().map(|row| row.iter().map(|x| x.exp().ln_1p()).sum());
        assert_close(softplus_sum(x.clone(), b), sums, 1e-5);
        assert_close(entropy(upload(&p, &device)), p.mapv(|p| term(p) + term(1.0 - p)), 1e-6);
        assert_close(column_sums(x.clone()), input.sum_axis(ndarray::Axis(0)), 1e-4);
        assert_close(
            add_scaled(x.clone(), 0.5, upload(&p, &device), 3.0),
            &input * 0.5 + &p * 3.0,
            1e-6,
        );
        let means = input.mean_axis(ndarray::Axis(0)).unwrap() - bias.row(0);
        assert_close(mean_difference(x.clone(), upload(&bias, &device)), means, 1e-4);
        let shares = p.slice(s![.., ..1]).to_owned();
        let blended =
            blend(x.clone(), upload(&shares, &device), upload(&bias, &device).squeeze_dim(0));
        assert_close(blended, &input * &shares + (1.0 - &shares) * &bias, 1e-5);
        assert_close(select_rows(x, &[5, 0, 5]), input.select(ndarray::Axis(0), &[5, 0, 5]), 1e-7);
    }
}

#[test]
fn every_backend_draws_the_streams_own_numbers() {
    let (stream, shape) = (Stream::new(9), [70, 301]);
    let elements = || 0..70 * 301;
    for device in devices() {
        assert_close(
            uniform(shape, stream, &device),
            elements().map(|i| stream.uniform(i).into()),
            0.0,
        );
        let coins = bernoulli(Tensor::full(shape, 0.3, &device), stream);
        assert_close(coins, elements().map(|i| f64::from(stream.uniform(i) < 0.3)), 0.0);
        let noisy = normal(Tensor::ones(shape, &device), Tensor::full([301], 2.0, &device), stream);
        assert_close(noisy, elements().map(|i| 1.0 + 2.0 * f64::from(stream.normal(i))), 1e-3);
    }
}

#[test]
fn adam_agrees_with_burns_own() {
    use burn::optim::{AdamWConfig, Optimizer};
    for device in devices() {
        let draw = |seed| upload(&random([1, 50], 1.0, seed), &device).squeeze_dim::<1>(0);
        let optimizer = AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(0.1).build();
        let (mut theirs, mut state) = (draw(0), None);
        let mut ours = [draw(0), draw(0).zeros_like(), draw(0).zeros_like()];
        for number in 1..=5 {
            (theirs, state) = optimizer.step(0.01, theirs, draw(number as u64), state);
            ours = adam(ours, draw(number as u64), AdamStep { rate: 0.01, decay: 0.1, number });
        }
        assert_close(ours[0].clone(), to_vec(theirs).into_iter().map(f64::from), 1e-5);
    }
}

#[test]
fn pooled_features_equal_a_naive_loop() {
    let (height, width, channels, size, units) = (9, 11, 2, 3, 70);
    let mut images = random([3, height * width * channels], 1.0, 1) * 40.0 + 100.0;
    images.row_mut(2).fill(7.0);
    let (filters, bias) =
        (random([size * size * channels, units], 1.0, 2), random([1, units], 1.0, 3));
    let grid =
        PatchGrid { image: [height, width, channels], size, regions: 2, variance_floor: 10.0 };
    type Side = fn(f64) -> f64;
    let cases: [(Activation, &[Side]); 3] = [
        (Activation::Threshold(0.25), &[|z| (z - 0.25).max(0.0)]),
        (Activation::BothPolarities(0.5), &[|z| (z - 0.5).max(0.0), |z| (-z - 0.5).max(0.0)]),
        (Activation::Sigmoid, &[|z| 1.0 / (1.0 + (-z).exp())]),
    ];
    for (activation, sides) in cases {
        let mut expected = ndarray::Array4::<f64>::zeros([3, 4, sides.len(), units]);
        for (number, image) in images.rows().into_iter().enumerate() {
            let image = image.to_shape([height, width, channels]).unwrap();
            for (y, x) in (0..7).flat_map(|y| (0..9).map(move |x| (y, x))) {
                let patch = image.slice(s![y..y + size, x..x + size, ..]).flatten().to_owned();
                let patch = (&patch - patch.mean().unwrap()) / (patch.var(1.0) + 10.0).sqrt();
                let z = patch.dot(&filters) + bias.row(0);
                let region = 2 * usize::from(y >= 4) + usize::from(x >= 5);
                for (side, function) in sides.iter().enumerate() {
                    expected
                        .slice_mut(s![number, region, side, ..])
                        .scaled_add(1.0, &z.mapv(function));
                }
            }
        }
        for device in devices() {
            let [images, filters, bias] = [&images, &filters, &bias].map(|x| upload(x, &device));
            assert_close(
                pool_patches(images, &grid, filters, bias.squeeze_dim(0), activation),
                expected.clone(),
                3e-4,
            );
        }
    }
}

#[test]
fn the_posterior_is_the_product_of_each_rows_likelihoods() {
    let (rows, left_out, probes) = (2500, 1300, [3, 44]);
    let p =
        random([50, rows], 1.0, 1).mapv(|x| f64::from((0.5 + 0.3 * x).clamp(0.001, 0.999) as f32));
    let seen: Vec<_> =
        (0..40).map(|unit| Observation { unit, on: p[[unit, left_out]] > 0.5 }).collect();
    let (groups, classes) =
        (vec![0..1, 1..1100, 1100..2300, 2300..rows], vec![0..1100, 1100..rows]);
    for device in devices() {
        let mixture = Mixture {
            probabilities: upload(&p, &device),
            groups: groups.clone(),
            classes: classes.clone(),
        };
        let posterior = mixture.posterior(&seen, left_out, &probes);
        let mut weights = ndarray::Array1::from_shape_fn(rows, |row| f64::from(row != left_out));
        for step in 0..=seen.len() {
            let check = |found: f32, expected: f64| {
                let error = f64::from(found) * posterior.log_scales[step].exp() - expected;
                assert!(error.abs() < 1e-3 * weights.sum(), "step {step} on {device:?}");
            };
            for (number, group) in groups.iter().enumerate() {
                check(posterior.masses[[step, number]], weights.slice(s![group.clone()]).sum());
            }
            for (class, probe) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let joint = &weights * &p.row(probes[probe]);
                check(
                    posterior.probe_masses[[class, step, probe]],
                    joint.slice(s![classes[class].clone()]).sum(),
                );
            }
            if let Some(next) = seen.get(step) {
                weights *= &p.row(next.unit).mapv(|p| if next.on { p } else { 1.0 - p });
            }
        }
    }
}

#[test]
fn a_tracked_operand_in_any_place_gets_its_gradient() {
    for device in devices() {
        let values = random([3, 4], 1.0, 0);
        let constant = upload(&values, &device);
        let weight = Tensor::<2>::ones([4, 2], &device).autodiff().require_grad();
        let gradients = product(constant.clone(), weight.clone()).sum().backward();
        let sums = values.sum_axis(ndarray::Axis(0));
        assert_close(weight.grad(&gradients).unwrap(), sums.iter().flat_map(|&sum| [sum; 2]), 1e-5);

        let bias = Tensor::<1>::zeros([4], &device).autodiff().require_grad();
        let gradients = softplus_sum(constant, bias.clone()).sum().backward();
        let slopes = values.mapv(|x| 1.0 / (1.0 + (-x).exp())).sum_axis(ndarray::Axis(0));
        assert_close(bias.grad(&gradients).unwrap(), slopes, 1e-5);
    }
}

#[test]
fn shapes_that_disagree_are_refused_on_every_backend() {
    for device in devices() {
        let ones = |shape: [usize; 2]| Tensor::<2>::ones(shape, &device);
        let one = || Tensor::<1>::ones([1], &device);
        let term = || Term { scale: 1.0, left: ones([1, 2]), right: ones([2, 3]) };
        let calls: [&dyn Fn() -> Tensor<2>; 6] = [
            &|| sigmoid(ones([2, 3]), one()),
            &|| normal(ones([2, 3]), one(), Stream::new(0)),
            &|| add_scaled(ones([2, 3]), 1.0, ones([1, 3]), 1.0),
            &|| blend(ones([2, 1]), ones([1, 1]), one()),
            &|| add_products(ones([2, 3]), 1.0, vec![term()]),
            &|| select_rows(ones([2, 3]), &[2]),
        ];
        for (number, call) in calls.into_iter().enumerate() {
            assert!(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).is_err(),
                "{number}"
            );
        }
    }
}

/// 70,000 of the widest tiles are more than one axis of a GPU's grid takes.
#[test]
fn a_very_wide_product_is_whole() {
    for device in devices() {
        let wide = Tensor::<2>::ones([1, 70_000 * 128], &device);
        let found = to_vec(product(Tensor::full([1, 1], 3.0, &device), wide));
        assert!(found.iter().all(|&value| value == 3.0));
    }
}

/// Its responses are more than the portable path holds at once.
#[test]
fn one_large_image_is_pooled_in_parts() {
    for device in devices() {
        let grid = PatchGrid { image: [131, 131, 1], size: 2, regions: 1, variance_floor: 1.0 };
        let (image, filters) =
            (Tensor::ones([1, 131 * 131], &device), Tensor::ones([4, 1000], &device));
        let found = pool_patches(
            image,
            &grid,
            filters,
            Tensor::ones([1000], &device),
            Activation::Threshold(0.5),
        );
        assert_close(found, [130.0 * 130.0 / 2.0; 1000], 1e-6);
    }
}

#[test]
fn a_job_ends_while_another_keeps_their_pool_busy() {
    use std::sync::atomic::{AtomicBool, Ordering};

    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let (device, is_done) = (Backend::Flex.device().unwrap(), AtomicBool::new(false));
    let step =
        || to_vec(product(Tensor::ones([64, 128], &device), Tensor::ones([128, 256], &device)))[0];
    std::thread::scope(|scope| {
        let (started, has_started) = std::sync::mpsc::channel();
        let (pool, is_done) = (&pool, &is_done);
        scope.spawn(move || {
            pool.install(|| {
                started.send(()).unwrap();
                while !is_done.load(Ordering::Relaxed) {
                    step();
                }
            })
        });
        has_started.recv().unwrap();
        let total: f32 = pool.install(|| (0..200).map(|_| step()).sum());
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(total, 200.0 * 128.0);
    });
}

#[test]
fn a_softmax_within_groups_matches_and_is_drawn_from_by_the_same_numbers_everywhere() {
    let (groups, stream) = (Groups::new([1, 21, 0, 2, 5]), Stream::new(5));
    let (input, bias) = (random([700, 29], 1.0, 0) * 4.0 + 200.0, random([1, 29], 1.0, 1));
    let (mut shares, mut states) = ((&input + &bias).mapv(f64::exp), Array2::zeros(input.dim()));
    let mut log_sums = vec![0.0; 700];
    for (row, (place, group)) in
        (0..700).flat_map(|row| groups.ranges().iter().enumerate().map(move |each| (row, each)))
    {
        let mut own = shares.slice_mut(s![row, group.clone()]);
        log_sums[row] += own.sum().ln();
        own /= own.sum();
        let mut left = f64::from(stream.uniform((4 * row + place) as u32));
        let chosen = own.iter().position(|share| {
            left -= share;
            left <= 0.0
        });
        states[[row, group.start + chosen.unwrap()]] = 1.0;
    }
    for device in devices() {
        let (input, bias) = (upload(&input, &device), upload(&bias, &device).squeeze_dim::<1>(0));
        assert_close(groups.softmax(input.clone(), bias.clone()), shares.clone(), 1e-4);
        assert_close(groups.log_normalizer(input.clone(), bias.clone()), log_sums.clone(), 1e-6);
        assert_close(groups.sample(input, bias, stream), states.clone(), 0.0);
    }
}

/// The layer of one unit with these γ₊, γ₋, θ₊ and θ₋.
fn rectified([up, down, above, below]: [f64; 4], device: &Device) -> Rectified {
    let one = |value: f64| vector(vec![value as f32], device);
    Rectified {
        thresholds: [above, below].map(one),
        scales: [up, down].map(|gamma| one(gamma.powf(-0.5))),
    }
}

#[test]
fn a_double_relu_has_its_tabulated_normaliser_mean_and_variance() {
    let table = [
        ([1.0, 1.0, 0.0, 0.0], 0.5, [1.043939, 0.5, 1.0]),
        ([2.0, 0.5, 1.0, -0.3], 0.7, [0.664266, -0.340682, 0.840072]),
        ([1.5, 0.8, -2.0, -1.0], -0.4, [2.589579, -0.875350, 2.946006]),
        ([1.0, 1.0, 3.0, 3.0], 10.0, [25.418939, 7.0, 1.0]),
    ];
    for (device, (parameters, input, expected)) in
        devices().iter().flat_map(|on| table.map(|row| (on, row)))
    {
        for (query, expected) in
            [Query::LogNormalizer, Query::Mean, Query::Variance].into_iter().zip(expected)
        {
            let found =
                rectified(parameters, device).answer(query, matrix(vec![input], [1, 1], device));
            assert_close(found, [expected], 5e-6);
        }
    }
}

#[test]
fn a_double_relu_matches_quadrature_far_into_its_tails() {
    const DRAWS: usize = 40_000;
    let shapes = [
        [1.0, 1.0, 0.0, 0.0],
        [2.0, 0.5, -3.0, -2.0],
        [0.7, 3.0, 7.0, 9.0],
        [1.0, 1.0, 400.0, 900.0],
    ];
    let cases = shapes
        .into_iter()
        .flat_map(|shape| [-60.0, -8.5, -1.0, 0.0, 3.0, 40.0].map(|input| (shape, input)));
    for (parameters @ [up, down, above, below], input) in cases {
        let exponent = |h: f64| match h > 0.0 {
            true => h * (input - above - up * h / 2.0),
            false => h * (input + below - down * h / 2.0),
        };
        // The grid is finest near zero, where a steep unit has all its mass.
        let grid = (-60_000..60_000).map(|step| (f64::from(step) + 0.5) / 5000.0);
        let grid = Vec::from_iter(grid.map(|root| (root * root.abs(), 2.0 * root.abs() / 5000.0)));
        let top = grid.iter().map(|&(h, _)| exponent(h)).fold(f64::MIN, f64::max);
        let sum = |value: &dyn Fn(f64) -> f64| {
            grid.iter().map(|&(h, width)| value(h) * width * (exponent(h) - top).exp()).sum::<f64>()
        };
        let total = sum(&|_| 1.0);
        let expect = |value: &dyn Fn(f64) -> f64| sum(value) / total;
        let mean = expect(&|h| h);
        let (deviation, size) = (expect(&|h| (h - mean).powi(2)).sqrt(), expect(&f64::abs));
        let tilt = expect(&|h| (h * if h > 0.0 { up } else { down }).powi(2) * h.signum() / 2.0);
        let answers = [
            (Query::LogNormalizer, total.ln() + top, 1.0),
            (Query::Mean, mean, size),
            (Query::Variance, deviation.powi(2), 0.0),
            (Query::Positive, expect(&|h| f64::from(h > 0.0)), 0.1),
            (Query::Size, size, 0.0),
            (Query::Tilt, tilt, size * size),
        ];
        let marks = [-2.5, -1.0, 0.0, 1.0, 2.5].map(|reach| mean + reach * deviation);
        let shares = marks.map(|mark| expect(&|h| f64::from(h < mark)));

        for device in devices() {
            let (unit, inputs) =
                (rectified(parameters, &device), Tensor::full([DRAWS, 1], input, &device));
            for (query, expected, floor) in answers {
                let found =
                    f64::from(to_vec(unit.answer(query, inputs.clone().narrow(0, 0, 1)))[0]);
                let is_near = (found - expected).abs() <= 1e-4 * (expected.abs() + floor);
                assert!(is_near, "{query:?} of {parameters:?} at {input}: {found} for {expected}");
            }
            let draws = to_vec(unit.answer(Query::Sample(Stream::new(1)), inputs));
            for (mark, share) in marks.into_iter().zip(shares) {
                let found =
                    draws.iter().filter(|&&h| f64::from(h) < mark).count() as f64 / DRAWS as f64;
                let error = (share * (1.0 - share) / DRAWS as f64).sqrt();
                assert!(
                    (found - share).abs() <= 4.0 * error + 1e-3,
                    "{parameters:?} at {input}: {found} for {share}"
                );
            }
        }
    }
}
