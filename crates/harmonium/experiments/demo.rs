//! The whole job on the built-in digits.

use harmonium_data::ReadOptions;
use harmonium_render::Block;
use serde::Serialize;

use super::study::Study;
use crate::{
    error::Result,
    model::Model,
    page::units::evenly_spaced,
    settings::{ClassifySettings, Settings},
    tasks::Classification,
    training::ModelKind,
};

/// What the demonstration found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Demo {
    /// The SVM on the RBM's features.
    #[serde(flatten)]
    pub classification: Classification,
    /// The accuracy of the same SVM on the pixels.
    pub raw_accuracy: f64,
}

impl Study<'_> {
    /// Trains an RBM on 4,000 digits and classifies 1,000 others. Writes `model.safetensors`,
    /// `filters.png` and `report.html`.
    pub fn demo(&mut self, settings: &Settings) -> Result<Demo> {
        let [train, test] =
            self.open("digits".as_ref(), ReadOptions::default(), [usize::MAX; 2])?;
        let settings = settings.or(&Settings::default().seed(self.seed))?;
        let model = self.training(ModelKind::Rbm, &settings).run(&train)?;

        self.progress("fitting linfa-svm on the features, and on the raw pixels");
        let classify =
            |model: &Model| model.classify(&train, Some(&test), &ClassifySettings::default());
        let classification = classify(&model)?;
        let raw_accuracy = classify(&Model::raw(&train, self.backend)?)?.evaluation.accuracy;
        classification.model.save(self.out.join("model.safetensors"))?;

        self.progress("drawing the filters and the report");
        let ranking = model.unit_information(1, &model.bottom_rows(&train)?).ranking();
        if let Some(tiles) = model.filter_tiles(&evenly_spaced(&ranking, 65), 13) {
            self.figure("filters", Block::Tiles(String::new(), tiles))?;
        }
        let mut report = classification.model.report(Some(&train))?;
        // The classifier's finding is the last but the profile's.
        let place = report.0.findings.len() - 1;
        report.0.findings.insert(
            place,
            format!("The same SVM on the raw pixels is right on {:.1}%.", raw_accuracy * 100.0),
        );
        report.save(self.out.join("report.html"))?;
        Ok(Demo { classification, raw_accuracy })
    }
}
