//! A path of distributions from independent units, at β = 0, to an RBM, at β = 1.
//!
//! Along it each layer's input is β times its real input plus 1 − β times a constant one, chosen so
//! that both ends have about the same means. Annealing walks the path, and parallel tempering keeps
//! a chain at each of several points on it.

use burn::prelude::*;
use harmonium_kernels::{Route, Stream, Sweeper, blend, matrix, product, to_vec};

use crate::{HiddenUnits, Rbm, Units, gibbs::joined, units::dot_rows};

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
    pub hidden_input: Tensor<2>,
    with_base: Tensor<1>,
}

impl<'a, V: Units, H: HiddenUnits> Path<'a, V, H> {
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

    pub fn sweeper(&self, chains: usize) -> Option<Box<dyn Sweeper>> {
        self.rbm.sweeper(Some([self.visible_base.clone(), self.hidden_base.clone()]), chains)
    }

    /// See [`Sweeper::walk`], of which this is the portable twin.
    pub fn walk(&self, hidden: Tensor<2>, route: Route<'_>, weighs: bool) -> (Tensor<2>, Vec<f64>) {
        if let Some(sweeper) = self.sweeper(hidden.dims()[0]) {
            return sweeper.walk(hidden, route, weighs);
        }
        let run = |hidden, stream| self.walk_together(hidden, Route { stream, ..route }, weighs);
        let (ends, sums): (_, Vec<Vec<f64>>) =
            self.rbm.in_blocks(hidden, route.stream, run).into_iter().unzip();
        (joined(ends), sums.concat())
    }

    fn walk_together(
        &self,
        hidden: Tensor<2>,
        route: Route<'_>,
        weighs: bool,
    ) -> (Tensor<2>, Vec<f64>) {
        let (chains, device) = (hidden.dims()[0], hidden.device());
        let beta = |step: usize| self.everywhere((route.beta)(step), chains);
        let (mut sums, mut before) = (Tensor::<1>::zeros([chains], &device), beta(0));
        let mut visible = self.sample_visible(hidden, &before, route.stream.at(0));
        for step in 1..route.steps {
            let (coupling, now, stream) = (self.couple(visible), beta(step), route.stream.at(step));
            if weighs {
                sums = sums + self.log_ratio(&coupling, &before, &now);
            }
            visible = self.sample_visible(self.sample_hidden(coupling, &now, stream), &now, stream);
            before = now;
        }
        (visible, to_vec(sums).into_iter().map(f64::from).collect())
    }

    /// One β for so many rows.
    pub fn everywhere(&self, beta: f32, rows: usize) -> Tensor<2> {
        Tensor::full([rows, 1], beta, &self.rbm.device())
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
