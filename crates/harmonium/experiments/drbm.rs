//! Larochelle and Bengio's (2008) MNIST errors for the discriminative and the hybrid RBM.

use std::path::Path;

use harmonium_data::ReadOptions;
use harmonium_models::{Objective, Schedule};
use harmonium_render::{Block, Mark, Page, Plot, Series, Table};
use serde_json::json;

use super::study::{Outcome, Study, percentages};
use crate::{
    error::Result,
    settings::{Settings, keys::entries},
    training::ModelKind,
};

impl Study<'_> {
    /// Trains both models on data with a test split, stopping on a sixth of the training rows.
    pub fn drbm(&mut self, source: impl AsRef<Path>) -> Result<Outcome> {
        let [train, test] = self.open(source.as_ref(), ReadOptions::default(), [6000, 2000])?;
        let (shrink, epochs) = if self.quick { (5, 8) } else { (1, 30) };
        let shared =
            Settings::default().epochs(epochs).holdout(1.0 / 6.0).schedule(Schedule::Linear);
        let models = [
            ("DRBM", shared.clone().hidden(vec![500 / shrink]).rate(0.01), 1.81),
            (
                "hybrid",
                shared
                    .hidden(vec![1500 / shrink])
                    .rate(0.01)
                    .objective(Objective::Hybrid)
                    .alpha(0.01),
                1.28,
            ),
        ];

        let mut page = Page::new("Discriminative RBMs");
        let (mut rows, mut curves, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for (colour, (name, settings, quoted)) in models.into_iter().enumerate() {
            let name = format!("{name} {}", settings.hidden.as_ref().map_or(0, |hidden| hidden[0]));
            let (mut errors, mut runs) = (Vec::new(), Vec::new());
            for seed in self.seeds(1)? {
                self.progress(&format!("{name}, seed {seed}"));
                let model = self.model(ModelKind::Drbm, &settings.clone().seed(seed), &train)?;
                let (evaluation, history) =
                    (model.predict(&test)?.evaluate(&test)?, &model.stack().stages()[0].history);
                let points = history.epochs.iter().filter_map(|epoch| {
                    Some((epoch.epoch as f64, epoch.validation_error? * 100.0))
                });
                curves.push(
                    Series::new(if errors.is_empty() { &name } else { "" }, Mark::Line, points)
                        .colour(colour),
                );
                errors.push(1.0 - evaluation.accuracy);
                runs.push(json!({
                    "seed": seed,
                    "test_error": errors.last(),
                    "test_error_se": evaluation.accuracy_se,
                    "history": history,
                }));
            }
            page.findings.push(format!(
                "{name}: {}% test error; the paper has {quoted}% on MNIST.",
                percentages(&errors)
            ));
            rows.push(vec![name.clone(), percentages(&errors), quoted.to_string()]);
            results.push(json!({
                "name": name,
                "settings": entries(&settings),
                "runs": runs,
                "quoted_error": quoted / 100.0,
            }));
        }
        let table = Table::new(["model", "test error (%)", "quoted from the paper (%)"], rows);
        let plot = Block::Plot(
            "Error on the held-out training rows, which chooses the epoch.".into(),
            Plot::new("epoch", "validation error (%)").with(curves),
        );
        page.section(
            format!("On {}", train.name()),
            [
                Block::Table(
                    "The paper used batches of one row and plain gradient steps; these use Adam."
                        .into(),
                    table,
                ),
                self.figure("validation", plot)?,
            ],
        );
        self.finish(page, json!({"models": results}))
    }
}
