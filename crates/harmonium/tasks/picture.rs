//! Rows as a grid of images.

use harmonium_data::{ImageShape, Scale};
use harmonium_kernels::Stream;
use harmonium_render::Tiles;
use ndarray::Array2;

use crate::model::Input;

/// A grid of the bottom layer's states, with so many in each line, if they are images.
pub fn picture(input: &Input, states: &Array2<f32>, across: usize) -> Option<Tiles> {
    let coded = input.picture_shape().and(input.coding());
    let decoded = coded
        .map(|_| input.scaling().apply_to(input.undo([states.view(); 2], Stream::new(0)).view()));
    picture_of_values(input, decoded.as_ref().unwrap_or(states), across)
}

/// The same for scaled values, one for each pixel.
pub fn picture_of_values(input: &Input, states: &Array2<f32>, across: usize) -> Option<Tiles> {
    let shape = input.picture_shape()?;
    let extent =
        states.fold([0.0f32, 1.0], |[least, greatest], &x| [least.min(x), greatest.max(x)]);
    let range = if input.scaling().rule == Scale::Unit { [0.0, 1.0] } else { extent };
    let images = states.rows().into_iter().map(|row| row.to_vec()).collect();
    Some(Tiles {
        range: input.patches().is_none().then_some(range),
        ..tiles(images, shape, across)
    })
}

pub fn tiles(images: Vec<Vec<f32>>, shape: ImageShape, across: usize) -> Tiles {
    Tiles { images, shape: [shape.height, shape.width, shape.channels], across, range: None }
}
