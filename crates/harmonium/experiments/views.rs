//! Pinchaud's figures 1 and 2: how many views of a digit's parity each representation keeps.

mod figures;

use std::path::Path;

use harmonium_data::{Dataset, Grouping, ReadOptions};
use harmonium_info::{Profile, ProfileConfig, profile};
use harmonium_kernels::{matrix, on_worker};
use harmonium_models::Representation;
use harmonium_render::{Block, Mark, Page, Plot, Series};
use serde::Serialize;
use serde_json::json;

use super::study::{Outcome, Study};
use crate::{
    error::Result,
    model::Model,
    page::profile::{GAIN, SIZE, by_size},
    settings::{ProfileSettings, Propagation, Settings},
    training::ModelKind,
};

/// A representation, and the figure that shows it.
#[derive(Clone, Serialize)]
struct Subject {
    name: String,
    group: Group,
    /// The model and the layer, or none for the pixels.
    #[serde(skip)]
    model: Option<(ModelKind, Settings, usize)>,
    #[serde(skip)]
    propagation: Propagation,
    /// Takes one unit in so many, and repeats it that many times.
    #[serde(skip)]
    copies: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Group {
    /// Figure 1.
    Models,
    /// Figure 2.
    Sizes,
    /// Other readings of the paper.
    Variants,
}

#[derive(Serialize)]
struct Measured {
    #[serde(flatten)]
    subject: Subject,
    train: Profile,
    test: Profile,
}

impl Study<'_> {
    /// Profiles each representation on both splits of data whose classes are whole numbers.
    pub fn views(&mut self, source: impl AsRef<Path>) -> Result<Outcome> {
        let data = self.open(
            source.as_ref(),
            ReadOptions::default().group_labels(Grouping::Parity),
            [4000, 1000],
        )?;
        let settings = ProfileSettings::default().min_gain(0.0).seed(self.seed);
        let settings =
            if self.quick { settings.max_size(48).draws(200) } else { settings.draws(1000) };

        let mut measured = Vec::new();
        for subject in self.subjects(data[0].width()) {
            let [train, test] = self.part(
                &format!("profiling {}", subject.name),
                &(subject.model.clone(), self.seed),
                |study| {
                    let model = match &subject.model {
                        Some((kind, settings, layer)) => {
                            study.model(*kind, settings, &data[0])?.at_layer(*layer)?
                        }
                        None => Model::raw(&data[0], study.backend)?,
                    };
                    let settings = settings.clone().propagate(subject.propagation);
                    Ok([
                        measure(&model, &data[0], &settings, subject.copies)?,
                        measure(&model, &data[1], &settings, subject.copies)?,
                    ])
                },
            )?;
            measured.push(Measured { subject, train, test });
        }

        let mut page = Page::new("Views of a digit's parity");
        let in_models = measured.iter().filter(|found| found.subject.group == Group::Models);
        page.findings.extend(
            in_models.map(|found| format!("{}: {}", found.subject.name, found.train.summary())),
        );
        let (independent, exact) = self.independent_units()?;
        page.section("Figure 1(a): the estimator against exact values", [independent]);
        for split in ["train", "test"] {
            let profiles = |group: Group| -> Vec<(&str, &Profile)> {
                let members = measured.iter().filter(|found| found.subject.group == group);
                members
                    .map(|found| {
                        (
                            found.subject.name.as_str(),
                            if split == "train" { &found.train } else { &found.test },
                        )
                    })
                    .collect()
            };
            let all: Vec<_> = [Group::Models, Group::Sizes, Group::Variants]
                .into_iter()
                .flat_map(profiles)
                .collect();
            page.section(format!("The {split} split in numbers"), [figures::table(&all)]);
            page.section(
                format!("Figure 1, {split} split: models"),
                self.plots(split, ["1b", "1c", "1d", "1e", "1"], &profiles(Group::Models))?,
            );
            page.section(
                format!("Figure 2, {split} split: sizes"),
                self.plots(split, ["2-gain", "2a", "2b", "2c", "2"], &profiles(Group::Sizes))?,
            );
        }
        self.finish(page, json!({"independent_units": exact, "representations": measured}))
    }

    fn subjects(&self, width: usize) -> Vec<Subject> {
        use ModelKind::{Drbm, Rbm, Ssbe};
        let (units, epochs) = if self.quick { (112, 10) } else { (width, 10) };
        let base = Settings::default().seed(self.seed).epochs(epochs);
        let stack =
            |units: usize, layer: usize| Some((Rbm, base.clone().hidden(vec![units; 3]), layer));
        let supervised = base.clone().hidden(vec![units]);
        let subject = |name: &str, group: Group, model: Option<(ModelKind, Settings, usize)>| {
            Subject { name: name.into(), group, model, propagation: Propagation::Mean, copies: 1 }
        };

        let mut subjects = vec![
            subject("raw pixels", Group::Models, None),
            subject("1 RBM", Group::Models, stack(units, 1)),
            subject("2 RBMs", Group::Models, stack(units, 2)),
            subject("3 RBMs", Group::Models, stack(units, 3)),
            Subject {
                copies: 7,
                ..subject(&format!("RBM {} × 7", units / 7), Group::Models, stack(units, 1))
            },
            subject("DRBM", Group::Models, Some((Drbm, supervised.clone(), 1))),
            subject("SSBE", Group::Models, Some((Ssbe, supervised.clone(), 1))),
            subject(
                "sparse SSBE",
                Group::Models,
                Some((Ssbe, supervised.clone().sparsity(0.1), 1)),
            ),
        ];
        let sizes = [units / 8, units / 4, units / 2, units, units * 2];
        subjects.extend(sizes.map(|size| {
            subject(
                &format!("2 × {size} units"),
                Group::Sizes,
                Some((Rbm, base.clone().hidden(vec![size; 2]), 2)),
            )
        }));

        let longer = base.clone().hidden(vec![units; 3]).epochs(4 * epochs);
        for layer in 1..=3 {
            subjects.push(subject(
                &format!("layer {layer}, 4 × the epochs"),
                Group::Variants,
                Some((Rbm, longer.clone(), layer)),
            ));
        }
        for layer in 2..=3 {
            subjects.push(Subject {
                propagation: Propagation::Sample,
                ..subject(&format!("{layer} RBMs, sampled"), Group::Variants, stack(units, layer))
            });
        }
        subjects.push(subject(
            "DRBM, marginal",
            Group::Variants,
            Some((Drbm, supervised.clone().representation(Representation::Marginal), 1)),
        ));
        subjects.push(subject(
            "SSBE, 3 × the epochs",
            Group::Variants,
            Some((Ssbe, supervised.clone().epochs(3 * epochs), 1)),
        ));
        subjects.push(subject(
            "sparse SSBE, 3 × the epochs",
            Group::Variants,
            Some((Ssbe, supervised.sparsity(0.1).epochs(3 * epochs), 1)),
        ));
        subjects
    }

    /// The paper's B^α: units that each equal a fair label with probability α.
    fn independent_units(&self) -> Result<(Block, serde_json::Value)> {
        let (mut series, mut results) = (Vec::new(), Vec::new());
        for (colour, alpha) in [0.57, 0.58, 0.6].into_iter().enumerate() {
            let rows = matrix(
                [[1.0 - alpha as f32; 128], [alpha as f32; 128]].concat(),
                [2, 128],
                &self.backend.device()?,
            );
            let config =
                ProfileConfig::default().max_size(100).min_gain(0.0).probes(1).seed(self.seed);
            let found = profile([rows], &[0, 1], config)?;
            let exact: Vec<f64> = (1..=100)
                .map(|n| exact_information(alpha, n + 1) - exact_information(alpha, n))
                .collect();
            series.push(by_size(&format!("α = {alpha}"), Mark::Line, &found, GAIN).colour(colour));
            series.push(
                Series::new("exact", Mark::Dashed, (1..).map(f64::from).zip(exact.clone()))
                    .colour(colour),
            );
            results.push(json!({"alpha": alpha, "estimate": found, "exact_gain_bits": exact}));
        }
        let block = Block::Plot(
            "Conditionally independent units.".into(),
            Plot::new(SIZE, "gain f (bits)").with(series),
        );
        Ok((self.figure("figure-1a", block)?, results.into()))
    }
}

fn measure(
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

/// F(n) of B^α in bits, from the binomial distribution of the number of units that are right.
fn exact_information(alpha: f64, n: i32) -> f64 {
    let mut ways = 1.0;
    let term = |right: i32| {
        let [likelihood, other] =
            [alpha, 1.0 - alpha].map(|p| p.powi(right) * (1.0 - p).powi(n - right));
        let term = ways * likelihood * (2.0 * likelihood / (likelihood + other)).log2();
        ways *= f64::from(n - right) / f64::from(right + 1);
        term
    };
    (0..=n).map(term).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_unit_tells_one_bit_less_its_noise() {
        let noise = -(0.6 * 0.6f64.log2() + 0.4 * 0.4f64.log2());
        assert!((super::exact_information(0.6, 1) - (1.0 - noise)).abs() < 1e-12);
        assert!((super::exact_information(0.6, 100) - 0.917015).abs() < 1e-6);
    }
}
