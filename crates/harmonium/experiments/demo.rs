//! The whole job on the built-in digits.

use harmonium_data::ReadOptions;
use harmonium_models::{Sampler, Schedule};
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

/// It follows the report's verdict and likelihood.
const TWO_MODELS: &str = "The samples and the likelihood are those of a second RBM, which was trained \
                          for them. The rest is of the one that was trained for its features.";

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
    /// Trains an RBM on 4,000 digits and classifies 1,000 others. For samples, it trains a second.
    /// Writes `model.safetensors`, `generator.safetensors`, `filters.png` and `report.html`.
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

        self.progress("training a second RBM, for samples");
        let generator = self.training(ModelKind::Rbm, &for_samples(&settings)).run(&train)?;
        generator.save(self.out.join("generator.safetensors"))?;

        self.progress("drawing the filters and the report");
        let ranking = model.unit_information(1, &model.bottom_rows(&train)?).ranking();
        if let Some(tiles) = model.filter_tiles(&evenly_spaced(&ranking, 65), 13) {
            self.figure("filters", Block::Tiles(String::new(), tiles))?;
        }
        let mut report = classification.model.report_with_samples_of(&generator, Some(&train))?;
        report.0.findings.insert(2, TWO_MODELS.into());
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

/// Settings of the same size that give good samples. Digits have no clusters that chains cannot
/// cross, so in a minute persistent chains get further than `goal = distribution` does.
fn for_samples(settings: &Settings) -> Settings {
    let Settings { hidden, epochs, seed, .. } = settings.clone();
    Settings { hidden, epochs, seed, ..Settings::default() }
        .sampler(Sampler::Pcd)
        .gibbs_steps(10)
        .chains(40)
        .batch(10)
        .rate(0.03)
        .schedule(Schedule::Cosine)
        .centred(true)
        .sample_inputs(true)
}
