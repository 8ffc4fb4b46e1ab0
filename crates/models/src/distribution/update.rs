//! One update: a step up the likelihood, which the chains' weights then follow.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, add_products, add_scaled};

use super::{
    metric::{Change, Metric},
    population::Population,
};
use crate::{
    HiddenUnits, Rbm, Units,
    likelihood::to_doubles,
    tensors::update_parameters,
    train::{Phase, Pull},
};

/// The share of a step that a layer's later parameters, such as σ, take. No metric damps them.
const SLOW: f32 = 0.1;
/// The same for the shape of a real hidden unit.
const SHAPE: f32 = 0.01;

pub struct Update<'a> {
    pub metric: &'a Metric,
    /// The factor on the damped gradient.
    pub length: f32,
    /// The penalty on the weights, for one row.
    pub decay: f32,
    pub motif_penalty: f32,
    pub gibbs_steps: usize,
}

impl Update<'_> {
    /// The next model, and how much it raises each chain's unnormalised log-probability. The chains
    /// move on, and their weights follow. A step that would make Z infinite is not taken.
    pub fn apply<V: Units, H: HiddenUnits>(
        &self,
        rbm: &Rbm<V, H>,
        batch: Tensor<2>,
        chains: &mut Population,
        stream: Stream,
    ) -> Option<(Rbm<V, H>, Vec<f64>)> {
        let model = Phase::of(rbm, chains.visible.clone()).weighted(chains.shares_tensor());
        let next =
            Some(self.stepped(rbm, &Phase::of(rbm, batch), &model)).filter(Rbm::is_normalisable)?;

        // The step pushes down each chain's own state, which says nothing of the states around it.
        // In the weights that would tilt whole clusters, so the chains move away first.
        let hidden = model.sample_hidden(&rbm.hidden, None, stream.named("start"));
        chains.visible = rbm.gibbs_from_hidden(hidden, self.gibbs_steps, stream);
        let [before, after] = [rbm, &next].map(|rbm| rbm.free_energy(chains.visible.clone()));
        let rises = to_doubles(before - after);
        chains.reweigh(&rises);
        Some((next, rises))
    }

    fn stepped<V: Units, H: HiddenUnits>(
        &self,
        rbm: &Rbm<V, H>,
        data: &Phase,
        model: &Phase,
    ) -> Rbm<V, H> {
        let contrast = |of_data, of_model| data.contrast(of_data, model, of_model);
        let mut terms = vec![data.correlation(1.0), model.correlation(-1.0)];
        let (mut start, mut keep) = (rbm.weight.val(), -self.decay);
        let (of_data, mut pulls) = (data.hidden_gradients(rbm), Vec::new());
        if let Some(pull) = Pull::new(rbm, data, of_data.len(), self.motif_penalty) {
            (start, keep, pulls) = (add_scaled(pull.weight, 1.0, start, keep), 1.0, pull.hidden);
            terms.extend(pull.terms);
        }
        let inputs =
            [contrast(&data.statistic, &model.statistic), contrast(&data.hidden, &model.hidden)];
        let Change { weight, inputs } = self.metric.step(Change {
            weight: add_products(start, keep, terms),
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
            hidden: self.reshaped(rbm, [data, model], &of_data, &pulls).shifted(hidden),
        }
    }

    /// The hidden units with a step in their later parameters, which shape a real unit. What such a
    /// step does to a unit's mean, as a bias could, is taken out of it.
    fn reshaped<V: Units, H: HiddenUnits>(
        &self,
        rbm: &Rbm<V, H>,
        [data, model]: [&Phase; 2],
        of_data: &[Tensor<2>],
        pulls: &[Tensor<1>],
    ) -> H {
        if H::LEVELS.is_some() {
            return rbm.hidden.clone();
        }
        let of_model = model.hidden_gradients(rbm);
        let centred = |rows: &Tensor<2>| rows.clone() - data.mean(rows).unsqueeze();
        let (state, gap) =
            (centred(&data.hidden), data.contrast(&data.hidden, model, &model.hidden));
        let variance = data.mean(&state.clone().square()) + 0.1;
        let mut shift = gap.zeros_like();
        let hidden = update_parameters(rbm.hidden.clone(), |position, values| {
            let Some(rows) = of_data.get(position).filter(|_| position > 0) else { return values };
            let own = centred(rows);
            let slope = data.mean(&(own.clone() * state.clone())) / variance.clone();
            let rest = data.mean(&(own - state.clone() * slope.clone().unsqueeze()).square()) + 0.1;
            let gradient =
                data.contrast(rows, model, &of_model[position]) - slope.clone() * gap.clone();
            let gradient =
                pulls.get(position).into_iter().fold(gradient, |sum, pull| sum + pull.clone());
            let step = gradient / rest * (SHAPE * self.length);
            shift = shift.clone() - step.clone() * slope;
            values + step
        });
        hidden.shifted(shift)
    }
}
