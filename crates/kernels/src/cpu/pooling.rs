//! Convolutional features, pooled straight from the registers: no feature map is ever stored.
//!
//! Where [`pairs`] are fast, patches and filters are rounded to 16 bits. A response then errs by
//! about 10⁻⁵ of the largest that its filter can give.

use burn::tensor::{Device, Tensor};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::{
    Buffer, pairs,
    tile::{self, Panel, ROWS, View},
};
use crate::{Activation, PatchGrid, Vectors, matrix, scalar};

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
        Vectors::arch().dispatch(Pooling {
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
    /// The filters in panels. Each is followed by a row of biases, and one of the factors that undo
    /// the scaling of pairs.
    #[inline(always)]
    fn panels<S: Simd, const V: usize>(&self, depth: usize, patch_scale: f32) -> Vec<[S::f32s; V]> {
        let (width, height) = (V * S::F32_LANES, depth + 2);
        let mut panels = vec![tile::zeros::<S, V>(); self.bias.len().div_ceil(width) * height];
        let values: &mut [f32] = bytemuck::cast_slice_mut(panels.as_flattened_mut());
        for (unit, &bias) in self.bias.iter().enumerate() {
            let mut column =
                Vec::from_iter((0..self.filters.rows()).map(|row| self.filters.at(row, unit)));
            let scale = pairs::LENGTH / scalar::sum_of(&column, |x| x * x).sqrt().max(1e-15);
            if pairs::are_fast::<S>() {
                let filter = std::mem::replace(&mut column, vec![0.0; depth]);
                pairs::round(&filter, scale, &mut column);
            }
            column.extend([bias, 1.0 / (scale * patch_scale)]);
            let places =
                values[unit / width * height * width + unit % width..].iter_mut().step_by(width);
            places.zip(column).for_each(|(place, value)| *place = value);
        }
        panels
    }

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let ([length, units], width) =
            ([self.filters.rows(), self.filters.columns()], V * S::F32_LANES);
        let depth = if pairs::are_fast::<S>() { length.div_ceil(2) } else { length };
        // Normalising leaves no patch longer than this.
        let scale = pairs::LENGTH / (length as f32).sqrt();
        let panels = self.panels::<S, V>(depth, scale);

        let (mut patch, mut patches) = (vec![0.0; length], vec![0.0; PATCHES * depth]);
        let mut features = self.features.chunks_exact_mut(self.activation.outputs() * units);
        for image in self.images.chunks_exact(self.grid.image.iter().product()) {
            for (region, features) in self.regions.iter().zip(&mut features) {
                for corners in region.chunks(PATCHES) {
                    for (&corner, row) in corners.iter().zip(patches.chunks_exact_mut(depth)) {
                        if pairs::are_fast::<S>() {
                            self.grid.cut(image, corner, &mut patch);
                            pairs::round(&patch, scale, row);
                        } else {
                            self.grid.cut(image, corner, row);
                        }
                    }
                    let patches = View::new(&patches, [corners.len(), depth], [depth, 1]);
                    for (number, panel) in panels.chunks_exact(depth + 2).enumerate() {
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
    let mut totals = [tile::zeros::<S, V>(); 2];
    for first in (0..patches.rows()).step_by(ROWS) {
        let responses = respond::<S, V>(simd, (patches, first), panel);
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

/// The responses of one panel of filters to a tile of patches.
#[inline(always)]
fn respond<S: Simd, const V: usize>(
    simd: S,
    patches: (View<'_>, usize),
    panel: &[[S::f32s; V]],
) -> [[S::f32s; V]; ROWS] {
    let [.., bias, gain] = panel else { unreachable!("a panel ends in those two rows") };
    let filters = (Panel::packed::<S, V>(panel), 0);
    if !pairs::are_fast::<S>() {
        return tile::dense::<S, V>(simd, [*bias; ROWS], patches, filters, S::mul_add_e_f32s);
    }
    let zeros = [tile::zeros::<S, V>(); ROWS];
    let mut responses = tile::dense::<S, V>(
        simd,
        zeros,
        patches,
        filters,
        #[inline(always)]
        |simd, a, b, sum| pairs::multiply_add(simd, a, b, sum),
    );
    for row in &mut responses {
        for ((response, &gain), &bias) in row.iter_mut().zip(gain).zip(bias) {
            for sum in bytemuck::cast_slice_mut(std::slice::from_mut(response)) {
                *sum = pairs::value(*sum);
            }
            *response = simd.mul_add_e_f32s(*response, gain, bias);
        }
    }
    responses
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
