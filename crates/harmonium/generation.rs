//! New rows from a model, and the missing values of old ones.

use std::path::Path;

use burn::prelude::*;
use harmonium_data::{
    Dataset, Ids, ImageShape, Problem, RowFormat, Scale, write_atomically, write_rows,
};
use harmonium_kernels::{Stream, matrix, on_worker, to_array, to_vec};
use harmonium_models::{Drbm, Generative, Kind, Objective, Sampling};
use harmonium_report::Tiles;
use ndarray::Array2;

use crate::{
    Error, Model, Result,
    error::{check_matrix, check_table, require},
};

/// How samples are drawn.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SampleSettings {
    /// The number of samples, each from a chain of its own. Default: 100.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub count: Option<usize>,
    /// Gibbs steps. Default: 2,000.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// 1 is Gibbs sampling, and more is parallel tempering. Default: 8 for up to 10,000 weights,
    /// else 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub temperatures: Option<usize>,
    /// For a generative or hybrid DRBM, the class to draw. Default: each in turn.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    #[setters(into)]
    pub class: Option<String>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

/// How missing values are filled.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ImputeSettings {
    /// Gibbs steps, over which each value is averaged. Default: 200.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

/// Rows that a model has drawn or completed, in the units of the user's data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Samples {
    /// Shape `[rows, columns]`. A patch model gives whitened patches.
    pub rows: Array2<f64>,
    /// The names of the columns.
    pub columns: Vec<String>,
    /// The class of each row, if they were drawn by class, or its id, if it was completed.
    pub ids: Option<Ids>,
    /// Under parallel tempering, the swap rate of each pair of temperatures.
    pub swap_rates: Vec<f32>,
    pub(crate) picture: Option<Tiles>,
}

impl Samples {
    /// Writes a `.npy` or `.csv` file of the rows, or a `.png` grid. A sample is drawn there as the
    /// mean given its hidden units, which has the same shape without the noise.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
            let picture = self.picture.as_ref().ok_or(Error::Cannot {
                task: "draw a picture",
                reason: "its rows are not images",
            })?;
            return Ok(write_atomically(path, |file| file.write_all(&picture.png()))?);
        }
        RowFormat::of(path)
            .map_err(|_| Problem::Extension(".png, .npy or .csv").of(path.display()))?;
        Ok(write_rows(
            path,
            &self.columns,
            self.ids.as_ref(),
            self.rows.nrows(),
            [self.rows.clone()].into_iter(),
        )?)
    }
}

impl Model {
    /// Draws rows from the top layer, and passes them down through the stack.
    pub fn sample(&self, settings: &SampleSettings) -> Result<Samples> {
        let refuse = |reason: &'static str| Error::Cannot { task: "draw samples", reason };
        let (top, below) =
            self.stages[..self.depth].split_last().ok_or(refuse("it has no layers"))?;
        let below = below
            .iter()
            .rev()
            .map(|stage| stage.layer.generative())
            .collect::<Option<Vec<_>>>()
            .ok_or(refuse("a lower layer is not an RBM"))?;
        let (count, inputs, units) =
            (settings.count.unwrap_or(100), top.layer.inputs(), top.layer.units());
        let sampling = Sampling::default()
            .steps(settings.steps.unwrap_or(Sampling::default().steps))
            .temperatures(settings.temperatures.unwrap_or(if inputs * units <= 10_000 {
                8
            } else {
                1
            }));
        for (name, value) in
            [("count", count), ("steps", sampling.steps), ("temperatures", sampling.temperatures)]
        {
            require(value > 0, name, "at least 1", value)?;
        }
        check_matrix(
            "the chains",
            &[count, sampling.temperatures, inputs.max(units).max(self.stages[0].layer.inputs())],
            &self.device,
        )?;

        let stream = Stream::new(settings.seed.unwrap_or(0)).named("sample");
        let draw = |top: &dyn Generative, count: usize, stream: Stream| {
            let (mut hidden, swap_rates) = top.sample_chains(count, sampling, stream);
            let mut rbm = top;
            for (depth, &lower) in below.iter().enumerate() {
                (hidden, rbm) = (rbm.decode_sample(hidden, stream.named("down").at(depth)), lower);
            }
            (
                rbm.decode_sample(hidden.clone(), stream.named("rows")),
                rbm.decode(hidden),
                swap_rates,
            )
        };

        let drbm = self
            .layer::<Drbm>(self.depth)
            .filter(|drbm| drbm.config().objective != Objective::Discriminative);
        let (parts, ids) = match (
            top.layer.generative(),
            drbm.zip(self.provenance.as_ref().and_then(|provenance| provenance.classes.as_ref())),
        ) {
            (Some(_), _) if settings.class.is_some() => {
                return Err(refuse("only a generative or hybrid DRBM has classes to draw"));
            }
            (Some(rbm), _) => (vec![on_worker(|| draw(rbm, count, stream))], None),
            (None, Some((drbm, names))) => {
                let wanted: Vec<usize> = (0..names.len())
                    .filter(|&class| {
                        settings.class.as_ref().is_none_or(|name| *name == names[class])
                    })
                    .collect();
                if let (Some(class), []) = (&settings.class, &wanted[..]) {
                    return Err(Error::UnknownClass { class: class.clone(), known: names.clone() });
                }
                let shares = wanted.iter().enumerate().map(|(place, &class)| {
                    (class, (count + wanted.len() - 1 - place) / wanted.len())
                });
                let shares: Vec<(usize, usize)> = shares.filter(|&(_, share)| share > 0).collect();
                let parts = on_worker(|| {
                    shares
                        .iter()
                        .map(|&(class, share)| {
                            draw(&drbm.given_class(class), share, stream.at(class))
                        })
                        .collect()
                });
                (
                    parts,
                    Some(Ids::new(
                        "class",
                        shares
                            .iter()
                            .flat_map(|&(class, share)| vec![names[class].clone(); share])
                            .collect(),
                    )),
                )
            }
            (None, None) => {
                return Err(refuse(
                    "only an RBM, a GRBM, or a generative or hybrid DRBM is a distribution over rows",
                ));
            }
        };

        let states = to_array(Tensor::cat(parts.iter().map(|part| part.0.clone()).collect(), 0));
        let means = Tensor::cat(parts.iter().map(|part| part.1.clone()).collect(), 0);
        let undo = |(row, column): (usize, usize)| match self.patches {
            Some(_) => f64::from(states[[row, column]]),
            None => self.scaling.undo(column, states[[row, column]]),
        };
        Ok(Samples {
            rows: Array2::from_shape_fn(states.dim(), undo),
            columns: if self.patches.is_some() {
                (1..=states.ncols()).map(|value| format!("value_{value}")).collect()
            } else {
                self.column_names()
            },
            ids,
            swap_rates: parts[0].2.clone(),
            picture: self.picture(means, count.isqrt().max(10)),
        })
    }

    /// The data with each missing value replaced by its mean given the rest of its row, under the
    /// bottom layer. The other values are returned exactly as they were. Read the data with
    /// [`Missing::Keep`](crate::Missing::Keep).
    pub fn impute(&self, data: &Dataset, settings: &ImputeSettings) -> Result<Samples> {
        const CHUNK: usize = 256;
        let (rbm, data, steps) =
            (self.bottom_rbm("impute")?, self.conform(data)?, settings.steps.unwrap_or(200));
        require(steps > 0, "steps", "at least 1", steps)?;
        check_table("the completed rows", &[data.rows(), data.width(), 2])?;
        let (scaling, stream) =
            (self.scaling_for(&data), Stream::new(settings.seed.unwrap_or(0)).named("impute"));
        let mut rows = data.to_array();
        let incomplete: Vec<usize> = (0..data.rows())
            .filter(|&row| rows.row(row).iter().any(|value| !value.is_finite()))
            .collect();
        on_worker(|| {
            for (number, chunk) in incomplete.chunks(CHUNK).enumerate() {
                let scaled = scaling.apply(&data, chunk);
                let upload = |map: fn(f32) -> f32| {
                    matrix(
                        scaled.iter().copied().map(map).collect(),
                        [chunk.len(), data.width()],
                        &self.device,
                    )
                };
                let (known, unknown) = (
                    upload(|x| if x.is_finite() { x } else { 0.0 }),
                    upload(|x| f32::from(!x.is_finite())),
                );
                let means =
                    to_array(rbm.conditional_means(known, unknown, steps, stream.at(number)));
                for ((place, column), &mean) in means.indexed_iter() {
                    let value = &mut rows[[chunk[place], column]];
                    *value = if value.is_finite() { *value } else { scaling.undo(column, mean) };
                }
            }
        });
        let shown = rows.nrows().min(100);
        let scaled = rows.indexed_iter().take(shown * data.width()).map(|((_, column), value)| {
            ((value - scaling.offsets[column]) * scaling.factors[column]) as f32
        });
        let picture =
            self.picture(matrix(scaled.collect(), [shown, data.width()], &self.device), 10);
        Ok(Samples {
            rows,
            columns: self.column_names(),
            ids: data.ids().cloned(),
            swap_rates: Vec::new(),
            picture,
        })
    }

    /// Scaled rows as a grid of images, if they are images.
    pub(crate) fn picture(&self, rows: Tensor<2>, across: usize) -> Option<Tiles> {
        let (shape, values) = (self.picture_shape()?, to_vec(rows));
        let extent = values.iter().fold([0.0f32, 1.0], |[least, greatest], &value| {
            [least.min(value), greatest.max(value)]
        });
        let range = self.patches.is_none().then_some(if self.scaling.rule == Scale::Unit {
            [0.0, 1.0]
        } else {
            extent
        });
        Some(Tiles {
            range,
            ..tiles(values.chunks(shape.values()).map(<[f32]>::to_vec).collect(), shape, across)
        })
    }
}

pub(crate) fn tiles(images: Vec<Vec<f32>>, shape: ImageShape, across: usize) -> Tiles {
    Tiles { images, shape: [shape.height, shape.width, shape.channels], across, range: None }
}
