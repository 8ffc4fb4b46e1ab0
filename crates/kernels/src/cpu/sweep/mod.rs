//! Gibbs sweeps without multiplication: states are bits, and weights are 16-bit whole numbers.
//!
//! A thread takes a block of whole chains through every step. A chain's random numbers depend only
//! on its row, and its sums are exact, so the blocks change no result.

mod chain;
mod coins;
mod grid;

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use self::{
    chain::{Chain, HIDDEN, VISIBLE, bits},
    coins::Coins,
    grid::{FIELD_LIMIT, Grid},
};
use super::{Buffer, vectorised};
use crate::{Route, Stream, Sweeper, Tempered, matrix};

/// The most chains in a block. More share each panel of weights, but crowd it out of the cache.
const BLOCK: usize = 64;

struct Machine {
    grid: Grid,
    layers: [Coins; 2],
}

pub fn sweeper(
    weight: Tensor<2>,
    biases: [Tensor<1>; 2],
    bases: [Tensor<1>; 2],
    _chains: usize,
) -> Option<Box<dyn Sweeper>> {
    let shape = weight.dims();
    let grid = Grid::new(Buffer::new(weight).values(), shape)?;
    let (biases, bases) = (biases.map(Buffer::new), bases.map(Buffer::new));
    let layers = [VISIBLE, HIDDEN]
        .map(|side| Coins::new(biases[side].values(), bases[side].values(), grid.step));
    Some(Box::new(Machine { grid, layers }))
}

/// Shares `count` things among the threads, in equal blocks of at most `most`.
fn in_blocks<T: Send>(
    count: usize,
    most: usize,
    work: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Vec<T> {
    let blocks = count.div_ceil(most.max(1)).next_multiple_of(rayon::current_num_threads());
    let block = |number: usize| work(count * number / blocks..count * (number + 1) / blocks);
    (0..blocks).into_par_iter().with_max_len(1).flat_map_iter(block).collect()
}

impl Machine {
    /// The chains of some rows of hidden states.
    fn chains(&self, hidden: &Buffer, rows: impl Iterator<Item = usize>) -> Vec<Chain> {
        let units = self.layers[HIDDEN].units;
        rows.map(|row| self.chain(row, &hidden.values()[row * units..][..units])).collect()
    }

    /// Checks that a tensor has a column for each unit of a layer, and counts its rows.
    fn rows(&self, side: usize, tensor: Tensor<2>) -> (usize, Buffer) {
        let [rows, columns] = tensor.dims();
        assert_eq!(columns, self.layers[side].units, "a column for each unit");
        (rows, Buffer::new(tensor))
    }

    /// The states of one layer, with a row for each chain.
    fn states(&self, chains: &[Chain], side: usize) -> Tensor<2> {
        let units = self.layers[side].units;
        let mut values = vec![0.0; chains.len() * units];
        for (chain, row) in chains.iter().zip(values.chunks_exact_mut(units)) {
            chain.layers[side].write(row);
        }
        matrix(values, [chains.len(), units], &Device::flex())
    }

    /// Offers swaps within one ladder, by Metropolis's rule, and counts them.
    fn swap(&self, ladder: &mut [Chain], counts: &mut [[f32; 2]], beta: f32, stream: Stream) {
        let (parity, chances) = (stream.named("parity").below(0, 2), stream.named("swap"));
        let pairs = ladder[parity..].as_chunks_mut().0;
        for ([upper, lower], [made, proposed]) in
            pairs.iter_mut().zip(counts[parity..].iter_mut().step_by(2))
        {
            let (high, low) = (upper.beta * beta, lower.beta * beta);
            let gain = self.log_ratio(upper, [high, low]) + self.log_ratio(lower, [low, high]);
            *proposed += 1.0;
            if gain > f64::from(chances.uniform(upper.row as u32).ln()) {
                upper.swap(lower);
                *made += 1.0;
            }
        }
    }
}

impl Sweeper for Machine {
    fn weight(&self) -> Tensor<2> {
        let shape @ [visible, hidden] = self.layers.each_ref().map(|layer| layer.units);
        let pairs = (0..visible).flat_map(|i| (0..hidden).map(move |j| (i, j)));
        matrix(pairs.map(|(i, j)| self.grid.weight(i, j)).collect(), shape, &Device::flex())
    }

    fn walk(&self, hidden: Tensor<2>, route: Route<'_>, weighs: bool) -> (Tensor<2>, Vec<f64>) {
        let (count, hidden) = self.rows(HIDDEN, hidden);
        let ends = in_blocks(count, BLOCK, |rows| {
            let (mut sums, mut chains) = (vec![0.0; rows.len()], self.chains(&hidden, rows));
            for step in 0..route.steps {
                let (beta, stream) = ((route.beta)(step), route.stream.at(step));
                if step > 0 {
                    if weighs {
                        self.couple(&mut chains);
                        for (sum, chain) in sums.iter_mut().zip(&chains) {
                            *sum += self.log_ratio(chain, [(route.beta)(step - 1), beta]);
                        }
                    } else {
                        self.receive(&mut chains, HIDDEN);
                    }
                    self.draw(&mut chains, HIDDEN, beta, stream);
                }
                self.receive(&mut chains, VISIBLE);
                self.draw(&mut chains, VISIBLE, beta, stream);
            }
            chains.into_iter().zip(sums).collect()
        });
        let (chains, sums): (Vec<Chain>, _) = ends.into_iter().unzip();
        (self.states(&chains, VISIBLE), sums)
    }

    fn temper(&self, hidden: Tensor<2>, rungs: &[f32], route: Route<'_>) -> Option<Tempered> {
        let (rows, hidden) = self.rows(HIDDEN, hidden);
        let (height, ladders) = (rungs.len(), rows / rungs.len());
        assert_eq!(rows, height * ladders, "each rung has as many chains");
        let mut ends = in_blocks(ladders, BLOCK / height, |ladders| {
            let own = ladders.flat_map(|top| (top..rows).step_by(rows / height));
            let mut chains = self.chains(&hidden, own);
            chains.iter_mut().zip(rungs.iter().cycle()).for_each(|(chain, &own)| chain.beta = own);
            let mut counts = vec![[0.0; 2]; chains.len()];
            for step in 0..route.steps {
                let (beta, stream) = ((route.beta)(step), route.stream.at(step));
                self.receive(&mut chains, VISIBLE);
                self.draw(&mut chains, VISIBLE, beta, stream);
                self.couple(&mut chains);
                for (ladder, counts) in chains.chunks_mut(height).zip(counts.chunks_mut(height)) {
                    self.swap(ladder, counts, beta, stream);
                }
                self.draw(&mut chains, HIDDEN, beta, stream);
            }
            chains.into_iter().zip(counts).collect()
        });
        ends.sort_by_key(|(chain, _)| chain.row);
        let (chains, counts): (Vec<Chain>, Vec<[f32; 2]>) = ends.into_iter().unzip();
        let column = |which: usize| {
            matrix(counts.iter().map(|count| count[which]).collect(), [rows, 1], &Device::flex())
        };
        Some(Tempered {
            visible: self.states(&chains[..ladders], VISIBLE),
            hidden: self.states(&chains, HIDDEN),
            swaps: [column(0), column(1)],
        })
    }

    fn clamp(
        &self,
        hidden: Tensor<2>,
        [free, input]: [Tensor<2>; 2],
        route: Route<'_>,
        discarded: usize,
    ) -> Option<Tensor<2>> {
        let (count, hidden) = self.rows(HIDDEN, hidden);
        let ((_, free), (_, input)) = (self.rows(VISIBLE, free), self.rows(HIDDEN, input));
        let [width, units] = self.layers.each_ref().map(|layer| layer.units);
        let sums = in_blocks(count, BLOCK, |rows| {
            let (mut sums, mut chains) =
                (vec![0.0; rows.len() * width], self.chains(&hidden, rows));
            for Chain { row, layers: [visible, hidden], .. } in &mut chains {
                visible.free = bits(&free.values()[*row * width..][..width]);
                let fields = hidden.fields.iter_mut().flat_map(|strip| &mut strip.0);
                for (field, input) in fields.zip(&input.values()[*row * units..][..units]) {
                    *field =
                        ((input / self.grid.step).round() as i32).clamp(-FIELD_LIMIT, FIELD_LIMIT);
                }
            }
            for step in 0..route.steps {
                let stream = route.stream.at(step);
                if step > 0 {
                    self.receive(&mut chains, HIDDEN);
                    self.draw(&mut chains, HIDDEN, 1.0, stream);
                }
                self.receive(&mut chains, VISIBLE);
                self.draw(&mut chains, VISIBLE, 1.0, stream);
                if step >= discarded {
                    for (chain, sums) in chains.iter().zip(sums.chunks_exact_mut(width)) {
                        vectorised(
                            #[inline(always)]
                            || self.layers[VISIBLE].add_means(&chain.layers[VISIBLE].fields, sums),
                        );
                    }
                }
            }
            sums
        });
        Some(matrix(sums, [count, width], &Device::flex()) / (route.steps - discarded) as f32)
    }
}
