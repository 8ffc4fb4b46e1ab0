//! From a table's columns, each of its own type, to the values that a model's units take, and back.
//!
//! A coded row has first a one-hot group of *states* for each column that has any, and then one
//! real value for each numeric column. Every value that belongs to a blank cell is NaN.

mod category;
mod fit;
mod guess;
mod quantity;
mod words;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::{
    category::Category,
    guess::CellEstimate,
    quantity::{Quantity, round_like},
};
use crate::{Dataset, Scaling};

/// What is made of a table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scheme {
    /// Categories become one-hot, and numbers are scaled.
    Plain,
    /// Each column gets the type that suits it.
    Mixed,
    /// Every column is a category.
    Potts,
}

/// How one column is coded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Code {
    /// As a real value, by the model's scaling.
    Scaled,
    /// As a state.
    Category(Category),
    /// As a real score, and as a state if the column has spikes. The score of a spike is 0.
    Quantity(Quantity),
}

impl Code {
    /// The name of the column's type.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Category(category) if category.values.len() <= 2 => "two-valued",
            Self::Category(_) => "categorical",
            Self::Quantity(_) | Self::Scaled => "numeric",
        }
    }

    fn state_shares(&self) -> Vec<f64> {
        match self {
            Self::Scaled => Vec::new(),
            Self::Category(category) => category.state_shares(),
            Self::Quantity(quantity) => quantity.state_shares(),
        }
    }
}

/// Where a column lies in a coded row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Its states, of which there may be none.
    pub states: Range<usize>,
    /// Its real value.
    pub real: Option<usize>,
}

impl Place {
    /// All its positions.
    pub fn all(&self) -> impl Iterator<Item = usize> + use<> {
        self.states.clone().chain(self.real)
    }
}

/// The code of every column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Coding {
    scheme: Scheme,
    #[serde(rename = "columns")]
    codes: Vec<Code>,
    #[serde(skip)]
    places: Vec<Place>,
}

#[derive(Deserialize)]
struct Written {
    scheme: Scheme,
    columns: Vec<Code>,
}

impl TryFrom<Written> for Coding {
    type Error = &'static str;

    fn try_from(Written { scheme, columns }: Written) -> Result<Self, Self::Error> {
        let is_sound = |code: &Code| match code {
            Code::Scaled => scheme == Scheme::Plain,
            Code::Category(category) => category.is_sound(),
            Code::Quantity(quantity) => quantity.is_sound(),
        };
        let is_sound = columns.iter().all(is_sound);
        is_sound.then(|| Self::new(scheme, columns)).ok_or("a column's code does not hold together")
    }
}

impl Coding {
    fn new(scheme: Scheme, codes: Vec<Code>) -> Self {
        let counts = Vec::from_iter(codes.iter().map(|code| code.state_shares().len()));
        let (mut start, mut reals) = (0, counts.iter().sum::<usize>()..);
        let place = |(code, count): (&Code, &usize)| {
            start += count;
            let real = if matches!(code, Code::Category(_)) { None } else { reals.next() };
            Place { states: start - count..start, real }
        };
        Self { scheme, places: codes.iter().zip(&counts).map(place).collect(), codes }
    }

    /// The scheme that it follows.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// Each column's code.
    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    /// Where each column lies in a coded row.
    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// Whether any column becomes a real number.
    pub fn has_reals(&self) -> bool {
        self.places.iter().any(|place| place.real.is_some())
    }

    /// The number of values in a coded row.
    pub fn width(&self) -> usize {
        self.places.iter().map(|place| place.all().count()).sum()
    }

    /// The mean of the coded training rows, but with 0 for each scaled value.
    pub fn means(&self) -> Vec<f64> {
        let mut means = Vec::from_iter(self.codes.iter().flat_map(Code::state_shares));
        means.resize(self.width(), 0.0);
        means
    }

    /// Writes the given rows, coded, into zeros.
    pub fn apply_into(
        &self,
        data: &Dataset,
        rows: &[usize],
        scaling: &Scaling,
        target: &mut [f32],
    ) {
        let mut targets = target.chunks_exact_mut(self.width());
        data.for_rows(rows.iter().copied(), |values| {
            let row = targets.next().unwrap_or_default();
            values
                .iter()
                .zip(0..)
                .for_each(|(&value, column)| self.encode(column, value, scaling, row));
        });
    }

    /// Writes the code of one cell into a row of zeros. A level that is not known is a blank, or
    /// under the plain scheme is the mean of the known ones.
    pub fn encode(&self, column: usize, value: f64, scaling: &Scaling, row: &mut [f32]) {
        let place = &self.places[column];
        let (state, real) = match &self.codes[column] {
            _ if !value.is_finite() => return place.all().for_each(|at| row[at] = f32::NAN),
            Code::Scaled => (None, scaling.apply_to_value(column, value)),
            Code::Category(category) => match category.level(value) {
                Some(level) => (Some(category.states[level]), 0.0),
                None if self.scheme == Scheme::Plain => {
                    let shares = place.all().zip(category.state_shares());
                    return shares.for_each(|(at, share)| row[at] = share as f32);
                }
                None => return self.encode(column, f64::NAN, scaling, row),
            },
            Code::Quantity(quantity) => match quantity.spike(value) {
                Some(spike) => (Some(spike), 0.0),
                None => (place.states.len().checked_sub(1), quantity.score(value)[0] as f32),
            },
        };
        state.into_iter().for_each(|state| row[place.states.start + state] = 1.0);
        place.real.into_iter().for_each(|at| row[at] = real);
    }

    /// What the log-likelihood of a coded row gains as that of the row itself.
    pub fn log_jacobian(&self, row: &[f64]) -> f64 {
        let factor = |(code, &value): (&Code, &f64)| match code {
            Code::Category(category) if category.values.len() > category::MOST_STATES => {
                category.level(value).map(|level| category.within_state(level))
            }
            Code::Quantity(quantity) if value.is_finite() && quantity.spike(value).is_none() => {
                Some(quantity.score(value)[1] * quantity.step())
            }
            _ => None,
        };
        self.codes.iter().zip(row).filter_map(factor).map(f64::ln).sum()
    }

    /// A column's value in a coded row. One uniform number chooses a state, unless the row is
    /// one-hot there, and the other chooses between pooled levels.
    pub fn decode(&self, column: usize, row: &[f32], scaling: &Scaling, uniform: [f32; 2]) -> f64 {
        let Place { states, real } = &self.places[column];
        let real = real.map_or(0.0, |at| row[at]);
        let mut left = uniform[0] * row[states.clone()].iter().sum::<f32>();
        let state = row[states.clone()].iter().position(|chance| {
            left -= chance;
            left < 0.0
        });
        let state = state.unwrap_or(0);
        match &self.codes[column] {
            Code::Scaled => scaling.undo(column, real),
            Code::Category(category) => category.draw(state, uniform[1].into()),
            Code::Quantity(quantity) => match quantity.spikes.get(state) {
                Some(&[spike, _]) => spike,
                None => quantity.rounded(quantity.value(real.into())),
            },
        }
    }
}
