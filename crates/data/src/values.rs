//! Numbers, kept in the narrowest type that holds them exactly, and without zeros if they came so.

use std::{
    fmt,
    ops::{Deref, Range},
    sync::Arc,
};

#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    Sparse(Box<Sparse>),
    LentBytes(Lent<u8>),
    LentSingles(Lent<f32>),
    LentDoubles(Lent<f64>),
}

/// Numbers that stay in their owner's memory.
#[derive(Clone)]
pub struct Lent<T>(pub Arc<dyn AsRef<[T]> + Send + Sync>);

impl<T> Deref for Lent<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        (*self.0).as_ref()
    }
}

impl<T> fmt::Debug for Lent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lent({} values)", self.len())
    }
}

/// The cells that are not zero.
#[derive(Clone, Debug, Default)]
pub struct Sparse {
    /// The number of cells, zeros included.
    length: usize,
    /// The place of each entry, in ascending order.
    cells: Vec<usize>,
    entries: Values,
}

impl Sparse {
    /// The entries whose cells are in `range`.
    fn within(&self, range: Range<usize>) -> impl Iterator<Item = (usize, f64)> {
        let first = self.cells.partition_point(|&cell| cell < range.start);
        let cells = self.cells[first..].iter().take_while(move |&&cell| cell < range.end);
        cells.zip(first..).map(|(&cell, entry)| (cell, self.entries.get(entry)))
    }
}

/// Evaluates `$body` with `$values` bound to the vector, whichever type it has, or else `$other`.
macro_rules! with_values {
    ($source:expr, $values:ident => $body:expr, $sparse:ident => $other:expr) => {
        match $source {
            Values::Bytes($values) => $body,
            Values::Singles($values) => $body,
            Values::Doubles($values) => $body,
            Values::LentBytes($values) => $body,
            Values::LentSingles($values) => $body,
            Values::LentDoubles($values) => $body,
            Values::Sparse($sparse) => $other,
        }
    };
}

impl Default for Values {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

impl Values {
    /// So many cells, which are zero but for these. Entries that share a cell add up.
    pub fn sparse(length: usize, mut entries: Vec<(usize, f64)>) -> Self {
        entries.sort_unstable_by_key(|&(cell, _)| cell);
        let mut sparse = Sparse { length, ..Sparse::default() };
        for shared in entries.chunk_by(|a, b| a.0 == b.0) {
            sparse.cells.push(shared[0].0);
            sparse.entries.push(shared.iter().map(|&(_, value)| value).sum());
        }
        Self::Sparse(Box::new(sparse))
    }

    pub fn len(&self) -> usize {
        with_values!(self, values => values.len(), sparse => sparse.length)
    }

    /// Some columns of some rows, from rows of this width. Sparse values stay sparse.
    pub fn gather(&self, width: usize, rows: &[usize], columns: &[usize]) -> Self {
        let Self::Sparse(sparse) = self else {
            let cells = rows.iter().flat_map(|row| columns.iter().map(move |c| row * width + c));
            return cells.map(|cell| self.get(cell)).collect();
        };
        let mut places = vec![Vec::new(); width];
        columns.iter().zip(0..).for_each(|(&column, place)| places[column].push(place));
        let mut entries = Vec::new();
        for (&row, start) in rows.iter().zip((0..).step_by(columns.len().max(1))) {
            for (cell, value) in sparse.within(row * width..(row + 1) * width) {
                entries.extend(places[cell % width].iter().map(|place| (start + place, value)));
            }
        }
        Self::sparse(rows.len() * columns.len(), entries)
    }

    /// The values with each missing one replaced by what `fill` gives for its cell.
    pub fn filled(&self, fill: impl Fn(usize) -> f64) -> Self {
        let whole = |cell: usize, value: f64| if value.is_finite() { value } else { fill(cell) };
        match self {
            Self::Sparse(sparse) => {
                let entries = sparse.within(0..sparse.length);
                Self::sparse(self.len(), entries.map(|(at, x)| (at, whole(at, x))).collect())
            }
            _ => (0..self.len()).map(|cell| whole(cell, self.get(cell))).collect(),
        }
    }

    /// Appends a value, and widens the type first if it would not fit.
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Bytes(values) if f64::from(value as u8) == value => values.push(value as u8),
            Self::Singles(values) if f64::from(value as f32) == value || value.is_nan() => {
                values.push(value as f32)
            }
            Self::Doubles(values) => values.push(value),
            Self::Sparse(sparse) => {
                sparse.cells.push(sparse.length);
                sparse.entries.push(value);
                sparse.length += 1;
            }
            Self::Bytes(values) => {
                *self = Self::Singles(values.iter().copied().map(f32::from).collect());
                self.push(value);
            }
            Self::Singles(values) => {
                *self =
                    Self::Doubles(values.iter().copied().map(f64::from).chain([value]).collect());
            }
            Self::LentBytes(_) | Self::LentSingles(_) | Self::LentDoubles(_) => {
                *self = (0..self.len()).map(|cell| self.get(cell)).chain([value]).collect();
            }
        }
    }

    pub fn get(&self, index: usize) -> f64 {
        fn widen(value: impl Into<f64>) -> f64 {
            value.into()
        }
        with_values!(self, values => widen(values[index]), sparse => {
            sparse.within(index..index + 1).next().map_or(0.0, |(_, value)| value)
        })
    }

    /// Writes the values in `range` to `target`.
    pub fn copy_to(&self, range: Range<usize>, target: &mut [f64]) {
        fn widen<T: Copy + Into<f64>>(values: &[T], target: &mut [f64]) {
            target.iter_mut().zip(values).for_each(|(target, &value)| *target = value.into());
        }
        with_values!(self, values => widen(&values[range], target), sparse => {
            target.fill(0.0);
            let start = range.start;
            sparse.within(range).for_each(|(cell, value)| target[cell - start] = value);
        });
    }

    pub fn first_missing(&self) -> Option<usize> {
        fn first<T: Copy + Into<f64>>(values: &[T]) -> Option<usize> {
            values.iter().position(|&value| !value.into().is_finite())
        }
        if self.are_bytes() {
            return None;
        }
        with_values!(self, values => first(values), sparse => {
            sparse.entries.first_missing().map(|at| sparse.cells[at])
        })
    }

    /// Whether each value takes one byte.
    pub fn are_bytes(&self) -> bool {
        match self {
            Self::Sparse(sparse) => sparse.entries.are_bytes(),
            dense => matches!(dense, Self::Bytes(_) | Self::LentBytes(_)),
        }
    }

    /// Whether all are whole numbers from 0 to 255, and some are at least `top`.
    pub fn are_bytes_reaching(&self, top: u8) -> bool {
        match self {
            Self::Bytes(values) => return values.iter().any(|&value| value >= top),
            Self::Sparse(sparse) => return sparse.entries.are_bytes_reaching(top),
            Self::LentBytes(values) => return values.iter().any(|&value| value >= top),
            _ => {}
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
