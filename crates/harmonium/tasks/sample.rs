//! Drawing new rows.

use burn::prelude::*;
use harmonium_data::Ids;
use harmonium_kernels::{Stream, bernoulli, on_worker, to_array};
use harmonium_models::{Generative, Layer, Sampling, States};

use super::{picture::picture, samples::Samples};
use crate::{
    error::{Error, Result, require},
    limits::check_matrix,
    model::Model,
    settings::SampleSettings,
};

/// Samples of the bottom layer, still scaled.
struct Drawn {
    states: Tensor<2>,
    means: Tensor<2>,
    swap_rates: Vec<f32>,
    is_binary: bool,
}

impl Model {
    /// Draws rows from the top layer, and passes them down through the stack.
    pub fn sample(&self, settings: &SampleSettings) -> Result<Samples> {
        let (top, below) = self.stack().in_use().split_last().ok_or(refuse("it has no layers"))?;
        let below: Option<Vec<_>> =
            below.iter().rev().map(|stage| stage.layer.generative()).collect();
        let below = below.ok_or(refuse("a lower layer is not an RBM"))?;
        let count = settings.count.unwrap_or(100);
        let sampling = self.sampling(&*top.layer, settings, count)?;
        let stream = Stream::new(settings.seed.unwrap_or(0)).named("sample");

        if let Some(rbm) = top.layer.generative() {
            if settings.class.is_some() {
                return Err(refuse("only a generative or hybrid DRBM has classes to draw"));
            }
            return Ok(self.samples(&[draw(rbm, &below, count, sampling, stream)], None));
        }

        let no_distribution = || {
            refuse(
                "only an RBM, a GRBM, or a generative or hybrid DRBM is a distribution over rows",
            )
        };
        let names = self.learned_classes().ok_or_else(no_distribution)?;
        let (mut parts, mut classes) = (Vec::new(), Vec::new());
        for (class, share) in shares(names, settings.class.as_ref(), count)? {
            let rbm = top.layer.generative_given(class).ok_or_else(no_distribution)?;
            parts.push(draw(&*rbm, &below, share, sampling, stream.at(class)));
            classes.extend(vec![names[class].clone(); share]);
        }
        Ok(self.samples(&parts, Some(Ids::new("class", classes))))
    }

    /// A number of samples and of steps for a quick look. The steps grow with the model, which then
    /// mixes more slowly, until the work reaches that of a 500-unit model of digits.
    pub(crate) fn quick_look(&self) -> [usize; 2] {
        const MOST_WORK: usize = 120_000_000_000;
        let weights = self.stack().top().map_or(1, |top| top.inputs() * top.units());
        let sweeps = MOST_WORK / weights;
        let count = (sweeps / 1000).clamp(100, 300);
        [count, (200 + weights / 100).min(1000).min(sweeps / count).max(20)]
    }

    fn sampling(
        &self,
        top: &dyn Layer,
        settings: &SampleSettings,
        count: usize,
    ) -> Result<Sampling> {
        let is_small = top.inputs() * top.units() <= 10_000;
        let temperatures = settings.temperatures.unwrap_or(if is_small { 8 } else { 1 });
        let steps = settings.steps.unwrap_or(Sampling::default().steps);
        for (name, value) in [("count", count), ("steps", steps), ("temperatures", temperatures)] {
            require(value > 0, name, "at least 1", value)?;
        }
        let widest = top.inputs().max(top.units()).max(self.input().bottom_width());
        check_matrix("the chains", &[count, temperatures, widest], self.device())?;
        Ok(Sampling::default().steps(steps).temperatures(temperatures))
    }

    /// Joins the parts, in the units of the user's data.
    fn samples(&self, parts: &[Drawn], ids: Option<Ids>) -> Samples {
        let states =
            to_array(Tensor::cat(parts.iter().map(|part| part.states.clone()).collect(), 0));
        let means = Tensor::cat(parts.iter().map(|part| part.means.clone()).collect(), 0);
        let (rows, columns) = (self.input().undo(states.view()), self.input().names());
        let picture = picture(self.input(), &to_array(means), states.nrows().isqrt().max(10));
        let notices =
            parts[0].is_binary.then(|| self.graded_columns()).flatten().into_iter().collect();
        Samples { rows, columns, ids, swap_rates: parts[0].swap_rates.clone(), notices, picture }
    }

    /// A notice, if the training rows had values that binary units cannot draw.
    fn graded_columns(&self) -> Option<String> {
        let columns = &self.input().summary()?.columns;
        let graded = columns.iter().filter(|column| column.has_middle).count();
        (graded > 0).then(|| {
        format!(
            "binary units draw only the two ends of each column, though {graded} of the {} columns had \
             values in between; a grbm draws those",
            columns.len()
        )
    })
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
            // A layer learned the probabilities of the one below as its mean, whatever its own states.
            hidden = bernoulli(rbm.decode(hidden), stream.named("down").at(depth).named("v"));
            rbm = lower;
        }
        let states = rbm.decode_sample(hidden.clone(), stream.named("rows"));
        let is_binary = matches!(rbm.visible_states(), States::Binary { .. });
        Drawn { states, means: rbm.decode(hidden), swap_rates, is_binary }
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
