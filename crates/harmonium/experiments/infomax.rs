//! Kiwaki's figures 1, 3, 4 and 5 and table 1: a GRBM on natural images gains sharp filters and
//! then loses them, and the peak of AMI marks when to stop.

mod figures;
mod results;

use std::{collections::BTreeMap, ops::ControlFlow, path::Path, sync::Arc};

use burn::module::Param;
use harmonium_classify::{omp1, random_patches};
use harmonium_data::{Dataset, ReadOptions};
use harmonium_info::Infomax;
use harmonium_kernels::{Stream, on_worker};
use harmonium_models::{Sampler, Ssbe, Tensors};

use self::results::{Accuracy, Controls, THETAS, Trajectory, Variant};
use super::study::{Outcome, Study};
use crate::{
    error::{Error, Result},
    loader::Loader,
    model::{History, Model, Stack, Stage},
    settings::{ClassifySettings, Patience, Settings, keys::entries},
    training::{Event, ModelKind, Training},
};

/// The paper's variants: hidden units, patch size, rate and sampler.
const VARIANTS: [(&str, usize, usize, f64, Sampler); 8] = [
    ("a", 1600, 12, 0.003, Sampler::Pcd),
    ("b", 1600, 8, 0.003, Sampler::Pcd),
    ("c", 1600, 6, 0.003, Sampler::Pcd),
    ("d", 800, 6, 0.003, Sampler::Pcd),
    ("e", 400, 6, 0.003, Sampler::Pcd),
    ("f", 1600, 6, 0.001, Sampler::Pcd),
    ("g", 1600, 6, 0.003, Sampler::Cd),
    ("3200", 3200, 6, 0.003, Sampler::Pcd),
];

impl Study<'_> {
    /// Runs the paper's variants, named `a` to `g` and `3200`, on images with a test split. The
    /// first also gives figure 1 and the size of the two controls. `train` and `classify` override
    /// the settings of every run.
    pub fn infomax(
        &mut self,
        source: impl AsRef<Path>,
        names: &[&str],
        train: &Settings,
        classify: &ClassifySettings,
    ) -> Result<Outcome> {
        let plans = names
            .iter()
            .map(|name| train.or(&self.settings(name)?))
            .collect::<Result<Vec<Settings>>>()?;
        let first = plans.first().ok_or_else(|| unknown(""))?;
        let data = self.open(source.as_ref(), ReadOptions::default(), [4000, 1000])?;
        let seeds = self.seeds(3)?;

        let mut variants = Vec::new();
        for (name, plan) in names.iter().zip(&plans) {
            let mut runs = Vec::new();
            for &seed in &seeds {
                runs.push(self.run(
                    &format!("variant ({name}), seed {seed}"),
                    &plan.clone().seed(seed),
                    classify,
                    &data,
                    runs.is_empty(),
                )?);
            }
            variants.push(Variant { name: (*name).into(), settings: plan.clone(), runs });
        }

        let mut controls = Controls::default();
        for run in &variants[0].runs {
            for (name, accuracies) in
                [("random patches", &mut controls.random_patches), ("OMP-1", &mut controls.omp1)]
            {
                let key = (first.hidden.clone(), first.patch_size, first.patch_count, classify);
                let accuracy = self.part(&format!("{name}, seed {}", run.seed), &key, |_| {
                    let model = control(
                        &run.models[&run.chosen[2]],
                        &data[0],
                        name == "OMP-1",
                        first.patch_count.unwrap_or(1),
                        Stream::new(run.seed),
                    )?;
                    accuracy(&model, &data, classify)
                })?;
                accuracies.push(accuracy.test);
            }
        }
        let page = figures::page(self, &variants, &controls, &data[0])?;
        let results = serde_json::json!({
            "data": data[0].name(),
            "training_rows": data[0].rows(),
            "test_rows": data[1].rows(),
            "thetas": THETAS,
            "train": entries(train),
            "classify": entries(classify),
            "variants": variants,
            "controls": controls,
        });
        self.finish(page, results)
    }

    fn settings(&self, name: &str) -> Result<Settings> {
        let &(_, hidden, patch_size, rate, sampler) =
            VARIANTS.iter().find(|variant| variant.0 == name).ok_or_else(|| unknown(name))?;
        let (hidden, patches) = if self.quick { (hidden / 4, 50_000) } else { (hidden, 100_000) };
        let settings = Settings::default()
            .hidden(vec![hidden])
            .patch_size(patch_size)
            .patch_count(patches)
            .rate(rate)
            .sampler(sampler);
        Ok(settings
            .epochs(if name == "f" { 240 } else { 80 })
            .holdout(0.02)
            .patience(Patience(None)))
    }

    /// Trains once, and classifies with the epochs that the θs pick, the last, and perhaps a curve.
    fn run(
        &mut self,
        what: &str,
        settings: &Settings,
        classify: &ClassifySettings,
        data: &[Dataset; 2],
        with_curve: bool,
    ) -> Result<Trajectory> {
        let path = |study: &Self, epoch: usize| study.part_path(&(settings, epoch), "safetensors");
        let wanted = |history: &History| {
            let (curve, last) = (history.ami_curve(), history.epochs.len());
            let chosen =
                THETAS.map(|theta| Infomax { theta }.choose(&curve, 1..=last).unwrap_or(last));
            let along = [last.div_ceil(40), last.div_ceil(2)].into_iter().filter(|_| with_curve);
            (
                chosen,
                std::collections::BTreeSet::from_iter(
                    chosen.into_iter().chain(along).chain([last]),
                ),
            )
        };

        let history: History =
            self.part(&format!("{what}: training"), &(settings, with_curve), |study| {
                let mut snapshots: Vec<Tensors> = Vec::new();
                let training = Training::new(ModelKind::Grbm, settings.clone())
                    .backend(study.backend)
                    .observe(|event| {
                        if let Event::Epoch { layer, .. } = event {
                            snapshots.push(layer.tensors());
                        }
                        (study.observer)(event);
                        ControlFlow::Continue(())
                    });
                let model = training.run(&data[0])?.without_checkpoint();
                let last = &model.stack().stages()[0];
                let history = last.history.clone();
                for epoch in wanted(&history).1 {
                    let layer = last.layer.with_tensors(&snapshots[epoch - 1])?;
                    let stack = model.stack().edited(|stage| {
                        (stage.layer, stage.history.kept_epoch) = (Arc::clone(&layer), epoch);
                    });
                    model.with_stack(stack).save(path(study, epoch)?)?;
                }
                Ok(history)
            })?;

        let (chosen, epochs) = wanted(&history);
        let mut run = Trajectory {
            seed: settings.seed.unwrap_or(0),
            history,
            accuracies: BTreeMap::new(),
            chosen,
            models: BTreeMap::new(),
        };
        for epoch in epochs {
            let model = Loader::default().backend(self.backend).load(path(self, epoch)?)?;
            let found = self.part(
                &format!("{what}: classifying with epoch {epoch}"),
                &(settings, classify),
                |_| accuracy(&model, data, classify),
            )?;
            run.accuracies.insert(epoch, found);
            run.models.insert(epoch, model);
        }
        Ok(run)
    }
}

fn unknown(name: &str) -> Error {
    Error::Setting {
        name: "variant",
        rule: "one of a, b, c, d, e, f, g and 3200",
        value: format!("{name:?}"),
    }
}

fn accuracy(
    model: &Model,
    [train, test]: &[Dataset; 2],
    settings: &ClassifySettings,
) -> Result<Accuracy> {
    let found = model.classify(train, Some(test), settings)?;
    Ok(Accuracy { training: found.training_accuracy, test: found.evaluation.accuracy })
}

/// The same pipeline as `like`, with filters from OMP-1 or from random patches.
fn control(
    like: &Model,
    images: &Dataset,
    is_omp: bool,
    count: usize,
    stream: Stream,
) -> Result<Model> {
    let Some(whitened) = like.input().whitened_patches(images, count, stream.named("control"))?
    else {
        return Ok(like.clone());
    };
    let units = like.stack().stages()[0].layer.units();
    let filters = on_worker(|| {
        if is_omp {
            omp1(whitened, units, 30, stream)
        } else {
            random_patches(whitened, units, stream)
        }
    });
    // An SSBE is the plainest layer that holds a matrix of filters.
    let hidden_bias = Param::from_tensor(burn::tensor::Tensor::zeros([units], like.device()));
    let layer = Arc::new(Ssbe { weight: Param::from_tensor(filters), hidden_bias });
    Ok(like.with_stack(Stack::default().with(Stage::imported(layer))))
}
