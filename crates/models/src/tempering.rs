//! Parallel tempering along a [`Path`].

use burn::prelude::*;
use harmonium_kernels::{Route, Stream, Tempered, matrix, select_rows, to_vec, uniform};

use crate::{
    HiddenUnits, Units,
    path::{Coupling, Path},
};

/// Chains at several β, whose neighbours trade states by Metropolis's rule.
/// The rows go rung by rung, from β = 1 down.
pub struct Tempering {
    /// The β of each rung, and the same as a column with a value for each row.
    rungs: Vec<f32>,
    beta: Tensor<2>,
    chains: usize,
    /// For each row, the swaps made with the rung below, and those proposed.
    swaps: [Tensor<2>; 2],
}

impl Tempering {
    pub fn new(rungs: usize, chains: usize, device: &Device) -> Self {
        // The energy's variance grows with β, so the rungs lie closer together near 1.
        let beta = |rung: usize| 1.0 - (rung as f32 / (rungs - 1).max(1) as f32).powf(1.5);
        let (rows, rungs) = (rungs * chains, Vec::from_iter((0..rungs).map(beta)));
        let beta = matrix((0..rows).map(|row| rungs[row / chains]).collect(), [rows, 1], device);
        Self { swaps: [beta.zeros_like(), beta.zeros_like()], rungs, beta, chains }
    }

    pub fn rows(&self) -> usize {
        self.beta.dims()[0]
    }

    /// Follows a route, whose β multiplies each rung's own. Returns the visible states at the top
    /// rung and the next hidden states of all.
    pub fn follow<V: Units, H: HiddenUnits>(
        &mut self,
        path: &Path<'_, V, H>,
        hidden: Tensor<2>,
        route: Route<'_>,
    ) -> (Tensor<2>, Tensor<2>) {
        let sweeper = path.sweeper(self.rows());
        if let Some(Tempered { visible, hidden, swaps: [made, proposed] }) =
            sweeper.and_then(|sweeper| sweeper.temper(hidden.clone(), &self.rungs, route))
        {
            self.swaps = [self.swaps[0].clone() + made, self.swaps[1].clone() + proposed];
            return (visible, hidden);
        }
        let mut sweep = |hidden: Tensor<2>, step: usize| {
            let beta = self.beta.clone() * (route.beta)(step);
            self.sweep(path, hidden, &beta, route.stream.at(step))
        };
        let first = sweep(hidden, 0);
        (1..route.steps).fold(first, |(_, hidden), step| sweep(hidden, step))
    }

    /// One Gibbs step at `beta` and one round of swaps, between the even or the odd pairs of rungs.
    fn sweep<V: Units, H: HiddenUnits>(
        &mut self,
        path: &Path<'_, V, H>,
        hidden: Tensor<2>,
        beta: &Tensor<2>,
        stream: Stream,
    ) -> (Tensor<2>, Tensor<2>) {
        let visible = path.sample_visible(hidden, beta, stream);
        let mut coupling = path.couple(visible.clone());
        coupling.hidden_input = self.swap(path, coupling.clone(), beta, stream);
        (visible.narrow(0, 0, self.chains), path.sample_hidden(coupling, beta, stream))
    }

    fn swap<V: Units, H: HiddenUnits>(
        &mut self,
        path: &Path<'_, V, H>,
        coupling: Coupling,
        beta: &Tensor<2>,
        stream: Stream,
    ) -> Tensor<2> {
        let (rows, device) = (self.rows(), beta.device());
        let parity = stream.named("parity").below(0, 2);
        let partner = |row: usize| {
            let looks_down = (row / self.chains + parity).is_multiple_of(2);
            let other =
                if looks_down { Some(row + self.chains) } else { row.checked_sub(self.chains) };
            other.filter(|&other| other < rows).unwrap_or(row)
        };
        let partners: Vec<usize> = (0..rows).map(partner).collect();
        let uppers: Vec<usize> = (0..rows).map(|row| row.min(partners[row])).collect();

        let own = path
            .log_ratio(&coupling, beta, &select_rows(beta.clone(), &partners))
            .unsqueeze_dim::<2>(1);
        let threshold =
            select_rows(uniform([rows, 1], stream.named("swap"), &device).log(), &uppers);
        let accepted = (own.clone() + select_rows(own, &partners)).greater(threshold);

        let is_upper = matrix(
            (0..rows).map(|row| f32::from(partners[row] > row)).collect(),
            [rows, 1],
            &device,
        );
        let [made, proposed] = self.swaps.clone();
        self.swaps = [made + accepted.clone().float() * is_upper.clone(), proposed + is_upper];
        let theirs = select_rows(coupling.hidden_input.clone(), &partners);
        coupling.hidden_input.mask_where(accepted.expand(theirs.dims()), theirs)
    }

    /// Forgets the swaps so far.
    pub fn reset(&mut self) {
        self.swaps = [self.beta.zeros_like(), self.beta.zeros_like()];
    }

    /// The share of proposed swaps that were made, for each pair of rungs.
    pub fn swap_rates(&self) -> Vec<f32> {
        let [made, proposed] =
            self.swaps.clone().map(|counts| counts.reshape([-1, self.chains as i64]).sum_dim(1));
        let mut rates = to_vec(made / proposed.clamp_min(1.0));
        rates.pop();
        rates
    }
}
