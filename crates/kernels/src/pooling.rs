//! Convolutional features: cut images into patches, normalise, filter, activate and pool.

use burn::tensor::{Tensor, activation};

use crate::{fast_path, host::indices};

/// Where the patches of an image lie. Images are stored by row, then column, then channel.
#[derive(Clone, Copy, Debug)]
pub struct PatchGrid {
    /// The image's height, width and number of channels.
    pub image: [usize; 3],
    /// The side of a square patch, at most the image's height and width.
    pub size: usize,
    /// Patches are pooled in `regions` × `regions` blocks.
    pub regions: usize,
    /// Added to a patch's variance before dividing by its root, so that flat patches stay flat.
    pub variance_floor: f32,
}

impl PatchGrid {
    /// The number of values in a patch.
    pub fn patch_len(&self) -> usize {
        self.size * self.size * self.image[2]
    }

    /// The number of places for a patch, down and across.
    pub fn positions(&self) -> [usize; 2] {
        [self.image[0] + 1 - self.size, self.image[1] + 1 - self.size]
    }

    /// Writes out the patch whose top left corner is `corner`, with its contrast normalised.
    #[inline(always)]
    pub fn cut(&self, image: &[f32], corner: [usize; 2], patch: &mut [f32]) {
        let line = self.size * self.image[2];
        for (down, values) in patch.chunks_exact_mut(line).enumerate() {
            values.copy_from_slice(&image[self.offset(corner[0] + down, corner[1])..][..line]);
        }
        let mean = crate::scalar::sum_of(patch, |x| x) / patch.len() as f32;
        let squares = crate::scalar::sum_of(patch, |x| (x - mean) * (x - mean));
        let gain = 1.0 / (squares / self.degrees_of_freedom() + self.variance_floor).sqrt();
        for value in patch {
            *value = (*value - mean) * gain;
        }
    }

    /// The same in portable operations, for these corners of every image: one row for each patch.
    fn cut_all(&self, images: Tensor<2>, corners: &[[usize; 2]]) -> Tensor<2> {
        let (count, line) = (images.dims()[0] * corners.len(), self.size * self.image[2]);
        let lines =
            corners.iter().flat_map(|&[y, x]| (y..y + self.size).map(move |y| self.offset(y, x)));
        let pixels = indices(lines.flat_map(|start| start..start + line), &images.device());
        let patches = images.select(1, pixels).reshape([count, self.patch_len()]);
        let centred = patches.clone() - patches.mean_dim(1);
        let variance = centred.clone().square().sum_dim(1) / self.degrees_of_freedom();
        centred / (variance + self.variance_floor).sqrt()
    }

    /// The corners of the patches in each region. Earlier regions take any odd row or column.
    pub(crate) fn corners(&self) -> Vec<Vec<[usize; 2]>> {
        let [down, across] = self.positions();
        let mut corners = vec![Vec::new(); self.regions * self.regions];
        for (y, x) in (0..down).flat_map(|y| (0..across).map(move |x| (y, x))) {
            corners[y * self.regions / down * self.regions + x * self.regions / across]
                .push([y, x]);
        }
        corners
    }

    #[inline(always)]
    fn offset(&self, y: usize, x: usize) -> usize {
        (y * self.image[1] + x) * self.image[2]
    }

    #[inline(always)]
    fn degrees_of_freedom(&self) -> f32 {
        (self.patch_len() - 1).max(1) as f32
    }
}

/// What is made of a filter's response z before pooling.
#[derive(Clone, Copy, Debug)]
pub enum Activation {
    /// max(z − t, 0).
    Threshold(f32),
    /// max(z − t, 0) for every filter, then max(−z − t, 0) for every filter.
    BothPolarities(f32),
    /// The logistic function of z.
    Sigmoid,
}

impl Activation {
    /// The number of features that each filter gives in each region.
    pub fn outputs(self) -> usize {
        if matches!(self, Self::BothPolarities(_)) { 2 } else { 1 }
    }
}

/// Sums `activation(patch · filters + bias)` over each region of each image.
///
/// `images` is `[count, pixels]` and `filters` is `[patch_len, units]`. A row of the result is
/// ordered by region, then polarity, then unit.
pub fn pool_patches(
    images: Tensor<2>,
    grid: &PatchGrid,
    filters: Tensor<2>,
    bias: Tensor<1>,
    activation: Activation,
) -> Tensor<2> {
    assert_eq!(images.dims()[1], grid.image.iter().product::<usize>(), "each row is one image");
    assert_eq!(
        filters.dims(),
        [grid.patch_len(), bias.dims()[0]],
        "a filter and a bias for each unit"
    );
    crate::Stop::check();
    fast_path!(
        (&(&images, &filters), &bias),
        pool_patches(images, grid, filters, bias, activation)
    );
    /// The most patch values or responses held at once: 64 MB, which every adapter's buffers take.
    const VALUES: usize = 1 << 24;

    let (regions, units) = (grid.corners(), filters.dims()[1]);
    let most_patches = (VALUES / units.max(grid.patch_len())).max(1);
    let at_once = (most_patches / regions[0].len()).max(1);
    let pooled = images.split(at_once, 0).into_iter().map(|images| {
        let count = images.dims()[0];
        // One large image has too many patches to hold, so a region is summed in parts.
        let part = |corners: &[[usize; 2]]| {
            let z = crate::product(grid.cut_all(images.clone(), corners), filters.clone())
                + bias.clone().unsqueeze();
            let pool = |active: Tensor<2>| {
                active.reshape([count, corners.len(), units]).sum_dim(1).reshape([count, units])
            };
            match activation {
                Activation::Threshold(t) => pool(activation::relu(z - t)),
                Activation::BothPolarities(t) => {
                    Tensor::cat([z.clone(), -z].map(|z| pool(activation::relu(z - t))).into(), 1)
                }
                Activation::Sigmoid => pool(activation::sigmoid(z)),
            }
        };
        let zeros = Tensor::zeros([count, activation.outputs() * units], &images.device());
        let region = |corners: &Vec<[usize; 2]>| {
            corners.chunks(most_patches).map(part).fold(zeros.clone(), Tensor::add)
        };
        Tensor::cat(regions.iter().map(region).collect(), 1)
    });
    Tensor::cat(pooled.collect(), 0)
}
