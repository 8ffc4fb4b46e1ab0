//! The hot jobs, under criterion or one at a time beside a peer.
//!
//! `cargo bench` runs them at a small size on the built-in digits. With `--job NAME` this program
//! instead times one at full size and prints a line of JSON, which `compare.py` reads.

use std::{error::Error, hint::black_box, time::Instant};

use criterion::{Criterion, Throughput};
use harmonium::{
    Backend, ClassifySettings, Dataset, Keep, Loader, Model, ModelKind, ReadOptions, Sampler,
    Settings, Training,
    burn::prelude::*,
    info::{ProfileConfig, profile},
    models::{Annealing, Rbm, Stream, Units, normal, uniform},
    ndarray::Array2,
};
use harmonium_kernels::{
    Activation, PatchGrid, Vectors, matrix, on_worker, own_product, pool_patches,
};
use pulp::{Simd, WithSimd};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Something to time. It returns the seconds that count, which leave out any setting up.
struct Job {
    items: usize,
    run: Box<dyn Fn() -> harmonium::Result<f64>>,
}

struct Setup {
    digits: Dataset,
    backend: Backend,
    batch: usize,
    hidden: Option<usize>,
    gibbs_steps: usize,
    /// The file of a trained RBM, whose chains are timed.
    model: Option<String>,
}

fn timed<T>(items: usize, work: impl Fn() -> T + Send + Sync + 'static) -> Job {
    let run = move || {
        let start = Instant::now();
        on_worker(|| drop(black_box(work())));
        Ok(start.elapsed().as_secs_f64())
    };
    Job { items, run: Box::new(run) }
}

/// Multiplications and additions that touch no memory: the most that a core can do. It returns
/// their number.
struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const ROUNDS: usize = 200_000_000;
        let half = simd.splat_f32s(black_box(0.5));
        let mut sums = black_box([half; 12]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(half, half, *sum);
            }
        }
        2 * ROUNDS * black_box(sums).len() * S::F32_LANES
    }
}

/// Loads from a buffer that is too large for the first-level cache and fits the second: the most
/// that a core can read of a model's weights. It returns their bytes.
struct Loads;

impl WithSimd for Loads {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const BYTES: usize = 200_000;
        const ROUNDS: usize = 200_000;
        let mut sums = [simd.splat_u16s(1); 8];
        let buffer = vec![sums; BYTES / size_of_val(&sums)];
        for _ in 0..ROUNDS {
            for vectors in black_box(&buffer) {
                for (sum, &vector) in sums.iter_mut().zip(vectors) {
                    *sum = simd.add_u16s(*sum, vector);
                }
            }
        }
        black_box(sums);
        ROUNDS * size_of_val(&buffer[..])
    }
}

/// Runs a loop on every thread.
fn limit<L: WithSimd<Output = usize> + 'static>(work: fn() -> L) -> Job {
    let run = move || Vectors::arch().dispatch(work());
    timed(rayon::current_num_threads() * run(), move || rayon::broadcast(|_| run()))
}

/// The bytes of 16-bit weights that one sweep of these chains reads: a row for each unit that
/// changes.
fn bytes_read(rbm: &Rbm, visible: Tensor<2>, stream: Stream) -> usize {
    let hidden = rbm.sample_hidden(visible.clone(), stream.at(0));
    let next_visible = rbm.sample_visible(hidden.clone(), stream.at(0));
    let next_hidden = rbm.sample_hidden(next_visible.clone(), stream.at(1));
    let changes =
        |old: Tensor<2>, new: Tensor<2>| (new - old).abs().sum().into_scalar::<f32>() as usize;
    let [inputs, units] = rbm.weight.dims();
    2 * (changes(visible, next_visible) * units + changes(hidden, next_hidden) * inputs)
}

impl Setup {
    fn job(&self, name: &str) -> Fallible<Job> {
        let (device, stream, rows) = (self.backend.device()?, Stream::new(0), self.digits.rows());
        let hidden = |default: usize| self.hidden.unwrap_or(default);
        let random = |shape: [usize; 2], deviation: f32| {
            normal(
                Tensor::zeros(shape, &device),
                Tensor::full([shape[1]], deviation, &device),
                stream,
            )
        };
        let pixels = || {
            matrix(
                self.digits.to_array().iter().map(|&pixel| pixel as f32 / 255.0).collect(),
                [rows, 784],
                &device,
            )
        };
        let pcd = Settings::default()
            .sampler(Sampler::Pcd)
            .batch(self.batch)
            .gibbs_steps(self.gibbs_steps);
        Ok(match name {
            "rbm" => self.epoch(
                ModelKind::Rbm,
                pcd.hidden(vec![hidden(500)]).rate(0.01),
                self.digits.clone(),
            ),
            "grbm" => {
                let patches = Array2::from_shape_fn([rows * 5 / 3, 108], |(row, column)| {
                    stream.at(row).normal(column as u32)
                });
                let settings = pcd.hidden(vec![hidden(1600)]).rate(0.003).sigma(1.0);
                self.epoch(ModelKind::Grbm, settings, Dataset::from_array(patches.view())?)
            }
            "drbm" | "ssbe" => self.epoch(
                name.parse()?,
                Settings::default().hidden(vec![hidden(500)]).holdout(0.0),
                self.digits.clone(),
            ),
            "features" => {
                let (images, filters) = (
                    uniform([rows / 30, 3072], stream, &device) * 255.0,
                    random([108, hidden(1600)], 0.1),
                );
                let (grid, bias) = (
                    PatchGrid { image: [32, 32, 3], size: 6, regions: 2, variance_floor: 10.0 },
                    Tensor::zeros([hidden(1600)], &device),
                );
                timed(rows / 30, move || {
                    pool_patches(
                        images.clone(),
                        &grid,
                        filters.clone(),
                        bias.clone(),
                        Activation::Threshold(0.25),
                    )
                    .narrow(1, 0, 1)
                    .into_data()
                })
            }
            "gibbs" | "gibbs-bytes" => {
                let rbm = self.trained()?;
                let noise = rbm.visible.sample(Tensor::zeros([self.batch, 784], &device), stream);
                let start = rbm.gibbs(noise, 500, stream.named("start"));
                let each = if name == "gibbs" {
                    self.batch
                } else {
                    bytes_read(&rbm, start.clone(), stream)
                };
                timed(500 * each, move || rbm.gibbs(start.clone(), 500, stream).into_data())
            }
            "ais" => {
                let (rbm, rows) = (self.trained()?, pixels().narrow(0, 0, 1000));
                let annealing = Annealing::default().runs(self.batch).steps(1000);
                timed(1000, move || rbm.anneal(rows.clone(), annealing, stream))
            }
            "profile" => {
                let (chunks, parity) = (
                    pixels().split(1024, 0),
                    Vec::from_iter(self.digits.labels()?.indices().iter().map(|digit| digit % 2)),
                );
                // Enough draws that arranging the rows, which is timed too, does not dominate.
                let config = ProfileConfig::default().probes(0).draws(Some(1500));
                timed(1500 * 128, move || {
                    profile(chunks.clone(), &parity, config)
                        .map(drop)
                        .expect("the settings are valid")
                })
            }
            "product" | "burn-product" => {
                let (rows, columns) = (self.batch, hidden(500));
                let (left, right) = (random([rows, 784], 1.0), random([784, columns], 1.0));
                let multiply = if name == "product" { own_product } else { Tensor::matmul };
                let (each, rounds) =
                    (2 * rows * 784 * columns, (50_000_000 / (rows * columns)).max(5));
                timed(rounds * each, move || {
                    let last = (0..rounds)
                        .map(|_| multiply(left.clone(), right.clone()))
                        .reduce(|_, last| last);
                    last.map(|product| product.narrow(1, 0, 1).into_data())
                })
            }
            "peak" => limit(|| MultiplyAdds),
            "peak-bytes" => limit(|| Loads),
            "one-row" => {
                let some = self.digits.select(&Vec::from_iter(0..1000));
                let model: Model = Training::new(ModelKind::Rbm, Settings::default().epochs(2))
                    .backend(self.backend)
                    .run(&some)?;
                let (model, row) = (
                    model.classify(&some, None, &ClassifySettings::default())?.model,
                    some.select(&[0]),
                );
                timed(1000, move || {
                    (0..1000).for_each(|_| drop(model.predict(&row).expect("the row fits")))
                })
            }
            _ => return Err(format!("there is no job called {name}").into()),
        })
    }

    /// The RBM of `--model`, or else one that is trained here.
    fn trained(&self) -> Fallible<Rbm> {
        let model = match &self.model {
            Some(path) => Loader::default().backend(self.backend).load(path)?,
            None => {
                let settings = Settings::default().hidden(vec![self.hidden.unwrap_or(500)]);
                Training::new(ModelKind::Rbm, settings).backend(self.backend).run(&self.digits)?
            }
        };
        Ok(model.layer::<Rbm>(1).ok_or("the model is not an RBM")?.clone())
    }

    /// The second epoch of a real run, as `train --json` reports it.
    fn epoch(&self, kind: ModelKind, settings: Settings, data: Dataset) -> Job {
        let (backend, items, settings) =
            (self.backend, data.rows(), settings.epochs(2).keep(Keep::Last));
        let run = move || {
            let model = Training::new(kind, settings.clone()).backend(backend).run(&data)?;
            Ok(model.describe().layers[0].history.epochs[1].train_seconds)
        };
        Job { items, run: Box::new(run) }
    }
}

fn main() -> Fallible<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let flag =
        |name: &str| arguments.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1].as_str());
    let setup = Setup {
        digits: Dataset::open(flag("--mnist").unwrap_or("digits"), &ReadOptions::default())?,
        backend: flag("--device").unwrap_or("auto").parse()?,
        batch: flag("--batch").unwrap_or("100").parse()?,
        hidden: flag("--hidden").map(str::parse).transpose()?,
        gibbs_steps: flag("--gibbs-steps").unwrap_or("1").parse()?,
        model: flag("--model").map(str::to_owned),
    };
    flag("--vectors").unwrap_or("widest").parse::<Vectors>()?.limit();
    if let Some(name) = flag("--job") {
        let job = setup.job(name)?;
        // Training warms up in its first epoch, and the other jobs in a first run.
        if name.parse::<ModelKind>().is_err() {
            (job.run)()?;
        }
        println!(
            "{}",
            serde_json::json!({"job": name, "per_second": job.items as f64 / (job.run)()?})
        );
        return Ok(());
    }

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("jobs");
    for name in
        ["rbm", "grbm", "drbm", "ssbe", "features", "gibbs", "ais", "profile", "product", "one-row"]
    {
        let job = setup.job(name)?;
        group.throughput(Throughput::Elements(job.items as u64)).bench_function(name, |bencher| {
            bencher.iter_custom(|runs| {
                let seconds = (0..runs).map(|_| (job.run)().expect("the small jobs succeed"));
                std::time::Duration::from_secs_f64(seconds.sum())
            });
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
