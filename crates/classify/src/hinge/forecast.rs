//! A rough solution of the hinge-loss SVM, which tells which rows the exact one will need.
//!
//! The method is coordinate descent on the dual (Hsieh and others 2008). A visit to a row costs one
//! dot product, so the time grows only as fast as the number of rows.

use harmonium_kernels::Stream;
use ndarray::Array1;

use super::Pair;

/// How far, in units of the margin, a row may be from where its multiplier says that it is.
const TOLERANCE: f32 = 0.03;

pub struct Forecast {
    /// Each row's margin: its distance on its own side of the plane, where 1 is far enough.
    pub margins: Vec<f64>,
    /// How often a multiplier moved, or `None` if the visits ran out first.
    pub moves: Option<usize>,
}

/// Visits at most so many rows.
pub fn forecast(pair: &Pair<'_>, most_visits: usize) -> Forecast {
    let Pair { examples, bounds } = pair;
    let lengths = Vec::from_iter(examples.iter().map(|(row, _)| row.dot(row)));
    // The bias is the multiplier of the constraint that the two sides pull equally hard. Their
    // imbalance moves it at once, and for good after each pass, as in an augmented Lagrangian.
    let stiffness = 0.1 + 0.1 * lengths.iter().sum::<f32>() / lengths.len() as f32;
    let (mut weights, mut bias, mut imbalance) = (Array1::<f32>::zeros(pair.width()), 0.0, 0.0);
    let mut multipliers = vec![0.0f32; examples.len()];

    let (mut active, mut slack) = (Vec::from_iter(0..examples.len()), f32::INFINITY);
    let (mut visits, mut moves) = (0, 0);
    while visits < most_visits {
        let order = Stream::new(0).at(visits).permutation(active.len());
        active = order.into_iter().map(|place| active[place]).collect();
        visits += active.len().max(1);
        let (is_whole, mut worst) = (active.len() == examples.len(), 0.0f32);
        active.retain(|&index| {
            let (row, positive) = examples[index];
            let (sign, bound) = if positive { (1.0, bounds[0]) } else { (-1.0, bounds[1]) };
            let shortfall = 1.0 - sign * (row.dot(&weights) + bias + stiffness * imbalance);
            let old = multipliers[index];
            let new = (old + shortfall / (lengths[index] + stiffness)).clamp(0.0, bound as f32);
            if new == old {
                // A row that rests well away from the margin is left out until the last pass.
                return shortfall.abs() <= slack;
            }
            weights.scaled_add(sign * (new - old), &row);
            imbalance += sign * (new - old);
            (multipliers[index], worst, moves) = (new, worst.max(shortfall.abs()), moves + 1);
            true
        });
        bias += stiffness * imbalance;
        slack = worst.max((stiffness * imbalance).abs());
        if slack < TOLERANCE {
            if is_whole {
                break;
            }
            (active, slack) = (Vec::from_iter(0..examples.len()), 3.0 * TOLERANCE);
        }
    }
    Forecast {
        margins: pair.margins(&weights, bias.into()),
        moves: (visits < most_visits).then_some(moves),
    }
}
