//! Drawing new rows.

use burn::prelude::*;
use harmonium_data::Ids;
use harmonium_kernels::{Stream, on_worker, to_array};
use harmonium_models::{Drbm, Generative, Kind, Objective, Sampling};
use ndarray::Array2;

use super::Samples;
use crate::{Error, Model, Result, error::require, limits::check_matrix};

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

/// Samples of the bottom layer, still scaled.
struct Drawn {
    states: Tensor<2>,
    means: Tensor<2>,
    swap_rates: Vec<f32>,
}

impl Model {
    /// Draws rows from the top layer, and passes them down through the stack.
    pub fn sample(&self, settings: &SampleSettings) -> Result<Samples> {
        let (top, below) =
            self.stages[..self.depth].split_last().ok_or(refuse("it has no layers"))?;
        let below: Option<Vec<_>> =
            below.iter().rev().map(|stage| stage.layer.generative()).collect();
        let below = below.ok_or(refuse("a lower layer is not an RBM"))?;
        let count = settings.count.unwrap_or(100);
        let sampling = self.sampling(settings, count)?;
        let stream = Stream::new(settings.seed.unwrap_or(0)).named("sample");

        if let Some(rbm) = top.layer.generative() {
            if settings.class.is_some() {
                return Err(refuse("only a generative or hybrid DRBM has classes to draw"));
            }
            return Ok(self.samples(&[draw(rbm, &below, count, sampling, stream)], None));
        }

        let drbm = self
            .layer::<Drbm>(self.depth)
            .filter(|drbm| drbm.config().objective != Objective::Discriminative);
        let names = self.provenance.as_ref().and_then(|provenance| provenance.classes.as_ref());
        let (drbm, names) = drbm.zip(names).ok_or(refuse(
            "only an RBM, a GRBM, or a generative or hybrid DRBM is a distribution over rows",
        ))?;
        let (mut parts, mut classes) = (Vec::new(), Vec::new());
        for (class, share) in shares(names, settings.class.as_ref(), count)? {
            parts.push(draw(&drbm.given_class(class), &below, share, sampling, stream.at(class)));
            classes.extend(vec![names[class].clone(); share]);
        }
        Ok(self.samples(&parts, Some(Ids::new("class", classes))))
    }

    fn sampling(&self, settings: &SampleSettings, count: usize) -> Result<Sampling> {
        let top = &self.stages[self.depth - 1].layer;
        let is_small = top.inputs() * top.units() <= 10_000;
        let temperatures = settings.temperatures.unwrap_or(if is_small { 8 } else { 1 });
        let steps = settings.steps.unwrap_or(Sampling::default().steps);
        for (name, value) in [("count", count), ("steps", steps), ("temperatures", temperatures)] {
            require(value > 0, name, "at least 1", value)?;
        }
        let widest = top.inputs().max(top.units()).max(self.stages[0].layer.inputs());
        check_matrix("the chains", &[count, temperatures, widest], &self.device)?;
        Ok(Sampling::default().steps(steps).temperatures(temperatures))
    }

    /// Joins the parts, in the units of the user's data.
    fn samples(&self, parts: &[Drawn], ids: Option<Ids>) -> Samples {
        let states =
            to_array(Tensor::cat(parts.iter().map(|part| part.states.clone()).collect(), 0));
        let means = Tensor::cat(parts.iter().map(|part| part.means.clone()).collect(), 0);
        let (rows, columns) = if self.patches.is_some() {
            let names = (1..=states.ncols()).map(|value| format!("value_{value}"));
            (states.mapv(f64::from), names.collect())
        } else {
            let undo = |(row, column)| self.scaling.undo(column, states[[row, column]]);
            (Array2::from_shape_fn(states.dim(), undo), self.column_names())
        };
        let picture = self.picture(means, states.nrows().isqrt().max(10));
        Samples { rows, columns, ids, swap_rates: parts[0].swap_rates.clone(), picture }
    }
}

/// Runs chains in the top RBM, and samples each layer below from the one above it.
fn draw(
    top: &dyn Generative,
    below: &[&dyn Generative],
    count: usize,
    sampling: Sampling,
    stream: Stream,
) -> Drawn {
    on_worker(|| {
        let (mut hidden, swap_rates) = top.sample_chains(count, sampling, stream);
        let mut rbm = top;
        for (depth, &lower) in below.iter().enumerate() {
            hidden = rbm.decode_sample(hidden, stream.named("down").at(depth));
            rbm = lower;
        }
        let states = rbm.decode_sample(hidden.clone(), stream.named("rows"));
        Drawn { states, means: rbm.decode(hidden), swap_rates }
    })
}

/// The classes to draw and the number of samples of each: all of `only`, or equal shares.
fn shares(names: &[String], only: Option<&String>, count: usize) -> Result<Vec<(usize, usize)>> {
    let Some(name) = only else {
        let share = |class: usize| (count - class).div_ceil(names.len());
        return Ok((0..names.len().min(count)).map(|class| (class, share(class))).collect());
    };
    let unknown = || Error::UnknownClass { class: name.clone(), known: names.into() };
    Ok(vec![(names.iter().position(|known| known == name).ok_or_else(unknown)?, count)])
}

fn refuse(reason: &'static str) -> Error {
    Error::Cannot { task: "draw samples", reason }
}
