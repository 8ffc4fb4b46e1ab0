//! The set of states of a layer.

use std::ops::Range;

use burn::prelude::*;
use harmonium_kernels::matrix;

/// The states that a layer can take.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a value is short-lived, and never stored in bulk")]
pub enum States {
    /// Each column is a unit that takes one of two values.
    Binary {
        /// The number of columns.
        units: usize,
        /// The value of a unit that is off.
        off: f32,
        /// The value of a unit that is on.
        on: f32,
    },
    /// The columns are a single unit, and exactly one of them is 1.
    OneHot {
        /// The number of columns.
        classes: usize,
    },
    /// Each column is a real number.
    Real {
        /// The scale over which each column's density changes.
        deviations: Tensor<1>,
    },
}

impl States {
    /// The number of columns in a state.
    pub fn columns(&self) -> usize {
        match self {
            Self::Binary { units: columns, .. } | Self::OneHot { classes: columns } => *columns,
            Self::Real { deviations } => deviations.dims()[0],
        }
    }

    /// The number of states, which is infinite for real units.
    pub fn count(&self) -> f64 {
        match *self {
            Self::Binary { units, .. } => (units as f64).exp2(),
            Self::OneHot { classes } => classes as f64,
            Self::Real { .. } => f64::INFINITY,
        }
    }

    /// The discrete states with the given numbers, one in each row.
    pub(crate) fn list(&self, numbers: Range<usize>, device: &Device) -> Tensor<2> {
        let value = |number: usize, column: usize| match *self {
            Self::Binary { off, on, .. } => [off, on][number >> column & 1],
            _ => f32::from(number == column),
        };
        let shape = [numbers.len(), self.columns()];
        let values =
            numbers.flat_map(|number| (0..shape[1]).map(move |column| value(number, column)));
        matrix(values.collect(), shape, device)
    }
}
