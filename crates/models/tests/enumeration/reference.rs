//! The sums over all states, which share no code with the models.

use burn::prelude::*;
use harmonium_kernels::{matrix, to_vec};
use harmonium_models::{BinaryUnits, Rbm, States, Tensors, Units};

pub const HIDDEN: usize = 3;
pub const GRID_STEP: f64 = 0.25;

/// A model written out in double precision. Real units are summed over a fine grid.
#[derive(Clone)]
pub struct Reference {
    /// The weights, the visible biases, the hidden biases and, for real units, ln σ.
    pub parameters: Vec<Vec<f64>>,
    pub visible: Vec<Vec<f64>>,
    pub hidden: Vec<Vec<f64>>,
}

fn tuples(levels: &[f64], length: usize) -> Vec<Vec<f64>> {
    let digit = |number: usize, place: usize| {
        levels[number / levels.len().pow(place as u32) % levels.len()]
    };
    (0..levels.len().pow(length as u32))
        .map(|number| (0..length).map(|place| digit(number, place)).collect())
        .collect()
}

pub fn doubles<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    to_vec(tensor).into_iter().map(f64::from).collect()
}

pub fn upload(rows: &[Vec<f64>], device: &Device) -> Tensor<2> {
    matrix(rows.iter().flatten().map(|&x| x as f32).collect(), [rows.len(), rows[0].len()], device)
}

impl Reference {
    pub fn of<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>) -> Self {
        let tensors = Tensors::of(rbm).0;
        let names = ["weight", "visible_bias", "hidden_bias", "visible_log_sigma"];
        let visible = match rbm.visible.states() {
            States::Binary { units, off, on } => tuples(&[off.into(), on.into()], units),
            States::OneHot { classes } => tuples(&[0.0, 1.0], classes)
                .into_iter()
                .filter(|v| v.iter().sum::<f64>() == 1.0)
                .collect(),
            _ => tuples(&Vec::from_iter((-36..=36).map(|step| f64::from(step) * GRID_STEP)), 2),
        };
        Self {
            parameters: names
                .iter()
                .filter_map(|name| tensors.get(*name))
                .map(|data| data.iter().collect())
                .collect(),
            visible,
            hidden: tuples(&[H::OFF.into(), H::ON.into()], HIDDEN),
        }
    }

    pub fn is_real(&self) -> bool {
        self.parameters.len() == 4
    }

    /// exp(−E(v, h)).
    pub fn weight(&self, v: &[f64], h: &[f64]) -> f64 {
        let p = &self.parameters;
        let visible = (0..v.len()).map(|i| {
            let input: f64 = (0..HIDDEN).map(|j| p[0][i * HIDDEN + j] * h[j]).sum();
            match p.get(3).map(|log_sigma| log_sigma[i].exp()) {
                Some(sigma) => {
                    v[i] / sigma * input - (v[i] - p[1][i]).powi(2) / (2.0 * sigma * sigma)
                }
                None => v[i] * (input + p[1][i]),
            }
        });
        (visible.sum::<f64>() + (0..HIDDEN).map(|j| p[2][j] * h[j]).sum::<f64>()).exp()
    }

    pub fn marginal(&self, v: &[f64]) -> f64 {
        self.hidden.iter().map(|h| self.weight(v, h)).sum()
    }

    pub fn log_partition(&self) -> f64 {
        let cell = if self.is_real() { GRID_STEP * GRID_STEP } else { 1.0 };
        (self.visible.iter().map(|v| self.marginal(v)).sum::<f64>() * cell).ln()
    }

    /// The mean of `value` over the visible states that pass `keep`.
    pub fn expect(&self, keep: impl Fn(&[f64]) -> bool, value: impl Fn(&[f64]) -> f64) -> f64 {
        let kept = || self.visible.iter().filter(|v| keep(v));
        kept().map(|v| self.marginal(v) * value(v)).sum::<f64>()
            / kept().map(|v| self.marginal(v)).sum::<f64>()
    }

    /// Visible states in their exact proportions.
    pub fn draw(&self, count: usize) -> Vec<Vec<f64>> {
        let weights: Vec<f64> = self.visible.iter().map(|v| self.marginal(v)).collect();
        let (total, mut seen, mut rows) = (weights.iter().sum::<f64>(), 0.0, Vec::new());
        for (v, weight) in self.visible.iter().zip(weights) {
            seen += weight / total * count as f64;
            rows.resize(seen.round() as usize, v.clone());
        }
        rows
    }

    /// Checks the means and products of sampled rows, allowing 4.5 standard errors.
    #[track_caller]
    pub fn assert_samples(&self, rows: Tensor<2>) {
        let ([count, width], values) = (rows.dims(), doubles(rows));
        for (i, j) in (0..width).flat_map(|i| (i..=width).map(move |j| (i, j))) {
            let value = |v: &[f64]| v[i] * v.get(j).unwrap_or(&1.0);
            let mean = self.expect(|_| true, value);
            let error =
                (self.expect(|_| true, |v| (value(v) - mean).powi(2)) / count as f64).sqrt();
            let found = values.chunks(width).map(value).sum::<f64>() / count as f64;
            assert!(
                (found - mean).abs() <= 4.5 * error + 1e-9,
                "moment {i},{j}: {found} for {mean}"
            );
        }
    }
}
