//! Moving numbers between ordinary memory and tensors.

use burn::tensor::{Device, Int, Tensor, TensorData};
use ndarray::Array2;

use crate::fast_path;

/// A matrix from its values in row order. On the CPU they are not copied.
pub fn matrix(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A vector from its values.
pub fn vector(values: Vec<f32>, device: &Device) -> Tensor<1> {
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor's values in row order.
pub fn to_vec<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().try_into_vec_as().expect("a float tensor converts to f32")
}

/// A matrix as an array.
pub fn to_array(tensor: Tensor<2>) -> Array2<f32> {
    Array2::from_shape_vec(tensor.dims(), to_vec(tensor)).expect("a tensor's values fill its shape")
}

/// The given rows of a matrix, in the given order.
pub fn select_rows(tensor: Tensor<2>, rows: &[usize]) -> Tensor<2> {
    let count = tensor.dims()[0];
    assert!(rows.iter().all(|&row| row < count), "each row is in the matrix");
    fast_path!(tensor, select_rows(tensor, rows));
    let rows = indices(rows.iter().copied(), &tensor.device());
    tensor.select(0, rows)
}

pub(crate) fn indices(values: impl Iterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let values: Vec<i32> = values.map(|index| index as i32).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}
