//! A training job: each layer in turn, with checkpoints.

use std::{
    ops::ControlFlow,
    path::PathBuf,
    time::{Duration, Instant},
};

use burn::tensor::Device;
use harmonium_data::{Dataset, check_writable};
use harmonium_kernels::{Backend, gpu_buffer_bytes};
use harmonium_models::{Examples, ModelError, Trainer};

use super::{
    event::Event,
    kinds::{ModelKind, Recipe, outside, tuned},
    monitor::Monitor,
    plan::LayerPlan,
    prepare::{Prepared, Request},
    resume::Saved,
    run::Run,
    start::LayerStart,
};
use crate::{
    error::Result,
    model::{Model, Stack},
    settings::Settings,
};

/// Epochs that are quicker than this share a checkpoint.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);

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
    recipe: &'static Recipe,
    custom: Option<Box<Factory<'a>>>,
    settings: Settings,
    backend: Backend,
    checkpoint: Option<PathBuf>,
    /// The model to be fine-tuned.
    start: Option<Model>,
    resumed: Option<Model>,
    validation: Option<Dataset>,
    observer: Box<Observer<'a>>,
}

impl<'a> Training<'a> {
    /// A job for a built-in kind of model.
    pub fn new(kind: ModelKind, settings: Settings) -> Self {
        Self::of(kind.recipe(), settings)
    }

    /// A job for a model of your own, each of whose layers is trained by what `build` gives. It
    /// takes the settings that every kind has, and its default rate suits Adam.
    pub fn custom(
        settings: Settings,
        build: impl Fn(&LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> + 'a,
    ) -> Self {
        Self::of(&outside::UNSUPERVISED, settings).trainer(build)
    }

    /// The same for a model that learns from labels. Its examples carry them, and some rows are
    /// held out by default.
    pub fn custom_supervised(
        settings: Settings,
        build: impl Fn(&LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> + 'a,
    ) -> Self {
        Self::of(&outside::SUPERVISED, settings).trainer(build)
    }

    /// A job that turns the layers which give `model`'s features into a network with a softmax
    /// head, and trains all of it on labelled rows. It runs on the model's backend.
    ///
    /// ```
    /// # use harmonium::{Dataset, ModelKind, ReadOptions, Settings, Training};
    /// let all = Dataset::open("digits", &ReadOptions::default().limit(1000))?;
    /// let stack = Training::new(ModelKind::Rbm, Settings::default().hidden(vec![60, 40]).epochs(10));
    ///
    /// let few = all.select(&Vec::from_iter(0..300));
    /// let network = Training::fine_tune(stack.run(&all)?, Settings::default().epochs(60)).run(&few)?;
    /// assert!(network.predict(&all)?.evaluate(&all)?.accuracy > 0.7);
    /// # Ok::<(), harmonium::Error>(())
    /// ```
    pub fn fine_tune(model: Model, settings: Settings) -> Self {
        Self { start: Some(model), ..Self::of(&tuned::RECIPE, settings) }
    }

    fn of(recipe: &'static Recipe, settings: Settings) -> Self {
        Self {
            recipe,
            custom: None,
            settings,
            backend: Backend::Auto,
            checkpoint: None,
            start: None,
            resumed: None,
            validation: None,
            observer: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// Trains each layer with a trainer of your own, as an RBM of other units needs. The kind of
    /// model still decides the settings, their defaults, and whether the examples carry labels.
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

    /// Measures each epoch on these rows, so that none of the training data is held out.
    pub fn validation(self, rows: &Dataset) -> Self {
        Self { validation: Some(rows.clone()), ..self }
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
        let mut saved = self.resumed.take();
        let as_trained = match self.start {
            Some(_) => saved.as_ref().map(tuned::joined).transpose()?,
            None => saved.clone(),
        };
        let job = self.prepare(data, as_trained.as_ref())?;
        let mut stages = as_trained.map_or(Vec::new(), |old| old.stack().stages().to_vec());

        let mut stack = Stack::default();
        for (index, plan) in job.plans.iter().enumerate() {
            let stage = stages.get(index);
            if let Some(stage) = stage.filter(|stage| plan.stopping.is_done(&stage.history)) {
                stack = stack.with(stage.clone());
                continue;
            }
            let budget = cache_bytes(
                job.device(),
                index == 0
                    && (data.is_held_as_bytes() || data.is_shared())
                    && job.sites().is_none(),
            );
            let examples = stack.through(index, job.training.clone()).cached_within(budget);
            let held_out = job.held_out.clone().map(|rows| stack.through(index, rows));
            let trainer = self.build_trainer(index + 1, plan, &examples, &job)?;
            let mut log_jacobian = 0.0;
            if index == 0 && job.trained.is_empty() {
                (!trainer.takes().blanks).then(|| job.check_complete(data)).transpose()?;
                let states = trainer.layer().generative().map(|rbm| rbm.visible_states());
                log_jacobian = job.log_jacobian(states.is_some_and(|states| states.has_density()));
            }
            let monitor = Monitor::new(&examples, held_out.as_ref(), log_jacobian);
            let mut run = Run::new(plan, trainer, &examples, monitor);
            stage.map(|stage| run.restore(stage)).transpose()?;
            let has_classifier = saved.take().is_some_and(|old| old.classifier().is_some());
            if std::mem::take(&mut stages).len() > index + 1 || has_classifier {
                let number = index + 1;
                self.tell(Event::Warning(&format!(
                    "what was fitted on top of layer {number} no longer fits it, and is dropped"
                )));
            }
            match self.train_layer(&job, &stack, run)? {
                ControlFlow::Continue(higher) => stack = higher,
                ControlFlow::Break(model) => return Ok(model),
            }
        }
        // No epoch was left to run. An interrupted run can be declared long enough in that way, by
        // fewer epochs or less patience.
        let model = saved.filter(Model::is_finished).unwrap_or_else(|| job.model(stack, true));
        self.save(&model).map(|()| model)
    }

    fn prepare(&mut self, data: &Dataset, resumed: Option<&Model>) -> Result<Prepared> {
        let (saved, start) = (resumed.map(Saved::new).transpose()?, self.start.take());
        let request = Request {
            recipe: self.recipe,
            has_own_trainer: self.custom.is_some(),
            given: saved.map_or(Ok(self.settings.clone()), |saved| saved.given(&self.settings))?,
            saves: self.checkpoint.is_some(),
            saved,
            validation: self.validation.take(),
            classes: None,
            device: start
                .as_ref()
                .or(resumed)
                .map_or_else(|| self.backend.device(), |model| Ok(model.device().clone()))?,
        };
        let tell = &mut |event: Event<'_>| self.tell(event);
        match &start {
            Some(start) => request.prepare_tuning(start, data, tell),
            None => request.prepare(data, tell),
        }
    }

    fn build_trainer(
        &mut self,
        number: usize,
        plan: &LayerPlan,
        examples: &Examples,
        job: &Prepared,
    ) -> Result<Box<dyn Trainer>> {
        let mut start = LayerStart::new(number, plan, examples, &job.input);
        start.trained = &job.trained;
        if let Some(notice) = (plan.recipe.adapt)(&mut start) {
            self.tell(Event::Notice(notice));
        }
        Ok(self
            .custom
            .as_ref()
            .map_or_else(|| (plan.method.trainer)(&start), |build| build(&start))?)
    }

    /// Runs the layer on top of `below`. It gives the stack to go on from, or the saved model if
    /// that was the top layer or the observer broke.
    fn train_layer(
        &mut self,
        job: &Prepared,
        below: &Stack,
        mut run: Run<'_>,
    ) -> Result<ControlFlow<Model, Stack>> {
        let number = below.stages().len() + 1;
        let (epochs, is_top) =
            (job.plans[number - 1].method.pace.epochs, number == job.plans.len());
        self.tell(Event::Layer { number, epochs, done: run.history.epochs.len() });
        let so_far =
            |run: &Run<'_>| job.model(below.clone().with(run.stage()), is_top && run.is_done());

        let mut last_saved: Option<Instant> = None;
        let is_stopped = loop {
            let (measures, layer) = run.epoch()?;
            let flow = (self.observer)(Event::Epoch { measures: &measures, layer: &*layer });
            if flow.is_break() || run.is_done() {
                break flow.is_break();
            }
            if self.checkpoint.is_some()
                && last_saved.is_none_or(|time| time.elapsed() >= CHECKPOINT_INTERVAL)
            {
                self.save(&so_far(&run))?;
                last_saved = Some(Instant::now());
            }
        };
        let model = so_far(&run);
        self.save(&model)?;
        if run.is_done() {
            run.warnings().iter().for_each(|warning| self.tell(Event::Warning(warning)));
        }
        Ok(if is_stopped || is_top {
            ControlFlow::Break(model)
        } else {
            ControlFlow::Continue(model.stack().clone())
        })
    }

    fn save(&self, model: &Model) -> Result<()> {
        self.checkpoint.as_ref().map_or(Ok(()), |path| model.save(path))
    }

    /// Reports an event at which the observer cannot end the run.
    fn tell(&mut self, event: Event<'_>) {
        let _ = (self.observer)(event);
    }
}

/// The input of a layer is computed once, and kept on the device, if it fits in so many bytes.
fn cache_bytes(device: &Device, is_read_in_place: bool) -> usize {
    match gpu_buffer_bytes(device) {
        Some(largest) => largest.min(1 << 30),
        // The CPU scales 8-bit rows faster than it could fetch four times the bytes, and shared
        // rows are not to be copied.
        None if is_read_in_place => 0,
        None => 200 << 20,
    }
}
