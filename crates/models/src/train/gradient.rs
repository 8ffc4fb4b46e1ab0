//! The gradient of an RBM's likelihood, from its two phases.
//!
//! ∂ ln p(data)/∂W = ⟨statistic(v) hᵀ⟩ over the data − ⟨statistic(v) hᵀ⟩ over the model.

use burn::prelude::*;
use harmonium_kernels::{Term, product};

use super::phase::Phase;
use crate::{HiddenUnits, Rbm, Units, units::dot_rows};

pub struct Gradient<'a> {
    data: &'a Phase,
    model: &'a Phase,
    /// For each parameter of the visible layer, and of the hidden one.
    pub units: [Vec<Tensor<1>>; 2],
    /// Under centring, μ and λ: what is subtracted from the visible statistic and the hidden state.
    pub offsets: Option<[Tensor<1>; 2]>,
}

impl<'a> Gradient<'a> {
    pub fn new<V: Units, H: HiddenUnits>(
        rbm: &Rbm<V, H>,
        data: &'a Phase,
        model: &'a Phase,
    ) -> Self {
        let contrast = |of_data: &[Tensor<2>], of_model: &[Tensor<2>]| -> Vec<Tensor<1>> {
            of_data.iter().zip(of_model).map(|(up, down)| data.contrast(up, model, down)).collect()
        };
        let units = [
            contrast(&data.visible_gradients, &model.visible_gradients),
            contrast(&data.hidden_gradients(rbm), &model.hidden_gradients(rbm)),
        ];
        Self { data, model, units, offsets: None }
    }

    /// The gradient of the same model, written with these mean states subtracted.
    pub fn centred(
        self,
        visible: &impl Units,
        [visible_mean, hidden_mean]: [Tensor<1>; 2],
    ) -> Self {
        let visible_offset = visible.statistic(visible_mean.unsqueeze()).squeeze_dim(0);
        Self { offsets: Some([visible_offset, hidden_mean]), ..self }
    }

    /// Under centring, the model with biases that take back what a `change` in its weights has
    /// added to the mean input.
    pub fn recentred<V: Units, H: HiddenUnits>(
        &self,
        rbm: Rbm<V, H>,
        change: Option<Tensor<2>>,
    ) -> Rbm<V, H> {
        let Some(([visible_offset, hidden_offset], change)) = self.offsets.clone().zip(change)
        else {
            return rbm;
        };
        Rbm {
            visible: rbm.visible.shifted(-dot_rows(change.clone(), hidden_offset)),
            hidden: rbm
                .hidden
                .shifted(-product(visible_offset.unsqueeze(), change).squeeze_dim::<1>(0)),
            weight: rbm.weight,
        }
    }

    /// `rate` times the gradient of the weights. It stays a sum of low-rank products, so that one
    /// pass can add it to the weights without forming it.
    pub fn weight_terms(&self, rate: f32) -> Vec<Term> {
        let Self { data, model, .. } = *self;
        let mut terms = vec![data.correlation(rate), model.correlation(-rate)];
        if let Some([visible_offset, hidden_offset]) = self.offsets.clone() {
            // ⟨(s − μ)(h − λ)ᵀ⟩ differs between the phases as ⟨s hᵀ⟩ does, less μ Δhᵀ and Δs λᵀ.
            let visible_change = data.contrast(&data.statistic, model, &model.statistic);
            let hidden_change = data.contrast(&data.hidden, model, &model.hidden);
            terms.push(Term {
                scale: -rate,
                left: Tensor::stack::<2>(vec![visible_offset, visible_change], 0).t(),
                right: Tensor::stack(vec![hidden_change, hidden_offset], 0),
            });
        }
        terms
    }
}
