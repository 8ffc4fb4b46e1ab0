//! Tiny models of every unit type, against sums over all their states.

mod continuous;
mod distribution;
mod equilibrium;
mod likelihood;
mod mixed;
mod reference;
mod spin;
mod training;

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, uniform, vector};
use harmonium_models::*;

use self::reference::HIDDEN;

fn random(length: usize, seed: u64, device: &Device) -> Tensor<1> {
    uniform([1, length], Stream::new(seed), device).squeeze_dim::<1>(0) * 2.0 - 1.0
}

fn model<V: Units, H: BinaryUnits>(visible: V, deviation: f32, device: &Device) -> Rbm<V, H> {
    let hidden =
        H::from_moments(&Moments::constant(HIDDEN, 0.4, device)).shifted(random(HIDDEN, 1, device));
    let shift = random(visible.states().columns(), 2, device);
    Rbm::new(visible.shifted(shift), hidden, deviation, Stream::new(3))
}

fn units<V: Units>(count: usize, device: &Device) -> V {
    V::from_moments(&Moments::constant(count, 0.3, device))
}

fn gaussian(device: &Device) -> Gaussian {
    Gaussian {
        log_sigma: Param::from_tensor(vector(vec![-0.4, 0.1], device)),
        learns_sigma: true,
        ..units(2, device)
    }
}

/// Runs a generic check on each type of unit and each backend.
macro_rules! for_every_model {
    ($check:ident) => {
        for device in harmonium_kernels::every_device().unwrap() {
            $check(
                $crate::model::<Bernoulli, Bernoulli>($crate::units(4, &device), 1.5, &device),
                &device,
            );
            $check(
                $crate::model::<Gaussian, Bernoulli>($crate::gaussian(&device), 0.9, &device),
                &device,
            );
            $check(
                $crate::model::<Categorical, Bernoulli>($crate::units(4, &device), 1.0, &device),
                &device,
            );
            $check(
                $crate::model::<$crate::spin::Spin, $crate::spin::Spin>(
                    $crate::units(4, &device),
                    0.5,
                    &device,
                ),
                &device,
            );
        }
    };
}
use for_every_model;
