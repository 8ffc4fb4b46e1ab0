//! From a user's rows to what the bottom layer takes: matched by name, checked and scaled.

use std::{borrow::Cow, sync::Arc};

use harmonium_data::{Dataset, ImageShape, ReadOptions, Scale, Scaling};
use harmonium_kernels::matrix;
use harmonium_models::{Examples, Rbm};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Model, Result};

const BYTE_FACTOR: f64 = 1.0 / 255.0;

/// What the model expects of a row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Input {
    pub width: usize,
    pub columns: Option<Vec<String>>,
    pub image: Option<ImageShape>,
    pub label_column: Option<String>,
}

impl Model {
    /// `options`, extended so that a table's columns are matched to the model's by name, and flat
    /// rows are taken as images of its shape.
    pub fn read_options(&self, mut options: ReadOptions) -> ReadOptions {
        options.expected_columns.clone_from(&self.input.columns);
        options.expected_label.clone_from(&self.input.label_column);
        options.expected_image = self.input.image;
        options
    }

    /// A warning if the data seems to be in other units than the model was trained on, as when
    /// pixels go up to 255 where they went up to 1, or the reverse.
    pub fn range_warning(&self, data: &Dataset) -> Option<String> {
        let data = self.conform(data).ok()?;
        let some =
            data.select(&Vec::from_iter((0..data.rows()).step_by(data.rows().div_ceil(1000))));
        let (name, [least, greatest]) = (data.name(), self.scaling_for(&data).range(&some));
        let takes_bytes = self.scaling.factors.iter().all(|&factor| factor == BYTE_FACTOR);
        if takes_bytes && least >= 0.0 && greatest > 0.0 && greatest <= BYTE_FACTOR {
            return Some(format!(
                "{name} has values up to 1, but the model was trained on values up to 255; check \
                 its units"
            ));
        }
        let expected = match self.scaling.rule {
            Scale::Standard => -1000.0..=1000.0,
            rule if rule == Scale::Unit || self.layer::<Rbm>(1).is_some() => -10.0..=10.0,
            _ => return None,
        };
        let far =
            [least, greatest].into_iter().find(|end| end.is_finite() && !expected.contains(end))?;
        Some(format!(
            "once scaled, {name} has values such as {far:.0}, far outside what the model was \
             trained on; check its units"
        ))
    }

    /// The data with its columns in the model's order, if it has the model's shape.
    pub(crate) fn conform<'a>(&self, data: &'a Dataset) -> Result<Cow<'a, Dataset>> {
        data.check_rows()?;
        let channels = |image: Option<ImageShape>| image.map_or(0, |image| image.channels);
        let data = match (&self.input.columns, data.columns()) {
            (Some(expected), Some(found)) if expected != found => {
                Cow::Owned(data.select_columns(expected)?)
            }
            // A colour set's picture is read as grey if it happens to have no colour.
            _ if channels(self.input.image) == 3 && channels(data.image_shape()) == 1 => {
                Cow::Owned(data.in_colour())
            }
            _ => Cow::Borrowed(data),
        };
        let (expected, found) = match (self.input.image, data.image_shape()) {
            (Some(expected), Some(found)) if expected != found => {
                (format!("{expected} pixels"), format!("{found} pixels"))
            }
            _ if self.input.width != data.width() => {
                (format!("{}", self.input.width), format!("{} values", data.width()))
            }
            _ => return Ok(data),
        };
        Err(Error::Shape { data: data.name().into(), expected, found })
    }

    /// The rows, scaled.
    pub(crate) fn inputs(&self, data: &Dataset) -> Result<Examples> {
        let data = self.conform(data)?.into_owned();
        data.check_complete()?;
        let (scaling, device, width) = (self.scaling_for(&data), self.device.clone(), data.width());
        Ok(Examples::from_fn([data.rows(), width], move |rows| {
            // A share of fewer values takes less time than handing it to another thread.
            let share = (1 << 14) / width + 1;
            let mut scaled = vec![0.0; rows.len() * width];
            let shares = rows.par_chunks(share).zip(scaled.par_chunks_mut(share * width));
            shares.for_each(|(rows, scaled)| scaling.apply_into(&data, rows, scaled));
            matrix(scaled, [rows.len(), width], &device)
        }))
    }

    /// An imported model records no scaling. It takes 8-bit pixels over 255, and others as they are.
    pub(crate) fn scaling_for(&self, data: &Dataset) -> Arc<Scaling> {
        if self.scaling.rule != Scale::Auto {
            return Arc::clone(&self.scaling);
        }
        let (rule, factor) =
            if data.is_8_bit() { (Scale::Unit, BYTE_FACTOR) } else { (Scale::None, 1.0) };
        let (offsets, factors) = (self.scaling.offsets.clone(), vec![factor; self.input.width]);
        Arc::new(Scaling { rule, offsets, factors })
    }

    /// The name of each input column.
    pub(crate) fn column_names(&self) -> Vec<String> {
        let numbered = || (1..=self.input.width).map(|column| format!("column_{column}")).collect();
        self.input.columns.clone().unwrap_or_else(numbered)
    }

    /// The shape in which the first layer's input can be drawn, if any.
    pub(crate) fn picture_shape(&self) -> Option<ImageShape> {
        match &self.patches {
            Some(patches) => Some(patches.config.shape()),
            None => self.input.image.or_else(|| {
                ImageShape::square(self.input.width).filter(|_| self.input.columns.is_none())
            }),
        }
    }
}
