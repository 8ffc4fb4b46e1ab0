//! Limited-memory BFGS (Nocedal and Wright, Numerical Optimization, section 7.2).

use std::collections::VecDeque;

/// The steps from which the curvature is estimated.
const MEMORY: usize = 20;
/// The search ends once ten steps together have gained less than this.
const TOLERANCE: f64 = 2e-4;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// a + factor · b.
fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// Goes downhill from `point`, for at most so many steps. `function` gives a value and its
/// gradient, and `shape` multiplies by a positive definite guess at the inverse of the curvature.
pub fn minimise(
    function: impl Fn(&[f64]) -> (f64, Vec<f64>),
    shape: impl Fn(&[f64]) -> Vec<f64>,
    mut point: Vec<f64>,
    steps: usize,
) -> Vec<f64> {
    let (first, mut gradient) = function(&point);
    let (mut values, mut scale) = (vec![first], 1.0);
    // Each step that was taken, with the change in the gradient.
    let mut memory: VecDeque<[Vec<f64>; 2]> = VecDeque::new();
    for done in 0..steps {
        let (mut uphill, mut shares) = (gradient.clone(), Vec::new());
        for [step, change] in memory.iter().rev() {
            let share = dot(step, &uphill) / dot(step, change);
            uphill = plus(&uphill, -share, change);
            shares.push(share);
        }
        uphill = shape(&uphill).into_iter().map(|value| value * scale).collect();
        for ([step, change], share) in memory.iter().zip(shares.into_iter().rev()) {
            uphill = plus(&uphill, share - dot(change, &uphill) / dot(step, change), step);
        }

        let slope = dot(&uphill, &gradient);
        let found = (0..12).map(|tries| 0.3f64.powi(tries)).find_map(|length| {
            let next = plus(&point, -length, &uphill);
            let (value, gradient) = function(&next);
            let is_lower = value.is_finite() && value < values[done] - 1e-4 * length * slope;
            is_lower.then_some((next, value, gradient))
        });
        let Some((next, value, next_gradient)) = found else { break };
        let (step, change) = (plus(&next, -1.0, &point), plus(&next_gradient, -1.0, &gradient));
        if dot(&step, &change) > 0.0 {
            scale = dot(&step, &change) / dot(&change, &shape(&change));
            memory.push_back([step, change]);
            memory.drain(..memory.len().saturating_sub(MEMORY));
        } else {
            // The function curves downwards here, as it does where training starts.
            scale *= 2.0;
        }
        (point, gradient) = (next, next_gradient);
        values.push(value);
        if done >= 30 && values[done - 9] - value < TOLERANCE {
            break;
        }
    }
    point
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_floor_of_rosenbrocks_valley_is_followed_to_its_end() {
        let valley = |p: &[f64]| {
            let (off, along) = (p[1] - p[0] * p[0], 1.0 - p[0]);
            let gradient = vec![-400.0 * off * p[0] - 2.0 * along, 200.0 * off];
            (100.0 * off * off + along * along, gradient)
        };
        let end = super::minimise(valley, <[f64]>::to_vec, vec![-1.2, 1.0], 200);
        assert!(end.iter().all(|value| (value - 1.0).abs() < 1e-2), "{end:?}");
    }
}
