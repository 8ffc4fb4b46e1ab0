//! Training a whole model: preparing the data, then each layer in turn, with checkpoints.

mod monitor;
mod plan;
mod resume;
mod run;
mod stopping;

use std::{
    ops::ControlFlow,
    path::PathBuf,
    time::{Duration, Instant},
};

use harmonium_classify::Whitening;
use harmonium_data::{Dataset, Scale, Scaling, check_writable};
use harmonium_kernels::{Backend, Stream, gpu_buffer_bytes};
use harmonium_models::{Examples, Layer, Learner, ModelError};

pub(crate) use self::monitor::{ROWS as MONITORED_ROWS, sample};
pub use self::plan::LayerStart;
use self::{
    plan::{DataPlan, LayerPlan},
    run::Run,
};
use crate::{
    Epoch, Error, History, Model, ModelKind, Result, Settings, holdout,
    model::Provenance,
    patches::{PatchConfig, Patches},
};

/// Epochs that are quicker than this share a checkpoint.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);
/// On the CPU, the input of a layer is computed once if it fits in this many bytes.
const CACHE_BYTES: usize = 200 << 20;

/// What a [`Training`] tells its observer.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A sentence for the user: a choice that was made, or a warning.
    Notice(&'a str),
    /// A layer's training begins or resumes.
    #[non_exhaustive]
    Layer {
        /// The layer, from 1.
        layer: usize,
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
type Factory<'a> = dyn Fn(&LayerStart<'_>) -> Result<Box<dyn Learner>, ModelError> + 'a;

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

    /// Trains each layer with a learner of your own. The kind of model still decides the scaling,
    /// the defaults, and whether the examples carry labels.
    pub fn learner(
        self,
        build: impl Fn(&LayerStart<'_>) -> Result<Box<dyn Learner>, ModelError> + 'a,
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
        let mut saved = self.resumed.take().map(|saved| (saved.stages.clone(), saved));
        let budget = gpu_buffer_bytes(&model.device).map(|bytes| bytes.min(1 << 30));

        for (index, plan) in plans.iter().enumerate() {
            let stage = saved.as_ref().and_then(|(stages, _)| stages.get(index));
            if let Some(stage) = stage.filter(|stage| plan.stopping.is_done(&stage.history)) {
                model.stages.push(stage.clone());
                continue;
            }
            // The CPU scales 8-bit rows faster than it could fetch four times the bytes.
            let budget =
                budget.unwrap_or(if index == 0 && data.is_8_bit() { 0 } else { CACHE_BYTES });
            let examples = model.through(index, training.clone()).cached_within(budget);
            let held_out = (held_out.count() > 0).then(|| model.through(index, held_out.clone()));
            let start = plan.start(&examples, index == 0, &model.device);
            let learner =
                self.custom.as_ref().map_or_else(|| plan.learner(&start), |build| build(&start))?;
            let mut run = Run::new(plan, learner, &examples, held_out.as_ref());
            stage.map(|stage| run.restore(stage)).transpose()?;
            if let Some((stages, old)) = saved.take()
                && (stages.len() > index + 1 || old.classifier.is_some())
            {
                self.notice(&format!(
                    "what was fitted on top of layer {} no longer fits it, and is dropped",
                    index + 1
                ));
            }

            let flow = self.train_layer(&mut model, run, plan, index + 1 == plans.len())?;
            if flow.is_break() {
                return Ok(model);
            }
        }
        Ok(saved.map_or(model, |(_, unchanged)| unchanged))
    }

    /// A model without layers, each layer's plan, and the first layer's training and held-out rows.
    fn prepare(&mut self, data: &Dataset) -> Result<(Model, Vec<LayerPlan>, [Examples; 2])> {
        let plan = DataPlan::new(self.kind, &self.settings, [data.rows(), data.width()])?;
        let device = self
            .resumed
            .as_ref()
            .map_or_else(|| self.backend.device(), |saved| Ok(saved.device.clone()))?;
        data.check_complete()?;
        let labels = self
            .kind
            .is_supervised()
            .then(|| holdout::checked_labels(data, plan.holdout > 0.0))
            .transpose()?;
        let held_out = holdout::choose(data, plan.holdout, plan.contiguous, plan.seed)?;
        let parts = holdout::split(data, &held_out);

        let image = || data.image_shape().ok_or_else(|| Error::NotImages(data.name().into()));
        let patches = plan
            .patches
            .map(|(size, count)| image().map(|image| (PatchConfig::new(image, size), count)))
            .transpose()?;
        let shape = match patches {
            Some((config, count)) => [count, config.source()?.width()],
            None => [parts[0].rows(), data.width()],
        };
        let plans = plan.layers(self.kind, &self.settings, shape, &device)?;
        let provenance = Provenance {
            settings: self.settings.clone(),
            data: std::path::Path::new(data.name())
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            rows: data.rows(),
            fingerprint: data.fingerprint(),
            held_out,
            classes: labels.map(|labels| labels.classes().to_vec()),
            label_fingerprint: labels
                .map(|labels| fingerprint(&Vec::from_iter(labels.names()).join("\n"))),
            is_finished: false,
        };
        if let Some((saved, before)) =
            self.resumed.as_ref().and_then(|saved| Some((saved, saved.provenance.as_ref()?)))
        {
            resume::check(saved, before, &provenance, &plans, self.custom.is_some())?;
        }

        let scaling = Scaling::fit(&parts[0], plan.scale)?;
        self.announce(&parts, &scaling, &plans)?;
        let mut model = Model { provenance: Some(provenance), ..Model::new(data, scaling, device) };
        let examples = match patches {
            Some((config, count)) => {
                let stream = Stream::new(plan.seed).named("patches");
                let sample = |part: usize, count: usize| {
                    config.sample(
                        &parts[part],
                        &model.scaling,
                        count,
                        stream.at(part),
                        &model.device,
                    )
                };
                let patches = sample(0, count)?;
                let whitening = Whitening::fit(patches.clone())?;
                let training = Examples::new(whitening.apply(patches));
                let held_out = match parts[1].rows() {
                    0 => training.select(Vec::new()),
                    _ => Examples::new(whitening.apply(sample(1, MONITORED_ROWS)?)),
                };
                model.patches = Some(Patches { config, whitening });
                [training, held_out]
            }
            None => {
                let examples = |part: &Dataset| match labels.map(|all| all.classes()) {
                    Some(classes) => Ok(model.inputs(part)?.with_labels(
                        &holdout::classes_among(part.labels()?, classes)?,
                        classes.len(),
                    )),
                    None => model.inputs(part),
                };
                [examples(&parts[0])?, examples(&parts[1])?]
            }
        };
        Ok((model, plans, examples))
    }

    /// Says what was decided about the data, and refuses values that Bernoulli units cannot model.
    fn announce(
        &mut self,
        [training, held_out]: &[Dataset; 2],
        scaling: &Scaling,
        plans: &[LayerPlan],
    ) -> Result<()> {
        let is_bernoulli = plans[0].kind == ModelKind::Rbm && self.custom.is_none();
        if is_bernoulli && matches!(self.settings.scale, Some(Scale::None | Scale::Standard)) {
            let [least, greatest] = scaling.range(training);
            if least < 0.0 || greatest > 1.0 {
                return Err(Error::Range { data: training.name().into(), least, greatest });
            }
        }
        self.notice(&scaling.to_string());
        if is_bernoulli
            && scaling.rule == Scale::Unit
            && training.image_shape().is_none()
            && !training.is_8_bit()
        {
            self.notice("these columns look like measurements, which `grbm` usually models better than `rbm`");
        }
        if held_out.rows() > 0 {
            self.notice(&format!(
                "{} of {} rows are held out",
                held_out.rows(),
                training.rows() + held_out.rows()
            ));
        }
        for plan in plans {
            if let Some(size) = plan
                .settings
                .subset_size
                .filter(|&size| size as f64 > (plan.pace.batch as f64).log2())
            {
                self.notice(&format!("warning: {size} units can tell the {} rows of a batch apart by memorising them; lower --subset-size or raise --batch", plan.pace.batch));
            }
        }
        Ok(())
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
            layer: below + 1,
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
                model.depth = model.stages.len();
                model
                    .provenance
                    .iter_mut()
                    .for_each(|provenance| provenance.is_finished = is_top && run.is_done());
                self.checkpoint.as_ref().map(|path| model.save(path)).transpose()?;
                last_saved = Some(Instant::now());
            }
            if is_over {
                warnings(&run.history, plan)
                    .filter(|_| run.is_done())
                    .for_each(|warning| self.notice(&warning));
                return Ok(flow);
            }
        }
    }

    fn notice(&mut self, text: &str) {
        let _ = (self.observer)(Event::Notice(text));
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
        format!("warning: no unit came alive, so the features say nothing about the data; {advice}")
    });
    let stuck = least_swaps.map(|rate| format!("warning: the least swap rate is {:.1}%, so chains hardly cross between temperatures; raise --temperatures", rate * 100.0));
    dead.into_iter().chain(stuck)
}

/// A short digest of a text, for telling one thing from another and not for security.
pub(crate) fn fingerprint(text: &str) -> String {
    let stream = Stream::new(0).named(text);
    (0..3).map(|part| format!("{:04x}", stream.below(part, 1 << 16))).collect()
}
