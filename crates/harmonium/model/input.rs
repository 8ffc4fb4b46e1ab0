//! From a user's rows to what the bottom layer takes, and back: columns matched by name, a scaling or
//! a coding by type, and perhaps whitened patches.

use std::{borrow::Cow, sync::Arc};

use burn::prelude::*;
use harmonium_data::{
    Code, Coding, Dataset, ImageShape, Missing, ReadOptions, Scale, Scaling, Scheme, Summary,
};
use harmonium_kernels::{Stream, matrix, vector};
use harmonium_models::{Examples, Site, Sites};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::{layout::Layout, patches::Patches};
use crate::error::{Error, Result};

/// Past this, a sum of scaled values times weights could overflow single precision.
const LARGEST: f64 = 1e32;

#[derive(Clone, Debug)]
pub struct Input {
    layout: Layout,
    scaling: Arc<Scaling>,
    /// How each column is coded, if there are types among them.
    coding: Option<Arc<Coding>>,
    /// The training rows. Imported models, and files of version 1, lack it.
    summary: Option<Arc<Summary>>,
    patches: Option<Patches>,
    device: Device,
}

impl Input {
    /// The input for rows like those of `data`, which are to be coded in this way, if any.
    pub fn new(data: &Dataset, scaling: Scaling, coding: Option<Coding>, device: Device) -> Self {
        let mut layout = Layout::of(data);
        layout.kinds.retain(|_| coding.is_some());
        Self::from_layout(layout, scaling, coding, device)
    }

    /// The input that scales the numbers of `data` by a rule, and makes its categories one-hot.
    pub fn plain(data: &Dataset, rule: Scale, device: Device) -> Result<Self> {
        let coding = Coding::fit(Scheme::Plain, data, data)?;
        Ok(Self::new(data, Scaling::fit(&data.weighty(), rule)?, coding, device))
    }

    pub fn from_layout(
        layout: Layout,
        scaling: Scaling,
        coding: Option<Coding>,
        device: Device,
    ) -> Self {
        let (scaling, coding) = (Arc::new(scaling), coding.map(Arc::new));
        Self { layout, scaling, coding, summary: None, patches: None, device }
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
            (now.left_out, now.label, now.weight) = (before.left_out, before.label, before.weight);
        }
        self.layout.picks = now;
        self.with_scaling_for(data)
    }

    /// The input with the scaling that it would give `data`, for all rows.
    pub fn with_scaling_for(self, data: &Dataset) -> Self {
        Self { scaling: self.scaling_for(data), ..self }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn scaling(&self) -> &Scaling {
        &self.scaling
    }

    pub fn coding(&self) -> Option<&Coding> {
        self.coding.as_deref()
    }

    /// The coding, if it gives each column a unit of its own type.
    pub fn typed(&self) -> Option<&Coding> {
        self.coding().filter(|coding| coding.scheme() != Scheme::Plain)
    }

    /// The layout of those units.
    pub fn sites(&self) -> Option<Sites> {
        let site = |place: &harmonium_data::Place| match place.real {
            Some(_) => Site::Real { spikes: place.states.len().saturating_sub(1) },
            None => Site::Levels(place.states.len()),
        };
        Some(Sites::new(self.typed()?.places().iter().map(site)))
    }

    /// What is done to the values, in words.
    pub fn describe(&self) -> String {
        let types = self.coding().map(|coding| coding.describe(self.layout.columns.as_deref()));
        let scaling = self.typed().is_none().then(|| self.scaling.to_string());
        Vec::from_iter(types.into_iter().chain(scaling)).join("; ")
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
        let mut options = self.layout.read_options(options, self.summary());
        if self.typed().is_some() && options.missing == Missing::Refuse {
            options.missing = Missing::Keep;
        }
        options
    }

    /// The data with its columns in the model's order and its levels numbered as the model's, if it has the model's shape.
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
            _ => return Ok(data.renumbered(&self.layout.kinds)?.map_or(data, Cow::Owned)),
        };
        Err(Error::Shape { data: data.name().into(), expected, found })
    }

    /// The whole rows, scaled or coded, with their weights. A blank is refused.
    pub fn rows(&self, data: &Dataset) -> Result<Examples> {
        self.conform(data)?.check_complete()?;
        self.rows_with_blanks(data)
    }

    /// The same, with NaN in each blank.
    pub fn rows_with_blanks(&self, data: &Dataset) -> Result<Examples> {
        let data = self.conform(data)?.into_owned();
        let (scaling, coding) = (self.scaling_for(&data), self.coding.clone());
        if let Some(row) = scaling.first_beyond(&data, LARGEST).filter(|_| self.typed().is_none()) {
            return Err(Error::HugeRow { data: data.name().into(), row: row + 1 });
        }
        let has_blanks = data.check_complete().is_err()
            || self.typed().is_some_and(|coding| coding.unknown_levels(&data).is_some());
        let mean =
            has_blanks.then(|| self.moments(&data).0.iter().map(|&mean| mean as f32).collect());
        let weights = data.weights().map(|_| data.multiplicities());

        let (width, device) =
            (self.coding().map_or(data.width(), Coding::width), self.device.clone());
        let mut examples = Examples::from_fn([data.rows(), width], move |rows| {
            // A share of fewer values takes less time than handing it to another thread.
            let share = (1 << 14) / width + 1;
            let mut values = vec![0.0; rows.len() * width];
            let shares = rows.par_chunks(share).zip(values.par_chunks_mut(share * width));
            shares.for_each(|(rows, values)| match &coding {
                Some(coding) => coding.apply_into(&data, rows, &scaling, values),
                None => scaling.apply_into(&data, rows, values),
            });
            matrix(values, [rows.len(), width], &device)
        });
        if let Some(weights) = weights {
            examples = examples.with_weights(weights);
        }
        Ok(match mean {
            Some(mean) => examples.with_blanks(vector(mean, &self.device)),
            None => examples,
        })
    }

    /// The mean and the variance of each value that the bottom layer takes: in the training rows or,
    /// if those are not recorded, in `data`. A score's variance is among the rows that have one.
    pub fn moments(&self, data: &Dataset) -> (Vec<f64>, Vec<f64>) {
        let summary = self.summary.clone().unwrap_or_else(|| Summary::of(data).into());
        self.moments_by(&summary, &self.scaling_for(data))
    }

    /// The same for the rows of a summary.
    pub fn moments_by(&self, summary: &Summary, scaling: &Scaling) -> (Vec<f64>, Vec<f64>) {
        let scaled = |column: usize| {
            let (own, factor) = (summary.columns[column], scaling.factors[column]);
            (scaling.apply_to_value(column, own.mean).into(), (own.deviation * factor).powi(2))
        };
        let Some(coding) = self.coding() else { return (0..self.layout.width).map(scaled).unzip() };
        let mut moments = Vec::from_iter(coding.means().into_iter().map(|p| (p, p * (1.0 - p))));
        for (column, (code, place)) in coding.codes().iter().zip(coding.places()).enumerate() {
            if let Some(real) = place.real {
                moments[real] = if *code == Code::Scaled { scaled(column) } else { (0.0, 1.0) };
            }
        }
        moments.into_iter().unzip()
    }

    /// What each row's log-likelihood gains, from the bottom layer's states to the user's own units.
    /// A mere scaling changes it only if it `has_density`.
    pub fn log_jacobians(&self, data: &Dataset, has_density: bool) -> Result<Vec<f64>> {
        let (data, mut gains) = (self.conform(data)?, Vec::new());
        if self.patches.is_some() || self.coding.is_none() && !has_density {
            return Ok(vec![0.0; data.rows()]);
        }
        let logs = Vec::from_iter(self.scaling.factors.iter().map(|factor| factor.ln()));
        data.for_rows(0..data.rows(), |row| {
            let known = row.iter().zip(&logs).filter(|(value, _)| value.is_finite());
            let scaled = || known.map(|(_, log)| log).sum();
            gains.push(self.coding().map_or_else(scaled, |coding| coding.log_jacobian(row)));
        });
        Ok(gains)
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

    /// States of the bottom layer in the user's units. Whitened patches stay as they are. Where plain
    /// bits stand for a category, its level is drawn by their `means`.
    pub fn undo(&self, [states, means]: [ArrayView2<'_, f32>; 2], stream: Stream) -> Array2<f64> {
        let Some(coding) = self.coding() else {
            return Array2::from_shape_fn(states.dim(), |(row, column)| match self.patches {
                Some(_) => states[[row, column]].into(),
                None => self.scaling.undo(column, states[[row, column]]),
            });
        };
        Array2::from_shape_fn([states.nrows(), self.layout.width], |(row, column)| {
            let is_bits = self.typed().is_none() && coding.codes()[column] != Code::Scaled;
            let source = if is_bits { means.row(row) } else { states.row(row) };
            let uniform = [0, 1].map(|which| stream.at(row).uniform(2 * column as u32 + which));
            let values = source.as_slice().expect("a row is contiguous");
            coding.decode(column, values, &self.scaling, uniform)
        })
    }

    /// The number of values that the bottom layer takes.
    pub fn bottom_width(&self) -> usize {
        let whole = self.coding().map_or(self.layout.width, Coding::width);
        self.patches.as_ref().map_or(whole, |patches| patches.config.shape().values())
    }

    /// The name of each column of a sample.
    pub fn names(&self) -> Vec<String> {
        let numbered = |word: &str, count: usize| {
            (1..=count).map(|number| format!("{word}_{number}")).collect()
        };
        match (&self.patches, &self.layout.columns) {
            (Some(_), _) => numbered("value", self.bottom_width()),
            (None, Some(columns)) => columns.clone(),
            (None, None) => numbered("column", self.layout.width),
        }
    }

    /// The name of each value that the bottom layer takes.
    pub fn bottom_names(&self) -> Vec<String> {
        let names = self.names();
        self.coding().map_or(names.clone(), |coding| coding.names(&names, &self.layout.kinds))
    }

    /// The shape in which a sample can be drawn, if any.
    pub fn picture_shape(&self) -> Option<ImageShape> {
        let Layout { width, columns, image, .. } = &self.layout;
        match &self.patches {
            Some(patches) => Some(patches.config.shape()),
            None => image.or_else(|| ImageShape::square(*width).filter(|_| columns.is_none())),
        }
    }
}
