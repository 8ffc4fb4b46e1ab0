//! The set of states of a layer.

use std::f64::consts::TAU;

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix};

use super::Sites;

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
    /// The columns make up units of several types.
    Mixed {
        /// Their layout.
        sites: Sites,
        /// The scale over which each real column's density changes, and 1 for the others.
        deviations: Tensor<1>,
    },
}

impl States {
    /// The number of columns in a state.
    pub fn columns(&self) -> usize {
        match self {
            Self::Binary { units: columns, .. } | Self::OneHot { classes: columns } => *columns,
            Self::Real { deviations } | Self::Mixed { deviations, .. } => deviations.dims()[0],
        }
    }

    /// The number of states, which is infinite for real units.
    pub fn count(&self) -> f64 {
        match *self {
            Self::Binary { units, .. } => (units as f64).exp2(),
            Self::OneHot { classes } => classes as f64,
            Self::Mixed { ref sites, .. } if sites.gates.is_empty() => {
                sites.groups.ranges().iter().map(|group| group.len() as f64).product()
            }
            Self::Real { .. } | Self::Mixed { .. } => f64::INFINITY,
        }
    }

    /// Whether a likelihood of these states is a density, and so depends on the data's units.
    #[doc(hidden)]
    pub fn has_density(&self) -> bool {
        match self {
            Self::Binary { .. } | Self::OneHot { .. } => false,
            Self::Real { .. } => true,
            Self::Mixed { sites, .. } => !sites.gates.is_empty(),
        }
    }

    /// The columns that hold real numbers.
    pub(crate) fn real_columns(&self) -> std::ops::Range<usize> {
        match self {
            Self::Binary { .. } | Self::OneHot { .. } => 0..0,
            Self::Real { .. } => 0..self.columns(),
            Self::Mixed { sites, .. } => sites.levels()..sites.columns(),
        }
    }

    /// Blanks each real value that only stands in for a spike. The columns that are left can be
    /// scored one by one, as [`independent`](Self::independent) does.
    #[doc(hidden)]
    pub fn blank_unused(&self, row: &mut [f32]) {
        let Self::Mixed { sites, .. } = self else { return };
        for (real, gate) in sites.reals() {
            if gate.is_some_and(|gate| row[gate] != 1.0) {
                row[real] = f32::NAN;
            }
        }
    }

    /// Makes a row into a state, and says whether that changed it. Between off and on, a value is
    /// the mean of a coin, whose toss depends only on the stream and on this row.
    #[doc(hidden)]
    pub fn observe(&self, row: &mut [f32], stream: Stream) -> bool {
        match *self {
            Self::Binary { off, on, .. }
                if row.iter().any(|&x| x != off && x != on && !x.is_nan()) =>
            {
                let stream = stream.of_row(row);
                for (value, column) in row.iter_mut().zip(0..).filter(|(x, _)| !x.is_nan()) {
                    *value =
                        if stream.uniform(column) < (*value - off) / (on - off) { on } else { off };
                }
                true
            }
            Self::Binary { .. } | Self::OneHot { .. } | Self::Real { .. } | Self::Mixed { .. } => {
                false
            }
        }
    }

    /// For one column of independent units, fitted to so many rows with this mean and variance, the
    /// coefficients of ln p(x) as a polynomial in x − mean.
    #[doc(hidden)]
    pub fn independent(&self, column: usize, mean: f64, variance: f64, rows: usize) -> [f64; 3] {
        // The floors keep what was never seen from being impossible.
        let rarest = 0.5 / (rows + 1) as f64;
        let level = || [mean, 1.0, 0.0].map(|factor| factor * mean.max(rarest).ln());
        match *self {
            Self::Binary { off, on, .. } => {
                let (gap, share) =
                    (f64::from(on - off), (mean - f64::from(off)) / f64::from(on - off));
                let [up, down] = [share, 1.0 - share].map(|p| p.clamp(rarest, 1.0 - rarest).ln());
                [share * up + (1.0 - share) * down, (up - down) / gap, 0.0]
            }
            Self::OneHot { .. } => level(),
            Self::Mixed { ref sites, .. } if column < sites.levels() => level(),
            Self::Real { .. } | Self::Mixed { .. } => {
                let variance = variance.max(1e-6);
                [-(TAU * variance).ln() / 2.0, 0.0, -0.5 / variance]
            }
        }
    }

    /// Every discrete state, in chunks that fit a processor's cache when each row gives so many
    /// values.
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
        let shape @ [_, columns] = [numbers.len(), self.columns()];
        let mut values = vec![0.0; shape[0] * columns];
        for (mut number, state) in numbers.zip(values.chunks_exact_mut(columns)) {
            match self {
                &Self::Binary { off, on, .. } => {
                    state
                        .iter_mut()
                        .zip(0..)
                        .for_each(|(x, unit)| *x = [off, on][number >> unit & 1]);
                }
                Self::OneHot { .. } => state[number] = 1.0,
                Self::Mixed { sites, .. } => {
                    for group in sites.groups.ranges() {
                        state[group.start + number % group.len()] = 1.0;
                        number /= group.len();
                    }
                }
                Self::Real { .. } => unreachable!("real states cannot be counted"),
            }
        }
        matrix(values, shape, device)
    }
}
