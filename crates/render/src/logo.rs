//! Sequence logos: at each column, letters as tall as their weights.

use maud::{Markup, html};

const COLUMN_WIDTH: f64 = 14.0;
/// The height of the largest stack of letters.
const STACK_HEIGHT: f64 = 60.0;
/// The height of a capital, for a font size of 1.
const CAPITAL: f64 = 0.72;

/// Weights of letters, by column. Positive ones are stacked upwards, and negative ones downwards.
#[derive(Clone, Debug)]
pub struct Logo {
    /// Each letter, and its colour.
    pub letters: Vec<(char, &'static str)>,
    /// For each column, a weight for each letter.
    pub columns: Vec<Vec<f64>>,
}

impl Logo {
    pub(crate) fn markup(&self) -> Markup {
        let stack = |sign: f64| {
            let heights =
                self.columns.iter().map(|all| all.iter().map(|w| (sign * w).max(0.0)).sum());
            heights.fold(1e-9, f64::max)
        };
        let unit = STACK_HEIGHT / stack(1.0).max(stack(-1.0));
        let (top, bottom) = (stack(1.0) * unit + 2.0, stack(-1.0) * unit + 16.0);
        let width = COLUMN_WIDTH * (self.columns.len() + 1) as f64;
        html! {
            svg.logo viewBox=(format!("0 {:.0} {width} {:.0}", -top, top + bottom))
                style=(format!("width:{width}px")) role="img" {
                @for (column, weights) in self.columns.iter().enumerate() {
                    @for (letter, foot, height) in stacked(weights, unit) {
                        @let (name, colour) = self.letters[letter];
                        text fill=(colour) transform=(format!(
                            "matrix(1.7 0 0 {:.2} {} {foot:.1})",
                            height / CAPITAL / 10.0,
                            COLUMN_WIDTH * (column as f64 + 0.5)
                        )) { (if name == '-' { '\u{25ae}' } else { name }) }
                    }
                    @if column % 5 == 4 {
                        text.tick x=(COLUMN_WIDTH * (column as f64 + 0.5)) y=(format!("{:.0}", bottom - 3.0)) { (column + 1) }
                    }
                }
                line x2=(width - COLUMN_WIDTH) stroke="#888" {}
            }
        }
    }
}

/// Each letter that is tall enough to see, with the place of its foot and its height. The tallest
/// are outermost.
fn stacked(weights: &[f64], unit: f64) -> Vec<(usize, f64, f64)> {
    let mut order = Vec::from_iter(0..weights.len());
    order.sort_by(|&a, &b| weights[a].abs().total_cmp(&weights[b].abs()));
    let (mut above, mut below) = (0.0, 0.0);
    let place = |letter: usize| {
        let height = weights[letter].abs() * unit;
        let foot = if weights[letter] > 0.0 {
            above -= height;
            above + height
        } else {
            below += height;
            below
        };
        (letter, foot, height)
    };
    order.into_iter().map(place).filter(|&(_, _, height)| height >= 1.5).collect()
}
