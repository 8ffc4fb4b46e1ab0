//! Block Gibbs sampling, by the kernels' [`Sweeper`] where it takes the model.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Network, Route, Stream, Sweeper, gpu_buffer_bytes};
use rayon::prelude::*;

use crate::{BinaryUnits, Rbm, Units};

/// Fewer sweeps than this, over all chains, take less time than preparing the weights for them.
const FEWEST_SWEEPS: usize = 32;
/// Without a sweeper, a thread takes this many chains through all their steps, within its cache.
const BLOCK: usize = 128;

impl<V: Units, H: BinaryUnits> Rbm<V, H> {
    /// Takes each visible state through so many steps of block Gibbs sampling.
    ///
    /// On flex, chains of Bernoulli units follow weights that are rounded by at most 1/1,024.
    pub fn gibbs(&self, visible: Tensor<2>, steps: usize, stream: Stream) -> Tensor<2> {
        if steps == 0 {
            return visible;
        }
        self.gibbs_from_hidden(self.sample_hidden(visible, stream.at(0)), steps, stream)
    }

    /// The same from hidden states, so that the first step draws only the visible ones.
    pub(crate) fn gibbs_from_hidden(
        &self,
        hidden: Tensor<2>,
        steps: usize,
        stream: Stream,
    ) -> Tensor<2> {
        let chains = hidden.dims()[0];
        if chains.saturating_mul(steps) >= FEWEST_SWEEPS
            && let Some(sweeper) = self.sweeper(None, chains)
        {
            return sweeper.walk(hidden, Route::level(steps, stream), false).0;
        }
        // Coins follow the sweeper's random numbers on every backend.
        let are_coins = self.visible.draw().and(self.hidden.draw()).is_some();
        if chains > BLOCK && !are_coins && gpu_buffer_bytes(&self.device()).is_none() {
            let run = |(number, block): (usize, Tensor<2>)| {
                self.gibbs_from_hidden(block, steps, stream.named("block").at(number))
            };
            let blocks = hidden.split(BLOCK, 0).into_par_iter().enumerate();
            return Tensor::cat(blocks.map(run).collect(), 0);
        }
        let first = self.sample_visible(hidden, stream.at(0));
        (1..steps).map(|step| stream.at(step)).fold(first, |visible, stream| {
            self.sample_visible(self.sample_hidden(visible, stream), stream)
        })
    }

    /// The fast way to run so many chains, if there is one. Only a β below 1 needs the `bases`.
    pub(crate) fn sweeper(
        &self,
        bases: Option<[Tensor<1>; 2]>,
        chains: usize,
    ) -> Option<Box<dyn Sweeper>> {
        let draws = [self.visible.draw()?, self.hidden.draw()?];
        let zeros = || self.weight.dims().map(|units| Tensor::zeros([units], &self.device()));
        Network { weight: self.weight.val(), draws, bases: bases.unwrap_or_else(zeros) }
            .sweeper(chains)
    }

    /// The model for which so many chains are exact. Rounding it again changes nothing.
    pub(crate) fn rounded(&self, chains: usize) -> Self {
        let weight = self.sweeper(None, chains).map(|sweeper| Param::from_tensor(sweeper.weight()));
        Self { weight: weight.unwrap_or_else(|| self.weight.clone()), ..self.clone() }
    }
}
