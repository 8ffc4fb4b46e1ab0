//! Convolutional features, pooled straight from the registers: no feature map is ever stored.

use burn::tensor::{Device, Tensor};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{
    Buffer,
    tile::{self, Panel, ROWS, View},
};
use crate::{Activation, PatchGrid, matrix, scalar};

/// The most patches cut out at once, so that they stay in cache however large the image is.
const PATCHES: usize = 42 * ROWS;

pub fn pool_patches(
    images: Tensor<2>,
    grid: &PatchGrid,
    filters: Tensor<2>,
    bias: Tensor<1>,
    activation: Activation,
) -> Tensor<2> {
    let ([count, pixels], shape) = (images.dims(), filters.dims());
    let (images, filters, bias) = (Buffer::new(images), Buffer::new(filters), Buffer::new(bias));
    let regions = grid.corners();
    let width = regions.len() * activation.outputs() * shape[1];
    let mut features = vec![0.0; count * width];
    let share = count.div_ceil(4 * rayon::current_num_threads()).max(1);
    let shares =
        features.par_chunks_mut(share * width).zip(images.values().par_chunks(share * pixels));
    shares.for_each(|(features, images)| {
        let filters = View::new(filters.values(), shape, [shape[1], 1]);
        let bias = bias.values();
        Arch::new().dispatch(Pooling {
            images,
            grid,
            regions: &regions,
            filters,
            bias,
            activation,
            features,
        });
    });
    matrix(features, [count, width], &Device::flex())
}

struct Pooling<'a> {
    images: &'a [f32],
    grid: &'a PatchGrid,
    regions: &'a [Vec<[usize; 2]>],
    filters: View<'a>,
    bias: &'a [f32],
    activation: Activation,
    features: &'a mut [f32],
}

impl WithSimd for Pooling<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if tile::panel_vectors::<S>() == 4 {
            self.run::<S, 4>(simd)
        } else {
            self.run::<S, 2>(simd)
        }
    }
}

impl Pooling<'_> {
    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let (depth, units, width) = (self.filters.rows(), self.filters.columns(), V * S::F32_LANES);
        // Each panel is followed by one more row, which holds its biases.
        let mut panels = Vec::new();
        for first in (0..units).step_by(width) {
            for part in [self.filters, View::new(self.bias, [1, units], [units, 1])] {
                tile::pack::<S, V>(
                    simd,
                    part.narrow_columns(first..units.min(first + width)),
                    1.0,
                    &mut panels,
                );
            }
        }

        let mut patches = vec![0.0; PATCHES * depth];
        let mut features = self.features.chunks_exact_mut(self.activation.outputs() * units);
        for image in self.images.chunks_exact(self.grid.image.iter().product()) {
            for (region, features) in self.regions.iter().zip(&mut features) {
                for corners in region.chunks(PATCHES) {
                    for (&corner, patch) in corners.iter().zip(patches.chunks_exact_mut(depth)) {
                        self.grid.cut(image, corner, patch);
                    }
                    let patches = View::new(&patches, [corners.len(), depth], [depth, 1]);
                    for (number, panel) in panels.chunks_exact(depth + 1).enumerate() {
                        let sums = pool::<S, V>(simd, patches, panel, self.activation);
                        for (features, sums) in features.chunks_exact_mut(units).zip(&sums) {
                            let sums: &[f32] = bytemuck::cast_slice(sums);
                            for (feature, sum) in features[number * width..].iter_mut().zip(sums) {
                                *feature += sum;
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The activations of one panel of filters, summed over patches, for each polarity.
#[inline(always)]
fn pool<S: Simd, const V: usize>(
    simd: S,
    patches: View<'_>,
    panel: &[[S::f32s; V]],
    activation: Activation,
) -> [[S::f32s; V]; 2] {
    let (filters, bias) = (Panel::packed::<S, V>(panel), panel[patches.columns()]);
    let mut totals = [tile::zeros::<S, V>(); 2];
    for first in (0..patches.rows()).step_by(ROWS) {
        let responses = tile::dense::<S, V>(simd, [bias; ROWS], (patches, first), (filters, 0));
        let [up, down] = &mut totals;
        for responses in &responses[..ROWS.min(patches.rows() - first)] {
            match activation {
                Activation::Threshold(t) => add_excess::<S, V>(simd, up, responses, 1.0, t),
                Activation::BothPolarities(t) => {
                    add_excess::<S, V>(simd, up, responses, 1.0, t);
                    add_excess::<S, V>(simd, down, responses, -1.0, t);
                }
                Activation::Sigmoid => {
                    let responses: &[f32] = bytemuck::cast_slice(responses);
                    for (total, &z) in
                        bytemuck::cast_slice_mut::<_, f32>(up).iter_mut().zip(responses)
                    {
                        *total += scalar::sigmoid(z);
                    }
                }
            }
        }
    }
    totals
}

/// `totals += max(sign · responses − threshold, 0)`.
#[inline(always)]
fn add_excess<S: Simd, const V: usize>(
    simd: S,
    totals: &mut [S::f32s; V],
    responses: &[S::f32s; V],
    sign: f32,
    threshold: f32,
) {
    for (total, &z) in totals.iter_mut().zip(responses) {
        let excess = simd.mul_add_e_f32s(simd.splat_f32s(sign), z, simd.splat_f32s(-threshold));
        *total = simd.add_f32s(*total, simd.max_f32s(excess, simd.splat_f32s(0.0)));
    }
}
