//! Drawing new rows from an RBM, and filling the gaps in old ones.

use burn::prelude::*;
use harmonium_kernels::{Route, Stream, bernoulli};

use crate::{
    Encoder, HiddenUnits, Rbm, Units, path::Path, tempering::Tempering, units::from_features,
};

/// How long, and at how many temperatures, chains run.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct Sampling {
    /// Gibbs steps, 2,000 by default. Raise it if samples differ from one count to the next.
    pub steps: usize,
    /// 1, the default, is plain Gibbs sampling. More is parallel tempering, which moves between
    /// modes and costs that many times as much.
    pub temperatures: usize,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { steps: 2000, temperatures: 1 }
    }
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// The hidden states of `count` independent chains, and the swap rates between temperatures.
    ///
    /// Chains start from noise. Over the first half of the steps the weights are brought in
    /// gradually, so that a chain does not freeze in whichever minimum is nearest.
    pub fn sample_chains(
        &self,
        count: usize,
        sampling: Sampling,
        stream: Stream,
    ) -> (Tensor<2>, Vec<f32>) {
        let ([_, hidden], swap_rates) = self.run_chains(count, sampling, stream);
        (hidden, swap_rates)
    }

    /// The same, with the states at half way before those at the end.
    pub(crate) fn run_chains(
        &self,
        count: usize,
        sampling: Sampling,
        stream: Stream,
    ) -> ([Tensor<2>; 2], Vec<f32>) {
        let device = self.device();
        let noise = |rows: usize, stream: Stream| {
            let halves = Tensor::full([rows, self.units()], 0.5, &device);
            match H::LEVELS {
                Some(_) => from_features::<H, 2>(bernoulli(halves, stream)),
                None => self.hidden.sample(halves.zeros_like(), stream),
            }
        };
        let scouts = self.sample_visible(noise(200, stream.named("scouts")), stream);
        let scouts = self.gibbs(scouts, (sampling.steps / 10).min(100), stream.named("scouting"));
        let path = Path::for_walking(self, self.means(scouts));

        let mut tempering = Tempering::new(sampling.temperatures.max(1), count, &device);
        let mut hidden = noise(tempering.rows(), stream.named("start"));
        let rising = sampling.steps / 2;
        let ramp = |step: usize| (step + 1) as f32 / rising as f32;
        let routes = [
            Route { steps: rising, beta: &ramp, stream: stream.named("rising") },
            Route::level(sampling.steps - rising, stream.named("level")),
        ];
        let mut earlier = hidden.clone();
        for route in routes.into_iter().filter(|route| route.steps > 0) {
            tempering.reset();
            earlier = hidden.clone();
            hidden = if sampling.temperatures > 1 {
                tempering.follow(&path, hidden, route).1
            } else {
                self.sample_hidden(path.walk(hidden, route, false).0, route.stream.at(0))
            };
        }
        ([earlier, hidden].map(|states| states.narrow(0, 0, count)), tempering.swap_rates())
    }

    /// The mean of each cell where `unknown` is 1, given the row's other cells, by Gibbs sampling
    /// with those held fixed. The first quarter of the steps is discarded.
    pub fn conditional_means(
        &self,
        rows: Tensor<2>,
        unknown: Tensor<2>,
        steps: usize,
        stream: Stream,
    ) -> Tensor<2> {
        let known = rows * (1f32 - unknown.clone());
        let clamp = |visible: Tensor<2>| visible * unknown.clone() + known.clone();
        let mut visible = clamp(self.visible.mean(known.zeros_like()));
        let (mut sum, discarded) = (known.zeros_like(), steps / 4);
        let fast = self.sweeper(None, known.dims()[0]).filter(|_| steps > 0).and_then(|sweeper| {
            let hidden = self.sample_hidden(visible.clone(), stream.at(0));
            let free_and_input = [unknown.clone(), self.hidden_input(known.clone())];
            sweeper.clamp(hidden, free_and_input, Route::level(steps, stream), discarded)
        });
        if let Some(means) = fast {
            return clamp(means);
        }
        for step in 0..steps {
            let input = self.visible_input(self.sample_hidden(visible, stream.at(step)));
            if step >= discarded {
                sum = sum + self.visible.mean(input.clone());
            }
            visible = clamp(self.visible.sample(input, stream.at(step)));
        }
        clamp(sum / (steps - discarded).max(1) as f32)
    }
}
