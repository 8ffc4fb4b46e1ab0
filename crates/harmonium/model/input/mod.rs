//! From a user's rows to what the bottom layer takes, and back: columns matched by name, a scaling
//! or a coding by type, and perhaps whitened patches.

mod rows;

use std::{borrow::Cow, sync::Arc};

use burn::prelude::*;
use harmonium_data::{
    Alphabet, Coding, Dataset, ImageShape, Missing, ReadOptions, Scale, Scaling, Scheme, Summary,
};
use harmonium_kernels::Stream;
use harmonium_models::{Site, Sites};

use super::{layout::Layout, patches::Patches};
use crate::error::{Error, Result};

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
        Ok(Self::new(data, Scaling::fit(&data.without_zero_weights(), rule)?, coding, device))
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

    /// The alphabet, if the rows are aligned sequences.
    pub fn alphabet(&self) -> Option<Alphabet> {
        Alphabet::of(&self.layout.kinds)
    }

    /// Whether the rows are a table of typed columns, and neither sequences nor pictures.
    pub fn is_table(&self) -> bool {
        self.typed().is_some() && self.alphabet().is_none() && self.picture_shape().is_none()
    }

    /// The layout of the typed columns' visible units.
    pub fn sites(&self) -> Option<Sites> {
        let site = |place: &harmonium_data::Place| match place.real {
            Some(_) => Site::Real { spikes: place.states.len().saturating_sub(1) },
            None => Site::Levels(place.states.len()),
        };
        Some(Sites::new(self.typed()?.places().iter().map(site)))
    }

    /// What is done to the values, in words.
    pub fn describe(&self) -> String {
        if let Some(alphabet) = self.alphabet() {
            return format!("each column is one of {}", alphabet.letters());
        }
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

    /// The data with its columns in the model's order and its levels numbered as the model's, if it
    /// has the model's shape.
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

    /// An imported model records no scaling. It takes 8-bit pixels over 255, and others as they
    /// are.
    pub fn scaling_for(&self, data: &Dataset) -> Arc<Scaling> {
        if self.scaling.rule != Scale::Auto {
            return Arc::clone(&self.scaling);
        }
        let (rule, factor) =
            if data.is_8_bit() { (Scale::Unit, 1.0 / 255.0) } else { (Scale::None, 1.0) };
        let (offsets, factors) = (self.scaling.offsets.clone(), vec![factor; self.layout.width]);
        Arc::new(Scaling { rule, offsets, factors })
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
