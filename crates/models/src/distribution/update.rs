//! One update: a step up the likelihood, which the chains' weights then follow.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{add_products, add_scaled};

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
}

impl Update<'_> {
    /// The next model, and how much it raises each chain's unnormalised log-probability.
    pub fn apply<V: Units, H: BinaryUnits>(
        &self,
        rbm: &Rbm<V, H>,
        batch: Tensor<2>,
        chains: &Population,
    ) -> (Rbm<V, H>, Vec<f64>) {
        let input = rbm.hidden_input(chains.visible.clone());
        let before = rbm.free_energy_from(chains.visible.clone(), input.clone());
        let shares = chains.shares_tensor();
        let model = Phase::from_input(rbm, chains.visible.clone(), input).weighted(shares.clone());
        let next = self.stepped(rbm, &Phase::of(rbm, batch), &model);

        // The step pushes down each chain's own state, which says nothing of the states around it.
        // Left in the weights, that would tilt whole clusters, so it is added back.
        let own = self.metric.own_effect(model.statistic, model.hidden) * shares * self.length;
        let rises = to_doubles(before - next.free_energy(chains.visible.clone()) + own);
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
