//! Numbers, kept in the narrowest type that holds them exactly.

use std::ops::Range;

#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}

/// Evaluates `$body` with `$values` bound to the vector, whichever type it has.
macro_rules! with_values {
    ($source:expr, $values:ident => $body:expr) => {
        match $source {
            Values::Bytes($values) => $body,
            Values::Singles($values) => $body,
            Values::Doubles($values) => $body,
        }
    };
}

impl Default for Values {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        with_values!(self, values => values.len())
    }

    /// Appends a value, and widens the type first if it would not fit.
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Bytes(values) if f64::from(value as u8) == value => values.push(value as u8),
            Self::Singles(values) if f64::from(value as f32) == value || value.is_nan() => {
                values.push(value as f32)
            }
            Self::Doubles(values) => values.push(value),
            Self::Bytes(values) => {
                *self = Self::Singles(values.iter().copied().map(f32::from).collect());
                self.push(value);
            }
            Self::Singles(values) => {
                *self =
                    Self::Doubles(values.iter().copied().map(f64::from).chain([value]).collect());
            }
        }
    }

    pub fn get(&self, index: usize) -> f64 {
        fn widen(value: impl Into<f64>) -> f64 {
            value.into()
        }
        with_values!(self, values => widen(values[index]))
    }

    /// Writes the values in `range` to `target`.
    pub fn copy_to(&self, range: Range<usize>, target: &mut [f64]) {
        fn widen<T: Copy + Into<f64>>(values: &[T], target: &mut [f64]) {
            target.iter_mut().zip(values).for_each(|(target, &value)| *target = value.into());
        }
        with_values!(self, values => widen(&values[range], target));
    }

    pub fn first_missing(&self) -> Option<usize> {
        match self {
            Self::Bytes(_) => None,
            Self::Singles(values) => values.iter().position(|value| !value.is_finite()),
            Self::Doubles(values) => values.iter().position(|value| !value.is_finite()),
        }
    }

    /// Whether all are whole numbers from 0 to 255, and some are at least `top`.
    pub fn are_bytes_reaching(&self, top: u8) -> bool {
        if let Self::Bytes(values) = self {
            return values.iter().any(|&value| value >= top);
        }
        let values = || (0..self.len()).map(|index| self.get(index));
        values().all(|x| f64::from(x as u8) == x || x.is_nan())
            && values().any(|x| x >= f64::from(top))
    }
}

impl FromIterator<f64> for Values {
    fn from_iter<I: IntoIterator<Item = f64>>(source: I) -> Self {
        let mut values = Self::default();
        source.into_iter().for_each(|value| values.push(value));
        values
    }
}
