//! The image pipeline of Coates and Ng (2011): patches, contrast normalisation, whitening, an
//! encoder and pooling. Pixels are on a scale of 0 to 1.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{
    Activation, PatchGrid, Stream, column_sums, matrix, pool_patches, product,
};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::{ClassifyError, features::eigen};

/// Added to a patch's variance: 10 on a scale of 0 to 255.
const VARIANCE_FLOOR: f32 = 10.0 / (255.0 * 255.0);
/// Added to each eigenvalue in whitening, so that faint noise is not amplified.
const EIGENVALUE_FLOOR: f64 = 0.1;

/// What is made of each filter's response to a patch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum PatchEncoding {
    /// max(z − t, 0), where z is the response of the filter scaled to unit length.
    #[default]
    Threshold,
    /// That, and max(−z − t, 0) as well: twice the features.
    BothPolarities,
    /// The unit's probability of being on.
    Probability,
}

/// Images of one shape, cut into square patches.
#[derive(Clone, Copy, Debug)]
pub struct PatchSource(PatchGrid);

impl PatchSource {
    /// Patches of `size` pixels a side from images of `[height, width, channels]`, to be pooled in
    /// `regions` × `regions` blocks.
    pub fn new(image: [usize; 3], size: usize, regions: usize) -> Result<Self, ClassifyError> {
        let [height, width, _] = image;
        if size < 2 || regions == 0 || size.saturating_add(regions) > height.min(width) + 1 {
            return Err(ClassifyError::PatchSize { size, regions, height, width });
        }
        Ok(Self(PatchGrid { image, size, regions, variance_floor: VARIANCE_FLOOR }))
    }

    /// The number of values in a patch.
    pub fn width(&self) -> usize {
        self.0.patch_len()
    }

    /// `count` patches from random places in `images` images, with their contrast normalised.
    /// `image` is asked once for the pixels of each.
    pub fn sample(
        &self,
        images: usize,
        image: impl Fn(usize) -> Vec<f32>,
        count: usize,
        stream: Stream,
        device: &Device,
    ) -> Tensor<2> {
        let mut patches = vec![0.0; count * self.width()];
        let [down, across] = self.0.positions();
        for (first, source) in
            stream.named("images").permutation(images).into_iter().take(count).enumerate()
        {
            let pixels = image(source);
            for number in (first..count).step_by(images) {
                let place = stream.named("places").below(number, down * across);
                self.0.cut(
                    &pixels,
                    [place / across, place % across],
                    &mut patches[number * self.width()..][..self.width()],
                );
            }
        }
        matrix(patches, [count, self.width()], device)
    }
}

/// ZCA whitening: (patch − mean) · V diag(1/√(λ + 0.1)) Vᵀ.
#[derive(Module, Debug)]
pub struct Whitening {
    /// Shape `[width]`.
    pub mean: Param<Tensor<1>>,
    /// Shape `[width, width]`.
    pub matrix: Param<Tensor<2>>,
}

impl Whitening {
    /// A whitening of zeros, for saved parameters to be loaded into.
    pub fn blank(width: usize, device: &Device) -> Self {
        Self {
            mean: Param::from_tensor(Tensor::zeros([width], device)),
            matrix: Param::from_tensor(Tensor::zeros([width, width], device)),
        }
    }

    /// The whitening of these patches.
    pub fn fit(patches: Tensor<2>) -> Result<Self, ClassifyError> {
        let ([count, width], device) = (patches.dims(), patches.device());
        let mean = column_sums(patches.clone()) / count as f32;
        let centred = patches - mean.clone().unsqueeze();
        let (values, vectors) =
            eigen(product(centred.clone().t(), centred) / (count.max(2) - 1) as f32)?;
        let gains =
            Array1::from_iter(values.iter().map(|value| 1.0 / (value + EIGENVALUE_FLOOR).sqrt()));
        let zca = (&vectors * &gains).dot(&vectors.t());
        let zca = matrix(zca.iter().map(|&value| value as f32).collect(), [width, width], &device);
        Ok(Self { mean: Param::from_tensor(mean), matrix: Param::from_tensor(zca) })
    }

    /// Whitens patches.
    pub fn apply(&self, patches: Tensor<2>) -> Tensor<2> {
        product(patches - self.mean.val().unsqueeze(), self.matrix.val())
    }
}

/// Turns whole images into pooled features. Whitening and filters are folded into one matrix.
#[derive(Clone, Debug)]
pub struct ImageEncoder {
    grid: PatchGrid,
    filters: Tensor<2>,
    bias: Tensor<1>,
    activation: Activation,
}

impl ImageEncoder {
    /// `filters`, `[width, units]`, and `bias` act on whitened patches. The bias serves only the
    /// probability, and the threshold only the other encodings.
    pub fn new(
        source: PatchSource,
        whitening: &Whitening,
        (filters, bias): (Tensor<2>, Tensor<1>),
        encoding: PatchEncoding,
        threshold: f32,
    ) -> Self {
        let (filters, bias, activation) = match encoding {
            PatchEncoding::Probability => (filters, bias, Activation::Sigmoid),
            PatchEncoding::Threshold => {
                (unit_columns(filters), bias.zeros_like(), Activation::Threshold(threshold))
            }
            PatchEncoding::BothPolarities => {
                (unit_columns(filters), bias.zeros_like(), Activation::BothPolarities(threshold))
            }
        };
        let filters = product(whitening.matrix.val(), filters);
        let bias =
            bias - product(whitening.mean.val().unsqueeze(), filters.clone()).squeeze_dim::<1>(0);
        Self { grid: source.0, filters, bias, activation }
    }

    /// The number of features of an image.
    pub fn width(&self) -> usize {
        self.grid.regions.pow(2) * self.activation.outputs() * self.bias.dims()[0]
    }

    /// `[images, pixels]` to `[images, features]`, ordered by region, then polarity, then unit.
    pub fn encode(&self, images: Tensor<2>) -> Tensor<2> {
        pool_patches(images, &self.grid, self.filters.clone(), self.bias.clone(), self.activation)
    }
}

/// Scales each column to length 1. A column of zeros stays as it is.
pub(crate) fn unit_columns(columns: Tensor<2>) -> Tensor<2> {
    columns.clone() / columns.square().sum_dim(0).sqrt().clamp_min(1e-12)
}
