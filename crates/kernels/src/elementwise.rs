//! Operations on each element of a tensor. They work in place when nothing else holds their input.

use burn::tensor::{Device, Tensor, activation};

use crate::{Stream, fast_path, fast_paths, matrix};

/// The logistic function of `input + bias`, with one bias for each column.
pub fn sigmoid(input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    check_columns(&input, &bias);
    fast_paths!((&input, &bias), sigmoid(input, bias));
    activation::sigmoid(input + bias.unsqueeze())
}

/// For each row, Σ ln(1 + exp(input + bias)).
pub fn softplus_sum(input: Tensor<2>, bias: Tensor<1>) -> Tensor<1> {
    check_columns(&input, &bias);
    fast_path!((&input, &bias), softplus_sum(input, bias));
    activation::softplus(input + bias.unsqueeze(), 1.0).sum_dim(1).squeeze_dim(1)
}

/// The entropy in nats of a coin with each probability.
pub fn entropy(probabilities: Tensor<2>) -> Tensor<2> {
    fast_path!(probabilities, entropy(probabilities));
    let term = |p: Tensor<2>| p.clone() * p.clamp_min(f32::MIN_POSITIVE).log();
    -(term(probabilities.clone()) + term(1.0 - probabilities))
}

/// 1 with each probability, else 0.
pub fn bernoulli(probabilities: Tensor<2>, stream: Stream) -> Tensor<2> {
    fast_paths!(probabilities, bernoulli(probabilities, stream));
    uniform(probabilities.dims(), stream, &probabilities.device()).lower(probabilities).float()
}

/// A normal number about each mean, with one standard deviation for each column.
pub fn normal(means: Tensor<2>, deviations: Tensor<1>, stream: Stream) -> Tensor<2> {
    check_columns(&means, &deviations);
    fast_paths!((&means, &deviations), normal(means, deviations, stream));
    let noise = tabulate(means.dims(), |element| stream.normal(element), &means.device());
    means + noise * deviations.unsqueeze()
}

/// The stream's first uniform numbers, in row order.
pub fn uniform(shape: [usize; 2], stream: Stream, device: &Device) -> Tensor<2> {
    #[cfg(feature = "wgpu")]
    if crate::gpu::takes(device) && !device.is_autodiff() {
        return crate::gpu::uniform(shape, stream, device);
    }
    tabulate(shape, |element| stream.uniform(element), device)
}

fn check_columns(matrix: &Tensor<2>, parameters: &Tensor<1>) {
    assert_eq!(matrix.dims()[1], parameters.dims()[0], "one parameter for each column");
}

fn tabulate(shape: [usize; 2], value: impl Fn(u32) -> f32, device: &Device) -> Tensor<2> {
    matrix((0..shape[0] * shape[1]).map(|element| value(element as u32)).collect(), shape, device)
}

/// `keep · target + scale · other`.
pub fn add_scaled<const D: usize>(
    target: Tensor<D>,
    keep: f32,
    other: Tensor<D>,
    scale: f32,
) -> Tensor<D> {
    assert_eq!(target.dims(), other.dims(), "both tensors have one shape");
    fast_paths!((&target, &other), add_scaled(target, keep, other, scale));
    let times =
        |tensor: Tensor<D>, factor: f32| if factor == 1.0 { tensor } else { tensor * factor };
    times(target, keep) + times(other, scale)
}

/// `share · input + (1 − share) · base`, with a share for each row, as a column, and a base for
/// each column.
pub fn blend(input: Tensor<2>, shares: Tensor<2>, base: Tensor<1>) -> Tensor<2> {
    check_columns(&input, &base);
    assert_eq!(shares.dims(), [input.dims()[0], 1], "a share for each row");
    fast_paths!((&(&input, &shares), &base), blend(input, shares, base));
    let base = base.unsqueeze::<2>();
    (input - base.clone()) * shares + base
}

/// The settings of one step of [`adam`].
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate.
    pub rate: f32,
    /// The decoupled weight decay.
    pub decay: f32,
    /// The number of this step, from 1.
    pub number: usize,
}

impl AdamStep {
    pub(crate) const MEMORY: [f32; 2] = [0.9, 0.999];
    pub(crate) const EPSILON: f32 = 1e-8;

    /// What each running moment is divided by, to undo its start at zero.
    pub(crate) fn corrections(self) -> [f32; 2] {
        Self::MEMORY.map(|memory| 1.0 - memory.powf(self.number as f32))
    }
}

/// One step of Adam down `gradient`. Takes and returns the parameter and its two running moments.
pub fn adam(state: [Tensor<1>; 3], gradient: Tensor<1>, step: AdamStep) -> [Tensor<1>; 3] {
    assert!(state.iter().all(|part| part.dims() == gradient.dims()), "a gradient for each value");
    fast_path!((&state[..], &gradient), adam(state, gradient, step));
    let [parameter, first, second] = state;
    let (memory, corrections) = (AdamStep::MEMORY, step.corrections());
    let first = add_scaled(first, memory[0], gradient.clone(), 1.0 - memory[0]);
    let second = add_scaled(second, memory[1], gradient.square(), 1.0 - memory[1]);
    let direction = first.clone() / ((second.clone() / corrections[1]).sqrt() + AdamStep::EPSILON);
    let keep = 1.0 - step.rate * step.decay;
    [add_scaled(parameter, keep, direction, -step.rate / corrections[0]), first, second]
}
