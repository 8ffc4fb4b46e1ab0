//! Adam on any module, with gradients from a formula or from Burn's autodiff.

use std::sync::Arc;

use burn::{
    module::{ModuleVisitor, Param},
    prelude::*,
    tensor::Gradients,
};
use harmonium_kernels::{AdamStep, Stream, adam, on_worker};

use super::{
    pace::Pace,
    trainer::{PRESENT, Trainer, has_diverged},
};
use crate::{
    Batch, Examples, Kind, Layer, ModelError, Tensors,
    tensors::{parameters, update_parameters},
};

/// The gradient of a loss for each parameter, flattened, in the order of the module's fields.
type Derive<M> = dyn Fn(&M, Batch, Stream) -> Result<Vec<Tensor<1>>, ModelError> + Send;

/// Trains a model of any [`Kind`] by Adam. Weight decay applies to its first parameter, which by
/// convention is its weight matrix.
pub struct Descent<M> {
    model: Option<M>,
    pace: Pace,
    gradient: Box<Derive<M>>,
    /// Whether weight decay applies to the parameter at a position.
    decays: fn(usize) -> bool,
    /// Adam's two running moments for each parameter.
    moments: Vec<[Tensor<1>; 2]>,
}

impl<M: Kind> Descent<M> {
    /// Minimises `loss`, a single number for each batch, through Burn's autodiff.
    pub fn new(
        model: M,
        pace: Pace,
        loss: impl Fn(&M, Batch, Stream) -> Result<Tensor<1>, ModelError> + Send + 'static,
    ) -> Result<Self, ModelError> {
        Self::with_gradient(model, pace, move |model, batch, stream| {
            differentiate(model, batch, |model, batch| loss(model, batch, stream))
        })
    }

    pub(crate) fn with_gradient(
        model: M,
        pace: Pace,
        gradient: impl Fn(&M, Batch, Stream) -> Result<Vec<Tensor<1>>, ModelError> + Send + 'static,
    ) -> Result<Self, ModelError> {
        pace.check()?;
        let moments = parameters(&model)
            .iter()
            .map(|values| [values.zeros_like(), values.zeros_like()])
            .collect();
        let (gradient, decays) = (Box::new(gradient), |position| position == 0);
        Ok(Self { model: Some(model), pace, gradient, decays, moments })
    }

    /// The same, for a model with several weight matrices.
    pub(crate) fn decaying(self, decays: fn(usize) -> bool) -> Self {
        Self { decays, ..self }
    }

    /// The model as it stands.
    pub fn model(&self) -> &M {
        self.model.as_ref().expect(PRESENT)
    }

    fn update(&mut self, gradients: Vec<Tensor<1>>, step: AdamStep) {
        let mut before = std::mem::take(&mut self.moments).into_iter().zip(gradients);
        let model = update_parameters(self.model.take().expect(PRESENT), |position, values| {
            let ([first, second], gradient) =
                before.next().expect("every parameter has a gradient");
            let step =
                AdamStep { decay: if (self.decays)(position) { step.decay } else { 0.0 }, ..step };
            let [values, moments @ ..] = adam([values, first, second], gradient, step);
            self.moments.push(moments);
            values
        });
        self.model = Some(model);
    }
}

/// The gradient of a loss, through autodiff.
pub(crate) fn differentiate<M: Module>(
    model: &M,
    batch: Batch,
    loss: impl FnOnce(&M, Batch) -> Result<Tensor<1>, ModelError>,
) -> Result<Vec<Tensor<1>>, ModelError> {
    struct Collector(Gradients, Vec<Tensor<1>>);

    impl ModuleVisitor for Collector {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            let gradient = param
                .val()
                .grad_remove(&mut self.0)
                .unwrap_or_else(|| param.val().inner().zeros_like());
            self.1.push(gradient.flatten(0, D - 1));
        }
    }
    let tracked = model.clone().train();
    let batch =
        Batch { inputs: batch.inputs.autodiff(), labels: batch.labels.map(Tensor::autodiff) };
    let mut collector = Collector(loss(&tracked, batch)?.backward(), Vec::new());
    tracked.visit(&mut collector);
    Ok(collector.1)
}

impl<M: Kind> Trainer for Descent<M> {
    fn epoch(&mut self, number: usize, examples: &Examples) -> Result<(), ModelError> {
        on_worker(|| {
            for step in self.pace.steps(number, examples.rows()) {
                let gradients =
                    (self.gradient)(self.model(), examples.batch(&step.rows), step.stream)?;
                self.update(
                    gradients,
                    AdamStep {
                        rate: step.rate,
                        decay: self.pace.weight_decay,
                        number: step.number,
                    },
                );
                if step.is_checked && has_diverged(self.model()) {
                    return Err(self.pace.diverged(number));
                }
            }
            Ok(())
        })
    }

    fn layer(&self) -> Arc<dyn Layer> {
        Arc::new(self.model().clone())
    }

    fn state(&self) -> Tensors {
        let mut state = Tensors::of(self.model());
        for (position, moment) in self.moments.iter().flatten().enumerate() {
            state.insert(format!("adam_{position}"), moment.clone());
        }
        state
    }

    fn restore(&mut self, state: &Tensors) -> Result<(), ModelError> {
        self.model = Some(state.fill(self.model().clone())?);
        for (position, moment) in self.moments.iter_mut().flatten().enumerate() {
            *moment = state.get(&format!("adam_{position}"), moment)?;
        }
        Ok(())
    }
}
