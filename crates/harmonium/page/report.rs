//! The report on a model: findings in plain words, then the figures behind them.

use std::path::Path;

use harmonium_data::{Dataset, write_atomically};
use harmonium_info::UnitInformation;
use harmonium_kernels::{Stream, on_worker};
use harmonium_models::Examples;
use harmonium_render::{Block, Page, Table};

use super::{columns, profile, training, units};
use crate::{
    error::Result,
    model::Model,
    settings::{ProfileSettings, keys::entries},
    statistics::{MEASURED_ROWS, completed, fixed_sample},
    tasks::confusion::confusion_table,
};

/// A self-contained HTML page.
#[derive(Clone, Debug)]
pub struct Report(pub(crate) Page);

impl Report {
    /// The sentences that open the page.
    pub fn findings(&self) -> &[String] {
        &self.0.findings
    }

    /// The page.
    pub fn html(&self) -> String {
        self.0.html()
    }

    /// Writes the page.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write_atomically(path.as_ref(), |file| file.write_all(self.html().as_bytes()))?)
    }
}

impl Model {
    /// A page that shows what the model learned. Data adds whatever must be measured on rows, and
    /// labels add the information profile.
    pub fn report(&self, data: Option<&Dataset>) -> Result<Report> {
        self.report_with_samples_of(self, data)
    }

    /// The same, with the samples and the likelihood of another model of the same input.
    pub(crate) fn report_with_samples_of(
        &self,
        generator: &Self,
        data: Option<&Dataset>,
    ) -> Result<Report> {
        let layers = self.stack().stages().iter().enumerate().map(|(index, stage)| {
            format!("{} {} × {}", self.kind_of(index), stage.layer.inputs(), stage.layer.units())
        });
        let title = layers.collect::<Vec<_>>().join(", then ");
        let mut page = Page::new(if title.is_empty() { "No layers".into() } else { title });
        let rows = data.map(|data| self.bottom_rows(data)).transpose()?;
        on_worker(|| {
            let (verdict, blocks, samples) = generator.distribution_blocks(rows.as_ref());
            // A page has no front end to spell the settings for it.
            let spelt = |text: String| {
                text.replace("`goal = distribution`", "--goal distribution").replace('`', "")
            };
            page.findings
                .extend(verdict.map(spelt).into_iter().chain(generator.likelihood_finding(data)));
            let columns = samples.map(|samples| columns::blocks(generator.input(), data, &samples));
            page.section("Each column, in the data and in samples", columns.unwrap_or_default());
            page.section(
                "Contacts and mutations",
                data.into_iter().flat_map(|data| self.family_blocks(data)),
            );
            self.report_layers(&mut page, rows.as_ref());
            page.section("Reconstructions and samples", blocks);
            self.report_labels(&mut page, data)
        })?;
        let settings = entries(&self.describe().settings);
        let rows = settings
            .iter()
            .map(|(key, value)| vec![key.clone(), value.to_string().replace('"', "")]);
        page.section(
            "Settings",
            (!settings.is_empty()).then(|| {
                Block::Table(
                    format!("Input: {}.", self.input().describe()),
                    Table::new(["setting", "value"], rows),
                )
            }),
        );
        Ok(Report(page))
    }

    /// Some of what the bottom layer receives: scaled rows, or whitened patches.
    pub(crate) fn bottom_rows(&self, data: &Dataset) -> Result<Examples> {
        let (rows, stream) = (self.rows(data)?, Stream::new(0).named("report"));
        let patches = self.input().whitened_patches(data, MEASURED_ROWS, stream)?;
        let rows = patches.map_or_else(|| fixed_sample(&rows, MEASURED_ROWS), Examples::new);
        Ok(self.stack().bottom().map_or(rows.clone(), |layer| completed(layer, &rows)))
    }

    /// What each unit of a layer, counted from 1, says about these rows of the bottom layer's.
    pub(crate) fn unit_information(&self, layer: usize, rows: &Examples) -> UnitInformation {
        UnitInformation::of(
            self.stack().activities(layer, rows.clone()).chunks().map(|chunk| chunk.inputs),
        )
    }

    fn report_layers(&self, page: &mut Page, rows: Option<&Examples>) {
        if !self.is_finished() {
            page.findings.push("Training was interrupted, and can be resumed.".into());
        }
        for (stage, number) in self.stack().stages().iter().zip(1..) {
            let prefix = if self.stack().stages().len() > 1 {
                format!("Layer {number}: ")
            } else {
                String::new()
            };
            let information = rows.map(|rows| self.unit_information(number, rows));
            if number == 1 {
                let ranking = information.as_ref().map(UnitInformation::ranking);
                match self.logo_blocks(ranking.as_deref()) {
                    Some(logos) => page.section(format!("{prefix}Motifs"), logos),
                    None => page.section(format!("{prefix}Filters"), self.filter_block(ranking)),
                }
            }
            page.findings.extend(
                training::finding(&stage.history, stage.layer.units())
                    .map(|finding| format!("{prefix}{finding}")),
            );
            page.section(format!("{prefix}Training"), training::blocks(&stage.history));
            if let Some(information) = information {
                let (finding, blocks) = units::health(&*stage.layer, &information);
                page.findings.push(format!("{prefix}{finding}"));
                page.section(format!("{prefix}Dead and near-duplicate units"), blocks);
            }
        }
    }

    fn report_labels(&self, page: &mut Page, data: Option<&Dataset>) -> Result<()> {
        let labelled =
            data.filter(|data| data.labels().is_ok_and(|labels| labels.classes().len() > 1));
        let evaluation =
            match (self.classifier(), labelled.filter(|_| self.classes().is_some())) {
                (Some(classifier), _) => Some((
                    classifier.evaluation.clone(),
                    "rows that it was tested on when it was fitted",
                )),
                (None, Some(data)) => self.predict(data)?.evaluate(data).ok().map(|evaluation| {
                    (evaluation, "rows given, which it may have been trained on")
                }),
                (None, None) => None,
            };
        if let Some((evaluation, which)) = evaluation {
            let [low, high] = evaluation.accuracy_interval.map(|end| end * 100.0);
            page.findings.push(format!(
                "The classifier is right on {:.1}% (95% interval {low:.1} to {high:.1}) of the {} \
                 {which}; the commonest class alone would give {:.1}%.",
                evaluation.accuracy * 100.0,
                evaluation.test_rows,
                evaluation.majority_accuracy * 100.0
            ));
            page.section(
                "Classification",
                [Block::Table(
                    "Rows of each true class, by predicted class.".into(),
                    confusion_table(&evaluation),
                )],
            );
        }
        if let Some(data) =
            labelled.filter(|_| self.input().patches().is_none() && self.stack().depth() > 0)
        {
            let some = data.select(&Stream::new(0).subset(2 * MEASURED_ROWS, data.rows()));
            let profile =
                self.profile(&some, &ProfileSettings::default().max_size(64).draws(1000))?;
            page.findings.push(profile.summary());
            page.section(
                "Information profile",
                profile.warning().map(Block::Text).into_iter().chain(profile::blocks(&profile)),
            );
        }
        Ok(())
    }
}
