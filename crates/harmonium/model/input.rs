//! From a user's rows to what the bottom layer takes, and back: columns matched by name, a scaling,
//! and perhaps whitened patches.

use std::{borrow::Cow, sync::Arc};

use burn::prelude::*;
use harmonium_data::{Dataset, Expected, ImageShape, Picks, ReadOptions, Scale, Scaling, Summary};
use harmonium_kernels::{Stream, matrix};
use harmonium_models::Examples;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::patches::Patches;
use crate::error::{Error, Result};

/// Past this, a sum of scaled values times weights could overflow single precision.
const LARGEST: f64 = 1e32;

/// What a model expects of a user's row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub width: usize,
    pub columns: Option<Vec<String>>,
    pub image: Option<ImageShape>,
    pub label_column: Option<String>,
    #[serde(default, skip_serializing_if = "is_plain")]
    pub picks: Picks,
}

impl Layout {
    pub fn of(data: &Dataset) -> Self {
        Self {
            width: data.width(),
            columns: data.columns().map(<[String]>::to_vec),
            image: data.image_shape(),
            label_column: data.label_column().map(String::from),
            picks: data.picks().clone(),
        }
    }

    /// `options`, extended so that a file is read as rows of this layout, which `summary` describes.
    pub fn read_options(&self, mut options: ReadOptions, summary: Option<&Summary>) -> ReadOptions {
        options.expected_columns.clone_from(&self.columns);
        options.expected_label.clone_from(&self.label_column);
        options.expected_image = self.image;
        options.expected = Some(Expected {
            width: self.width,
            picks: self.picks.clone(),
            means: summary
                .map(|summary| summary.columns.iter().map(|column| column.mean).collect()),
        });
        options
    }
}

fn is_plain(picks: &Picks) -> bool {
    *picks == Picks::default()
}

#[derive(Clone, Debug)]
pub struct Input {
    layout: Layout,
    scaling: Arc<Scaling>,
    /// The training rows. Imported models, and files of version 1, lack it.
    summary: Option<Arc<Summary>>,
    patches: Option<Patches>,
    device: Device,
}

impl Input {
    /// The input for rows like those of `data`.
    pub fn new(data: &Dataset, scaling: Scaling, device: Device) -> Self {
        Self::from_layout(Layout::of(data), scaling, device)
    }

    pub fn from_layout(layout: Layout, scaling: Scaling, device: Device) -> Self {
        Self { layout, scaling: Arc::new(scaling), summary: None, patches: None, device }
    }

    pub fn with_summary(self, summary: Summary) -> Self {
        Self { summary: Some(Arc::new(summary)), ..self }
    }

    pub fn with_patches(self, patches: Patches) -> Self {
        Self { patches: Some(patches), ..self }
    }

    /// The input with its labels read as those of `data` were, and its scaling settled for good.
    pub fn settled_by(mut self, data: &Dataset) -> Self {
        self.layout.label_column = data.label_column().map(String::from);
        let (before, mut now) = (std::mem::take(&mut self.layout.picks), data.picks().clone());
        if now.left_out.is_empty() {
            (now.left_out, now.label) = (before.left_out, before.label);
        }
        self.layout.picks = now;
        Self { scaling: self.scaling_for(data), ..self }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn scaling(&self) -> &Scaling {
        &self.scaling
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_deref()
    }

    pub fn patches(&self) -> Option<&Patches> {
        self.patches.as_ref()
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// `options`, extended so that a file is read as this input's rows.
    pub fn read_options(&self, options: ReadOptions) -> ReadOptions {
        self.layout.read_options(options, self.summary())
    }

    /// The data with its columns in the model's order, if it has the model's shape.
    pub fn conform<'a>(&self, data: &'a Dataset) -> Result<Cow<'a, Dataset>> {
        data.check_rows()?;
        let channels = |image: Option<ImageShape>| image.map_or(0, |image| image.channels);
        let data = match (&self.layout.columns, data.columns()) {
            (Some(expected), Some(found)) if expected != found => {
                Cow::Owned(data.select_columns(expected)?)
            }
            // A colour set's picture is read as grey if it happens to have no colour.
            _ if channels(self.layout.image) == 3 && channels(data.image_shape()) == 1 => {
                Cow::Owned(data.in_colour())
            }
            _ => Cow::Borrowed(data),
        };
        let (expected, found) = match (self.layout.image, data.image_shape()) {
            (Some(expected), Some(found)) if expected != found => {
                (format!("{expected} pixels"), format!("{found} pixels"))
            }
            _ if self.layout.width != data.width() => {
                (format!("{}", self.layout.width), format!("{} values", data.width()))
            }
            _ => return Ok(data),
        };
        Err(Error::Shape { data: data.name().into(), expected, found })
    }

    /// The whole rows, scaled.
    pub fn rows(&self, data: &Dataset) -> Result<Examples> {
        let data = self.conform(data)?.into_owned();
        data.check_complete()?;
        let (scaling, device, width) = (self.scaling_for(&data), self.device.clone(), data.width());
        if let Some(row) = scaling.first_beyond(&data, LARGEST) {
            return Err(Error::HugeRow { data: data.name().into(), row: row + 1 });
        }
        Ok(Examples::from_fn([data.rows(), width], move |rows| {
            // A share of fewer values takes less time than handing it to another thread.
            let share = (1 << 14) / width + 1;
            let mut scaled = vec![0.0; rows.len() * width];
            let shares = rows.par_chunks(share).zip(scaled.par_chunks_mut(share * width));
            shares.for_each(|(rows, scaled)| scaling.apply_into(&data, rows, scaled));
            matrix(scaled, [rows.len(), width], &device)
        }))
    }

    /// So many whitened patches from random places in the images, if the input is patches.
    pub fn whitened_patches(
        &self,
        images: &Dataset,
        count: usize,
        stream: Stream,
    ) -> Result<Option<Tensor<2>>> {
        let Some(Patches { config, whitening }) = &self.patches else { return Ok(None) };
        let images = self.conform(images)?;
        let cut = config.sample(&images, &self.scaling, count, stream, &self.device)?;
        Ok(Some(whitening.apply(cut)))
    }

    /// An imported model records no scaling. It takes 8-bit pixels over 255, and others as they are.
    pub fn scaling_for(&self, data: &Dataset) -> Arc<Scaling> {
        if self.scaling.rule != Scale::Auto {
            return Arc::clone(&self.scaling);
        }
        let (rule, factor) =
            if data.is_8_bit() { (Scale::Unit, 1.0 / 255.0) } else { (Scale::None, 1.0) };
        let (offsets, factors) = (self.scaling.offsets.clone(), vec![factor; self.layout.width]);
        Arc::new(Scaling { rule, offsets, factors })
    }

    /// States of the bottom layer in the user's units. Whitened patches stay as they are.
    pub fn undo(&self, states: ArrayView2<'_, f32>) -> Array2<f64> {
        Array2::from_shape_fn(states.dim(), |(row, column)| match self.patches {
            Some(_) => states[[row, column]].into(),
            None => self.scaling.undo(column, states[[row, column]]),
        })
    }

    /// The number of values that the bottom layer takes.
    pub fn bottom_width(&self) -> usize {
        self.patches.as_ref().map_or(self.layout.width, |patches| patches.config.shape().values())
    }

    /// The name of each value that the bottom layer takes.
    pub fn names(&self) -> Vec<String> {
        let numbered = |word: &str| {
            (1..=self.bottom_width()).map(|number| format!("{word}_{number}")).collect()
        };
        match (&self.patches, &self.layout.columns) {
            (Some(_), _) => numbered("value"),
            (None, Some(columns)) => columns.clone(),
            (None, None) => numbered("column"),
        }
    }

    /// The shape in which the bottom layer's input can be drawn, if any.
    pub fn picture_shape(&self) -> Option<ImageShape> {
        let Layout { width, columns, image, .. } = &self.layout;
        match &self.patches {
            Some(patches) => Some(patches.config.shape()),
            None => image.or_else(|| ImageShape::square(*width).filter(|_| columns.is_none())),
        }
    }
}
