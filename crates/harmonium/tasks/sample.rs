//! Drawing new rows.

use burn::prelude::*;
use harmonium_data::Ids;
use harmonium_kernels::{Stream, bernoulli, on_worker, to_array};
use harmonium_models::{Drawing, Drawn, Effort, Generative, Layer, Sampling, States, Tensors};

use super::{given::Given, picture::picture, samples::Samples};
use crate::{
    error::{Error, Result, require},
    limits::check_matrix,
    model::Model,
    settings::SampleSettings,
};

/// Samples of the bottom layer, still scaled.
pub struct Scaled {
    pub states: Tensor<2>,
    /// Each one's mean, given its hidden units.
    pub means: Tensor<2>,
    /// The samples of the top layer.
    pub top: Drawn,
    classes: Option<Ids>,
    is_binary: bool,
}

impl Model {
    /// Draws rows from the top layer, and passes them down through the stack. They are exact if one
    /// of that layer's sides is small, and otherwise come by its ladder, if it has one.
    pub fn sample(&self, settings: &SampleSettings) -> Result<Samples> {
        let stream = Stream::new(settings.seed.unwrap_or(0)).named("sample");
        let Scaled { states, means, top, classes, is_binary } =
            self.draw(settings, Sampling::default().steps, stream)?;
        let (states, mut means) = (to_array(states), to_array(means));
        let mut rows = self.input().undo([states.view(), means.view()], stream.named("levels"));
        for Given { column, value, states } in self.given(settings)? {
            rows.column_mut(column).fill(value);
            states.into_iter().for_each(|(place, state)| means.column_mut(place).fill(state));
        }
        let unmixed = (!top.has_mixed).then(|| {
            format!(
                "the chains have not mixed, so some kinds of row may be too common and others too \
                 rare; raise `steps`, or {}",
                self.advice()
            )
        });
        Ok(Samples {
            picture: picture(self.input(), &means, rows.nrows().isqrt().max(10)),
            ids: classes,
            swap_rates: top.swap_rates,
            notices: is_binary.then(|| self.graded_columns()).flatten().into_iter().collect(),
            warnings: unmixed.into_iter().chain(self.fidelity_warning()).collect(),
            ..Samples::new(self.input(), rows, top.method)
        })
    }

    /// The samples alone. Chains take so many steps, unless the settings say otherwise.
    pub(crate) fn draw(
        &self,
        settings: &SampleSettings,
        steps: usize,
        stream: Stream,
    ) -> Result<Scaled> {
        let (top, below) = self.stack().in_use().split_last().ok_or(refuse("it has no layers"))?;
        let below: Option<Vec<_>> =
            below.iter().rev().map(|stage| stage.layer.generative()).collect();
        let below = below.ok_or(refuse("a lower layer is not an RBM"))?;
        let drawing = self.drawing(&*top.layer, settings, steps)?;

        if let Some(rbm) = top.layer.generative() {
            if settings.class.is_some() {
                return Err(refuse("only a generative or hybrid DRBM has classes to draw"));
            }
            return on_worker(|| {
                Ok(descend(rbm.draw(&drawing, top.saved(), stream)?, rbm, &below, stream))
            });
        }

        let no_distribution = || {
            refuse(
                "only an RBM, a GRBM, or a generative or hybrid DRBM is a distribution over rows",
            )
        };
        let names = self.learned_classes().ok_or_else(no_distribution)?;
        let (mut parts, mut classes) = (Vec::new(), Vec::new());
        for (class, count) in shares(names, settings.class.as_ref(), drawing.count)? {
            let rbm = top.layer.generative_given(class).ok_or_else(no_distribution)?;
            let (drawing, stream) = (Drawing { count, ..drawing.clone() }, stream.at(class));
            let drawn = on_worker(|| rbm.draw(&drawing, (&Tensors::default(), 0), stream))?;
            parts.push(descend(drawn, &*rbm, &below, stream));
            classes.extend(vec![names[class].clone(); count]);
        }
        let join = |part: fn(&Scaled) -> &Tensor<2>| {
            Tensor::cat(parts.iter().map(part).cloned().collect(), 0)
        };
        let (states, means) = (join(|part| &part.states), join(|part| &part.means));
        // The class that mixed worst speaks for all.
        let worst = parts.iter().position(|part| !part.top.has_mixed).unwrap_or(0);
        Ok(Scaled {
            states,
            means,
            classes: Some(Ids::new("class", classes)),
            ..parts.swap_remove(worst)
        })
    }

    /// A number of samples and of steps for a quick look. The steps grow with the model, which then
    /// mixes more slowly, until the work reaches that of a 500-unit model of digits.
    pub(crate) fn quick_look(&self) -> [usize; 2] {
        const MOST_WORK: usize = 120_000_000_000;
        let weights = self.stack().top().map_or(1, |top| top.inputs() * top.units());
        let sweeps = MOST_WORK / weights;
        // A table's rare levels need more samples than an image's pixels do.
        let most = if self.input().is_table() && weights <= 20_000 { 1000 } else { 300 };
        let count = (sweeps / 1000).clamp(100, most);
        [count, (200 + weights / 100).min(1000).min(sweeps / count).max(20)]
    }

    fn drawing(&self, top: &dyn Layer, settings: &SampleSettings, steps: usize) -> Result<Drawing> {
        let from = settings.from.as_ref();
        let is_small = top.inputs() * top.units() <= 10_000 && from.is_none();
        let temperatures = settings.temperatures.unwrap_or(if is_small { 8 } else { 1 });
        let count = settings.count.or(from.map(|rows| rows.rows())).unwrap_or(100);
        let steps = settings.steps.unwrap_or(steps);
        for (name, value) in [("count", count), ("steps", steps), ("temperatures", temperatures)] {
            require(value > 0, name, "at least 1", value)?;
        }
        require(
            from.is_none() || temperatures == 1,
            "temperatures",
            "1 for chains from given rows",
            temperatures,
        )?;
        let widest = top.inputs().max(top.units()).max(self.input().bottom_width());
        check_matrix("the chains", &[count, temperatures, widest], self.device())?;

        if from.is_some() && self.input().patches().is_some() {
            return Err(refuse("it models patches, so chains cannot start from whole images"));
        }
        let from = from.map(|rows| self.rows(rows)).transpose()?.map(|rows| {
            let first = rows.select((0..count.min(rows.rows())).collect());
            let first = self.stack().through(self.stack().depth() - 1, first);
            match top.generative().zip(first.inference(Effort::CAREFUL, Stream::new(0))) {
                Some((rbm, inference)) => rbm.complete(first.all().inputs, &inference),
                None => first.all().inputs,
            }
        });
        let allows_ladder = settings.temperatures.is_none();
        Ok(Drawing {
            count,
            sampling: Sampling::default().steps(steps).temperatures(temperatures),
            allows_exact: allows_ladder && settings.steps.is_none(),
            allows_ladder,
            from,
            given: self.given(settings)?.into_iter().flat_map(|given| given.states).collect(),
        })
    }

    /// A notice, if the training rows had values that binary units cannot draw.
    fn graded_columns(&self) -> Option<String> {
        let columns = &self.input().summary()?.columns;
        let graded = columns.iter().filter(|column| column.has_middle).count();
        let remark = match self.input().picture_shape() {
            Some(_) => "a picture shows each pixel's probability as its shade",
            None => "a grbm draws those",
        };
        (graded > 0).then(|| {
            format!(
                "binary units draw only the two ends of each column, though {graded} of the {} \
                 columns had values in between; {remark}",
                columns.len()
            )
        })
    }
}

/// Samples each layer from the one above it, starting from the hidden states of `rbm`.
fn descend<'a>(
    top: Drawn,
    mut rbm: &'a dyn Generative,
    below: &[&'a dyn Generative],
    stream: Stream,
) -> Scaled {
    let mut hidden = top.hidden.clone();
    for (depth, &lower) in below.iter().enumerate() {
        // A layer learned the probabilities of the one below as its mean, whatever its own states.
        hidden = bernoulli(rbm.decode(hidden), stream.named("down").at(depth).named("v"));
        rbm = lower;
    }
    let states = rbm.decode_sample(hidden.clone(), stream.named("rows"));
    let is_binary = matches!(rbm.visible_states(), States::Binary { .. });
    Scaled { states, means: rbm.decode(hidden), top, classes: None, is_binary }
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
