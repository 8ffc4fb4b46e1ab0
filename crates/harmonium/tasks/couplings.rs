//! Which pairs of columns a model ties together directly.

use std::path::Path;

use harmonium_data::{Dataset, write_atomically};
use harmonium_kernels::on_worker;
use harmonium_models::coupling_scores;
use serde::Serialize;

use crate::{
    error::Result,
    limits::check_table,
    model::Model,
    statistics::{completed, fixed_sample},
};

/// The rows over which the hidden units' variances are averaged.
const ROWS: usize = 2000;

/// A pair of columns, counted from 1 among those of the model, with `i` below `j`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coupling {
    /// The first column.
    pub i: usize,
    /// The second.
    pub j: usize,
    /// The strength of their coupling, less what is usual for the two. Only its rank means much.
    pub score: f64,
}

/// Every pair of columns, from the most strongly coupled down.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Couplings {
    /// The pairs.
    pub pairs: Vec<Coupling>,
}

impl Couplings {
    /// Writes a table with the columns `i`, `j` and `score`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write_atomically(path.as_ref(), |file| {
            writeln!(file, "i,j,score")?;
            self.pairs.iter().try_for_each(|Coupling { i, j, score }| {
                writeln!(file, "{i},{j},{}", *score as f32)
            })
        })?)
    }
}

impl Model {
    /// Ranks the pairs of columns by how strongly the bottom layer, which must be an RBM, ties them
    /// together in rows like these. In a protein, strongly coupled columns often touch.
    pub fn couplings(&self, data: &Dataset) -> Result<Couplings> {
        let (rbm, layer) = (self.bottom_rbm("rank couplings")?, &*self.stack().stages()[0].layer);
        let width = self.input().layout().width;
        check_table("the pairs of columns", &[width, width, 8])?;
        let columns = match self.input().coding() {
            Some(coding) => {
                Vec::from_iter(coding.places().iter().map(|place| place.all().collect()))
            }
            None => Vec::from_iter((0..width).map(|column| vec![column])),
        };
        let rows = fixed_sample(&self.rows(data)?, ROWS.min((1 << 24) / layer.inputs()).max(100));
        let scores = on_worker(|| {
            let variances = rbm.hidden_variances(completed(layer, &rows).all().inputs).mean_dim(0);
            coupling_scores(rbm.balanced_weights(), variances.squeeze_dim(0), &columns)
        });
        let pairs = scores.indexed_iter().filter(|((i, j), _)| i < j);
        let mut pairs =
            Vec::from_iter(pairs.map(|((i, j), &score)| Coupling { i: i + 1, j: j + 1, score }));
        pairs.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(Couplings { pairs })
    }
}
