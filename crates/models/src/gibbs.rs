//! Block Gibbs sampling, by the kernels' [`Sweeper`] where it takes the model.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{
    Route, Stream, Sweeper, SweptModel, gpu_buffer_bytes, matrix, product, to_vec,
};
use rayon::prelude::*;

use crate::{Encoder, HiddenUnits, Rbm, Units};

/// Fewer sweeps than this, over all chains, take less time than preparing the weights for them.
const FEWEST_SWEEPS: usize = 32;
/// Without a sweeper, the most chains that run together.
const BLOCK: usize = 128;

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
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
        // Transposing the weights once spares each product from doing so.
        let downward = match steps * chains {
            ..=BLOCK => self.weight.val().t(),
            _ => matrix(
                to_vec(self.weight.val().t()),
                [hidden.dims()[1], self.inputs()],
                &self.device(),
            ),
        };
        let ends = self.in_blocks(hidden, stream, |hidden, stream| {
            let down = |hidden: Tensor<2>, stream: Stream| {
                self.visible.sample(product(hidden, downward.clone()), stream.named("v"))
            };
            let streams = (1..steps).map(|step| stream.at(step));
            streams.fold(down(hidden, stream.at(0)), |visible, stream| {
                down(self.sample_hidden(visible, stream), stream)
            })
        });
        joined(ends)
    }

    /// What `run` gives for each block of some chains. On the CPU, a thread takes a block through
    /// all its steps, within its own cache.
    pub(crate) fn in_blocks<T: Send>(
        &self,
        chains: Tensor<2>,
        stream: Stream,
        run: impl Fn(Tensor<2>, Stream) -> T + Sync,
    ) -> Vec<T> {
        // Bernoulli chains stay in one block, so that every backend draws the sweeper's numbers.
        let are_bernoulli = self.visible.draw().and(self.hidden.draw()).is_some();
        let count = chains.dims()[0];
        if count <= BLOCK / 2 || are_bernoulli || gpu_buffer_bytes(&self.device()).is_some() {
            return vec![run(chains, stream)];
        }
        let blocks = chains.split(count.div_ceil(2).min(BLOCK), 0).into_par_iter().enumerate();
        blocks.map(|(number, block)| run(block, stream.named("block").at(number))).collect()
    }

    /// The fast way to run so many chains, if there is one. Only a β below 1 needs the `bases`.
    pub(crate) fn sweeper(
        &self,
        bases: Option<[Tensor<1>; 2]>,
        chains: usize,
    ) -> Option<Box<dyn Sweeper>> {
        let draws = [self.visible.draw()?, self.hidden.draw()?];
        let zeros = || self.weight.dims().map(|units| Tensor::zeros([units], &self.device()));
        SweptModel { weight: self.weight.val(), draws, bases: bases.unwrap_or_else(zeros) }
            .sweeper(chains)
    }

    /// The model for which so many chains are exact. Rounding it again changes nothing.
    pub(crate) fn rounded(&self, chains: usize) -> Self {
        let weight = self.sweeper(None, chains).map(|sweeper| Param::from_tensor(sweeper.weight()));
        Self { weight: weight.unwrap_or_else(|| self.weight.clone()), ..self.clone() }
    }
}

/// Blocks of rows, one under another.
pub fn joined(mut blocks: Vec<Tensor<2>>) -> Tensor<2> {
    if blocks.len() == 1 { blocks.remove(0) } else { Tensor::cat(blocks, 0) }
}
