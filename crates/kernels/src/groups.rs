//! The softmax within each group of neighbouring columns, and draws from it.

use std::{ops::Range, sync::Arc};

use burn::tensor::Tensor;

use crate::{Stream, fast_path, host::indices, uniform};

/// A logit whose exponential is nothing.
const NEVER: f32 = -1e30;

/// A division of columns into runs, in each of which exactly one column is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups(Arc<[Range<usize>]>);

impl Groups {
    /// Groups of these sizes. Any of size zero is left out.
    pub fn new(sizes: impl IntoIterator<Item = usize>) -> Self {
        let ranges = sizes.into_iter().filter(|&size| size > 0).scan(0, |end, size| {
            *end += size;
            Some(*end - size..*end)
        });
        Self(ranges.collect())
    }

    /// The columns of each group.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.0
    }

    /// The number of columns in all.
    pub fn columns(&self) -> usize {
        self.0.last().map_or(0, |last| last.end)
    }

    /// The softmax of `input + bias` within each group.
    pub fn softmax(&self, input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
        self.check(&input, &bias);
        fast_path!((&input, &bias), softmax(self, input, bias));
        let terms = self.exponentials(input, bias).0;
        self.unpadded(terms.clone() / terms.sum_dim(2))
    }

    /// A draw from each of those, as a 1 among zeros.
    pub fn sample(&self, input: Tensor<2>, bias: Tensor<1>, stream: Stream) -> Tensor<2> {
        self.check(&input, &bias);
        fast_path!((&input, &bias), sample_softmax(self, input, bias, stream));
        let sums = self.exponentials(input, bias).0.cumsum(2);
        let ([rows, groups, widest], device) = (sums.dims(), sums.device());
        let total = sums.clone().narrow(2, widest - 1, 1);
        let mark = uniform([rows, groups], stream, &device).unsqueeze_dim(2) * total;
        let chosen = (sums - mark).lower_elem(0.0).int().sum_dim(2).expand([rows, groups, widest]);
        let places = indices(0..widest, &device).reshape([1, 1, widest]).expand(chosen.dims());
        self.unpadded(chosen.equal(places).float())
    }

    /// For each row, the sum over the groups of ln Σ exp(input + bias).
    pub fn log_normalizer(&self, input: Tensor<2>, bias: Tensor<1>) -> Tensor<1> {
        self.check(&input, &bias);
        fast_path!((&input, &bias), log_sum_exp(self, input, bias));
        let (terms, largest) = self.exponentials(input, bias);
        (terms.sum_dim(2).log() + largest).sum_dim(1).flatten(0, 2)
    }

    fn check(&self, input: &Tensor<2>, bias: &Tensor<1>) {
        assert_eq!([input.dims()[1], bias.dims()[0]], [self.columns(); 2], "the groups fill a row");
    }

    fn widest(&self) -> usize {
        self.0.iter().map(Range::len).max().unwrap_or(1)
    }

    /// exp(logit − its group's largest), as `[rows, groups, widest]` with zeros to fill, and those
    /// largest.
    fn exponentials(&self, input: Tensor<2>, bias: Tensor<1>) -> (Tensor<3>, Tensor<3>) {
        let ([rows, filling], device, widest) = (input.dims(), input.device(), self.widest());
        let never = Tensor::full([rows, 1], NEVER, &device);
        let sources = self
            .0
            .iter()
            .flat_map(|group| group.clone().chain([filling].repeat(widest)).take(widest));
        let logits = Tensor::cat(vec![input + bias.unsqueeze(), never], 1)
            .select(1, indices(sources, &device))
            .reshape([rows, self.0.len(), widest]);
        let largest = logits.clone().max_dim(2);
        ((logits - largest.clone()).exp(), largest)
    }

    fn unpadded(&self, padded: Tensor<3>) -> Tensor<2> {
        let starts = (0..).step_by(self.widest());
        let sources =
            self.0.iter().zip(starts).flat_map(|(group, start)| start..start + group.len());
        let sources = indices(sources, &padded.device());
        padded.flatten::<2>(1, 2).select(1, sources)
    }
}
