//! Shares as horizontal bars, side by side.

use maud::{Markup, html};

/// For each of some names, a share from 0 to 1 in each of up to two series.
#[derive(Clone, Debug)]
pub struct Bars {
    /// The names of the series.
    pub series: Vec<String>,
    /// Each name, and its shares.
    pub rows: Vec<(String, Vec<f64>)>,
}

impl Bars {
    pub(crate) fn markup(&self) -> Markup {
        let largest = self.rows.iter().flat_map(|(_, shares)| shares).fold(1e-9, |a, &b| b.max(a));
        html! {
            table.bars {
                tr {
                    th {}
                    th {}
                    @for (place, name) in self.series.iter().enumerate() {
                        th class={ "series" (place) } { (name) }
                    }
                }
                @for (name, shares) in &self.rows {
                    tr {
                        th { (name) }
                        td {
                            @for (place, share) in shares.iter().enumerate() {
                                div class={ "series" (place) }
                                    style=(format!("width:{:.1}%", 100.0 * share / largest)) {}
                            }
                        }
                        @for share in shares { td { (format!("{:.1}%", 100.0 * share)) } }
                    }
                }
            }
        }
    }
}
