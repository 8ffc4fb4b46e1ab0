//! One update: a step up the likelihood, which the chains' weights then follow.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, add_products, add_scaled};

use super::{
    metric::{Change, Metric},
    population::Population,
};
use crate::{
    BinaryUnits, Rbm, Units, likelihood::to_doubles, tensors::update_parameters, train::Phase,
};

/// The share of a step that a layer's later parameters, such as σ, take. No metric damps them.
const SLOW: f32 = 0.1;

pub struct Update<'a> {
    pub metric: &'a Metric,
    /// The factor on the damped gradient.
    pub length: f32,
    /// The penalty on the weights, for one row.
    pub decay: f32,
    pub gibbs_steps: usize,
}

impl Update<'_> {
    /// The next model, and how much it raises each chain's unnormalised log-probability. The chains
    /// move on, and their weights follow.
    pub fn apply<V: Units, H: BinaryUnits>(
        &self,
        rbm: &Rbm<V, H>,
        batch: Tensor<2>,
        chains: &mut Population,
        stream: Stream,
    ) -> (Rbm<V, H>, Vec<f64>) {
        let model = Phase::of(rbm, chains.visible.clone()).weighted(chains.shares_tensor());
        let next = self.stepped(rbm, &Phase::of(rbm, batch), &model);

        // The step pushes down each chain's own state, which says nothing of the states around it.
        // In the weights that would tilt whole clusters, so the chains move away first.
        let hidden = H::sample_mean(model.hidden, stream.named("start"));
        chains.visible = rbm.gibbs_from_hidden(hidden, self.gibbs_steps, stream);
        let [before, after] = [rbm, &next].map(|rbm| rbm.free_energy(chains.visible.clone()));
        let rises = to_doubles(before - after);
        chains.reweigh(&rises);
        (next, rises)
    }

    fn stepped<V: Units, H: BinaryUnits>(
        &self,
        rbm: &Rbm<V, H>,
        data: &Phase,
        model: &Phase,
    ) -> Rbm<V, H> {
        let contrast = |of_data, of_model| data.contrast(of_data, model, of_model);
        let terms = vec![data.correlation(1.0), model.correlation(-1.0)];
        let inputs =
            [contrast(&data.statistic, &model.statistic), contrast(&data.hidden, &model.hidden)];
        let Change { weight, inputs } = self.metric.step(Change {
            weight: add_products(rbm.weight.val(), -self.decay, terms),
            inputs: inputs.map(Tensor::unsqueeze),
        });
        let [visible, hidden] = inputs.map(|input| input.squeeze_dim::<1>(0) * self.length);
        let visible =
            update_parameters(rbm.visible.clone().shifted(visible), |position, values| match data
                .visible_gradients
                .get(position)
                .filter(|_| position > 0)
            {
                Some(of_data) => {
                    let gradient = contrast(of_data, &model.visible_gradients[position]);
                    add_scaled(values, 1.0, gradient, SLOW * self.length)
                }
                None => values,
            });
        Rbm {
            weight: Param::from_tensor(add_scaled(weight, self.length, rbm.weight.val(), 1.0)),
            visible,
            hidden: rbm.hidden.clone().shifted(hidden),
        }
    }
}
