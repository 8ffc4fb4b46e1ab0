//! Pinchaud's information profile: how a label's information is spread over binary units, in bits.
//!
//! For averages over random subsets of the m units:
//!
//! - the gain f(n) is I(Bᵢ; Y | n other units);
//! - the information F(n) is H(Y) − H(Y | n units), which is Σ f(j) for j < n;
//! - the interaction C(n) is Σ (f(j) − f(0)) for j from 1 to n;
//! - the dependence D(n) is the mean of H(Bᵢ | Y) − H(Bᵢ | j other units, Y) for j < n.
//!
//! The joint distribution of units and label is a mixture over the rows. Enough units identify the
//! row that they were drawn from, and so its label, whatever they encode. Two controls therefore
//! come with F: the same estimate with shuffled labels, and a bound that leaves the row out.

mod draw;
mod population;

use burn::prelude::*;
use harmonium_kernels::Stream;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::{draw::Draw, population::Population};
use crate::Separation;

/// Draws are made this many at a time, and the first lot decides how far the profile goes.
const LOT: usize = 200;
const MAX_DRAWS: usize = 20_000;

/// How far and how precisely a profile is measured.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct ProfileConfig {
    /// The largest subset: 128 by default.
    pub max_size: usize,
    /// The profile ends sooner if F has risen and the gain then stays below this: 0.001 bit by
    /// default. Zero runs to `max_size`.
    pub min_gain: f64,
    /// The number of random subsets. The default is as many as bring F's standard error down to
    /// 0.01 bit.
    pub draws: Option<usize>,
    /// The units outside each subset from which f, C and D are estimated: 32 by default. Zero
    /// gives F and its controls alone, several times faster.
    pub probes: usize,
    /// Profiles the representation in which each unit appears this many times with one state.
    pub copies: usize,
    /// The seed of the draws.
    pub seed: u64,
}

impl Default for ProfileConfig {
    fn default() -> Self {
        Self { max_size: 128, min_gain: 0.001, draws: None, probes: 32, copies: 1, seed: 0 }
    }
}

/// Why a profile cannot be measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum ProfileError {
    #[error("{name} must be from {least} to {most}, not {value}")]
    Setting { name: &'static str, least: usize, most: usize, value: usize },
    #[error("min-gain must be zero or more, not {0}")]
    MinGain(f64),
    #[error("a profile needs at least two classes, and the labels have one")]
    OneClass,
    #[error("there are {rows} rows of probabilities, but {labels} labels")]
    LabelCount { rows: usize, labels: usize },
    #[error(
        "row {row}, feature {unit} is {value}, which is not a probability: turn the values into \
         bits with `binarize = zero` or `binarize = median`"
    )]
    NotProbability { row: usize, unit: usize, value: f32 },
}

/// The measures at one subset size. Each `_se` is the standard error of the estimate before it.
///
/// The gain and the interaction need a unit outside the subset, so the row for all units has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProfileRow {
    /// The number of units in a subset.
    pub n: usize,
    /// f(n): what one more unit adds.
    pub gain_bits: Option<f64>,
    /// See `gain_bits`.
    pub gain_bits_se: Option<f64>,
    /// F(n): what n units tell about the label.
    pub information_bits: f64,
    /// See `information_bits`.
    pub information_bits_se: f64,
    /// m/n: the number of disjoint subsets of this size.
    pub views: f64,
    /// C(n): below zero is redundancy, and above it synergy.
    pub interaction_bits: Option<f64>,
    /// See `interaction_bits`.
    pub interaction_bits_se: Option<f64>,
    /// D(n): zero if the units are independent given the label.
    pub dependence_bits: Option<f64>,
    /// See `dependence_bits`.
    pub dependence_bits_se: Option<f64>,
    /// A lower bound on F(n) for new rows, from predicting each row's label by the other rows.
    pub held_out_bits: f64,
    /// See `held_out_bits`.
    pub held_out_bits_se: f64,
    /// F(n) with the labels shuffled. Whatever it shows is memorised.
    pub shuffled_bits: f64,
    /// See `shuffled_bits`.
    pub shuffled_bits_se: f64,
}

/// An information profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The number of units, m.
    pub units: usize,
    /// H(Y), the most that there is to tell.
    pub label_bits: f64,
    /// The number of random subsets behind each row.
    pub draws: usize,
    /// How well the hyperplanes of the paper's theorem 3.1 separate the classes.
    pub separation: Option<Separation>,
    /// The measures for n = 1, 2 and so on. f(0) is the first row's information.
    #[serde(rename = "profile")]
    pub rows: Vec<ProfileRow>,
}

/// Measures the profile of units whose probabilities come in chunks of shape `[rows, units]`.
/// `labels` numbers each row's class from 0.
///
/// ```
/// # use burn::prelude::*;
/// # use harmonium_info::{ProfileConfig, profile};
/// # let device = harmonium_kernels::Backend::Auto.device()?;
/// // The label is the exclusive or of two units: either says nothing, and both say all.
/// let units = Tensor::<2>::from_floats([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], &device);
/// let labels = [0, 1, 1, 0].repeat(100);
/// let profile = profile([units.repeat_dim(0, 100)], &labels, ProfileConfig::default())?;
/// assert!(profile.rows[0].information_bits < 0.01 && profile.rows[1].information_bits > 0.99);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn profile(
    chunks: impl IntoIterator<Item = Tensor<2>>,
    labels: &[usize],
    config: ProfileConfig,
) -> Result<Profile, ProfileError> {
    let within = |name, value, least, most| {
        if (least..=most).contains(&value) {
            Ok(())
        } else {
            Err(ProfileError::Setting { name, least, most, value })
        }
    };
    within("max-size", config.max_size, 1, 10_000)?;
    within("draws", config.draws.unwrap_or(2), 2, 1_000_000)?;
    within("copies", config.copies, 1, 1000)?;
    if config.min_gain.is_nan() || config.min_gain < 0.0 {
        return Err(ProfileError::MinGain(config.min_gain));
    }

    let stream = Stream::new(config.seed).named("profile");
    let population = Population::new(chunks, labels, stream.named("shuffle"))?;
    let units = population.units() * config.copies;
    let mut tallies = vec![Tallies::default(); config.max_size.min(units)];
    let mut done = 0;
    let is_enough = |tallies: &[Tallies], done: usize| match config.draws {
        Some(draws) => done >= draws,
        None => {
            done >= MAX_DRAWS
                || done > 0 && tallies.iter().all(|size| size.information.error() <= 0.01)
        }
    };
    while !is_enough(&tallies, done) {
        let lot = done..config.draws.unwrap_or(MAX_DRAWS).min(done + LOT);
        let draws: Vec<Draw> = lot
            .into_par_iter()
            .map(|number| population.draw(tallies.len(), &config, stream.at(number)))
            .collect();
        draws.iter().for_each(|draw| tally(&mut tallies, draw));
        if done == 0 {
            tallies.truncate(useful_size(&tallies, population.label_bits(), config.min_gain));
        }
        done += draws.len();
    }
    let rows = (1..).zip(&tallies).map(|(n, tallies)| tallies.row(n, units)).collect();
    let (label_bits, separation) = (population.label_bits(), population.separation);
    Ok(Profile { units, label_bits, draws: done, separation, rows })
}

/// The size after which the gain stays small. A gain can start at zero and rise later, as for
/// exclusive or, so the whole tail is looked at, and only once F has risen.
fn useful_size(tallies: &[Tallies], label_bits: f64, min_gain: f64) -> usize {
    let goes_on = |size: &Tallies| {
        size.gain.mean().is_some_and(|gain| gain >= min_gain)
            || size.information.sum < 0.05 * label_bits * size.information.count
    };
    if min_gain == 0.0 || tallies[0].gain.count == 0.0 {
        return tallies.len();
    }
    tallies.iter().rposition(goes_on).map_or(2, |last| last + 2)
}

fn tally(tallies: &mut [Tallies], draw: &Draw) {
    let (mut interaction, mut dependence) = (0.0, 0.0);
    for (n, tallies) in (1..).zip(tallies) {
        tallies.information.add(draw.information[n]);
        tallies.held_out.add(draw.held_out[n]);
        tallies.shuffled.add(draw.shuffled[n]);
        if let Some(before) = draw.next_unit.get(n - 1) {
            dependence += before.explained;
            tallies.dependence.add(dependence / n as f64);
        }
        if let Some(next) = draw.next_unit.get(n) {
            interaction += next.gain - next.gain_alone;
            tallies.gain.add(next.gain);
            tallies.interaction.add(interaction);
        }
    }
}

#[derive(Clone, Default)]
struct Tallies {
    gain: Tally,
    information: Tally,
    interaction: Tally,
    dependence: Tally,
    held_out: Tally,
    shuffled: Tally,
}

impl Tallies {
    fn row(&self, n: usize, units: usize) -> ProfileRow {
        let error = |tally: &Tally| tally.mean().map(|_| tally.error());
        ProfileRow {
            n,
            gain_bits: self.gain.mean(),
            gain_bits_se: error(&self.gain),
            information_bits: self.information.mean().unwrap_or_default(),
            information_bits_se: self.information.error(),
            views: units as f64 / n as f64,
            interaction_bits: self.interaction.mean(),
            interaction_bits_se: error(&self.interaction),
            dependence_bits: self.dependence.mean(),
            dependence_bits_se: error(&self.dependence),
            held_out_bits: self.held_out.mean().unwrap_or_default(),
            held_out_bits_se: self.held_out.error(),
            shuffled_bits: self.shuffled.mean().unwrap_or_default(),
            shuffled_bits_se: self.shuffled.error(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Tally {
    fn add(&mut self, value: f64) {
        *self = Self {
            count: self.count + 1.0,
            sum: self.sum + value,
            squares: self.squares + value * value,
        };
    }

    fn mean(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }

    fn error(&self) -> f64 {
        ((self.squares - self.sum * self.sum / self.count).max(0.0)
            / (self.count * (self.count - 1.0)))
            .sqrt()
    }
}

impl Profile {
    /// The first row at which the shuffled control shows more than a twentieth of the label's bits.
    pub fn memorises_from(&self) -> Option<&ProfileRow> {
        self.rows.iter().find(|row| row.shuffled_bits > self.label_bits / 20.0)
    }

    /// A sentence that says where the estimate starts to memorise, if it does.
    pub fn warning(&self) -> Option<String> {
        let ProfileRow { n, shuffled_bits, .. } = self.memorises_from()?;
        Some(format!(
            "From {n} units on, the estimate partly memorises rows: it finds {shuffled_bits:.2} \
             bit even in shuffled labels. Go by the held-out bound there."
        ))
    }

    /// The result, in words for a newcomer. It rests on the held-out bound, which cannot memorise.
    pub fn summary(&self) -> String {
        let best = self.rows.iter().map(|row| row.held_out_bits).fold(0.0, f64::max);
        let aim = (0.8 * self.label_bits).min(0.9 * best);
        let (units, whole) = (self.units, self.label_bits);
        match self.rows.iter().find(|row| {
            row.held_out_bits >= aim && row.held_out_bits > (3.0 * row.held_out_bits_se).max(0.005)
        }) {
            Some(ProfileRow { n, held_out_bits, .. }) => format!(
                "A random {n} of the {units} units tell at least {held_out_bits:.2} of the \
                 label's {whole:.2} bits on a new row, so the representation holds about {} \
                 separate view{} of that quality.",
                units / n,
                if units / n == 1 { "" } else { "s" },
            ),
            None => format!(
                "Random sets of up to {} of the {units} units tell nothing measurable about the \
                 label of a new row.",
                self.rows.len()
            ),
        }
    }
}
