//! The set of states of a layer.

use std::f64::consts::TAU;

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix};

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

    /// Whether a likelihood of these states is a density, and so depends on the data's units.
    #[doc(hidden)]
    pub fn has_density(&self) -> bool {
        match self {
            Self::Binary { .. } | Self::OneHot { .. } => false,
            Self::Real { .. } => true,
        }
    }

    /// Makes a row into a state, and says whether that changed it. Between off and on, a value is
    /// the mean of a coin, whose toss depends only on the stream and on this row.
    #[doc(hidden)]
    pub fn observe(&self, row: &mut [f32], stream: Stream) -> bool {
        match *self {
            Self::Binary { off, on, .. }
                if row.iter().any(|&value| value != off && value != on) =>
            {
                let stream = stream.of_row(row);
                for (value, column) in row.iter_mut().zip(0..) {
                    *value =
                        if stream.uniform(column) < (*value - off) / (on - off) { on } else { off };
                }
                true
            }
            Self::Binary { .. } | Self::OneHot { .. } | Self::Real { .. } => false,
        }
    }

    /// For one column of independent units, fitted to so many rows with this mean and variance, the
    /// coefficients of ln p(x) as a polynomial in x − mean.
    #[doc(hidden)]
    pub fn independent(&self, mean: f64, variance: f64, rows: usize) -> [f64; 3] {
        // The floors keep what was never seen from being impossible.
        let rarest = 0.5 / (rows + 1) as f64;
        match *self {
            Self::Binary { off, on, .. } => {
                let (gap, share) =
                    (f64::from(on - off), (mean - f64::from(off)) / f64::from(on - off));
                let [up, down] = [share, 1.0 - share].map(|p| p.clamp(rarest, 1.0 - rarest).ln());
                [share * up + (1.0 - share) * down, (up - down) / gap, 0.0]
            }
            Self::OneHot { .. } => [mean, 1.0, 0.0].map(|factor| factor * mean.max(rarest).ln()),
            Self::Real { .. } => {
                let variance = variance.max(1e-6);
                [-(TAU * variance).ln() / 2.0, 0.0, -0.5 / variance]
            }
        }
    }

    /// Every discrete state, in chunks that fit a processor's cache when each row gives so many values.
    pub(crate) fn chunks(
        self,
        width: usize,
        device: &Device,
    ) -> impl Iterator<Item = Tensor<2>> + use<> {
        let (count, size, device) =
            (self.count() as usize, ((1 << 18) / width).max(64), device.clone());
        (0..count)
            .step_by(size)
            .map(move |first| self.list(first..count.min(first + size), &device))
    }

    /// The discrete states with the given numbers, one in each row.
    pub(crate) fn list(
        &self,
        numbers: impl ExactSizeIterator<Item = usize>,
        device: &Device,
    ) -> Tensor<2> {
        let value = |number: usize, column: usize| match *self {
            Self::Binary { off, on, .. } => [off, on][number >> column & 1],
            Self::OneHot { .. } | Self::Real { .. } => f32::from(number == column),
        };
        let shape = [numbers.len(), self.columns()];
        let values =
            numbers.flat_map(|number| (0..shape[1]).map(move |column| value(number, column)));
        matrix(values.collect(), shape, device)
    }
}
