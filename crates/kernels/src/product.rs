//! Matrix products.

use burn::tensor::Tensor;

use crate::{Stop, add_scaled, fast_path, fast_paths};

/// `left · right`. Either may be a transposed view, and zeros in `left` save time on the CPU.
pub fn product(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    assert_eq!(left.dims()[1], right.dims()[0], "the shapes of a product agree");
    Stop::check();
    fast_paths!((&left, &right), product(left, right));
    left.matmul(right)
}

/// The same without handing large shapes to Burn on a GPU, so that benchmarks can compare the two.
pub fn own_product(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    assert_eq!(left.dims()[1], right.dims()[0], "the shapes of a product agree");
    #[cfg(feature = "wgpu")]
    if crate::operands::Operands::all(&(&left, &right), crate::gpu::takes) {
        return crate::gpu::own_product(left, right);
    }
    product(left, right)
}

/// One term of [`add_products`]: `scale · left · right`.
#[derive(Clone, Debug)]
pub struct Term {
    /// The factor on the product.
    pub scale: f32,
    /// Shape `[rows, depth]`.
    pub left: Tensor<2>,
    /// Shape `[depth, columns]`.
    pub right: Tensor<2>,
}

#[cfg(any(feature = "flex", feature = "wgpu"))]
impl crate::operands::Operands for Term {
    fn all(&self, accepts: fn(&burn::tensor::Device) -> bool) -> bool {
        (&self.left, &self.right).all(accepts)
    }
}

/// `keep · target + Σ terms`: a whole weight update in one pass, and in place if nothing else
/// holds `target`.
pub fn add_products(target: Tensor<2>, keep: f32, terms: Vec<Term>) -> Tensor<2> {
    for Term { left, right, .. } in &terms {
        let ([rows, depth], [inner, columns]) = (left.dims(), right.dims());
        assert_eq!(
            ([rows, columns], depth),
            (target.dims(), inner),
            "the shapes of a product agree"
        );
    }
    fast_paths!((&target, &terms[..]), add_products(target, keep, terms));
    let kept = if keep == 1.0 { target } else { target * keep };
    terms.into_iter().fold(kept, |sum, term| sum + term.left.matmul(term.right * term.scale))
}

/// The sum of a matrix's rows.
pub fn column_sums(matrix: Tensor<2>) -> Tensor<1> {
    fast_path!(matrix, column_sums(matrix));
    matrix.sum_dim(0).squeeze_dim(0)
}

/// The mean row of `first` less the mean row of `second`.
pub fn mean_difference(first: Tensor<2>, second: Tensor<2>) -> Tensor<1> {
    assert_eq!(first.dims()[1], second.dims()[1], "both matrices have one width");
    #[cfg(feature = "wgpu")]
    if crate::operands::Operands::all(&(&first, &second), crate::gpu::takes) {
        return crate::gpu::mean_difference(first, second);
    }
    let shares = [&first, &second].map(|matrix| 1.0 / matrix.dims()[0] as f32);
    add_scaled(column_sums(first), shares[0], column_sums(second), -shares[1])
}
