//! The verdict on generated data, from whatever model.

mod measures;

use burn::prelude::*;
use harmonium_data::{Dataset, Scale, Summary};
use harmonium_kernels::{Backend, Stream, bernoulli, matrix, on_worker, to_array};
use harmonium_models::{Components, Examples};
use ndarray::{Array1, Array2};
use serde::Serialize;

pub use self::measures::Likeness;
use crate::{
    error::{Error, Result},
    model::Input,
    statistics::MEASURED_ROWS,
};

/// The fewest rows on each side.
const FEWEST_ROWS: usize = 10;

/// Whether generated rows resemble the data, with the measures behind that verdict.
///
/// ```
/// # use harmonium::{Backend, Comparison, Dataset, ReadOptions, Split};
/// let digits = Dataset::open("digits", &ReadOptions::default().limit(500))?;
/// let others = Dataset::open("digits", &ReadOptions::default().split(Split::Test))?;
/// assert!(Comparison::new(&digits, &others, Backend::Auto)?.passes);
/// assert!(Comparison::new(&digits, &digits, Backend::Auto)?.verdict.contains("copies"));
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The samples against the data.
    #[serde(flatten)]
    pub likeness: Likeness,
    /// One half of the data against the other: what chance alone gives.
    pub floor: Likeness,
    /// Whether the samples are like the data by every measure, and are not copies of it.
    pub passes: bool,
    /// The same in words, with the reasons.
    pub verdict: String,
    /// The rows of the data that were measured.
    pub data_rows: usize,
    /// The samples that were measured.
    pub sample_rows: usize,
    /// What was done to the data.
    pub notices: Vec<String>,
    /// What the plots show: of the data, and of the samples.
    #[serde(skip)]
    pub(crate) sides: [Side; 2],
}

#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub means: Array2<f32>,
    pub covariances: Array1<f64>,
    /// Each row's position along the data's first principal components.
    pub places: Array2<f32>,
}

/// At most 10,000 rows, and fewer of very wide ones, in random order.
pub(crate) fn shuffled(rows: &Examples) -> Tensor<2> {
    let rows = rows.thinned(Stream::new(0));
    let mut order = Stream::new(0).named("compare").permutation(rows.rows());
    order.truncate(MEASURED_ROWS.min((1 << 23) / rows.width()).max(200));
    rows.batch(&order).inputs
}

/// The data and the samples with the data's blanks, row by row, and with `means` in all blanks.
fn with_equal_blanks([data, samples]: [Tensor<2>; 2], means: &[f64]) -> [Tensor<2>; 2] {
    let (device, sides) = (data.device(), [data, samples].map(to_array));
    sides.each_ref().map(|side| {
        let filled = side.indexed_iter().map(|((row, column), &value)| {
            let is_blank = value.is_nan() || sides[0][[row % sides[0].nrows(), column]].is_nan();
            if is_blank { means[column] as f32 } else { value }
        });
        matrix(filled.collect(), side.dim().into(), &device)
    })
}

/// The greatest `mean_error` that passes, for sides of so many rows.
pub(crate) fn mean_limit(rows: [usize; 2]) -> f64 {
    0.1f64.hypot(3.0 * chance(rows))
}

/// The standard error of a difference between the sides' means, in standard deviations.
fn chance(rows: [usize; 2]) -> f64 {
    rows.iter().map(|&rows| 1.0 / rows as f64).sum::<f64>().sqrt()
}

impl Comparison {
    /// Compares the rows. Columns are matched by name, and standardised unless they are bits or
    /// pixels. Each level of a category counts as a column.
    pub fn new(data: &Dataset, samples: &Dataset, backend: Backend) -> Result<Self> {
        if let Some(few) = [data, samples].into_iter().find(|side| side.rows() < FEWEST_ROWS) {
            let (data, rows) = (few.name().into(), few.rows());
            return Err(Error::TooFewToCompare { data, rows, least: FEWEST_ROWS });
        }
        let summary = Summary::of(data);
        let is_graded = summary.columns.iter().any(|column| column.has_middle);
        let is_pixels = data.image_shape().is_some() || data.is_8_bit();
        let rule = if is_graded && !is_pixels { Scale::Standard } else { Scale::Auto };
        let input = Input::plain(data, rule, backend.device()?)?.with_summary(summary);
        let means = input.moments(data).0;
        let has_blanks = data.check_complete().and(samples.check_complete()).is_err();
        let (data, samples) = (input.rows_with_blanks(data)?, input.rows_with_blanks(samples)?);
        on_worker(|| {
            let (mut data, mut samples) = (shuffled(&data), shuffled(&samples));
            let is_bits =
                || to_array(samples.clone()).iter().all(|&x| x.abs().min((x - 1.0).abs()) < 1e-6);
            let mut notices = Vec::new();
            let samples_bits = is_graded && is_pixels && is_bits();
            if has_blanks {
                [data, samples] = with_equal_blanks([data, samples], &means);
                notices.push(
                    "the samples were given the data's blanks, and all blanks their columns' means"
                        .into(),
                );
            }
            if samples_bits {
                data = bernoulli(data, Stream::new(0));
                notices.push(
                    "the samples are bits, so the data's grey values were sampled to bits".into(),
                );
            }
            Ok(Self { notices, ..Self::of(data, samples).expect("the rows have been counted") })
        })
    }

    /// Compares scaled rows that are in random order, if there are enough.
    pub(crate) fn of(data: Tensor<2>, samples: Tensor<2>) -> Option<Self> {
        let rows @ [data_rows, sample_rows] = [&data, &samples].map(|side| side.dims()[0]);
        if data_rows.min(sample_rows) < FEWEST_ROWS {
            return None;
        }
        let components = Components::of(data.clone(), 4);
        let likeness = Likeness::of(&data, &samples, &components);
        let half = |start: usize| data.clone().narrow(0, start, data_rows / 2);
        let floor = Likeness::of(&half(0), &half(data_rows / 2), &components);
        let faults = faults(&likeness, &floor, rows);
        let verdict = match &faults[..] {
            [] => "The samples resemble the data, and are not copies of it.".into(),
            faults => {
                format!("Samples do not resemble new rows of the data: {}.", faults.join("; "))
            }
        };
        let sides = [data, samples].map(|rows| Side {
            covariances: measures::covariances(&rows),
            means: to_array(rows.clone().mean_dim(0)),
            places: to_array(components.project(rows)),
        });
        let (passes, notices) = (faults.is_empty(), Vec::new());
        Some(Self { likeness, floor, passes, verdict, data_rows, sample_rows, notices, sides })
    }
}

/// Each way in which the samples differ by more than chance, and by enough to matter.
fn faults(found: &Likeness, floor: &Likeness, rows: [usize; 2]) -> Vec<String> {
    let &Likeness { mean_error, component_gap, nearest_neighbour_accuracy, nearness, .. } = found;
    let mut faults = Vec::new();
    if mean_error.is_nan() || mean_error > mean_limit(rows) {
        faults.push(format!("their mean is {mean_error:.2} standard deviations from the data's"));
    }
    // The halves show how noisy covariances are, and so what sides of these sizes can reach.
    if let Some(halves) = floor.covariance_correlation.filter(|&halves| halves > 0.5) {
        let noise = (1.0 / halves - 1.0) * rows[0] as f64 / 2.0;
        let reach =
            rows.iter().map(|&rows| (1.0 + noise / rows as f64).powf(-0.5)).product::<f64>();
        let correlation = found.covariance_correlation.unwrap_or(0.0);
        if correlation < 0.85 * reach - chance(rows) {
            faults.push(format!(
                "their covariances correlate at {correlation:.2}, where {reach:.2} is possible"
            ));
        }
    }
    if component_gap > 0.05 + 2.0 * chance(rows) {
        let percent = 100.0 * component_gap;
        faults.push(format!("{percent:.0}% of them are misplaced along a principal component"));
    }
    if nearest_neighbour_accuracy > 0.75 + chance(rows) {
        let percent = 100.0 * nearest_neighbour_accuracy;
        faults.push(format!(
            "a nearest neighbour tells them from the data {percent:.0}% of the time"
        ));
    }
    if nearness > 0.85 + chance(rows).min(0.1) {
        faults.push("they are nearer to its rows than new ones would be, as copies are".into());
    }
    faults
}
