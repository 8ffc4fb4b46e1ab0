//! What a coding has to say to the user.

use super::{Code, Coding, category::MOST_STATES};
use crate::{ColumnKind, Dataset, columns::column_title, error::list, kind_at};

impl Coding {
    /// The types of the columns, in a line.
    pub fn describe(&self, names: Option<&[String]>) -> String {
        let is_pooled = |code: &Code| matches!(code, Code::Category(category) if category.values.len() > MOST_STATES);
        let those = |is: &dyn Fn(&Code) -> bool| {
            let columns = (0..self.codes().len()).filter(|&column| is(&self.codes()[column]));
            let name = |at: usize| names.map_or((at + 1).to_string(), |names| names[at].clone());
            let all = Vec::from_iter(columns.map(name));
            let shown = if names.is_some() { list(&all) } else { list(&all).replace('"', "") };
            (!all.is_empty()).then_some(shown)
        };
        let kinds = ["two-valued", "categorical", "numeric"]
            .map(|name| Some(format!("{name} {}", those(&|code| code.name() == name)?)));
        let pooled = those(&is_pooled).map(|columns| {
            format!("all but the {} commonest levels of {columns} are pooled", MOST_STATES - 1)
        });
        format!(
            "columns: {}",
            Vec::from_iter(kinds.into_iter().chain([pooled]).flatten()).join("; ")
        )
    }

    /// A name for each value of a coded row, from those of the columns.
    pub fn names(&self, columns: &[String], kinds: &[ColumnKind]) -> Vec<String> {
        let mut names = vec![String::new(); self.width()];
        for (column, (code, place)) in self.codes.iter().zip(&self.places).enumerate() {
            let name = &columns[column];
            place.states.clone().for_each(|at| names[at] = format!("{name}: other"));
            place.real.into_iter().for_each(|at| names[at].clone_from(name));
            let own: Vec<(usize, f64)> = match code {
                Code::Scaled => Vec::new(),
                Code::Category(category) => {
                    let is_pooled = category.values.len() > place.states.len();
                    let levels = category.states.iter().copied().zip(category.values.clone());
                    levels
                        .filter(|(state, _)| !is_pooled || state + 1 < place.states.len())
                        .collect()
                }
                Code::Quantity(quantity) => {
                    quantity.spikes.iter().map(|s| s[0]).enumerate().collect()
                }
            };
            for (state, value) in own {
                let level = kind_at(kinds, column).spell(value);
                names[place.states.start + state] = format!("{name}: {level}");
            }
        }
        names
    }

    /// A sentence on the levels of `data` that are not known, if there are any.
    pub fn unknown_levels(&self, data: &Dataset) -> Option<String> {
        let (mut cells, mut examples) = (0, Vec::new());
        data.for_rows(0..data.rows(), |row| {
            for (column, (code, &value)) in self.codes.iter().zip(row).enumerate() {
                if matches!(code, Code::Category(known) if value.is_finite() && known.level(value).is_none()) {
                    cells += 1;
                    if examples.len() < 3 && !examples.contains(&(column, value)) {
                        examples.push((column, value));
                    }
                }
            }
        });
        let describe = |&(column, value): &(usize, f64)| {
            let level = list(&[kind_at(data.kinds(), column).spell(value)]);
            format!("{level} in column {}", column_title(data.columns(), column))
        };
        (cells > 0).then(|| {
            let examples = Vec::from_iter(examples.iter().map(describe)).join(", ");
            format!(
                "{cells} cells hold levels that the model has not met, and count as unknown: {examples}"
            )
        })
    }
}
