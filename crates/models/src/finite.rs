//! Keeping Z finite where both layers have real units without bounds.
//!
//! Far from the origin the energy is a quadratic form. With S for the hidden units' standard
//! deviations there, and W for the weights of the real visible ones, it rises in every direction if
//! the largest singular value of WS is below 1.

use harmonium_kernels::{product, to_array};
use ndarray::{Array2, s};

use crate::{HiddenUnits, Rbm, Units};

/// The square of that value stays this far below 1, which single precision can still tell.
const MARGIN: f64 = 2e-5;

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// Whether the model is certain to be a distribution.
    pub(crate) fn is_normalisable(&self) -> bool {
        let Some(variances) = self.hidden.tail_variances() else { return true };
        let reals = self.visible.states().real_columns();
        if reals.is_empty() {
            return true;
        }
        let scaled =
            self.weight.val().narrow(0, reals.start, reals.len()) * variances.sqrt().unsqueeze();
        let wide = if reals.len() <= scaled.dims()[1] { scaled } else { scaled.t() };
        let gram = to_array(product(wide.clone(), wide.t())).mapv(f64::from);
        is_positive_definite(Array2::eye(gram.nrows()) * (1.0 - MARGIN) - gram)
    }

    /// The model with its weights shrunk, if that is needed to make it one.
    pub(crate) fn normalisable(mut self) -> Self {
        for share in (0..20).map(|tries| (1e-3 * 2f32.powi(tries)).min(0.5)) {
            if self.is_normalisable() {
                break;
            }
            self.weight = self.weight.map(|weight| weight * (1.0 - share));
        }
        self
    }
}

/// Whether Cholesky's method finds a root of a symmetric matrix.
fn is_positive_definite(mut matrix: Array2<f64>) -> bool {
    for row in 0..matrix.nrows() {
        for column in 0..=row {
            let known = matrix.slice(s![row, ..column]).dot(&matrix.slice(s![column, ..column]));
            let rest = matrix[[row, column]] - known;
            matrix[[row, column]] =
                if column < row { rest / matrix[[column, column]] } else { rest.sqrt() };
        }
        if !matrix[[row, row]].is_normal() {
            return false;
        }
    }
    true
}
