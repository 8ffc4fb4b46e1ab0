//! The part of a model that works on patches of images.

use burn::prelude::*;
use harmonium_classify::{ImageEncoder, PatchEncoding, PatchSource, Whitening};
use harmonium_data::{Dataset, ImageShape, Scaling};
use harmonium_kernels::Stream;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    limits::check_matrix,
};

/// How patches are cut, encoded and pooled.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PatchConfig {
    pub image: ImageShape,
    pub size: usize,
    pub encoding: PatchEncoding,
    pub threshold: f64,
    pub regions: usize,
}

impl PatchConfig {
    /// Coates and Ng's encoder: a soft threshold at 0.25, summed over quadrants.
    pub fn new(image: ImageShape, size: usize) -> Self {
        let regions = if size < image.height.min(image.width) { 2 } else { 1 };
        Self { image, size, encoding: PatchEncoding::default(), threshold: 0.25, regions }
    }

    pub fn source(&self) -> Result<PatchSource> {
        Ok(PatchSource::new(
            [self.image.height, self.image.width, self.image.channels],
            self.size,
            self.regions,
        )?)
    }

    /// The shape of one patch.
    pub fn shape(&self) -> ImageShape {
        ImageShape { height: self.size, width: self.size, ..self.image }
    }

    /// Random patches of the images, before whitening.
    pub fn sample(
        &self,
        images: &Dataset,
        scaling: &Scaling,
        count: usize,
        stream: Stream,
        device: &Device,
    ) -> Result<Tensor<2>> {
        let source = self.source()?;
        check_matrix("the patches", &[count.max(source.width()), source.width()], device)?;
        Ok(source.sample(
            images.rows(),
            |image| scaling.apply(images, &[image]),
            count,
            stream,
            device,
        ))
    }
}

#[derive(Clone, Debug)]
pub struct Patches {
    pub config: PatchConfig,
    pub whitening: Whitening,
}

impl Patches {
    /// The encoder of whole images by a layer that was trained on these patches.
    pub fn encoder(&self, layer: &dyn harmonium_models::Layer) -> Result<ImageEncoder> {
        let filters = layer
            .affine()
            .ok_or(Error::Cannot { task: "encode images", reason: "its layer has no filters" })?;
        let PatchConfig { encoding, threshold, .. } = self.config;
        Ok(ImageEncoder::new(
            self.config.source()?,
            &self.whitening,
            filters,
            encoding,
            threshold as f32,
        ))
    }
}
