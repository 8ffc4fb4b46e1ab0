//! Many Gibbs sweeps in one launch. A workgroup owns a chain, and keeps its states in shared
//! memory.

#![allow(unsafe_code, reason = "CubeCL's launchers are generated with it")]

use burn::tensor::{Int, Tensor, TensorData};
use burn_cubecl::{Cube, kernel::into_contiguous, tensor::CubeTensor};
use cubecl::prelude::*;

use super::{
    MOST_GROUPS, buffer,
    elementwise::{draw, logistic},
    empty, primitive, tensor, unfused,
};
use crate::{Route, Sweeper, to_vec};

/// The threads of a workgroup.
const THREADS: usize = 256;
/// The most units in both layers together, whose states take the 16 KB that every adapter shares.
const MOST_UNITS: usize = 4096;
/// Each chain reads the weights for itself. Past this many, in all, matrix products are the better
/// way, and take long enough that their launches no longer count.
const MOST_WEIGHTS: usize = 1 << 28;
/// About the most weights that a thread reads in one launch. A driver ends a launch that lasts too
/// long.
const READS_PER_LAUNCH: usize = 40_000;
/// The numbers that describe a step: the β before it, its own, and a key for each layer.
const STEP: usize = 6;

struct Machine {
    /// W and Wᵀ, each in row order, so that neighbouring threads read neighbouring addresses.
    weights: [Tensor<2>; 2],
    /// The visible units' biases, the hidden units', and then the bases of both.
    constants: Tensor<1>,
}

pub fn sweeper(
    weight: Tensor<2>,
    biases: [Tensor<1>; 2],
    bases: [Tensor<1>; 2],
    chains: usize,
) -> Option<Box<dyn Sweeper>> {
    let [visible, hidden] = weight.dims();
    if visible + hidden > MOST_UNITS || chains > MOST_GROUPS.min(MOST_WEIGHTS / (visible * hidden))
    {
        return None;
    }
    let weights = [weight.clone(), weight.t()].map(|each| tensor(into_contiguous(primitive(each))));
    Some(Box::new(Machine { weights, constants: Tensor::cat([biases, bases].concat(), 0) }))
}

/// The sum of a column of `weights`, over the rows whose unit is on.
#[cube]
fn field(
    weights: &[f32],
    states: &[f32],
    first: usize,
    rows: usize,
    columns: usize,
    column: usize,
) -> f32 {
    let mut sum = 0f32;
    for row in 0..rows {
        if states[first + row] != 0.0 {
            sum += weights[row * columns + column];
        }
    }
    sum
}

#[cube]
fn softplus(x: f32) -> f32 {
    select(x > 0.0, x, 0f32) + f32::ln(1f32 + f32::exp(-f32::abs(x)))
}

/// `start` holds hidden states, or visible ones if this launch `resumes` a walk. Each thread adds
/// its share of its chain's log-weight to its own place in `sums`.
#[cube(launch)]
fn kernel(
    upward: &[f32],
    downward: &[f32],
    constants: &[f32],
    table: &[u32],
    start: &[f32],
    end: &mut [f32],
    sums: &mut [f32],
    steps: u32,
    resumes: u32,
    #[comptime] visible: usize,
    #[comptime] hidden: usize,
) {
    let units = comptime!(visible + hidden);
    let mut states = Shared::<[f32]>::new_slice(units);
    let chain = CUBE_POS_X as usize;
    let thread = UNIT_POS_X as usize;
    if resumes != 0 {
        for unit in range_stepped(thread, visible, THREADS) {
            states[unit] = start[chain * visible + unit];
        }
    } else {
        for unit in range_stepped(thread, hidden, THREADS) {
            states[visible + unit] = start[chain * hidden + unit];
        }
    }
    sync_cube();

    let mut sum = 0f32;
    for step in 0..steps {
        let entry = step as usize * STEP;
        let before = f32::reinterpret(table[entry]);
        let beta = f32::reinterpret(table[entry + 1]);
        if step + resumes > 0 {
            for unit in range_stepped(thread, visible, THREADS) {
                sum += (before - beta) * states[unit] * constants[units + unit];
            }
            for unit in range_stepped(thread, hidden, THREADS) {
                let base = constants[units + visible + unit];
                let slope = field(upward, &states, 0, visible, hidden, unit) - base;
                let rest = base + constants[visible + unit];
                sum += softplus(slope * beta + rest) - softplus(slope * before + rest);
                let chance =
                    draw((chain * hidden + unit) as u32, table[entry + 4], table[entry + 5]);
                states[visible + unit] = f32::cast_from(chance < logistic(slope * beta + rest));
            }
        }
        sync_cube();
        for unit in range_stepped(thread, visible, THREADS) {
            let base = constants[units + unit];
            let slope = field(downward, &states, visible, hidden, visible, unit) - base;
            let chance = draw((chain * visible + unit) as u32, table[entry + 2], table[entry + 3]);
            states[unit] = f32::cast_from(chance < logistic(slope * beta + base + constants[unit]));
        }
        sync_cube();
    }

    for unit in range_stepped(thread, visible, THREADS) {
        end[chain * visible + unit] = states[unit];
    }
    let place = chain * THREADS + thread;
    sums[place] = select(resumes != 0, sums[place], 0f32) + sum;
}

impl Sweeper for Machine {
    fn weight(&self) -> Tensor<2> {
        self.weights[0].clone()
    }

    fn walk(&self, start: Tensor<2>, route: Route<'_>, weighs: bool) -> (Tensor<2>, Vec<f64>) {
        let ([chains, width], [visible, hidden]) = (start.dims(), self.weights[0].dims());
        assert_eq!(width, hidden, "a column for each unit");
        let reads = hidden.div_ceil(THREADS) * visible + visible.div_ceil(THREADS) * hidden;
        let at_once = (READS_PER_LAUNCH / (reads + 50)).max(1);
        let entry = |step: usize| {
            let betas = [step.saturating_sub(1), step].map(|step| (route.beta)(step).to_bits());
            let [down, up] = ["v", "h"].map(|layer| route.stream.at(step).named(layer).key());
            [betas, down, up].into_iter().flatten().map(u32::cast_signed)
        };

        let sums = empty(&primitive(start.clone()), [chains, THREADS]);
        let end = (0..route.steps).step_by(at_once).fold(start, |start, first| {
            let steps = first..route.steps.min(first + at_once);
            let table =
                TensorData::new(steps.clone().flat_map(entry).collect(), [steps.len() * STEP]);
            let table = Tensor::<1, Int>::from_data(table, &start.device());
            let table: CubeTensor =
                unfused(table.try_into_primitive::<Cube>().expect("it is on the same device"));
            let end = empty(&sums, [chains, visible]);
            kernel::launch(
                &end.client,
                CubeCount::Static(chains as u32, 1, 1),
                CubeDim::new_1d(THREADS as u32),
                buffer(self.weights[0].clone()),
                buffer(self.weights[1].clone()),
                buffer(self.constants.clone()),
                table.into_buffer_arg(),
                buffer(start),
                end.clone().into_buffer_arg(),
                sums.clone().into_buffer_arg(),
                steps.len() as u32,
                u32::from(first > 0),
                visible,
                hidden,
            );
            tensor(end)
        });
        let sums = if weighs { to_vec(tensor::<2>(sums).sum_dim(1)) } else { vec![0.0; chains] };
        (end, sums.into_iter().map(f64::from).collect())
    }
}
