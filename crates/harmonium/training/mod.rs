//! Training a whole model: preparing the data, then each layer in turn, with checkpoints.

mod monitor;
mod plan;
mod prepare;
mod resume;
mod run;
mod start;
mod stopping;

use std::{
    ops::ControlFlow,
    path::PathBuf,
    time::{Duration, Instant},
};

use burn::tensor::Device;
use harmonium_data::{Dataset, check_writable};
use harmonium_kernels::{Backend, gpu_buffer_bytes};
use harmonium_models::{Layer, ModelError, Trainer};

pub(crate) use self::monitor::{ROWS as MONITORED_ROWS, sample};
pub use self::start::LayerStart;
use self::{plan::LayerPlan, run::Run};
use crate::{Epoch, Error, History, Model, ModelKind, Result, Settings};

/// Epochs that are quicker than this share a checkpoint.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);

/// What a job tells its observer.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A sentence for the user, about a choice that was made.
    Notice(&'a str),
    /// A sentence for the user, about something that is probably wrong.
    Warning(&'a str),
    /// A line for the user, about what is being done or has just been done.
    Progress(&'a str),
    /// A layer's training begins or resumes.
    #[non_exhaustive]
    Layer {
        /// The layer, from 1.
        number: usize,
        /// The most epochs that it will have.
        epochs: usize,
        /// Those that a resumed run already has.
        done: usize,
    },
    /// An epoch has ended. If the observer breaks, the run is saved and returned as it stands.
    #[non_exhaustive]
    Epoch {
        /// What was measured.
        measures: &'a Epoch,
        /// The layer after this epoch.
        layer: &'a dyn Layer,
    },
}

type Observer<'a> = dyn FnMut(Event<'_>) -> ControlFlow<()> + 'a;
type Factory<'a> = dyn Fn(&LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> + 'a;

/// A training job.
///
/// ```
/// # use std::ops::ControlFlow;
/// # use harmonium::{Dataset, Event, ModelKind, ReadOptions, Settings, Training};
/// let digits = Dataset::open("digits", &ReadOptions::default().limit(200))?;
/// let model = Training::new(ModelKind::Rbm, Settings::default().hidden(vec![30]))
///     .observe(|event| match event {
///         Event::Epoch { measures, .. } if measures.live_units == 30 => ControlFlow::Break(()),
///         _ => ControlFlow::Continue(()),
///     })
///     .run(&digits)?;
/// assert!(!model.is_finished());
/// # Ok::<(), harmonium::Error>(())
/// ```
pub struct Training<'a> {
    kind: ModelKind,
    custom: Option<Box<Factory<'a>>>,
    settings: Settings,
    backend: Backend,
    checkpoint: Option<PathBuf>,
    resumed: Option<Model>,
    observer: Box<Observer<'a>>,
}

impl<'a> Training<'a> {
    /// A job for a built-in kind of model.
    pub fn new(kind: ModelKind, settings: Settings) -> Self {
        let observer = Box::new(|_: Event<'_>| ControlFlow::Continue(()));
        Self {
            kind,
            custom: None,
            settings,
            backend: Backend::Auto,
            checkpoint: None,
            resumed: None,
            observer,
        }
    }

    /// Trains each layer with a trainer of your own. The kind of model still decides the scaling,
    /// the defaults, and whether the examples carry labels.
    pub fn trainer(
        self,
        build: impl Fn(&LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> + 'a,
    ) -> Self {
        Self { custom: Some(Box::new(build)), ..self }
    }

    /// Trains on this backend. A resumed model stays on the one that it was loaded onto.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Saves the model here after each epoch, at most five times a second, and at the end.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), ..self }
    }

    /// Goes on from a saved run, whose settings fill in any that are unset. The data and the
    /// settings must be the same, except for the epochs and the patience.
    pub fn resume(self, model: Model) -> Self {
        Self { resumed: Some(model), ..self }
    }

    /// Reports to `observer`, which can end the run after any epoch.
    pub fn observe(self, observer: impl FnMut(Event<'_>) -> ControlFlow<()> + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Trains the model.
    pub fn run(mut self, data: &Dataset) -> Result<Model> {
        if let Some(path) = &self.checkpoint {
            check_writable(path, &[data.name().as_ref()])?;
        }
        if let Some(saved) = &self.resumed {
            let provenance = saved.provenance.as_ref().ok_or(Error::Cannot {
                task: "resume",
                reason: "it was not trained by harmonium",
            })?;
            self.settings = self.settings.or(&provenance.settings)?;
        }
        let (mut model, plans, [training, held_out]) = self.prepare(data)?;
        let mut saved = self.resumed.take();

        for (index, plan) in plans.iter().enumerate() {
            let stage = saved.as_ref().and_then(|saved| saved.stages.get(index));
            if let Some(stage) = stage.filter(|stage| plan.stopping.is_done(&stage.history)) {
                model.stages.push(stage.clone());
                continue;
            }
            let budget = cache_bytes(&model.device, index == 0 && data.is_held_as_bytes());
            let examples = model.through(index, training.clone()).cached_within(budget);
            let held_out = (held_out.rows() > 0).then(|| model.through(index, held_out.clone()));
            let start = plan.start(index + 1, &examples, &model.device);
            if start.contrastive.mean_field && plan.settings.mean_field.is_none() {
                self.notice("the values vary much less than bits would, so --mean-field is on");
            }
            let trainer =
                self.custom.as_ref().map_or_else(|| plan.trainer(&start), |build| build(&start))?;
            let mut run = Run::new(plan, trainer, &examples, held_out.as_ref());
            stage.map(|stage| run.restore(stage)).transpose()?;
            if saved
                .take()
                .is_some_and(|old| old.stages.len() > index + 1 || old.classifier.is_some())
            {
                self.warn(&format!(
                    "what was fitted on top of layer {} no longer fits it, and is dropped",
                    index + 1
                ));
            }

            let flow = self.train_layer(&mut model, run, plan, index + 1 == plans.len())?;
            if flow.is_break() {
                return Ok(model);
            }
        }
        match saved {
            Some(unchanged) if unchanged.is_finished() => {
                self.write(&unchanged).map(|()| unchanged)
            }
            // An interrupted run can be declared long enough, by fewer epochs or less patience.
            Some(_) => self.save(&mut model, true).map(|()| model),
            None => Ok(model),
        }
    }

    /// Runs a layer to its end, or until the observer breaks, and leaves it on top of the model.
    fn train_layer(
        &mut self,
        model: &mut Model,
        mut run: Run<'_>,
        plan: &LayerPlan,
        is_top: bool,
    ) -> Result<ControlFlow<()>> {
        let below = model.stages.len();
        let _ = (self.observer)(Event::Layer {
            number: below + 1,
            epochs: plan.pace.epochs,
            done: run.history.epochs.len(),
        });
        let mut last_saved: Option<Instant> = None;
        loop {
            let (measures, layer) = run.epoch()?;
            let flow = (self.observer)(Event::Epoch { measures: &measures, layer: &*layer });
            let is_over = flow.is_break() || run.is_done();
            let is_due = self.checkpoint.is_some()
                && last_saved.is_none_or(|time| time.elapsed() >= CHECKPOINT_INTERVAL);
            if is_over || is_due {
                model.stages.truncate(below);
                model.stages.push(run.stage());
                self.save(model, is_top && run.is_done())?;
                last_saved = Some(Instant::now());
            }
            if is_over {
                warnings(&run.history, plan)
                    .filter(|_| run.is_done())
                    .for_each(|warning| self.warn(&warning));
                return Ok(flow);
            }
        }
    }

    /// Brings the model's record of itself up to date, and writes any checkpoint.
    fn save(&self, model: &mut Model, is_finished: bool) -> Result<()> {
        model.depth = model.stages.len();
        model.provenance.iter_mut().for_each(|provenance| provenance.is_finished = is_finished);
        self.write(model)
    }

    fn write(&self, model: &Model) -> Result<()> {
        self.checkpoint.as_ref().map_or(Ok(()), |path| model.save(path))
    }

    fn notice(&mut self, text: &str) {
        let _ = (self.observer)(Event::Notice(text));
    }

    fn warn(&mut self, text: &str) {
        let _ = (self.observer)(Event::Warning(text));
    }
}

/// The input of a layer is computed once, and kept on the device, if it fits in so many bytes.
fn cache_bytes(device: &Device, is_8_bit: bool) -> usize {
    match gpu_buffer_bytes(device) {
        Some(largest) => largest.min(1 << 30),
        // The CPU scales 8-bit rows faster than it could fetch four times the bytes.
        None if is_8_bit => 0,
        None => 200 << 20,
    }
}

/// What the user should know about a finished layer.
fn warnings(history: &History, plan: &LayerPlan) -> impl Iterator<Item = String> {
    let advice = if plan.kind == ModelKind::Grbm {
        "lower --sigma, or raise --epochs or --rate"
    } else {
        "raise --epochs or --rate"
    };
    let is_dead = history.kept().is_some_and(|kept| kept.live_units == 0);
    let least_swaps = history
        .epochs
        .last()
        .and_then(|last| last.swap_rates.iter().copied().reduce(f32::min))
        .filter(|&rate| rate < 0.1);
    let dead = is_dead.then(|| {
        format!("no unit came alive, so the features say nothing about the data; {advice}")
    });
    let stuck = least_swaps.map(|rate| {
        format!(
            "the least swap rate is {:.1}%, so chains hardly cross between temperatures; raise \
             --temperatures",
            rate * 100.0
        )
    });
    dead.into_iter().chain(stuck)
}
