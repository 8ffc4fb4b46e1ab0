//! Data that is already in memory.

use std::sync::Arc;

use ndarray::ArrayView2;

use crate::{
    DataError, Dataset, Missing, Problem, ReadOptions,
    formats::Contents,
    values::{Lent, Values},
};

mod sealed {
    pub trait Element: Sized {
        fn values(lent: super::Lent<Self>) -> super::Values;
    }
}

/// A type of number that can be used where it lies: `u8`, `f32` or `f64`.
pub trait Element: sealed::Element {}

macro_rules! elements {
    ($($number:ty => $variant:ident),*) => {$(
        impl Element for $number {}
        impl sealed::Element for $number {
            fn values(lent: Lent<Self>) -> Values {
                Values::$variant(lent)
            }
        }
    )*};
}
elements!(u8 => LentBytes, f32 => LentSingles, f64 => LentDoubles);

impl Dataset {
    /// Data from memory, one example in each row. NaN marks a value to be imputed.
    pub fn from_array<T: Copy + Into<f64>>(rows: ArrayView2<'_, T>) -> Result<Self, DataError> {
        Self::of_values(rows.iter().map(|&value| value.into()).collect(), rows.ncols())
    }

    /// The same without a copy, from rows of this width that lie one after another.
    pub fn from_shared<T: Element>(
        values: impl AsRef<[T]> + Send + Sync + 'static,
        width: usize,
    ) -> Result<Self, DataError> {
        if width > 0 && !values.as_ref().len().is_multiple_of(width) {
            return Err(Problem::malformed("array", "its last row is short").of(NAME));
        }
        Self::of_values(T::values(Lent(Arc::new(values))), width)
    }

    /// A sparse matrix of `[rows, width]` zeros, but for these values at their `[row, column]`.
    /// Values that share a place add up.
    pub fn from_entries(
        [rows, width]: [usize; 2],
        entries: impl IntoIterator<Item = ([usize; 2], f64)>,
    ) -> Result<Self, DataError> {
        let length = rows.checked_mul(width).ok_or(Problem::TooLarge.of(NAME))?;
        let cell = |([row, column], value): ([usize; 2], f64)| {
            (row < rows && column < width).then(|| (row * width + column, value))
        };
        let outside = || Problem::malformed("sparse matrix", "an entry lies outside it").of(NAME);
        let cells = entries.into_iter().map(cell).collect::<Option<_>>().ok_or_else(outside)?;
        Self::of_values(Values::sparse(length, cells), width)
    }

    fn of_values(values: Values, width: usize) -> Result<Self, DataError> {
        let options = ReadOptions::default().missing(Missing::Keep);
        Ok(Self {
            keeps_blanks: false,
            ..Contents::new(values, width).into_dataset(NAME, &options)?
        })
    }

    /// The same rows, with these names for their columns.
    pub fn with_columns(self, names: impl IntoIterator<Item: ToString>) -> Result<Self, DataError> {
        let names = Vec::from_iter(names.into_iter().map(|name| name.to_string()));
        if names.len() != self.width {
            return Err(Problem::NameCount { width: self.width, names: names.len() }.of(&self.name));
        }
        Ok(Self { columns: Some(names), ..self })
    }

    /// Whether the values lie in the caller's memory, as after [`from_shared`](Self::from_shared).
    #[doc(hidden)]
    pub fn is_shared(&self) -> bool {
        matches!(
            *self.values,
            Values::LentBytes(_) | Values::LentSingles(_) | Values::LentDoubles(_)
        )
    }

    /// A copy of these rows followed by those of `others`, without weights or ids. Columns are
    /// matched by name, and levels by their text.
    #[doc(hidden)]
    pub fn followed_by(&self, others: &[Self]) -> Result<Self, DataError> {
        let (mut whole, mut values, mut labels) = (self.select(&[]), Values::default(), Vec::new());
        for part in std::iter::once(self).chain(others) {
            let part = match (&self.columns, &part.columns) {
                (Some(own), Some(found)) if own != found => part.select_columns(own)?,
                _ => part.clone(),
            };
            if part.width != self.width {
                let problem = Problem::OtherWidth { before: self.width, now: part.width };
                return Err(problem.of(&part.name));
            }
            let renumbered = part.renumbered(&whole.kinds)?.unwrap_or(part);
            renumbered
                .for_rows(0..renumbered.rows(), |row| row.iter().for_each(|&x| values.push(x)));
            labels.extend(renumbered.labels.iter().flat_map(|all| all.names().map(String::from)));
            (whole.kinds, whole.keeps_blanks) =
                (renumbered.kinds, whole.keeps_blanks || renumbered.keeps_blanks);
        }
        whole.stored = (0..values.len() / self.width).collect();
        (whole.values, whole.labels, whole.weights) = (Arc::new(values), None, None);
        (whole.ids, whole.source, whole.families) = (None, None, None);
        if labels.len() == whole.rows() { whole.with_labels(labels) } else { Ok(whole) }
    }
}

const NAME: &str = "the array";
