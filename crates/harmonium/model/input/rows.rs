//! Turning rows into the states of the bottom layer, and states back into rows.

use harmonium_data::{Code, Coding, Dataset, Scaling, Summary};
use harmonium_kernels::{Stream, matrix, vector};
use harmonium_models::Examples;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::Input;
use crate::error::{Error, Result};

/// Past this, a sum of scaled values times weights could overflow single precision.
const LARGEST: f64 = 1e32;

impl Input {
    /// The whole rows, scaled or coded, with their weights. A blank is refused.
    pub fn rows(&self, data: &Dataset) -> Result<Examples> {
        self.conform(data)?.check_complete()?;
        self.rows_with_blanks(data)
    }

    /// The same for a layer that cannot infer a blank. In typed columns, which may always have
    /// some, it gets the training rows' mean.
    pub fn filled_rows(&self, data: &Dataset) -> Result<Examples> {
        match self.typed() {
            Some(_) => Ok(self.rows_with_blanks(data)?.filled()),
            None => self.rows(data),
        }
    }

    /// The same, with NaN in each blank.
    pub fn rows_with_blanks(&self, data: &Dataset) -> Result<Examples> {
        let data = self.conform(data)?.into_owned();
        let (scaling, coding) = (self.scaling_for(&data), self.coding.clone());
        if let Some(row) = scaling.first_beyond(&data, LARGEST).filter(|_| self.typed().is_none()) {
            return Err(Error::HugeRow { data: data.name().into(), row: row + 1 });
        }
        let has_blanks = data.check_complete().is_err()
            || self.typed().is_some_and(|coding| coding.unknown_levels(&data).is_some());
        let mean =
            has_blanks.then(|| self.moments(&data).0.iter().map(|&mean| mean as f32).collect());
        let weights = data.weights().map(|_| data.multiplicities());

        let (width, device) =
            (self.coding().map_or(data.width(), Coding::width), self.device.clone());
        let mut examples = Examples::from_fn([data.rows(), width], move |rows| {
            // A share of fewer values takes less time than handing it to another thread.
            let share = (1 << 14) / width + 1;
            let mut values = vec![0.0; rows.len() * width];
            let shares = rows.par_chunks(share).zip(values.par_chunks_mut(share * width));
            shares.for_each(|(rows, values)| match &coding {
                Some(coding) => coding.apply_into(&data, rows, &scaling, values),
                None => scaling.apply_into(&data, rows, values),
            });
            matrix(values, [rows.len(), width], &device)
        });
        if let Some(weights) = weights {
            examples = examples.with_weights(weights);
        }
        Ok(match mean {
            Some(mean) => examples.with_blanks(vector(mean, &self.device)),
            None => examples,
        })
    }

    /// The mean and the variance of each value that the bottom layer takes: in the training rows
    /// or, if those are not recorded, in `data`. A score's variance is among the rows that have
    /// one.
    pub fn moments(&self, data: &Dataset) -> (Vec<f64>, Vec<f64>) {
        let summary = self.summary.clone().unwrap_or_else(|| Summary::of(data).into());
        self.moments_by(&summary, &self.scaling_for(data))
    }

    /// The same for the rows of a summary.
    pub fn moments_by(&self, summary: &Summary, scaling: &Scaling) -> (Vec<f64>, Vec<f64>) {
        let scaled = |column: usize| {
            let (own, factor) = (summary.columns[column], scaling.factors[column]);
            (scaling.apply_to_value(column, own.mean).into(), (own.deviation * factor).powi(2))
        };
        let Some(coding) = self.coding() else { return (0..self.layout.width).map(scaled).unzip() };
        let mut moments = Vec::from_iter(coding.means().into_iter().map(|p| (p, p * (1.0 - p))));
        for (column, (code, place)) in coding.codes().iter().zip(coding.places()).enumerate() {
            if let Some(real) = place.real {
                moments[real] = if *code == Code::Scaled { scaled(column) } else { (0.0, 1.0) };
            }
        }
        moments.into_iter().unzip()
    }

    /// What each row's log-likelihood gains, from the bottom layer's states to the user's own
    /// units. A mere scaling changes it only if it `has_density`.
    pub fn log_jacobians(&self, data: &Dataset, has_density: bool) -> Result<Vec<f64>> {
        let (data, mut gains) = (self.conform(data)?, Vec::new());
        if self.patches.is_some() || self.coding.is_none() && !has_density {
            return Ok(vec![0.0; data.rows()]);
        }
        let logs = Vec::from_iter(self.scaling.factors.iter().map(|factor| factor.ln()));
        data.for_rows(0..data.rows(), |row| {
            let known = row.iter().zip(&logs).filter(|(value, _)| value.is_finite());
            let scaled = || known.map(|(_, log)| log).sum();
            gains.push(self.coding().map_or_else(scaled, |coding| coding.log_jacobian(row)));
        });
        Ok(gains)
    }

    /// States of the bottom layer in the user's units. Whitened patches stay as they are. Where
    /// plain bits stand for a category, its level is drawn by their `means`.
    pub fn undo(&self, [states, means]: [ArrayView2<'_, f32>; 2], stream: Stream) -> Array2<f64> {
        let Some(coding) = self.coding() else {
            return Array2::from_shape_fn(states.dim(), |(row, column)| match self.patches {
                Some(_) => states[[row, column]].into(),
                None => self.scaling.undo(column, states[[row, column]]),
            });
        };
        Array2::from_shape_fn([states.nrows(), self.layout.width], |(row, column)| {
            let is_bits = self.typed().is_none() && coding.codes()[column] != Code::Scaled;
            let source = if is_bits { means.row(row) } else { states.row(row) };
            let uniform = [0, 1].map(|which| stream.at(row).uniform(2 * column as u32 + which));
            let values = source.as_slice().expect("a row is contiguous");
            coding.decode(column, values, &self.scaling, uniform)
        })
    }
}
