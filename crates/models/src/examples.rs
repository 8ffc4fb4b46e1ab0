//! Training data as the models see it: rows that become tensors when a batch asks for them.

use std::sync::Arc;

use burn::prelude::*;
use harmonium_kernels::{Stream, column_sums, matrix, select_rows};

use crate::{Effort, Inference};

type Fetch = dyn Fn(&[usize]) -> Tensor<2> + Send + Sync;

/// Rows to learn from, and perhaps their classes.
#[derive(Clone)]
pub struct Examples {
    fetch: Arc<Fetch>,
    shape: [usize; 2],
    labels: Option<(Arc<[usize]>, usize)>,
    /// The number of rows that each one stands for.
    weights: Option<Arc<[f64]>>,
    /// If rows may have blanks, the mean row, from which those are inferred.
    blanks: Option<Tensor<1>>,
}

/// Some rows of [`Examples`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// Shape `[rows, width]`.
    pub inputs: Tensor<2>,
    /// One-hot classes, `[rows, classes]`, if the examples have them.
    pub labels: Option<Tensor<2>>,
}

/// The mean and the variance of each column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moments {
    /// Shape `[width]`.
    pub mean: Tensor<1>,
    /// Shape `[width]`.
    pub variance: Tensor<1>,
}

impl Moments {
    /// So many columns, each with this mean and a variance of 1.
    pub fn constant(width: usize, mean: f32, device: &Device) -> Self {
        Self { mean: Tensor::full([width], mean, device), variance: Tensor::ones([width], device) }
    }
}

impl Examples {
    /// The rows of a matrix.
    pub fn new(rows: Tensor<2>) -> Self {
        Self::from_fn(rows.dims(), move |wanted| select_rows(rows.clone(), wanted))
    }

    /// `[rows, width]` values, of which `fetch` supplies the rows asked for.
    pub fn from_fn(
        shape: [usize; 2],
        fetch: impl Fn(&[usize]) -> Tensor<2> + Send + Sync + 'static,
    ) -> Self {
        Self { fetch: Arc::new(fetch), shape, labels: None, weights: None, blanks: None }
    }

    /// The same rows, each with its class, a number below `classes`.
    ///
    /// # Panics
    ///
    /// Unless each row has one such number.
    pub fn with_labels(self, labels: &[usize], classes: usize) -> Self {
        assert_eq!(labels.len(), self.rows(), "each row needs one label");
        assert!(labels.iter().all(|&label| label < classes), "a label is not below {classes}");
        Self { labels: Some((labels.into(), classes)), ..self }
    }

    /// The same rows, each standing for so many. A batch takes no notice of that.
    #[doc(hidden)]
    pub fn with_weights(self, weights: Vec<f64>) -> Self {
        assert_eq!(weights.len(), self.rows(), "each row needs one weight");
        Self { weights: Some(weights.into()), ..self }
    }

    /// The same rows, which have NaN in their blanks, and about this mean.
    #[doc(hidden)]
    pub fn with_blanks(self, mean: Tensor<1>) -> Self {
        Self { blanks: Some(mean), ..self }
    }

    /// How to infer the blanks, if there may be any.
    #[doc(hidden)]
    pub fn inference(&self, effort: Effort, stream: Stream) -> Option<Inference> {
        self.blanks.clone().map(|mean| Inference { mean, effort, stream })
    }

    /// The same rows with the mean in each blank, for a model that cannot infer them.
    #[doc(hidden)]
    pub fn filled(self) -> Self {
        let Some(mean) = self.blanks.clone() else { return self };
        let width = self.width();
        self.map(width, move |rows| {
            let means = mean.clone().unsqueeze::<2>().expand(rows.dims());
            rows.clone().mask_where(rows.is_nan(), means)
        })
    }

    /// The number of rows that these stand for.
    #[doc(hidden)]
    pub fn counted_rows(&self) -> usize {
        self.weights
            .as_ref()
            .map_or(self.rows(), |all| (all.iter().sum::<f64>().round() as usize).max(1))
    }

    /// Rows of equal weight that stand for these. Each is repeated as often as its weight says, and
    /// a fraction is rounded up or down by chance.
    #[doc(hidden)]
    pub fn drawn(&self, stream: Stream) -> Self {
        let Some(weights) = &self.weights else { return self.clone() };
        let (mut reached, mut rows) = (f64::from(stream.uniform(0)), Vec::new());
        // In a fixed order, rows whose weights repeat a pattern would be drawn all or none.
        for row in stream.permutation(weights.len()) {
            reached += weights[row];
            rows.resize(reached as usize, row);
        }
        rows.resize(self.counted_rows(), rows.last().copied().unwrap_or(0));
        rows.sort_unstable();
        Self { weights: None, ..self.select(rows) }
    }

    /// The same for measuring. Copies would pass for near neighbours, so unless the weights are
    /// counts, rows are left out by chance instead, if that leaves a few hundred.
    #[doc(hidden)]
    pub fn thinned(&self, stream: Stream) -> Self {
        let fractions =
            self.weights.as_ref().filter(|all| all.iter().any(|weight| weight.fract() != 0.0));
        let Some(weights) = fractions else { return self.drawn(stream) };
        let most = weights.iter().copied().fold(0.0, f64::max);
        let stays = |&row: &usize| f64::from(stream.uniform(row as u32)) * most < weights[row];
        match Vec::from_iter((0..self.rows()).filter(stays)) {
            rows if rows.len() >= 300 => Self { weights: None, ..self.select(rows) },
            _ => self.drawn(stream),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.shape[1]
    }

    /// The number of classes, if there are labels.
    pub fn classes(&self) -> Option<usize> {
        self.labels.as_ref().map(|&(_, classes)| classes)
    }

    /// The given rows.
    pub fn batch(&self, rows: &[usize]) -> Batch {
        let inputs = (self.fetch)(rows);
        let labels = self.labels.as_ref().map(|(labels, classes)| {
            let one_hot = rows
                .iter()
                .flat_map(|&row| (0..*classes).map(move |class| f32::from(labels[row] == class)));
            matrix(one_hot.collect(), [rows.len(), *classes], &inputs.device())
        });
        Batch { inputs, labels }
    }

    /// Every row in order, in batches that fit a processor's cache.
    pub fn chunks(&self) -> impl Iterator<Item = Batch> + use<> {
        let (examples, size) = (self.clone(), ((1 << 21) / self.width().max(1)).clamp(1, 1024));
        (0..self.rows()).step_by(size).map(move |start| {
            examples.batch(&Vec::from_iter(start..examples.rows().min(start + size)))
        })
    }

    /// Every row, in one batch.
    pub fn all(&self) -> Batch {
        self.batch(&Vec::from_iter(0..self.rows()))
    }

    /// Only the given rows.
    pub fn select(&self, rows: Vec<usize>) -> Self {
        let labels = self
            .labels
            .as_ref()
            .map(|(labels, classes)| (rows.iter().map(|&row| labels[row]).collect(), *classes));
        let weights = self.weights.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect());
        let fetch = Arc::clone(&self.fetch);
        let shape = [rows.len(), self.width()];
        Self {
            labels,
            weights,
            blanks: self.blanks.clone(),
            ..Self::from_fn(shape, move |wanted| {
                fetch(&Vec::from_iter(wanted.iter().map(|&row| rows[row])))
            })
        }
    }

    /// The rows after `transform`, which is applied to each batch and gives `width` columns,
    /// without blanks.
    pub fn map(
        self,
        width: usize,
        transform: impl Fn(Tensor<2>) -> Tensor<2> + Send + Sync + 'static,
    ) -> Self {
        let fetch = self.fetch;
        Self {
            labels: self.labels,
            weights: self.weights,
            ..Self::from_fn([self.shape[0], width], move |rows| transform(fetch(rows)))
        }
    }

    /// The same examples, fetched once and kept on the device, if they fit in so many bytes.
    #[doc(hidden)]
    pub fn cached_within(self, bytes: usize) -> Self {
        if self.rows() * self.width() > bytes / size_of::<f32>() {
            return self;
        }
        // Filling one tensor in place takes half the memory that joining the chunks would.
        let mut rows = Tensor::zeros(self.shape, &(self.fetch)(&[0]).device());
        let mut start = 0;
        for Batch { inputs, .. } in self.chunks() {
            let end = start + inputs.dims()[0];
            (rows, start) = (rows.slice_assign(s![start..end, ..], inputs), end);
        }
        Self { fetch: Self::new(rows).fetch, ..self }
    }

    /// The mean and the variance of each column.
    pub fn moments(&self) -> Moments {
        if self.weights.is_some() || self.blanks.is_some() {
            return self.weighted_moments();
        }
        // Differences from one of the rows keep a large mean from swamping the variance.
        let origin = (self.fetch)(&[0]);
        let zeros = origin.zeros_like().squeeze_dim::<1>(0);
        let (sum, squares) = self.chunks().fold((zeros.clone(), zeros), |(sum, squares), chunk| {
            let offsets = chunk.inputs - origin.clone();
            (sum + column_sums(offsets.clone()), squares + column_sums(offsets.clone() * offsets))
        });
        let offset = sum / self.rows() as f32;
        let variance = (squares / self.rows() as f32 - offset.clone().square()).clamp_min(0.0);
        Moments { mean: origin.squeeze_dim(0) + offset, variance }
    }

    /// The same, of the known values, and with each row counting as much as its weight.
    fn weighted_moments(&self) -> Moments {
        let origin = self.blanks.clone().map_or_else(|| (self.fetch)(&[0]), Tensor::unsqueeze);
        let mut sums: [Tensor<1>; 3] = std::array::repeat(origin.zeros_like().squeeze_dim(0));
        let mut rows = 0..;
        for Batch { inputs, .. } in self.chunks() {
            let weight = |row: usize| self.weights.as_ref().map_or(1.0, |all| all[row] as f32);
            let weights = rows.by_ref().take(inputs.dims()[0]).map(weight).collect();
            let weights = matrix(weights, [inputs.dims()[0], 1], &inputs.device());
            let is_blank = inputs.clone().is_nan();
            let offsets = (inputs - origin.clone()).mask_fill(is_blank.clone(), 0.0);
            let mut term = is_blank.bool_not().float() * weights;
            for sum in &mut sums {
                *sum = sum.clone() + column_sums(term.clone());
                term = term * offsets.clone();
            }
        }
        let [count, sum, squares] = sums;
        let [offset, square] = [sum, squares].map(|sum| sum / count.clone().clamp_min(1e-9));
        let variance = (square - offset.clone().square()).clamp_min(0.0);
        Moments { mean: origin.squeeze_dim(0) + offset, variance }
    }
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::{every_device, to_vec};

    use super::*;

    #[test]
    fn a_cache_holds_every_chunk_in_order_unless_it_is_too_large() {
        for device in every_device().unwrap() {
            let values = Vec::from_iter((0..2500 * 3).map(|value| value as f32));
            // The source holds the witness for as long as it is still being read.
            let witness = Arc::new(());
            let (source, held) = (matrix(values.clone(), [2500, 3], &device), Arc::clone(&witness));
            let examples = Examples::from_fn([2500, 3], move |rows| {
                let _ = &held;
                select_rows(source.clone(), rows)
            });
            let bytes = size_of_val(&values[..]);
            let uncached = examples.cached_within(bytes - 1);
            assert_eq!(Arc::strong_count(&witness), 2);
            let cached = uncached.cached_within(bytes);
            assert_eq!(Arc::strong_count(&witness), 1);
            assert_eq!(to_vec(cached.all().inputs), values);
        }
    }
}
