//! Filling missing values by clamped sampling.

use harmonium_data::{CellEstimate, Coding, Dataset, Ids, round_like};
use harmonium_kernels::{Stream, on_worker, to_array, to_vec};
use harmonium_models::{ChainStep, Effort, Examples, Generative, Inference, Method};
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use super::{picture::picture_of_values, samples::Samples};
use crate::{
    error::{Error, Result, require},
    limits::check_table,
    model::Model,
    settings::ImputeSettings,
};

/// The chains that run together.
const CHUNK: usize = 256;

/// One job's blanks, and how they are inferred.
struct Blanks<'a> {
    model: &'a Model,
    rbm: &'a dyn Generative,
    data: &'a Dataset,
    examples: Examples,
    /// The rows that have any.
    incomplete: Vec<usize>,
    steps: usize,
}

impl Model {
    /// The data with each missing value filled in, given the rest of its row, under the bottom
    /// layer: by its mean or, for a category, its likeliest level. The other values are returned
    /// exactly as they were. Read the data with [`Missing::Keep`](crate::Missing::Keep).
    pub fn impute(&self, data: &Dataset, settings: &ImputeSettings) -> Result<Samples> {
        let (rbm, input, data) =
            (self.bottom_rbm("impute")?, self.input(), self.input().conform(data)?);
        if input.coding().is_some() && input.typed().is_none() {
            let reason = "its categories are mere bits; train `mixed`";
            return Err(Error::Cannot { task: "impute", reason });
        }
        let (steps, copies) = (settings.steps.unwrap_or(200), settings.completions.unwrap_or(1));
        require(steps > 0, "steps", "at least 1", steps)?;
        require(copies > 0, "completions", "at least 1", copies)?;
        check_table("the completed rows", &[data.rows(), data.width(), copies, 2])?;

        let known = data.to_array();
        let has_blank = |row: &usize| known.row(*row).iter().any(|value| !value.is_finite());
        let incomplete = (0..data.rows()).filter(has_blank).collect();
        let examples = input.rows_with_blanks(&data)?;
        let blanks = Blanks { model: self, rbm, data: &data, examples, incomplete, steps };
        let stream = Stream::new(settings.seed.unwrap_or(0)).named("impute");
        let mut rows = Array2::zeros([0, data.width()]);
        for copy in 0..copies {
            let mut filled = known.clone();
            on_worker(|| blanks.fill(&mut filled, settings.completions.is_some(), stream.at(copy)));
            if settings.whole_table && input.typed().is_none() {
                round_like_known(&mut filled, &known);
            }
            rows.append(Axis(0), filled.view()).expect("every copy has one width");
        }

        let shown = rows.slice(s![..rows.nrows().min(100), ..]);
        let picture = input
            .picture_shape()
            .and_then(|_| picture_of_values(input, &input.scaling_for(&data).apply_to(shown), 10));
        let warning =
            if blanks.incomplete.is_empty() { None } else { self.at_layer(1)?.fidelity_warning() };
        let is_whole = settings.whole_table || input.typed().is_some();
        let repeated = |ids: &Ids| {
            Ids::new(&ids.column, ids.names.iter().cycle().take(rows.nrows()).cloned().collect())
        };
        let numbers = (0..rows.nrows()).map(|row| (row / data.rows() + 1).to_string());
        Ok(Samples {
            ids: data.ids().map(repeated),
            completions: (copies > 1).then(|| Ids::new("completion", numbers.collect())),
            warnings: warning.into_iter().collect(),
            picture,
            kinds: if is_whole { data.kinds().to_vec() } else { Vec::new() },
            original: (is_whole && data.has_source()).then(|| data.clone().into_owned()),
            ..Samples::new(input, rows, Method::Chains)
        })
    }
}

fn round_like_known(filled: &mut Array2<f64>, known: &Array2<f64>) {
    for (mut filled, known) in filled.columns_mut().into_iter().zip(known.columns()) {
        filled.mapv_inplace(round_like(&Vec::from_iter(
            known.iter().copied().filter(|x| x.is_finite()),
        )));
    }
}

impl Blanks<'_> {
    /// Fills the blanks of `rows`: with a draw, or else with the best guess.
    fn fill(&self, rows: &mut Array2<f64>, draws: bool, stream: Stream) {
        // A few rows can afford more chains, which makes their means steadier.
        let chains = if self.incomplete.len() <= 2000 { 16 } else { 4 };
        let effort =
            Effort::CAREFUL.chains(chains).rising(self.steps / 2).level(self.steps.div_ceil(2));
        // Binary hidden units mix quickly enough for one plain chain, which has a fast kernel.
        let has_binary_hidden =
            self.model.stack().bottom().is_some_and(|layer| layer.affine().is_some());
        let is_plain = !draws && has_binary_hidden && self.model.input().typed().is_none();
        let chunks = self.incomplete.par_chunks(if is_plain { CHUNK } else { CHUNK / chains });
        let guesses = chunks.enumerate().filter_map(|(number, chunk)| {
            let inference = self.examples.inference(effort, stream.at(number))?;
            let guesses = match self.model.input().typed() {
                _ if draws => self.draws(chunk, &inference),
                Some(coding) => self.typed_guesses(coding, chunk, &inference),
                None if is_plain => self.plain_means(chunk, inference.stream),
                None => self.means(chunk, &inference),
            };
            Some((chunk, guesses))
        });
        for (chunk, guesses) in guesses.collect::<Vec<_>>() {
            for ((place, column), &guess) in guesses.indexed_iter() {
                let value = &mut rows[[chunk[place], column]];
                *value = if value.is_finite() { *value } else { guess };
            }
        }
    }

    fn undo(&self, states: Array2<f32>, stream: Stream) -> Array2<f64> {
        let input = self.model.input().clone().with_scaling_for(self.data);
        input.undo([states.view(); 2], stream.named("levels"))
    }

    fn draws(&self, rows: &[usize], inference: &Inference) -> Array2<f64> {
        self.undo(
            to_array(self.rbm.complete(self.examples.batch(rows).inputs, inference)),
            inference.stream,
        )
    }

    fn means(&self, rows: &[usize], inference: &Inference) -> Array2<f64> {
        let Effort { chains, level, .. } = inference.effort;
        let mut means = Array2::zeros([rows.len(), self.data.width()]);
        self.rbm.explore(
            self.examples.batch(rows).inputs,
            inference,
            &mut |ChainStep { shares, mean, .. }| {
                for (chain, own) in to_array(mean).rows().into_iter().enumerate() {
                    means
                        .row_mut(chain / chains)
                        .scaled_add(shares[chain] as f32 / level as f32, &own);
                }
            },
        );
        self.undo(means, inference.stream)
    }

    fn plain_means(&self, rows: &[usize], stream: Stream) -> Array2<f64> {
        let rows = self.examples.batch(rows).inputs;
        let unknown = rows.clone().is_nan();
        let known = rows.mask_fill(unknown.clone(), 0.0);
        self.undo(
            to_array(self.rbm.conditional_means(known, unknown.float(), self.steps, stream)),
            stream,
        )
    }

    fn typed_guesses(&self, coding: &Coding, rows: &[usize], inference: &Inference) -> Array2<f64> {
        let cells =
            (0..rows.len()).flat_map(|place| (0..self.data.width()).map(move |at| [place, at]));
        let cells =
            cells.filter(|&[place, column]| !self.data.value(rows[place], column).is_finite());
        let mut estimates = Vec::from_iter(cells.map(|cell| (cell, CellEstimate::default())));
        let (chains, width) = (inference.effort.chains, coding.width());
        let mut gather = |ChainStep { shares, mean, drawn }: ChainStep<'_>| {
            let steps = [mean, drawn].map(to_vec);
            for ([place, column], estimate) in &mut estimates {
                for chain in *place * chains..(*place + 1) * chains {
                    let own = steps.each_ref().map(|all| &all[chain * width..][..width]);
                    coding.gather(*column, own, shares[chain], estimate);
                }
            }
        };
        self.rbm.explore(self.examples.batch(rows).inputs, inference, &mut gather);
        let mut guesses = Array2::zeros([rows.len(), self.data.width()]);
        estimates
            .iter()
            .for_each(|(cell, estimate)| guesses[*cell] = coding.guess(cell[1], estimate));
        guesses
    }
}
