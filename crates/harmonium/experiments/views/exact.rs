//! Figure 1(a): the estimator against units whose profile is known.

use harmonium_info::{ProfileConfig, profile};
use harmonium_kernels::matrix;
use harmonium_render::{Block, Mark, Plot, Series};
use serde_json::json;

use crate::{
    error::Result,
    experiments::study::Study,
    page::profile::{GAIN, SIZE, by_size},
};

impl Study<'_> {
    /// The paper's B^α: units that each equal a fair label with probability α.
    pub(super) fn independent_units(&self) -> Result<(Block, serde_json::Value)> {
        let (mut series, mut results) = (Vec::new(), Vec::new());
        for (colour, alpha) in [0.57, 0.58, 0.6].into_iter().enumerate() {
            let rows = matrix(
                [[1.0 - alpha as f32; 128], [alpha as f32; 128]].concat(),
                [2, 128],
                &self.backend.device()?,
            );
            let config =
                ProfileConfig::default().max_size(100).min_gain(0.0).probes(1).seed(self.seed);
            let found = profile([rows], &[0, 1], config)?;
            let exact: Vec<f64> = (1..=100)
                .map(|n| exact_information(alpha, n + 1) - exact_information(alpha, n))
                .collect();
            series.push(by_size(&format!("α = {alpha}"), Mark::Line, &found, GAIN).colour(colour));
            series.push(
                Series::new("exact", Mark::Dashed, (1..).map(f64::from).zip(exact.clone()))
                    .colour(colour),
            );
            results.push(json!({"alpha": alpha, "estimate": found, "exact_gain_bits": exact}));
        }
        let block = Block::Plot(
            "Conditionally independent units.".into(),
            Plot::new(SIZE, "gain f (bits)").with(series),
        );
        Ok((self.figure("figure-1a", block)?, results.into()))
    }
}

/// F(n) of B^α in bits, from the binomial distribution of the number of units that are right.
fn exact_information(alpha: f64, n: i32) -> f64 {
    let mut ways = 1.0;
    let term = |right: i32| {
        let [likelihood, other] =
            [alpha, 1.0 - alpha].map(|p| p.powi(right) * (1.0 - p).powi(n - right));
        let term = ways * likelihood * (2.0 * likelihood / (likelihood + other)).log2();
        ways *= f64::from(n - right) / f64::from(right + 1);
        term
    };
    (0..=n).map(term).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_unit_tells_one_bit_less_its_noise() {
        let noise = -(0.6 * 0.6f64.log2() + 0.4 * 0.4f64.log2());
        assert!((super::exact_information(0.6, 1) - (1.0 - noise)).abs() < 1e-12);
        assert!((super::exact_information(0.6, 100) - 0.917015).abs() < 1e-6);
    }
}
