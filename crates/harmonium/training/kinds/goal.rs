//! The method that every kind of RBM shares under `goal = distribution`.

use harmonium_models::{Bernoulli, Equilibrium, EquilibriumConfig, Schedule, Units};

use super::recipe::Method;
use crate::{
    settings::{Goal, Keep},
    training::{
        planner::{Planner, UsualPace},
        start::LayerStart,
    },
};

/// Whether the layer is to be trained as a distribution.
pub fn is_distribution(layer: &mut Planner) -> bool {
    layer.choices.take(|s| &mut s.goal, layer.goal) == Goal::Distribution
}

/// The method, for the layer that `visible` makes. `spread` is the rough size
/// of its statistic, where a bit's is 1.
pub fn distribution<V: Units>(
    layer: &mut Planner,
    spread: f64,
    least_epochs: usize,
    visible: impl Fn(&LayerStart<'_>) -> V + 'static,
) -> Method {
    let usual = EquilibriumConfig::default();
    let config = usual
        .chains(layer.choices.take(|s| &mut s.chains, usual.chains))
        .gibbs_steps(layer.choices.take(|s| &mut s.gibbs_steps, usual.gibbs_steps));
    let [rows, inputs, units] = [layer.rows, layer.inputs, layer.units].map(|count| count as f64);
    let rounded = |value: f64| (value * 1000.0).round().max(1.0) / 1000.0;
    // More weights share a step's length, and more rows leave more to learn.
    let rate = rounded((0.13 * (rows * inputs * units / 1e8).cbrt()).clamp(0.05, 0.8));
    let pace = layer.pace(UsualPace {
        batch: 256,
        updates: 0,
        least_epochs: (layer.rows / 700).clamp(least_epochs, 80),
        rate,
        schedule: Schedule::Linear,
    });
    let mut method = Method::new(pace, move |start| {
        let (visible, config) = (visible(start), config.weight_scale(start.weight_scale));
        Ok(Box::new(Equilibrium::<V, Bernoulli>::new(visible, start.units, start.pace, config)?))
    });
    method.contrastive.chains = Some(config.chains);
    Method {
        keep: if layer.holds_out { Keep::Likelihood } else { Keep::Last },
        rungs: pace.epochs.max(1).ilog2() as usize + 1,
        // A random matrix stretches by its entries' size times the sum of the roots of its sides.
        weight_scale: Some(rounded(2.5 / (inputs.sqrt() + units.sqrt()).max(25.0) / spread)),
        ..method
    }
}
