//! From a gradient to a step that suits the data: roughly the natural gradient.
//!
//! The likelihood curves most sharply along each layer's mean and its first principal components,
//! where a small step shifts the weight of whole clusters. Taking out the means and damping those
//! components lets every other direction learn many times faster.

use burn::prelude::*;
use harmonium_kernels::{Term, add_products, matrix, product, to_vec, vector};

use crate::{Components, HiddenUnits, Rbm, Units};

/// The components of each layer that are damped: to the variance of the last one, or of a fair
/// coin.
const DAMPED: usize = 32;
/// The first components of each layer, whose pairs are measured one by one.
const PAIRED: usize = 4;

/// A change in the weights, and in the input of each visible and each hidden unit. A gradient has
/// the same form.
pub struct Change {
    pub weight: Tensor<2>,
    /// Each has shape `[1, units]`.
    pub inputs: [Tensor<2>; 2],
}

/// The stiff directions of one layer.
#[derive(Clone)]
struct Damper {
    /// Shape `[1, units]`.
    mean: Tensor<2>,
    /// Shape `[count, units]`. Each one's squared length is the share of it that is taken away.
    directions: Tensor<2>,
    /// The first few at unit length, and the share of each that is left.
    first: (Tensor<2>, Vec<f32>),
    /// The variance to which they are damped.
    level: f32,
}

impl Damper {
    fn new(states: Tensor<2>) -> Self {
        let Components { mean, directions, variances } = Components::of(states, DAMPED);
        let level = variances.iter().copied().fold(f32::INFINITY, f32::min).max(0.25);
        let left = Vec::from_iter(variances.iter().map(|variance| (level / variance).min(1.0)));
        let lengths = vector(left.iter().map(|left| (1.0 - left).sqrt()).collect(), &mean.device());
        let count = left.len().min(PAIRED);
        Self {
            mean: mean.unsqueeze(),
            first: (directions.clone().narrow(0, 0, count), left[..count].into()),
            directions: directions * lengths.unsqueeze_dim(1),
            level,
        }
    }

    /// Each row's position along the first few directions.
    fn places(&self, states: Tensor<2>) -> Tensor<2> {
        product(states - self.mean.clone(), self.first.0.clone().t())
    }

    /// Damps each row.
    fn rows(&self, rows: Tensor<2>) -> Tensor<2> {
        let (left, right) = (product(rows.clone(), self.directions.clone().t()), &self.directions);
        add_products(rows, 1.0, vec![Term { scale: -1.0, left, right: right.clone() }])
    }

    /// Damps each column.
    fn columns(&self, columns: Tensor<2>) -> Tensor<2> {
        let (left, right) = (&self.directions, product(self.directions.clone(), columns.clone()));
        add_products(columns, 1.0, vec![Term { scale: -1.0, left: left.clone().t(), right }])
    }
}

pub struct Metric {
    dampers: [Damper; 2],
    /// For each pair of first directions, the share of the gradient that is given back.
    restored: Tensor<2>,
    /// For real hidden units, a factor on each unit of each layer, as rows. The rest works on the
    /// states times these.
    gains: Option<[Tensor<2>; 2]>,
}

impl Metric {
    /// The metric of a model at some rows of the data.
    pub fn new<V: Units, H: HiddenUnits>(rbm: &Rbm<V, H>, rows: Tensor<2>) -> Self {
        let mut states = [rbm.visible.statistic(rows.clone()), rbm.hidden_mean(rows)];
        let gains = H::LEVELS.is_none().then(|| {
            let [visible, hidden] = states.clone().map(|all| all.var_bias(0));
            // A rare level gets longer steps, though less so than Newton's method would give it.
            [((visible + 0.005) * 4.0).powf_scalar(-0.25), (hidden + 1.0).sqrt().recip()]
        });
        if let Some(gains) = &gains {
            states = [0, 1].map(|side| states[side].clone() * gains[side].clone());
        }
        let dampers @ [visible, hidden] = &states.clone().map(Damper::new);

        // Damping both sides takes their positions to vary independently. Across two clusters they
        // vary together, so their product hardly does, and how tight the clusters are would go
        // unlearned.
        let [below, above] = [0, 1].map(|side| dampers[side].places(states[side].clone()));
        let mean = |a: Tensor<2>, b: Tensor<2>| product(a.clone().t(), b) / a.dims()[0] as f32;
        let variances =
            mean(below.clone().square(), above.clone().square()) - mean(below, above).square();
        let (shape, device) = (variances.dims(), variances.device());
        let pairs =
            visible.first.1.iter().flat_map(|&a| hidden.first.1.iter().map(move |&b| [a, b]));
        let restored = pairs.zip(to_vec(variances)).map(|([a, b], variance)| {
            let due = visible.level * hidden.level / (2.0 * variance).max(1e-6);
            (due.min(a.max(b)) - a * b).max(0.0)
        });
        Self {
            restored: matrix(restored.collect(), shape, &device),
            dampers: dampers.clone(),
            gains,
        }
    }

    /// The step for a gradient. The map is linear and positive definite.
    pub fn step(&self, gradient: Change) -> Change {
        self.scaled(self.damped(self.scaled(gradient)))
    }

    fn scaled(&self, Change { weight, inputs }: Change) -> Change {
        let Some(gains @ [visible, hidden]) = &self.gains else { return Change { weight, inputs } };
        let inputs = [0, 1].map(|side| inputs[side].clone() * gains[side].clone());
        Change { weight: weight * visible.clone().t() * hidden.clone(), inputs }
    }

    fn damped(&self, Change { weight, inputs: [by_visible, by_hidden] }: Change) -> Change {
        let [visible, hidden] = &self.dampers;
        let outer = |left: &Tensor<2>, right: &Tensor<2>| Term {
            scale: -1.0,
            left: left.clone().t(),
            right: right.clone(),
        };
        let means = vec![outer(&visible.mean, &by_hidden), outer(&by_visible, &hidden.mean)];
        let (centred, [below, above]) =
            (add_products(weight, 1.0, means), [visible, hidden].map(|side| side.first.0.clone()));
        let paired = product(product(below.clone(), centred.clone()), above.clone().t());
        let right = product(paired * self.restored.clone(), above);
        let restored = Term { scale: 1.0, left: below.t(), right };
        let weight = add_products(hidden.rows(visible.columns(centred)), 1.0, vec![restored]);
        // The biases take back what the new weights add to the mean input.
        let inputs = [
            visible.rows(by_visible) - product(weight.clone(), hidden.mean.clone().t()).t(),
            hidden.rows(by_hidden) - product(visible.mean.clone(), weight.clone()),
        ];
        Change { weight, inputs }
    }
}
