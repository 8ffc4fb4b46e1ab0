//! What every kind of RBM shares: its hidden units, and a method for each goal.

use harmonium_models::{
    Bernoulli, Continuous, ContrastiveConfig, Equilibrium, EquilibriumConfig, Potential, Rbm,
    Sampler, Schedule, Units, idle,
};

use super::recipe::Method;
use crate::{
    error::{Result, require},
    model::file::LayerTypes,
    settings::{Goal, HiddenType, Keep},
    training::{
        planner::{Planner, UsualPace},
        start::LayerStart,
    },
};

/// Lets files hold an RBM of these visible units, with hidden ones of any built-in type.
pub fn add_types<V: Units>(types: &mut LayerTypes) {
    types.add::<Rbm<V>>();
    types.add::<Rbm<V, Continuous>>();
}

/// The choices that do not depend on the visible units.
#[derive(Clone, Copy)]
pub struct Hidden {
    pub is_distribution: bool,
    /// Unless the units are binary, their type.
    pub potential: Option<Potential>,
    motif_penalty: f32,
}

impl Hidden {
    pub fn choose(layer: &mut Planner) -> Result<Self> {
        let (choices, on_sequences) = (&mut layer.choices, layer.on_sequences);
        let usual = if on_sequences { HiddenType::Drelu } else { HiddenType::Bernoulli };
        // The layer above takes probabilities.
        let chosen = if layer.is_top {
            choices.take(|s| &mut s.hidden_units, usual)
        } else {
            HiddenType::Bernoulli
        };
        let potential = match chosen {
            HiddenType::Bernoulli => None,
            HiddenType::Gaussian => Some(Potential::Gaussian),
            HiddenType::Relu => Some(Potential::Relu),
            HiddenType::Drelu => Some(Potential::Drelu),
        };
        require(
            potential.is_none() || !layer.on_patches,
            "hidden-units",
            "bernoulli on patches",
            chosen,
        )?;
        Ok(Self {
            is_distribution: choices.take(|s| &mut s.goal, layer.goal) == Goal::Distribution,
            potential,
            motif_penalty: choices
                .take(|s| &mut s.motif_penalty, if on_sequences { 0.25 } else { 0.0 })
                as f32,
        })
    }

    /// The method for features. `usual` gives the kind's pace for binary hidden units, by the
    /// sampler.
    pub fn features<V: Units>(
        self,
        layer: &mut Planner,
        sampler: Sampler,
        usual: impl Fn(&Planner, Sampler) -> UsualPace,
        visible: impl Fn(&LayerStart<'_>) -> V + 'static,
    ) -> Result<Method> {
        let is_real = self.potential.is_some();
        let contrastive = layer.contrastive(sampler, is_real).motif_penalty(self.motif_penalty);
        let can_sum = !is_real || contrastive.sampler != Sampler::Exact;
        require(can_sum, "sampler", "cd, pcd or pt for real hidden units", Sampler::Exact)?;
        let usual = match is_real {
            true => UsualPace { schedule: Schedule::Linear, ..layer.usual_pace(0.003) },
            false => usual(layer, contrastive.sampler),
        };
        let method = Method::new(layer.pace(usual), move |start| match self.potential {
            Some(potential) => {
                start.rbm_of(visible(start), Continuous::new(potential, start.units, start.device))
            }
            None => start.rbm::<_, Bernoulli>(visible(start)),
        });
        Ok(Method { contrastive, uses_adam: is_real, ..method })
    }

    /// The method for a distribution of real hidden units over discrete visible ones, of which no
    /// core can be summed: persistent chains, and steps by Adam.
    fn persistent<V: Units>(
        self,
        layer: &mut Planner,
        potential: Potential,
        visible: impl Fn(&LayerStart<'_>) -> V + 'static,
    ) -> Method {
        let contrastive = ContrastiveConfig::default()
            .chains(Some(layer.choices.take(|s| &mut s.chains, 100)))
            .gibbs_steps(layer.choices.take(|s| &mut s.gibbs_steps, 2))
            .motif_penalty(self.motif_penalty)
            .least_updates(1000)
            .renews_chains(true)
            .sample_inputs(true)
            .centred(true)
            .adam(true);
        let pace = layer.pace(UsualPace {
            batch: 100,
            updates: 0,
            least_epochs: 20,
            rate: 0.002,
            schedule: Schedule::Linear,
        });
        let method = Method::new(pace, move |start| {
            start.rbm_of(visible(start), Continuous::new(potential, start.units, start.device))
        });
        let keep = if layer.holds_out { Keep::Likelihood } else { Keep::Last };
        Method { contrastive, keep, runs_to_end: true, uses_adam: true, ..method }
    }

    /// The method for a distribution. `spread` is the rough size of the visible statistic, where a
    /// bit's is 1.
    pub fn distribution<V: Units>(
        self,
        layer: &mut Planner,
        spread: f64,
        least_epochs: usize,
        visible: impl Fn(&LayerStart<'_>) -> V + 'static,
    ) -> Method {
        if let Some(potential) = self.potential.filter(|_| !layer.has_reals) {
            return self.persistent(layer, potential, visible);
        }
        let usual = EquilibriumConfig::default().motif_penalty(self.motif_penalty);
        let config = usual
            .chains(layer.choices.take(|s| &mut s.chains, usual.chains))
            .gibbs_steps(layer.choices.take(|s| &mut s.gibbs_steps, usual.gibbs_steps));
        let [rows, inputs, units] =
            [layer.rows, layer.inputs, layer.units].map(|count| count as f64);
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
            let (units, pace, device) = (start.units, start.pace, start.device);
            Ok(match self.potential {
                Some(form) => Box::new(Equilibrium::new(
                    visible,
                    Continuous::new(form, units, device),
                    pace,
                    config,
                )?),
                None => Box::new(Equilibrium::new(
                    visible,
                    idle::<Bernoulli>(units, 0.5, device),
                    pace,
                    config,
                )?),
            })
        });
        method.contrastive.chains = Some(config.chains);
        // A real unit responds to its input four times as strongly as a binary one can.
        let spread = if self.potential.is_some() { 4.0 * spread } else { spread };
        Method {
            keep: if layer.holds_out { Keep::Likelihood } else { Keep::Last },
            rungs: pace.epochs.max(1).ilog2() as usize + 1,
            // A random matrix stretches by its entries' size times the sum of the roots of its
            // sides.
            weight_scale: Some(rounded(2.5 / (inputs.sqrt() + units.sqrt()).max(25.0) / spread)),
            ..method
        }
    }
}
