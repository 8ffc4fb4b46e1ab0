//! A model's layers, each of which takes the units of the one below as its input.

use std::sync::{Arc, OnceLock};

use harmonium_kernels::Stream;
use harmonium_models::{Effort, Examples, Layer, Saved, Tensors};

use super::history::History;
use crate::settings::Settings;

/// A layer, and its training.
#[derive(Clone, Debug)]
pub struct Stage {
    pub layer: Arc<dyn Layer>,
    /// The settings in force, defaults included.
    pub settings: Settings,
    pub history: History,
    /// What training needs in order to go on, and any ladder.
    pub checkpoint: Arc<Tensors>,
    /// What is wrong with the samples of the stack up to here, once that has been looked at.
    pub fault: Arc<OnceLock<Option<String>>>,
}

/// Whether a checkpoint's tensor is part of the ladder from the exact core.
pub fn is_of_ladder(name: &str) -> bool {
    name.starts_with("ladder.")
}

impl Stage {
    /// A layer that was trained elsewhere.
    pub fn imported(layer: Arc<dyn Layer>) -> Self {
        let (settings, history, checkpoint, fault) = Default::default();
        Self { layer, settings, history, checkpoint, fault }
    }

    /// Where the layer finds its ladder, if it has one.
    pub fn saved(&self) -> Saved<'_> {
        (&self.checkpoint, self.history.kept_epoch)
    }

    /// The layer's features of some rows, or its `activities`.
    fn applied(&self, rows: Examples, activities: bool) -> Examples {
        let (layer, inference) =
            (Arc::clone(&self.layer), rows.inference(Effort::CAREFUL, Stream::new(0)));
        rows.map(layer.units(), move |rows| match layer.generative().zip(inference.as_ref()) {
            Some((rbm, inference)) if activities => rbm.activities_of_known(rows, inference),
            Some((rbm, inference)) => rbm.encode_known(rows, inference),
            None if activities => layer.activities(rows),
            None => layer.encode(rows),
        })
    }

    pub fn can_resume(&self) -> bool {
        self.history.kept_epoch > 0 && !self.checkpoint.0.keys().all(|name| is_of_ladder(name))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Stack {
    stages: Vec<Stage>,
    /// The number of layers that the features pass through: at least 1, if there are any.
    depth: usize,
}

impl Stack {
    /// The stack with one more layer, which now gives the features.
    pub fn with(mut self, stage: Stage) -> Self {
        self.stages.push(stage);
        Self { depth: self.stages.len(), ..self }
    }

    /// The stack with its features taken from this layer, counted from 1, if it has one.
    pub fn at_depth(&self, depth: usize) -> Option<Self> {
        (1..=self.stages.len()).contains(&depth).then(|| Self { depth, ..self.clone() })
    }

    /// The stack after `edit` has seen each stage. It must keep each layer's size.
    pub fn edited(&self, edit: impl FnMut(&mut Stage)) -> Self {
        let mut stack = self.clone();
        stack.stages.iter_mut().for_each(edit);
        stack
    }

    /// Every stage, from the bottom.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The stages that the features pass through.
    pub fn in_use(&self) -> &[Stage] {
        &self.stages[..self.depth]
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn bottom(&self) -> Option<&dyn Layer> {
        self.stages.first().map(|stage| &*stage.layer)
    }

    pub fn top(&self) -> Option<&dyn Layer> {
        self.stages.last().map(|stage| &*stage.layer)
    }

    /// Rows after so many layers. Any blanks are for the first to infer.
    pub fn through(&self, layers: usize, rows: Examples) -> Examples {
        self.stages[..layers].iter().fold(rows, |rows, stage| stage.applied(rows, false))
    }

    /// The same, but with the last layer's probabilities of being on, even if its units are real.
    pub fn activities(&self, layers: usize, rows: Examples) -> Examples {
        self.stages[layers - 1].applied(self.through(layers - 1, rows), true)
    }
}
