//! The rows of a profile, arranged so that sums by class are sums over ranges.

use std::{f64::consts::LN_2, ops::Range};

use burn::prelude::*;
use harmonium_kernels::{Mixture, Stream, gpu_buffer_bytes, matrix, to_array};
use ndarray::{Array2, s};

use super::ProfileError;
use crate::{Separation, ami::entropy_of};

/// Probabilities are held this far from 0 and 1, so that no row is ever ruled out.
const MARGIN: f32 = 1e-4;
/// The most rows from which hyperplanes are built and judged.
const SEPARATED_ROWS: usize = 4000;

pub struct Population {
    pub mixture: Mixture,
    /// The class, and the shuffled class, of each of the mixture's groups.
    pub group_classes: Vec<[usize; 2]>,
    /// Each class's share of the rows.
    pub priors: Vec<f64>,
    /// Each unit's mean probability in each class: `[units, classes]`.
    pub class_means: Array2<f64>,
    pub separation: Option<Separation>,
}

impl Population {
    pub fn new(
        chunks: impl IntoIterator<Item = Tensor<2>>,
        labels: &[usize],
        stream: Stream,
    ) -> Result<Self, ProfileError> {
        let rows = labels.len();
        let shuffled = stream.permutation(rows);
        let key = |row: usize| [labels[row], labels[shuffled[row]]];
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by_key(|&row| key(row));
        let classes = runs(&order, |row| labels[row]);
        if classes.len() < 2 {
            return Err(ProfileError::OneClass);
        }
        let mut places = vec![0; rows];
        order.iter().enumerate().for_each(|(place, &row)| places[row] = place);

        let (mut table, mut device, mut done) = (Array2::zeros([0, rows]), None, 0);
        for chunk in chunks {
            if device.replace(chunk.device()).is_none() {
                table = Array2::zeros([chunk.dims()[1], rows]);
            }
            let chunk = to_array(chunk);
            if let Some(((row, unit), &value)) =
                chunk.indexed_iter().find(|(_, p)| !(0.0..=1.0).contains(*p))
            {
                return Err(ProfileError::NotProbability {
                    row: done + row + 1,
                    unit: unit + 1,
                    value,
                });
            }
            for (mut target, source) in table.rows_mut().into_iter().zip(chunk.columns()) {
                for (&place, p) in places.iter().skip(done).zip(source) {
                    target[place] = p.clamp(MARGIN, 1.0 - MARGIN);
                }
            }
            done += chunk.nrows();
        }
        let Some(mut device) = device.filter(|_| done == rows) else {
            return Err(ProfileError::LabelCount { rows: done, labels: rows });
        };
        if gpu_buffer_bytes(&device).is_some_and(|bytes| table.len() * size_of::<f32>() > bytes) {
            device = harmonium_kernels::Backend::Flex.device().unwrap_or(device);
        }

        let class_means = Array2::from_shape_fn([table.nrows(), classes.len()], |(unit, class)| {
            table.slice(s![unit, classes[class].clone()]).iter().map(|&p| f64::from(p)).sum::<f64>()
                / classes[class].len() as f64
        });
        // Class numbers that no row has are skipped.
        let renumber =
            |label: usize| classes.partition_point(|class| labels[order[class.start]] < label);
        let judged = Vec::from_iter(shuffled.iter().copied().take(SEPARATED_ROWS));
        let codes = Array2::from_shape_fn([judged.len(), table.nrows()], |(row, unit)| {
            let chance = stream.named("codes").at(row).uniform(unit as u32);
            // The margin is not to make a certain unit fail.
            f32::from(
                chance.clamp(2.0 * MARGIN, 1.0 - 2.0 * MARGIN) < table[[unit, places[judged[row]]]],
            )
        });
        let truths = Vec::from_iter(judged.iter().map(|&row| renumber(labels[row])));
        let (groups, shape) = (runs(&order, key), table.dim().into());
        Ok(Self {
            group_classes: groups
                .iter()
                .map(|group| key(order[group.start]).map(renumber))
                .collect(),
            priors: classes.iter().map(|class| class.len() as f64 / rows as f64).collect(),
            class_means,
            separation: Separation::of(codes.view(), &truths, classes.len()),
            mixture: Mixture {
                probabilities: matrix(table.into_raw_vec_and_offset().0, shape, &device),
                groups,
                classes,
            },
        })
    }

    pub fn units(&self) -> usize {
        self.class_means.nrows()
    }

    pub fn label_bits(&self) -> f64 {
        entropy_of(self.priors.iter().copied()) / LN_2
    }
}

/// The ranges of `order` over which `key` stays the same.
fn runs<K: PartialEq>(order: &[usize], key: impl Fn(usize) -> K) -> Vec<Range<usize>> {
    let mut end = 0;
    let range = |run: &[usize]| {
        end += run.len();
        end - run.len()..end
    };
    order.chunk_by(|&a, &b| key(a) == key(b)).map(range).collect()
}
