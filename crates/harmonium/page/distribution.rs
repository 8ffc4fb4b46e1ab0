//! A model as a distribution: its likelihood, its reconstructions and its samples.

use burn::prelude::*;
use harmonium_data::Dataset;
use harmonium_kernels::{Stream, to_array};
use harmonium_models::{Examples, Method};
use harmonium_render::Block;
use ndarray::Array2;

use crate::{
    model::Model,
    settings::{SampleSettings, ScoreSettings},
    statistics::fixed_sample,
    tasks::{Comparison, compare::shuffled, picture::picture},
};

impl Model {
    /// The verdict on the samples, the figures behind it, and the samples of a table. `rows` are
    /// what the bottom layer receives.
    pub(super) fn distribution_blocks(
        &self,
        rows: Option<&Examples>,
    ) -> (Option<String>, Vec<Block>, Option<Array2<f64>>) {
        let mut blocks = Vec::new();
        let take = |rows: &Examples, count: usize| fixed_sample(rows, count).all().inputs;
        if let Some((rows, layer)) = rows.zip(self.stack().bottom())
            && let Some(rbm) = layer.generative()
        {
            let originals = take(rows, 14);
            let (count, rebuilt) =
                (originals.dims()[0], rbm.decode(layer.encode(originals.clone())));
            let picture =
                picture(self.input(), &to_array(Tensor::cat(vec![originals, rebuilt], 0)), count);
            blocks.extend(picture.map(|picture| {
                Block::Tiles(
                    "Rows of the data, and under them their reconstructions.".into(),
                    picture,
                )
            }));
        }

        let [count, steps] = self.quick_look();
        let Ok(drawn) = self.draw(&SampleSettings::default().count(count), steps, Stream::new(0))
        else {
            return (None, blocks, None);
        };
        let (states, means) = (to_array(drawn.states.clone()), to_array(drawn.means));
        let cells = || self.input().undo([states.view(), means.view()], Stream::new(0));
        let table = self.input().is_table().then(cells);
        if let Some(mut picture) = picture(self.input(), &means, 14) {
            picture.images = picture.images.into_iter().step_by(count / 42).take(42).collect();
            let caption = match drawn.top.method {
                Method::Exact => "Exact samples.".into(),
                Method::Ladder => {
                    format!("Samples that climbed from the exact core in {steps} steps.")
                }
                _ => format!(
                    "Samples from chains that started from noise and ran for {steps} steps."
                ),
            };
            blocks.push(Block::Tiles(caption, picture));
        }
        let Some(rows) = rows else {
            return (
                self.fidelity_warning().map(|warning| format!("Warning: {warning}.")),
                blocks,
                table,
            );
        };
        let data = match self.stack().bottom().and_then(|layer| layer.generative()) {
            Some(rbm) => rbm.sample_inputs(shuffled(rows), Stream::new(0)),
            None => shuffled(rows),
        };
        let Some(found) = Comparison::of(data, shuffled(&Examples::new(drawn.states))) else {
            return (None, blocks, table);
        };
        blocks.extend(found.blocks());
        let advice = (!found.passes)
            .then(|| format!(" The features may be good all the same; {}.", self.advice()));
        (Some(found.verdict + &advice.unwrap_or_default()), blocks, table)
    }

    /// The likelihood of some of the data, by a quick estimate, and that of the held-out rows.
    pub(super) fn likelihood_finding(&self, data: Option<&Dataset>) -> Option<String> {
        let bottom = self.stack().stages().first()?;
        let held_out = bottom.history.kept().and_then(|kept| kept.validation_log_likelihood_nats);
        let held_out = held_out.map(|nats| {
            format!("In training, the held-out rows had a log-likelihood of {nats:.1} nats.")
        });
        let scored = data.and_then(|data| {
            let ([_, steps], mut settings) = (self.quick_look(), ScoreSettings::default());
            if !bottom.layer.generative()?.is_enumerable() {
                settings = settings.runs(40).steps(2 * steps);
            }
            let some = data.select(&Stream::new(0).subset(2000, data.rows()));
            let score = self.score(&some, &settings).ok()?;
            let nats = score.log_likelihood_nats?;
            let other = score.reverse_log_likelihood_nats.filter(|other| (other - nats).abs() >= 0.1);
            let range = other.map_or(format!("{nats:.1}"), |other| {
                format!("about {:.1} to {:.1}", nats.min(other), nats.max(other))
            });
            let mixture = score.mixture_log_likelihood_nats.map(|nats| format!(", and a small mixture {nats:.1}"));
            Some(format!(
                "The log-likelihood of this data is {range} nats a row. Independent units give {:.1}{}.",
                score.independent_log_likelihood_nats,
                mixture.unwrap_or_default()
            ))
        });
        scored.into_iter().chain(held_out).reduce(|first, second| format!("{first} {second}"))
    }
}
