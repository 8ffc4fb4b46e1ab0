//! Tables, for a page or a terminal.

use maud::{Markup, html};

/// A number with so many decimals, and without a minus sign if it rounds to zero.
pub fn decimals(value: f64, digits: usize) -> String {
    let text = format!("{value:.digits$}");
    if text.parse() == Ok(0.0) { text.replace('-', "") } else { text }
}

/// Rows of text, whose first cell names the row.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The heading of each column.
    pub header: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
    /// For a heat map, a value from −1 to 1 for each cell after a row's first.
    pub shades: Vec<Vec<f64>>,
}

impl Table {
    /// A table without shading.
    pub fn new(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().collect(),
            shades: Vec::new(),
        }
    }

    pub(crate) fn markup(&self) -> Markup {
        let style = |row: usize, column: usize| {
            let shade = self.shades.get(row)?.get(column)?.clamp(-1.0, 1.0);
            let colour = if shade >= 0.0 { "86,180,233" } else { "230,159,0" };
            Some(format!("background:rgba({colour},{:.2})", shade.abs()))
        };
        html! {
            table {
                tr { @for name in &self.header { th { (name) } } }
                @for (row, cells) in self.rows.iter().enumerate() {
                    tr {
                        @for name in cells.iter().take(1) { th { (name) } }
                        @for (column, cell) in cells.iter().skip(1).enumerate() {
                            td style=[style(row, column)] { (cell) }
                        }
                    }
                }
            }
        }
    }
}

impl std::fmt::Display for Table {
    /// The table in aligned columns, for a terminal.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = || std::iter::once(&self.header).chain(&self.rows);
        let width = |column: usize| {
            lines()
                .filter_map(|cells| cells.get(column))
                .map(|cell| cell.chars().count())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<usize> = (0..self.header.len()).map(width).collect();
        for cells in lines() {
            for (column, (cell, &width)) in cells.iter().zip(&widths).enumerate() {
                if column == 0 {
                    write!(f, "{cell:<width$}")?
                } else {
                    write!(f, "  {cell:>width$}")?
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_number_that_rounds_to_zero_loses_its_sign() {
        assert_eq!(
            [-0.004, -0.006, 0.004].map(|x| super::decimals(x, 2)),
            ["0.00", "-0.01", "0.00"]
        );
    }
}
