//! Bringing values into the range that a model's visible units expect.

use std::fmt;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::{DataError, Dataset, Problem, columns::column_title};

/// A rule for scaling. Images get one scale for all their pixels, and tables one for each column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Scale {
    /// `standard` for Gaussian units. For the others, `none` if the values already lie within
    /// [0, 1], else `unit`.
    #[default]
    Auto,
    /// Leave the values alone.
    None,
    /// Map the least value to 0 and the greatest to 1. Pixels within 0 to 255 are divided by 255,
    /// if any is above 127.
    Unit,
    /// Subtract the mean, and divide by the standard deviation.
    Standard,
}

/// The map (x − offset) · factor, fitted on training rows and applied in double precision.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    /// The rule that was followed, or `Auto` if none was ever fitted.
    pub rule: Scale,
    /// One for each column.
    pub offsets: Vec<f64>,
    /// One for each column.
    pub factors: Vec<f64>,
}

impl Scaling {
    /// The scaling that changes nothing.
    pub fn identity(width: usize) -> Self {
        Self { rule: Scale::None, offsets: vec![0.0; width], factors: vec![1.0; width] }
    }

    /// Fits a rule. `Auto` is taken as it is meant for units within [0, 1].
    pub fn fit(data: &Dataset, rule: Scale) -> Result<Self, DataError> {
        data.check_rows()?;
        data.check_columns()?;
        let is_image = data.image_shape().is_some() || data.is_8_bit();
        let pairs: Vec<(f64, f64)> = match rule {
            Scale::None => return Ok(Self::identity(data.width())),
            Scale::Standard => moments(data, is_image),
            Scale::Auto | Scale::Unit => {
                let mut ranges = data.ranges();
                let [least, greatest] = overall(&ranges);
                if rule == Scale::Auto && least >= 0.0 && greatest <= 1.0 {
                    return Ok(Self::identity(data.width()));
                }
                if is_image {
                    let is_8_bit = least >= 0.0 && greatest > 127.0 && greatest <= 255.0;
                    ranges.fill(if is_8_bit { [0.0, 255.0] } else { [least, greatest] });
                }
                ranges.into_iter().map(|[least, greatest]| (least, greatest - least)).collect()
            }
        };
        if pairs.iter().any(|(offset, spread)| !(offset + spread).is_finite()) {
            return Err(Problem::Overflow.of(data.name()));
        }
        Ok(Self {
            rule: if rule == Scale::Auto { Scale::Unit } else { rule },
            offsets: pairs.iter().map(|&(offset, _)| offset).collect(),
            factors: pairs
                .iter()
                .map(|&(_, spread)| if spread.is_normal() { 1.0 / spread } else { 1.0 })
                .collect(),
        })
    }

    /// The given rows, scaled, one after another.
    pub fn apply(&self, data: &Dataset, rows: &[usize]) -> Vec<f32> {
        let mut scaled = vec![0.0; rows.len() * data.width()];
        self.apply_into(data, rows, &mut scaled);
        scaled
    }

    /// The same, written to `target`.
    pub fn apply_into(&self, data: &Dataset, rows: &[usize], target: &mut [f32]) {
        let mut targets = target.chunks_exact_mut(data.width());
        data.for_rows(rows.iter().copied(), |values| {
            let terms = values.iter().zip(&self.offsets).zip(&self.factors);
            for (scaled, ((value, offset), factor)) in
                targets.next().unwrap_or_default().iter_mut().zip(terms)
            {
                *scaled = scale(*value, *offset, *factor);
            }
        });
    }

    /// Rows in memory, scaled.
    pub fn apply_to(&self, rows: ArrayView2<'_, f64>) -> Array2<f32> {
        Array2::from_shape_fn(rows.dim(), |(row, column)| {
            self.apply_to_value(column, rows[[row, column]])
        })
    }

    /// One value of a column, scaled.
    pub fn apply_to_value(&self, column: usize, value: f64) -> f32 {
        scale(value, self.offsets[column], self.factors[column])
    }

    /// A scaled value, back in the units of the data.
    pub fn undo(&self, column: usize, value: f32) -> f64 {
        f64::from(value) / self.factors[column] + self.offsets[column]
    }

    /// What to add to a log-density of scaled rows to get that of the rows themselves.
    pub fn log_jacobian(&self) -> f64 {
        self.factors.iter().map(|factor| factor.ln()).sum()
    }

    /// The first row that has a value of more than this size once it is scaled.
    pub fn first_beyond(&self, data: &Dataset, size: f64) -> Option<usize> {
        let is_beyond = |value: f64, column: usize| {
            value.is_finite()
                & (((value - self.offsets[column]) * self.factors[column]).abs() > size)
        };
        let any_beyond = |row: &[f64]| {
            row.iter().zip(0..).fold(false, |any, (&value, column)| any | is_beyond(value, column))
        };
        if data.is_held_as_bytes()
            && !(0..data.width()).any(|column| is_beyond(0.0, column) || is_beyond(255.0, column))
        {
            return None;
        }
        let mut flags = Vec::with_capacity(data.rows());
        data.for_rows(0..data.rows(), |row| flags.push(any_beyond(row)));
        flags.into_iter().position(|is_beyond| is_beyond)
    }

    /// The least and the greatest value of the data once it is scaled.
    pub fn range(&self, data: &Dataset) -> [f64; 2] {
        let terms = data.ranges().into_iter().zip(&self.offsets).zip(&self.factors);
        overall(
            &terms
                .map(|((range, offset), factor)| range.map(|x| (x - offset) * factor))
                .collect::<Vec<_>>(),
        )
    }
}

fn scale(value: f64, offset: f64, factor: f64) -> f32 {
    // An infinity is a blank, and so becomes NaN.
    ((value - offset) * factor + 0.0 * value) as f32
}

impl fmt::Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_constant = |values: &[f64]| values.windows(2).all(|pair| pair[0] == pair[1]);
        let short = |x: f64| (x * 1e4).round() / 1e4;
        match (self.rule, self.offsets.first().zip(self.factors.first())) {
            (Scale::None, _) => f.write_str("values are used as they are"),
            (Scale::Auto, _) => {
                f.write_str("8-bit pixels are divided by 255, and other values used as they are")
            }
            (_, Some((&offset, factor)))
                if is_constant(&self.offsets) && is_constant(&self.factors) =>
            {
                if offset == 0.0 {
                    write!(f, "all values are divided by {}", short(1.0 / factor))
                } else {
                    write!(
                        f,
                        "all values are shifted by {} and divided by {}",
                        short(-offset),
                        short(1.0 / factor)
                    )
                }
            }
            (Scale::Standard, _) => {
                f.write_str("each column is scaled to mean 0 and standard deviation 1")
            }
            _ => f.write_str("each column is scaled to [0, 1]"),
        }
    }
}

impl Dataset {
    /// Whether each value takes one byte, as pixels and bits do.
    #[doc(hidden)]
    pub fn is_held_as_bytes(&self) -> bool {
        self.values.are_bytes()
    }

    /// Whether the rows look like 8-bit images: whole numbers that use the range up to 255.
    #[doc(hidden)]
    pub fn is_8_bit(&self) -> bool {
        match self.image {
            Some(_) => self.values.are_bytes_reaching(128),
            None => self.width >= 64 && self.values.are_bytes_reaching(255),
        }
    }

    /// Fails if a column has no value.
    fn check_columns(&self) -> Result<(), DataError> {
        let is_empty =
            |&column: &usize| (0..self.rows()).all(|row| !self.value(row, column).is_finite());
        match (0..self.width).find(is_empty) {
            Some(column) => {
                Err(Problem::EmptyColumn(column_title(self.columns(), column)).of(&self.name))
            }
            None => Ok(()),
        }
    }

    /// The least and the greatest value of each column.
    pub(crate) fn ranges(&self) -> Vec<[f64; 2]> {
        let (mut least, mut greatest) =
            (vec![f64::INFINITY; self.width], vec![f64::NEG_INFINITY; self.width]);
        self.for_rows(0..self.rows(), |values| {
            for ((least, greatest), &value) in least.iter_mut().zip(&mut greatest).zip(values) {
                // Neither function takes NaN, which an infinity becomes here.
                let value = value + 0.0 * value;
                (*least, *greatest) = (least.min(value), greatest.max(value));
            }
        });
        least.into_iter().zip(greatest).map(Into::into).collect()
    }
}

pub(crate) fn overall(ranges: &[[f64; 2]]) -> [f64; 2] {
    ranges.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |all, range| {
        [all[0].min(range[0]), all[1].max(range[1])]
    })
}

/// The weighted mean and standard deviation of each column's known values, or for images those of
/// all values.
pub(crate) fn moments(data: &Dataset, pooled: bool) -> Vec<(f64, f64)> {
    // Welford's update is exact for a constant column, and loses nothing to a large mean.
    let [mut means, mut squares, mut counts] = std::array::repeat(vec![0.0; data.width()]);
    let weights = data.multiplicities();
    let rows = || (0..data.rows()).filter(|&row| weights[row] > 0.0);
    let mut weights_in_turn = rows().map(|row| weights[row]);
    data.for_rows(rows(), |values| {
        let weight = weights_in_turn.next().unwrap_or(1.0);
        let sums = means.iter_mut().zip(&mut squares).zip(&mut counts);
        for (((mean, square), count), &value) in sums.zip(values) {
            let (value, weight) = if value.is_finite() { (value, weight) } else { (*mean, 0.0) };
            let step = value - *mean;
            *count += weight;
            *mean += step * (weight / count.max(f64::MIN_POSITIVE));
            *square += weight * step * (value - *mean);
        }
    });
    let columns = (0..data.width())
        .map(|column| (means[column], squares[column] / counts[column].max(f64::MIN_POSITIVE)));
    if !pooled {
        return columns.map(|(mean, variance)| (mean, variance.sqrt())).collect();
    }
    let width = data.width() as f64;
    let centre = means.iter().sum::<f64>() / width;
    let variance =
        columns.map(|(mean, variance)| variance + (mean - centre).powi(2)).sum::<f64>() / width;
    vec![(centre, variance.sqrt()); data.width()]
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn scaling_keeps_the_digits_of_timestamps_and_treats_pixels_alike() {
        let table =
            Dataset::from_array(array![[1.7e12, 5.0, 0.001], [1.7e12 + 2.0, 5.0, 0.003]].view())
                .unwrap();
        let scaled = |data: &Dataset, rule| Scaling::fit(data, rule).unwrap().apply(data, &[0, 1]);
        assert_eq!(scaled(&table, Scale::Auto), [0.0, 0.0, 0.0, 1.0, 0.0, 1.0]);
        assert_eq!(scaled(&table, Scale::Standard), [-1.0, 0.0, -1.0, 1.0, 0.0, 1.0]);
        assert_eq!(
            scaled(&Dataset::from_array(array![[0.25], [0.5]].view()).unwrap(), Scale::Auto),
            [0.25, 0.5]
        );

        let pixels = Array2::from_shape_fn(
            [2, 64],
            |(row, column)| if column == 0 { 255 } else { 51 * row as u8 },
        );
        assert_eq!(
            scaled(&Dataset::from_array(pixels.view()).unwrap(), Scale::Auto)[63..66],
            [0.0, 1.0, 0.2]
        );
    }
}
