//! Turning rows into features.

use std::path::Path;

use harmonium_data::{Dataset, write_rows};
use harmonium_kernels::{on_worker, to_array, to_vec};
use linfa::traits::Transformer;
use ndarray::{Array2, ArrayBase, Data, Ix2};

use crate::{error::Result, limits::check_table, model::Model};

impl Model {
    /// The features of every row: the units' probabilities, the means of real units or, from a
    /// patch model, pooled responses.
    pub fn encode(&self, data: &Dataset) -> Result<Array2<f32>> {
        let features = self.features(data)?;
        let shape = [features.rows(), features.width()];
        check_table("the features", &shape)?;
        let mut values = Vec::with_capacity(shape[0] * shape[1]);
        on_worker(|| features.chunks().for_each(|chunk| values.extend(to_vec(chunk.inputs))));
        Ok(Array2::from_shape_vec(shape, values).expect("the chunks add up to the whole"))
    }

    /// Writes the features to a `.npy` or `.csv` file a chunk at a time, and returns their shape.
    pub fn encode_to(&self, data: &Dataset, path: impl AsRef<Path>) -> Result<[usize; 2]> {
        let (features, path) = (self.features(data)?, path.as_ref());
        let names: Vec<String> =
            (1..=features.width()).map(|feature| format!("feature_{feature}")).collect();
        on_worker(|| {
            write_rows(
                path,
                &names,
                data.ids(),
                data.rows(),
                features.chunks().map(|chunk| to_array(chunk.inputs)),
            )
        })?;
        Ok([features.rows(), features.width()])
    }
}

/// The features of rows in memory. It fails if they are not of the model's width, or not finite.
impl<D: Data<Elem: Copy + Into<f64>>> Transformer<&ArrayBase<D, Ix2>, Result<Array2<f32>>>
    for Model
{
    fn transform(&self, rows: &ArrayBase<D, Ix2>) -> Result<Array2<f32>> {
        let data = Dataset::from_array(rows.view())?;
        match self.input().layout().image.filter(|image| image.values() == data.width()) {
            Some(image) => self.encode(&data.with_image_shape(image)?),
            None => self.encode(&data),
        }
    }
}
