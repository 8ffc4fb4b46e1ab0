//! Training on rows that arrive in pieces.
//!
//! The rows are gathered into blocks of one size, each of which is an epoch of its own. So the
//! model depends on the rows and their order, and not on where the pieces were cut.

use std::sync::Arc;

use harmonium_data::{Coding, Dataset};
use harmonium_kernels::Backend;
use harmonium_models::{Examples, Schedule, Tensors};

use super::{
    kinds::ModelKind,
    monitor::Monitor,
    plan::{DataPlan, LayerPlan},
    prepare::{Request, examples},
    start::LayerStart,
};
use crate::{
    error::{Error, Result, require},
    holdout,
    model::{Epoch, History, Input, Model, Provenance, Stack, Stage},
    settings::{Goal, Keep, Settings, keys::entries},
    statistics::fixed_sample,
};

/// The least rows in a block. The first block settles the scaling and the columns' types.
const BLOCK: usize = 2000;
/// The settings that need all the rows at once.
const OF_WHOLE_RUNS: [&str; 9] = [
    "epochs",
    "schedule",
    "holdout",
    "contiguous",
    "keep",
    "theta",
    "patience",
    "patch-size",
    "patch-count",
];

/// A model of one layer that learns from rows as they arrive, for data that is larger than memory.
///
/// Each row is used once, so pass over the data as often as you would have epochs. The first 2,000
/// rows settle the scaling and the columns' types, and rows are shuffled only within 2,000, so they
/// should not be sorted.
///
/// ```
/// # use harmonium::{Dataset, ModelKind, Pieces, ReadOptions, Settings};
/// let digits = Dataset::open("digits", &ReadOptions::default())?;
/// let mut pieces = Pieces::new(ModelKind::Rbm, Settings::default().hidden(vec![30]))?;
/// for rows in Vec::from_iter(0..digits.rows()).chunks(500) {
///     pieces.partial_fit(&digits.select(rows))?;
/// }
/// assert_eq!(pieces.model()?.encode(&digits)?.ncols(), 30);
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pieces {
    kind: ModelKind,
    settings: Settings,
    backend: Backend,
    classes: Option<Vec<String>>,
    /// The model after the last whole block.
    model: Option<Model>,
    /// Copies of the rows since.
    waiting: Vec<Dataset>,
}

impl Pieces {
    /// A model that has seen no rows. Its goal is features, and its rate is constant.
    pub fn new(kind: ModelKind, settings: Settings) -> Result<Self> {
        let given = entries(&settings);
        if let Some(&name) = OF_WHOLE_RUNS.iter().find(|&&name| given.contains_key(name)) {
            return Err(Error::UnusedSetting {
                name: name.into(),
                kind: "training in pieces".into(),
            });
        }
        let is_for_features = settings.goal != Some(Goal::Distribution);
        require(is_for_features, "goal", "features for training in pieces", Goal::Distribution)?;
        let layers = settings.hidden.as_ref().map_or(1, Vec::len);
        require(layers == 1, "hidden", "one layer for training in pieces", layers)?;

        let mut settings = settings.holdout(0.0).keep(Keep::Last).schedule(Schedule::Constant);
        if kind.recipe().goal == Goal::Distribution {
            settings.goal = Some(Goal::Features);
        }
        Ok(Self {
            kind,
            settings,
            backend: Backend::Auto,
            classes: None,
            model: None,
            waiting: Vec::new(),
        })
    }

    /// Goes on from a trained model, with its settings and on its backend. Any classifier is
    /// dropped.
    pub fn resume(model: Model) -> Result<Self> {
        let cannot = |reason| Error::Cannot { task: "go on in pieces", reason };
        let ([stage], None, Some(_)) =
            (model.stack().stages(), model.input().patches(), model.provenance())
        else {
            return Err(cannot("that takes one layer, which harmonium trained on whole rows"));
        };
        let kind =
            model.kind_of(0).parse().map_err(|_| cannot("it is of no kind that `train` takes"))?;
        if stage.settings.goal == Some(Goal::Distribution) {
            return Err(cannot("`goal = distribution` needs all the rows at once"));
        }
        let mut own = entries(&stage.settings);
        own.retain(|name, _| !OF_WHOLE_RUNS.contains(&name.as_str()));
        let settings: Settings = serde_json::from_value(own.into()).unwrap_or_default();
        let pieces = Self::new(kind, settings.hidden(vec![stage.layer.units()]))?;
        Ok(Self { classes: model.learned_classes().map(Vec::from), model: Some(model), ..pieces })
    }

    /// Trains on this backend.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Names every class, for a kind that learns from labels. Otherwise the first 2,000 rows must
    /// have all.
    pub fn classes(self, classes: impl IntoIterator<Item: ToString>) -> Self {
        let classes = classes.into_iter().map(|class| class.to_string()).collect();
        Self { classes: self.classes.or(Some(classes)), ..self }
    }

    /// Learns from some more rows. After an error, it is as if they had not been given.
    pub fn partial_fit(&mut self, piece: &Dataset) -> Result<()> {
        self.check(piece)?;
        let block = BLOCK.next_multiple_of(self.settings.batch.unwrap_or(1).max(1));
        let (mut next, rows) = (self.clone(), Vec::from_iter(0..piece.rows()));
        let mut rest = &rows[..];
        while !rest.is_empty() {
            let room = block - next.waiting.iter().map(Dataset::rows).sum::<usize>();
            let (now, later) = rest.split_at(room.min(rest.len()));
            next.waiting.push(piece.select(now).followed_by(&[])?);
            if now.len() == room {
                (next.model, next.waiting) = (Some(next.model()?), Vec::new());
            }
            rest = later;
        }
        *self = next;
        Ok(())
    }

    /// A warning if a piece has levels or values unlike those of the first 2,000 rows.
    pub fn warning(&self, piece: &Dataset) -> Option<String> {
        let input = self.model.as_ref()?.input();
        let piece = input.conform(piece).ok()?;
        let unknown = input.coding().and_then(|coding| coding.unknown_levels(&piece));
        unknown.or_else(|| input.summary()?.drift(&piece))
    }

    /// The model so far. Rows that do not yet fill a batch are left for later, unless they are all
    /// there is.
    pub fn model(&self) -> Result<Model> {
        let Some((first, others)) = self.waiting.split_first() else {
            let reason = "it has been given no rows";
            return self.model.clone().ok_or(Error::Cannot { task: "be used", reason });
        };
        let block = first.followed_by(others)?;
        let start = self.model.clone().map_or_else(|| self.untrained(&block), Ok)?;
        let plan = self.plan(&block, start.input())?;
        let rows = match block.rows() - block.rows() % plan.method.pace.batch {
            0 if self.model.is_some() => return Ok(start),
            0 => block.rows(),
            whole => whole,
        };
        self.learn(&start, &plan, &block.select(&Vec::from_iter(0..rows)))
    }

    /// Refuses now what would spoil a block later.
    fn check(&self, piece: &Dataset) -> Result<()> {
        piece.check_rows()?;
        let is_weighted = piece.weights().is_some();
        require(!is_weighted, "weights", "left out of training in pieces", "given")?;
        let recipe = self.kind.recipe();
        if recipe.needs_labels || !(recipe.is_typed() || piece.keeps_blanks()) {
            piece.check_complete()?;
        }
        if recipe.needs_labels {
            let labels = piece.labels()?;
            let known =
                self.model.as_ref().and_then(Model::learned_classes).or(self.classes.as_deref());
            known.map(|known| holdout::classes_among(labels, known)).transpose()?;
        }
        match (&self.model, self.waiting.first()) {
            (Some(model), _) => model.input().conform(piece).map(drop),
            (None, Some(first)) => {
                Ok(first.select(&[]).followed_by(&[piece.select(&[0])]).map(drop)?)
            }
            // A few rows may lack what a block will have, so only a fault in the settings counts
            // yet.
            (None, None) => {
                match self.untrained(&piece.select(&Vec::from_iter(0..piece.rows().min(BLOCK)))) {
                    Err(error) if error.is_setting() => Err(error),
                    _ => Ok(()),
                }
            }
        }
    }

    /// A model of no layers, whose input is fitted to the first block.
    fn untrained(&self, block: &Dataset) -> Result<Model> {
        let request = Request {
            recipe: self.kind.recipe(),
            has_own_trainer: false,
            given: self.settings.clone(),
            saves: false,
            saved: None,
            validation: None,
            classes: self.classes.clone().filter(|_| self.kind.is_supervised()),
            device: self.backend.device()?,
        };
        Ok(request.prepare(block, &mut |_| {})?.model(Stack::default(), true))
    }

    fn plan(&self, block: &Dataset, input: &Input) -> Result<LayerPlan> {
        let (recipe, settings) = (self.kind.recipe(), &self.settings);
        let mut plan = DataPlan::new(recipe, settings.clone(), block, false)?;
        plan.has_reals = input.coding().is_some_and(Coding::has_reals);
        let rows = BLOCK.max(settings.batch.unwrap_or(1));
        plan.layer(0, recipe, settings.clone(), [rows, input.bottom_width()], input.device())
    }

    /// The model after one pass over a block.
    fn learn(&self, model: &Model, plan: &LayerPlan, block: &Dataset) -> Result<Model> {
        let (input, stage) = (model.input(), model.stack().stages().first());
        let mut provenance = model.provenance().cloned().expect("training records its data");
        let parts = [block.clone(), block.select(&[])];
        let rows = examples(&parts, &provenance, |part| input.rows_with_blanks(part))?.0;
        let mut start = LayerStart::new(1, plan, &rows, input);
        (plan.recipe.adapt)(&mut start);
        let mut trainer = (plan.method.trainer)(&start)?;
        stage.map(|stage| trainer.restore(&continued(trainer.state(), stage))).transpose()?;

        // The trainer numbers its updates by the epoch, and no number may come twice.
        let batches = |rows: usize| rows.div_ceil(plan.method.pace.batch);
        let of_whole_run =
            stage.map_or(0, |stage| stage.history.epochs.len() * batches(provenance.rows));
        let number = provenance.updates.unwrap_or(of_whole_run).div_ceil(batches(rows.rows())) + 1;
        trainer.epoch(number, &rows)?;
        provenance.updates = Some(number * batches(rows.rows()));

        let stage = Stage {
            settings: Settings { epochs: None, ..plan.settings.clone() },
            checkpoint: Arc::new(trainer.state()),
            ..Stage::imported(trainer.layer())
        };
        Ok(measured(input, stage, provenance, &rows))
    }
}

/// A new trainer's state, with whatever fits it from a stage's checkpoint and its kept parameters.
fn continued(mut state: Tensors, stage: &Stage) -> Tensors {
    for (name, saved) in stage.checkpoint.0.clone().into_iter().chain(stage.layer.tensors().0) {
        if let Some(own) = state.0.get_mut(&name).filter(|own| own.shape() == saved.shape()) {
            *own = saved;
        }
    }
    state
}

/// The model of one stage, whose history is a single epoch: what the latest rows show.
fn measured(input: &Input, stage: Stage, mut provenance: Provenance, rows: &Examples) -> Model {
    provenance.observe(&*stage.layer, rows);
    let measures = Monitor::new(&fixed_sample(rows, 300), None, 0.0).measure(&*stage.layer);
    let history = History { kept_epoch: 1, epochs: vec![Epoch { epoch: 1, ..measures }] };
    Model::new(input.clone(), Stack::default().with(Stage { history, ..stage }), Some(provenance))
}
