//! Cutting and whitening the patches that a model of images learns from.

use harmonium_classify::Whitening;
use harmonium_data::Dataset;
use harmonium_kernels::Stream;
use harmonium_models::Examples;

use crate::{
    error::Result,
    model::{Input, PatchConfig, Patches},
    statistics::MEASURED_ROWS,
};

/// The input with its whitening, and whitened patches of the training and the held-out images.
pub fn patch_examples(
    input: Input,
    (config, count): (PatchConfig, usize),
    saved: Option<Whitening>,
    [training, held_out]: &[Dataset; 2],
    stream: Stream,
) -> Result<(Input, Examples, Option<Examples>)> {
    let patches = config.sample(training, input.scaling(), count, stream.at(0), input.device())?;
    let whitening = saved.map_or_else(|| Whitening::fit(patches.clone()), Ok)?;
    let training = Examples::new(whitening.apply(patches));
    let input = input.with_patches(Patches { config, whitening });
    let held_out = match held_out.rows() {
        0 => None,
        _ => input.whitened_patches(held_out, MEASURED_ROWS, stream.at(1))?.map(Examples::new),
    };
    Ok((input, training, held_out))
}
