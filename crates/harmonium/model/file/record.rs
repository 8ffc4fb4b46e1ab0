//! What version 2 records of the training rows, as tensors of doubles. An empty list has no tensor.

use burn::tensor::TensorData;
use harmonium_data::{ColumnSummary, Seen, Summary};
use harmonium_models::Tensors;
use ndarray::{Array1, Array2};

use super::header::Fault;
use crate::model::{mixture::Mixture, provenance::Provenance, whole::Model};

const COLUMNS: &str = "training.columns";
const ACTIVITY: &str = "training.activity";
const HELD_OUT: &str = "training.held_out";
const MIXTURE_COUNTS: &str = "training.mixture_counts";
const MIXTURE_MEANS: &str = "training.mixture_means";
const MIXTURE_VARIANCES: &str = "training.mixture_variances";
const SEEN: &str = "training.seen";
pub const CLASSIFIER_SEEN: &str = "classifier.seen";

/// The tensors, or none if version 1 can hold the model.
pub fn tensors(model: &Model) -> Option<Tensors> {
    let mut tensors = Tensors::default();
    let mut add = |name: &str, values: Vec<f64>, width: &[usize]| {
        let shape = [&[values.len() / width.iter().product::<usize>()], width].concat();
        tensors
            .0
            .extend((!values.is_empty()).then(|| (name.into(), TensorData::new(values, shape))));
    };
    let digests = |seen: &Seen| seen.digests().iter().map(|&digest| digest as f64).collect();
    if let Some(summary) = model.input().summary() {
        let line = |&ColumnSummary { mean, deviation, least, greatest, has_middle }| {
            [mean, deviation, least, greatest, has_middle.into()]
        };
        add(COLUMNS, summary.columns.iter().flat_map(line).collect(), &[5]);
    }
    if let Some(classifier) = model.classifier() {
        add(CLASSIFIER_SEEN, digests(&classifier.seen), &[]);
    }
    let mixture = model.provenance().and_then(|provenance| provenance.mixture.as_deref());
    if let Some(Mixture { counts, means, variances }) = mixture {
        let doubles = |values: &f32| f64::from(*values);
        add(MIXTURE_COUNTS, counts.iter().map(doubles).collect(), &[]);
        add(MIXTURE_MEANS, means.iter().map(doubles).collect(), &[means.ncols()]);
        add(MIXTURE_VARIANCES, variances.iter().flatten().map(doubles).collect(), &[means.ncols()]);
    }
    if let Some(Provenance { seen, activity, held_out, .. }) = model.provenance() {
        add(SEEN, digests(seen), &[]);
        add(ACTIVITY, activity.iter().flatten().map(|&share| share.into()).collect(), &[]);
        add(HELD_OUT, held_out.iter().map(|&row| row as f64).collect(), &[]);
    }
    let is_new = tensors.0.keys().any(|name| name != HELD_OUT)
        || model.input().layout().picks != Default::default();
    is_new.then_some(tensors)
}

pub fn summary(tensors: &Tensors, rows: usize, width: usize) -> Result<Summary, Fault> {
    let values: Vec<f64> = tensors.require(COLUMNS, &[width, 5])?.iter().collect();
    let column = |&[mean, deviation, least, greatest, middle]: &[f64; 5]| ColumnSummary {
        mean,
        deviation,
        least,
        greatest,
        has_middle: middle != 0.0,
    };
    let is_counted = (1..1 << 48).contains(&(rows as u64));
    is_counted
        .then(|| Summary { rows, columns: values.as_chunks().0.iter().map(column).collect() })
        .ok_or("it summarises no rows".into())
}

/// The record from the JSON document, with its lists filled in. The bottom layer has this shape.
pub fn provenance(
    mut record: Provenance,
    tensors: &Tensors,
    [inputs, units]: [usize; 2],
) -> Result<Provenance, Fault> {
    record.held_out.extend(list(tensors, HELD_OUT).map(|row| row as usize));
    record.seen = seen(tensors, SEEN).into();
    if tensors.0.contains_key(ACTIVITY) {
        record.activity = Some(tensors.require(ACTIVITY, &[units])?.iter().collect());
    }
    if tensors.0.contains_key(MIXTURE_COUNTS) {
        let counts = Array1::from_iter(list(tensors, MIXTURE_COUNTS).map(|count| count as f32));
        let shape = [counts.len(), inputs];
        let matrix = |name: &str| -> Result<Array2<f32>, Fault> {
            Ok(Array2::from_shape_vec(shape, tensors.require(name, &shape)?.iter().collect())?)
        };
        let variances =
            tensors.0.contains_key(MIXTURE_VARIANCES).then(|| matrix(MIXTURE_VARIANCES));
        let (means, variances) = (matrix(MIXTURE_MEANS)?, variances.transpose()?);
        record.mixture = Some(Mixture { counts, means, variances }.into());
    }
    Ok(record)
}

pub fn seen(tensors: &Tensors, name: &str) -> Seen {
    Seen::from_digests(list(tensors, name).map(|digest| digest as u64).collect())
}

fn list(tensors: &Tensors, name: &str) -> impl Iterator<Item = f64> {
    tensors.0.get(name).into_iter().flat_map(|data| data.iter::<f64>())
}
