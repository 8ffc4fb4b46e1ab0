//! A path of distributions from independent units, at β = 0, to an RBM, at β = 1.
//!
//! Along it each layer's input is β times its real input plus 1 − β times a constant one, chosen so
//! that both ends have about the same means. Annealing walks the path, and parallel tempering keeps
//! a chain at each of several points on it.

use burn::prelude::*;
use harmonium_kernels::{Stream, blend, matrix, product, select_rows, to_vec, uniform};

use crate::{BinaryUnits, Rbm, Units, units::dot_rows};

/// Every β here is a column, `[rows, 1]`, so that each row can be at its own point.
pub struct Path<'a, V, H> {
    rbm: &'a Rbm<V, H>,
    /// Wᵀ, shape `[hidden, visible]`.
    downward: Tensor<2>,
    visible_base: Tensor<1>,
    hidden_base: Tensor<1>,
}

/// What visible states contribute to the energy at any β.
#[derive(Clone)]
pub struct Coupling {
    hidden_input: Tensor<2>,
    with_base: Tensor<1>,
}

impl<'a, V: Units, H: BinaryUnits> Path<'a, V, H> {
    /// The path from independent units with these mean states.
    pub fn new(rbm: &'a Rbm<V, H>, visible_mean: Tensor<1>, hidden_mean: Tensor<1>) -> Self {
        let visible_base = rbm.visible.input_for_mean(visible_mean);
        let hidden_base = rbm.hidden.input_for_mean(hidden_mean);
        Self { rbm, downward: rbm.weight.val().t(), visible_base, hidden_base }
    }

    /// The same path for long walks. It transposes the weights once, and spares each product from
    /// doing so.
    pub fn for_walking(rbm: &'a Rbm<V, H>, [visible_mean, hidden_mean]: [Tensor<1>; 2]) -> Self {
        let path = Self::new(rbm, visible_mean, hidden_mean);
        let (shape, device) = (path.downward.dims(), path.downward.device());
        Self { downward: matrix(to_vec(path.downward), shape, &device), ..path }
    }

    /// ln Z at β = 0.
    pub fn base_log_partition(&self) -> f64 {
        let visible = self.rbm.visible.log_normalizer(self.visible_base.clone().unsqueeze());
        (visible + self.rbm.hidden.log_normalizer(self.hidden_base.clone().unsqueeze()))
            .into_scalar()
    }

    /// Exact samples at β = 0.
    pub fn base_sample(&self, rows: usize, stream: Stream) -> Tensor<2> {
        self.rbm
            .visible
            .sample(self.visible_base.clone().unsqueeze::<2>().repeat_dim(0, rows), stream)
    }

    pub fn couple(&self, visible: Tensor<2>) -> Coupling {
        let statistic = self.rbm.visible.statistic(visible);
        Coupling {
            hidden_input: product(statistic.clone(), self.rbm.weight.val()),
            with_base: dot_rows(statistic, self.visible_base.clone()),
        }
    }

    /// How much each visible state's unnormalised log-probability rises between two points.
    pub fn log_ratio(&self, coupling: &Coupling, from: &Tensor<2>, to: &Tensor<2>) -> Tensor<1> {
        let hidden = |beta: &Tensor<2>| {
            self.rbm.hidden.log_normalizer(self.hidden_input(coupling.hidden_input.clone(), beta))
        };
        hidden(to) - hidden(from)
            + coupling.with_base.clone() * (from.clone() - to.clone()).squeeze_dim(1)
    }

    pub fn sample_hidden(&self, coupling: Coupling, beta: &Tensor<2>, stream: Stream) -> Tensor<2> {
        self.rbm.hidden.sample(self.hidden_input(coupling.hidden_input, beta), stream.named("h"))
    }

    pub fn sample_visible(&self, hidden: Tensor<2>, beta: &Tensor<2>, stream: Stream) -> Tensor<2> {
        let real = product(hidden, self.downward.clone());
        let input = blend(real, beta.clone(), self.visible_base.clone());
        self.rbm.visible.sample(input, stream.named("v"))
    }

    fn hidden_input(&self, real: Tensor<2>, beta: &Tensor<2>) -> Tensor<2> {
        blend(real, beta.clone(), self.hidden_base.clone())
    }
}

/// Parallel tempering: chains at several β, whose neighbours trade states by Metropolis's rule.
/// The rows go rung by rung, from β = 1 down.
pub struct Ladder {
    pub beta: Tensor<2>,
    chains: usize,
    /// For each row, the swaps made with the rung below, and those proposed.
    swaps: [Tensor<2>; 2],
}

impl Ladder {
    pub fn new(rungs: usize, chains: usize, device: &Device) -> Self {
        // The energy's variance grows with β, so the rungs lie closer together near 1.
        let beta = |rung: usize| 1.0 - (rung as f32 / (rungs - 1).max(1) as f32).powf(1.5);
        let beta = matrix(
            (0..rungs * chains).map(|row| beta(row / chains)).collect(),
            [rungs * chains, 1],
            device,
        );
        Self { swaps: [beta.zeros_like(), beta.zeros_like()], beta, chains }
    }

    pub fn rows(&self) -> usize {
        self.beta.dims()[0]
    }

    /// One Gibbs step at `beta` and one round of swaps, between the even or the odd pairs of rungs.
    /// Returns the visible states at the top rung and the next hidden states of all.
    pub fn sweep<V: Units, H: BinaryUnits>(
        &mut self,
        path: &Path<'_, V, H>,
        hidden: Tensor<2>,
        beta: &Tensor<2>,
        stream: Stream,
    ) -> (Tensor<2>, Tensor<2>) {
        let visible = path.sample_visible(hidden, beta, stream);
        let mut coupling = path.couple(visible.clone());
        if self.rows() > self.chains {
            coupling.hidden_input = self.swap(path, coupling.clone(), beta, stream);
        }
        (visible.narrow(0, 0, self.chains), path.sample_hidden(coupling, beta, stream))
    }

    fn swap<V: Units, H: BinaryUnits>(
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
