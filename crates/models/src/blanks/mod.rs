//! Inference about rows with blanks, which are NaN in every column of a unit.
//!
//! The blanks cannot be summed out in closed form, so chains draw them, with the known values held
//! fixed. A chain starts with the blanks independent of the hidden units, and the two are coupled
//! gradually, as in annealed importance sampling. Its weight then estimates the probability of the
//! known values, and makes up for chains that have settled on an unlikely reading of the row.

mod batches;

use burn::prelude::*;
use harmonium_kernels::{Stream, add_scaled, matrix, product, select_rows, to_vec};

use self::batches::{for_blanks, with_blanks};
use crate::{
    HiddenUnits, Rbm, Units,
    likelihood::{log_mean_exp, to_doubles},
};

/// The effort that is spent on a row.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
pub struct Effort {
    /// The number of chains for each row.
    pub chains: usize,
    /// The steps over which β rises from 0 to 1, which couples the blanks to the hidden units.
    pub rising: usize,
    /// The steps that follow at β = 1, over which a result is averaged.
    pub level: usize,
    /// Whether a row's features and free energy must not depend on the other rows, which is slower.
    pub ignores_other_rows: bool,
}

impl Effort {
    /// For one draw in each of many updates.
    pub const TRAINING: Self = Self { chains: 1, rising: 8, level: 2, ignores_other_rows: false };
    /// For a measure that is averaged over many rows.
    pub const QUICK: Self = Self { chains: 4, rising: 12, level: 1, ignores_other_rows: false };
    /// For what is said of a single row.
    pub const CAREFUL: Self = Self { chains: 8, rising: 30, level: 20, ignores_other_rows: true };
}

/// How to infer blanks.
#[derive(Clone, Debug)]
pub struct Inference {
    /// About the mean of the training rows, from which blanks start.
    pub mean: Tensor<1>,
    /// The chains and steps that each row gets.
    pub effort: Effort,
    /// The source of the random numbers.
    pub stream: Stream,
}

/// One step of all chains. A row's chains follow one another.
pub struct ChainStep<'a> {
    /// Each chain's share of its row's weight.
    pub shares: &'a [f64],
    /// The mean of each chain's visible state, given its hidden one.
    pub mean: Tensor<2>,
    /// The visible state that it drew.
    pub drawn: Tensor<2>,
}

/// Chains over the blanks of some rows.
struct Clamped<'a, V, H> {
    rbm: &'a Rbm<V, H>,
    /// The rows with zeros in their blanks, and 1 in each blank.
    known: Tensor<2>,
    unknown: Tensor<2>,
    visible: Tensor<2>,
    /// One for each chain. The mean of their exponentials over a row's chains estimates exp(−its
    /// free energy).
    log_weights: Option<Vec<f64>>,
    inference: &'a Inference,
}

impl<'a, V: Units, H: HiddenUnits> Clamped<'a, V, H> {
    /// Chains that have been coupled. They are weighted if that is wanted, and the units allow it.
    fn new(rbm: &'a Rbm<V, H>, rows: Tensor<2>, inference: &'a Inference, weighs: bool) -> Self {
        let Inference { mean, effort, stream } = inference;
        let ([count, width], device) = (rows.dims(), rows.device());
        let values = to_vec(rows);
        let [known, unknown] =
            [|x: f32| if x.is_nan() { 0.0 } else { x }, |x: f32| f32::from(x.is_nan())].map(
                |part| {
                    let rows =
                        matrix(values.iter().map(|&x| part(x)).collect(), [count, width], &device);
                    select_rows(
                        rows,
                        &Vec::from_iter((0..count * effort.chains).map(|at| at / effort.chains)),
                    )
                },
            );
        let mut chains =
            Self { rbm, visible: known.clone(), known, unknown, log_weights: None, inference };

        // At β the hidden units get 1 − β of the input that mean values would give, and the blanks
        // get 1 − β of an input under which they would have those means.
        let base = rbm.visible.input_for_mean(mean.clone()).unsqueeze::<2>();
        let bases = base.clone().repeat_dim(0, count * effort.chains);
        let usual = rbm.hidden_input(chains.clamp(mean.clone().unsqueeze()));
        let upward = |input: &Tensor<2>, beta: f32| {
            add_scaled(input.clone(), beta, usual.clone(), 1.0 - beta)
        };
        chains.visible = chains.clamp(rbm.visible.sample(bases.clone(), stream.named("start")));
        let terms = weighs.then(|| rbm.visible.log_terms(chains.visible.clone(), base.clone()));
        let mut log_weights = terms.flatten().map(|terms| {
            chains.blank_sums(rbm.visible.statistic(chains.visible.clone()) * base.clone() - terms)
                - rbm.free_energy_from(chains.visible.clone(), usual.clone())
        });

        for step in 0..effort.rising {
            let [before, beta] = [step, step + 1].map(|step| step as f32 / effort.rising as f32);
            let (statistic, stream) =
                (rbm.visible.statistic(chains.visible.clone()), stream.at(step));
            let input = product(statistic.clone(), rbm.weight.val());
            log_weights = log_weights.map(|sums| {
                let [from, to] =
                    [before, beta].map(|at| rbm.hidden.log_normalizer(upward(&input, at)));
                sums + (to - from) + chains.blank_sums(statistic * base.clone()) * (before - beta)
            });
            let hidden = rbm.hidden.sample(upward(&input, beta), stream.named("h"));
            let downward = add_scaled(rbm.visible_input(hidden), beta, bases.clone(), 1.0 - beta);
            chains.visible = chains.clamp(rbm.visible.sample(downward, stream.named("v")));
        }
        Self { log_weights: log_weights.map(to_doubles), ..chains }
    }

    fn clamp(&self, visible: Tensor<2>) -> Tensor<2> {
        add_scaled(self.unknown.clone() * visible, 1.0, self.known.clone(), 1.0)
    }

    fn blank_sums(&self, values: Tensor<2>) -> Tensor<1> {
        (values * self.unknown.clone()).sum_dim(1).squeeze_dim(1)
    }

    /// Each chain's share of its row's weight.
    fn shares(&self) -> Vec<f64> {
        let (chains, even) = (self.inference.effort.chains, vec![0.0; self.known.dims()[0]]);
        let of_row = |own: &[f64]| {
            let mean = log_mean_exp(own);
            let ratio = |log: &f64| if mean.is_finite() { (log - mean).exp() } else { 1.0 };
            Vec::from_iter(own.iter().map(|log| ratio(log) / chains as f64))
        };
        self.log_weights.as_ref().unwrap_or(&even).chunks(chains).flat_map(of_row).collect()
    }

    /// Takes the steps at β = 1. `visit` sees each one's hidden and visible inputs, and its draw.
    fn run(&mut self, mut visit: impl FnMut([&Tensor<2>; 3])) {
        for step in 0..self.inference.effort.level {
            let stream = self.inference.stream.named("level").at(step);
            let upward = self.rbm.hidden_input(self.visible.clone());
            let downward =
                self.rbm.visible_input(self.rbm.hidden.sample(upward.clone(), stream.named("h")));
            self.visible = self.clamp(self.rbm.visible.sample(downward.clone(), stream.named("v")));
            visit([&upward, &downward, &self.visible]);
        }
    }
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// The rows with their blanks drawn, given their other values.
    pub(crate) fn complete(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2> {
        let ([count, width], gappy) = (rows.dims(), with_blanks(&rows));
        if gappy.is_empty() {
            return rows;
        }
        let each = inference.effort.chains;
        let mut chains = Clamped::new(self, select_rows(rows.clone(), &gappy), inference, each > 1);
        chains.run(|_| {});
        let mut sources = Vec::from_iter(0..count);
        for (place, (shares, &row)) in chains.shares().chunks(each).zip(&gappy).enumerate() {
            let mut left = f64::from(inference.stream.named("choice").uniform(place as u32));
            let passed = shares[..each - 1].iter().take_while(|&share| {
                left -= share;
                left > 0.0
            });
            sources[row] = count + place * each + passed.count();
        }
        let all = [to_vec(rows), to_vec(chains.visible)].concat();
        let shape = [all.len() / width, width];
        select_rows(matrix(all, shape, &self.device()), &sources)
    }

    /// Runs chains over the blanks of every row, and shows `visit` each of their steps at β = 1.
    pub(crate) fn explore(
        &self,
        rows: Tensor<2>,
        inference: &Inference,
        visit: &mut dyn FnMut(ChainStep<'_>),
    ) {
        let mut chains = Clamped::new(self, rows, inference, true);
        let shares = chains.shares();
        chains.run(|[_, input, drawn]| {
            visit(ChainStep {
                shares: &shares,
                mean: self.visible.mean(input.clone()),
                drawn: drawn.clone(),
            })
        });
    }

    /// The mean of a `measure` of each hidden unit's input, given each row's known values.
    pub(crate) fn inferred(
        &self,
        rows: Tensor<2>,
        inference: &Inference,
        measure: impl Fn(Tensor<2>) -> Tensor<2> + Sync,
    ) -> Tensor<2> {
        let Effort { chains: each, level, .. } = inference.effort;
        let whole = measure(self.hidden_input(rows.clone()));
        for_blanks(rows, whole, inference.effort.ignores_other_rows, |rows| {
            let mut chains = Clamped::new(self, rows, inference, true);
            let shares =
                Vec::from_iter(chains.shares().iter().map(|&share| share as f32 / level as f32));
            let shape @ [count, units] = [shares.len(), self.weight.dims()[1]];
            let mut sum = Tensor::zeros(shape, &self.device());
            chains
                .run(|[input, ..]| sum = add_scaled(measure(input.clone()), 1.0, sum.clone(), 1.0));
            let weighted = sum * matrix(shares, [count, 1], &self.device());
            weighted.reshape([count / each, each, units]).sum_dim(1).squeeze_dim(1)
        })
    }

    /// Each row's free energy with its blanks summed out, if the units allow that.
    pub(crate) fn inferred_free_energy(
        &self,
        rows: Tensor<2>,
        inference: &Inference,
    ) -> Option<Tensor<1>> {
        let mean = inference.mean.clone().unsqueeze::<2>();
        self.visible.log_terms(mean.clone(), mean)?;
        let whole = self.free_energy(rows.clone()).unsqueeze_dim(1);
        let found = for_blanks(rows, whole, inference.effort.ignores_other_rows, |rows| {
            let count = rows.dims()[0];
            let log_weights =
                Clamped::new(self, rows, inference, true).log_weights.unwrap_or_default();
            let energies =
                log_weights.chunks(inference.effort.chains).map(|own| -log_mean_exp(own) as f32);
            matrix(energies.collect(), [count, 1], &self.device())
        });
        Some(found.squeeze_dim(1))
    }
}
