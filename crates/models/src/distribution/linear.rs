//! The core of a model whose hidden units are real, and so cannot be enumerated.
//!
//! Each of its hidden units is Gaussian, and follows one principal component of the real columns.
//! That is probabilistic PCA (Tipping and Bishop 1999), which has a closed form. All other columns
//! are independent, so without real columns the core has no weights at all.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{
    Stream, column_sums, matrix, normal, product, select_rows, to_vec, vector,
};

use super::core::Problem;
use crate::{
    Components, Encoder, HiddenUnits, ModelError, Rbm, States, Units, tensors::update_parameters,
    units::dot_rows,
};

/// The times that blanks are drawn.
const ROUNDS: usize = 15;
/// The most that a hidden unit may vary beyond its own noise, which keeps Z clear of infinity.
const MOST_VARIANCE: f32 = 2000.0;

impl<V: Units, H: HiddenUnits> Problem<'_, V, H> {
    /// The core with the layers of `blank`, which has no weights.
    pub fn fit_linear(&self, blank: &Rbm<V, H>) -> Rbm<V, H> {
        let rounds = if self.has_blanks && !linked_columns(blank).is_empty() { ROUNDS } else { 1 };
        (0..rounds).fold(blank.clone(), |core, round| fitted(blank, (self.rows)(&core, round)))
    }
}

/// The real columns that always have a value, if the hidden units can be Gaussian.
fn linked_columns<V: Units, H: HiddenUnits>(rbm: &Rbm<V, H>) -> Vec<usize> {
    match rbm.visible.states() {
        _ if rbm.hidden.linear_above().is_none() => Vec::new(),
        States::Mixed { sites, .. } => {
            sites.reals().filter(|real| real.1.is_none()).map(|real| real.0).collect()
        }
        states => states.real_columns().collect(),
    }
}

fn fitted<V: Units, H: HiddenUnits>(blank: &Rbm<V, H>, rows: Tensor<2>) -> Rbm<V, H> {
    let (shape @ [width, units], device) = (blank.weight.dims(), blank.device());
    let (linked, mut weights, mut visible) =
        (linked_columns(blank), vec![0.0; width * units], blank.visible.clone());
    // The variance of each column's statistic that is left to noise.
    let mut noises = vec![1.0; width];
    if let States::Mixed { sites, deviations } = visible.states() {
        let deviations = to_vec(deviations);
        sites
            .reals()
            .filter(|real| real.1.is_some())
            .for_each(|(at, _)| noises[at] = deviations[at].powi(-2));
    }
    let learns_sigma = visible.learns_sigma_mut().is_some_and(|learns| *learns);
    if !linked.is_empty() {
        let columns = select_rows(visible.statistic(rows.clone()).t(), &linked).t();
        let Components { directions, variances, .. } = Components::of(columns.clone(), units);
        let left = columns.var_bias(0).sum().into_scalar::<f32>() - variances.iter().sum::<f32>();
        let others = linked.len() - variances.len();
        let noise = if learns_sigma && others > 0 { (left / others as f32).max(1.0) } else { 1.0 };
        linked.iter().for_each(|&column| noises[column] = noise);
        for (unit, (direction, variance)) in
            to_vec(directions).chunks(linked.len()).zip(variances).enumerate()
        {
            let length = (1.0 - (variance / noise).clamp(1.0, MOST_VARIANCE).recip()).sqrt();
            linked
                .iter()
                .zip(direction)
                .for_each(|(at, share)| weights[at * units + unit] = length * share);
        }
    }
    if learns_sigma {
        let rises = vector(noises, &device).log() / 2.0;
        visible = update_parameters(
            visible,
            |place, old| if place == 1 { old + rises.clone() } else { old },
        );
    }

    // Half a row keeps a level that these rows lack from being impossible.
    let (count, weight) = (rows.dims()[0] as f32, matrix(weights, shape, &device));
    let reals = visible.states().real_columns();
    let least = (0..width).map(|at| if reals.contains(&at) { f32::MIN } else { 0.5 / count });
    let mean = match visible.states() {
        States::Mixed { .. } => {
            (column_sums(rows) / count).max_pair(vector(least.collect(), &device))
        }
        _ => column_sums(rows) / count,
    };
    let core =
        Rbm { weight: Param::from_tensor(weight.clone()), visible, hidden: blank.hidden.clone() };
    let [centre, _] = core.hidden_normals();
    let upward = core.hidden_input(mean.clone().unsqueeze()).squeeze_dim::<1>(0);
    let downward = core.visible.input_for_mean(mean) - dot_rows(weight, centre.clone());
    Rbm {
        visible: core.visible.shifted(downward),
        hidden: core.hidden.shifted(centre - upward),
        ..core
    }
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// The mean and the standard deviation of each hidden unit of a linear core that has weights.
    fn hidden_normals(&self) -> [Tensor<1>; 2] {
        let lengths = column_sums(self.weight.val().square());
        let deviations = (1f32 - lengths.clone()).sqrt().recip();
        let offset = self.hidden.linear_above().unwrap_or(0.0);
        [lengths.sign() * deviations.clone() * offset, deviations]
    }

    /// Exact samples of a core of either type, and its ln Z.
    pub(super) fn sample_core(
        &self,
        count: usize,
        stream: Stream,
    ) -> Result<(Tensor<2>, f64), ModelError> {
        if H::LEVELS.is_some() {
            return self.sample_exactly(count, stream);
        }
        let [centre, deviations] = self.hidden_normals();
        let centre = centre.unsqueeze::<2>();
        let hidden = normal(centre.clone().repeat_dim(0, count), deviations.clone(), stream);

        // The density at the mean row is that given the mean hidden state, over the deviations.
        let input = self.visible_input(centre);
        let statistic = self.visible.statistic(self.visible.mean(input.clone()));
        let terms = [
            self.hidden.log_normalizer(product(statistic.clone(), self.weight.val())),
            -(statistic * input.clone()).sum(),
            self.visible.log_normalizer(input),
            deviations.log().sum(),
        ];
        Ok((
            self.sample_visible(hidden, stream),
            terms.map(Tensor::into_scalar::<f64>).iter().sum(),
        ))
    }

    /// Whether this core is still one when some of its columns are held fixed.
    pub(crate) fn can_be_conditioned(&self) -> bool {
        H::LEVELS.is_some() || linked_columns(self).is_empty()
    }

    /// A linear core with random weights added. Those of its real columns are as small as keeps Z
    /// finite.
    pub(super) fn perturbed_linear(&self, scale: f32, rows: Tensor<2>, stream: Stream) -> Self {
        let (reals, lengths) =
            (self.visible.states().real_columns(), to_vec(column_sums(self.weight.val().abs())));
        let perturbed = |share: f32| {
            let size = |(row, unit): (usize, usize)| match reals.contains(&row) {
                true => scale * share * f32::from(lengths[unit] == 0.0),
                false => scale,
            };
            let sizes = ndarray::Array2::from_shape_fn([self.inputs(), self.units()], size);
            self.perturbed(
                matrix(sizes.into_iter().collect(), self.weight.dims(), &self.device()),
                rows.clone(),
                stream,
            )
        };
        let found = [0.1, 0.01, 0.001].into_iter().map(perturbed).find(Self::is_normalisable);
        found.unwrap_or_else(|| perturbed(0.0))
    }
}
