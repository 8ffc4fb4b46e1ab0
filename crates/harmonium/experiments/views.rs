//! Pinchaud's figures 1 and 2: how many views of a digit's parity each representation keeps, and
//! what they are good for.

mod exact;
mod figures;
mod subjects;
mod uses;

use std::path::Path;

use harmonium_data::{Dataset, Grouping, ReadOptions};
use harmonium_info::{Profile, profile};
use harmonium_kernels::{Stream, on_worker};
use serde::Serialize;
use serde_json::json;

use self::{
    subjects::{Group, Subject, subjects},
    uses::Trial,
};
use super::study::{Outcome, Study};
use crate::{error::Result, model::Model, settings::ProfileSettings};

/// One representation, trained with one seed.
#[derive(Serialize)]
struct Measured {
    #[serde(flatten)]
    subject: Subject,
    seed: u64,
    train: Profile,
    test: Profile,
    trials: Vec<Trial>,
}

impl Study<'_> {
    /// Profiles each representation on both splits of data whose classes are whole numbers. Further
    /// seeds repeat all but the other readings of the paper.
    pub fn views(&mut self, source: impl AsRef<Path>) -> Result<Outcome> {
        let options = ReadOptions::default().group_labels(Grouping::Parity);
        let data = self.open(source.as_ref(), options, [4000, 1000])?;
        let units = if self.quick { 112 } else { data[0].width() };

        let mut measured = Vec::new();
        for seed in self.seeds(1)? {
            for subject in subjects(units, seed) {
                if seed == self.seed || subject.group != Group::Variants {
                    measured.push(self.measure(subject, seed, &data)?);
                }
            }
        }
        let (independent, exact) = self.independent_units()?;
        let page = self.views_page(&measured, independent)?;
        let (first, others): (Vec<_>, Vec<_>) =
            measured.iter().partition(|found| found.seed == self.seed);
        let results =
            json!({"independent_units": exact, "representations": first, "other_seeds": others});
        self.finish(page, results)
    }

    fn measure(&mut self, subject: Subject, seed: u64, data: &[Dataset; 2]) -> Result<Measured> {
        let (key, copies) = ((&subject.model, seed), subject.copies);
        let model = |study: &mut Self| match &subject.model {
            Some((kind, settings, layer)) => {
                study.model(*kind, settings, &data[0])?.at_layer(*layer)
            }
            None => Model::raw(&data[0], study.backend),
        };
        let [train, test] = self.part(&format!("profiling {}", subject.name), &key, |study| {
            let settings =
                ProfileSettings::default().min_gain(0.0).seed(seed).propagate(subject.propagation);
            let settings =
                if study.quick { settings.max_size(48).draws(200) } else { settings.draws(1000) };
            let model = model(study)?;
            let [train, test] = data.each_ref().map(|rows| copied(&model, rows, &settings, copies));
            Ok([train?, test?])
        })?;
        let trials = match subject.group {
            Group::Sizes | Group::Variants => Vec::new(),
            Group::Models | Group::Proposals => {
                self.part(&format!("classifying by {}", subject.name), &key, |study| {
                    let model = model(study)?;
                    on_worker(|| {
                        uses::trials(&model, data, copies, Stream::new(seed).named("uses"))
                    })
                })?
            }
        };
        Ok(Measured { subject, seed, train, test, trials })
    }
}

/// The profile of a model, of whose units one in `copies` is taken that many times.
fn copied(
    model: &Model,
    data: &Dataset,
    settings: &ProfileSettings,
    copies: usize,
) -> Result<Profile> {
    if copies == 1 {
        return model.profile(data, settings);
    }
    let (features, labels) = (model.features(data)?, data.labels()?.indices());
    let chunks = features
        .chunks()
        .map(|chunk| chunk.inputs.narrow(1, 0, (features.width() / copies).max(1)));
    Ok(on_worker(|| profile(chunks, labels, settings.config().copies(copies)))?)
}
