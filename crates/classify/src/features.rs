//! The standardised feature matrix, held once, in chunks of rows.

use burn::prelude::*;
use harmonium_kernels::{column_sums, matrix, product, to_array, to_vec};
use ndarray::{Array2, ArrayView2, Axis};

use crate::{ClassifyError, eigen::symmetric_eigen};

/// Added to each variance, so that a feature that hardly varies is not blown up.
const VARIANCE_FLOOR: f32 = 0.01;

pub struct Features {
    pub chunks: Vec<Tensor<2>>,
    pub mean: Tensor<1>,
    /// 1/√(variance + 0.01).
    pub gain: Tensor<1>,
}

impl Features {
    /// Standardises the chunks one by one, so that no second copy is made. There is at least one.
    pub fn new(chunks: Vec<Tensor<2>>, weights: Option<&[f64]>) -> Result<Self, ClassifyError> {
        let average = |chunks: &[Tensor<2>], term: fn(Tensor<2>) -> Tensor<2>| {
            let (mut sum, mut done) = (column_sums(chunks[0].clone()).zeros_like(), 0);
            for chunk in chunks {
                let rows = done..done + chunk.dims()[0];
                done = rows.end;
                sum = sum
                    + match weights {
                        Some(weights) => {
                            let own = weights[rows.clone()].iter().map(|&weight| weight as f32);
                            let own = matrix(own.collect(), [1, rows.len()], &chunk.device());
                            product(own, term(chunk.clone())).squeeze_dim(0)
                        }
                        None => column_sums(term(chunk.clone())),
                    };
            }
            sum / weights.map_or(done as f64, |weights| weights.iter().sum()) as f32
        };
        let mean = average(&chunks, |chunk| chunk);
        let chunks: Vec<Tensor<2>> =
            chunks.into_iter().map(|chunk| chunk - mean.clone().unsqueeze()).collect();
        let variance = average(&chunks, |chunk| chunk.clone() * chunk);
        if !to_vec(variance.clone()).iter().all(|variance| variance.is_finite()) {
            return Err(ClassifyError::NotFinite);
        }
        let gain = (variance + VARIANCE_FLOOR).sqrt().recip();
        Ok(Self {
            chunks: chunks.into_iter().map(|chunk| chunk * gain.clone().unsqueeze()).collect(),
            mean,
            gain,
        })
    }

    pub fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.dims()[0]).sum()
    }

    pub fn width(&self) -> usize {
        self.mean.dims()[0]
    }

    pub fn upload(&self, values: ArrayView2<'_, f64>) -> Tensor<2> {
        matrix(
            values.iter().map(|&value| value as f32).collect(),
            values.dim().into(),
            &self.mean.device(),
        )
    }

    /// The score of every row under each plane, whose last number is its bias:
    /// `[planes, width + 1]` to `[planes, rows]`.
    pub fn scores(&self, planes: ArrayView2<'_, f64>) -> Array2<f64> {
        let (weights, biases) = planes.split_at(Axis(1), self.width());
        let weights = self.upload(weights.t());
        // The chunks are joined here, since the whole may not fit in one of a GPU's buffers.
        let parts =
            Vec::from_iter(self.chunks.iter().map(|chunk| product(chunk.clone(), weights.clone())));
        let (mut scores, mut done) = (Array2::zeros([planes.nrows(), self.rows()]), 0);
        for part in parts.into_iter().map(to_array) {
            let mut own = scores.slice_mut(ndarray::s![.., done..done + part.nrows()]);
            own.zip_mut_with(&part.t(), |score, &value| *score = value.into());
            done += part.nrows();
        }
        scores + biases
    }

    /// The transpose of [`scores`](Self::scores): sums of the rows, each with a 1 appended,
    /// weighted by `[planes, rows]`.
    pub fn combine(&self, weights: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut done = 0;
        let start = Tensor::zeros([weights.nrows(), self.width()], &self.mean.device());
        let sums = self.chunks.iter().fold(start, |sums, chunk| {
            let rows = chunk.dims()[0];
            done += rows;
            sums + product(
                self.upload(weights.slice(ndarray::s![.., done - rows..done])),
                chunk.clone(),
            )
        });
        ndarray::concatenate![
            Axis(1),
            to_array(sums).mapv(f64::from),
            weights.sum_axis(Axis(1)).insert_axis(Axis(1))
        ]
    }
}

/// The eigenvalues of a symmetric matrix, none below zero, and its eigenvectors as columns.
pub fn eigen(symmetric: Tensor<2>) -> Result<(Vec<f64>, Array2<f64>), ClassifyError> {
    let (values, vectors) = symmetric_eigen(to_array(symmetric).mapv(f64::from))?;
    Ok((values.into_iter().map(|value| value.max(0.0)).collect(), vectors))
}
