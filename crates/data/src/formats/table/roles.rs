//! Which columns of a table are features, and which are the label and the id.

use std::collections::{HashMap, HashSet};

use super::layout::Layout;
use crate::{Problem, ReadOptions, error::list, formats::find_column};

/// A column of one of these names is the label unless the user says otherwise.
pub const LABEL_NAMES: [&str; 3] = ["label", "class", "target"];

pub struct Roles {
    /// In the order in which they are wanted.
    pub features: Vec<usize>,
    pub label: Option<usize>,
    pub id: Option<usize>,
}

/// The name by which a model knows a column, even one whose header is blank.
pub fn feature_name(names: &[String], column: usize) -> String {
    if names[column].is_empty() { format!("column {}", column + 1) } else { names[column].clone() }
}

impl Roles {
    pub fn assign(layout: &mut Layout, options: &ReadOptions) -> Result<Self, Problem> {
        let names = layout.header.as_deref().unwrap_or_default();
        let mut seen = HashSet::new();
        if let Some(twice) = names.iter().find(|&name| !name.is_empty() && !seen.insert(name)) {
            return Err(Problem::DuplicateColumn(twice.clone()));
        }
        let find = |wanted: &String| find_column(names, wanted, layout.width);
        let id = options.id.as_ref().map(find).transpose()?;
        let ignored = options.ignore.iter().map(find).collect::<Result<Vec<usize>, _>>()?;
        let mut taken = Vec::from_iter(ignored.iter().copied().chain(id));

        let index_columns = names
            .iter()
            .take_while(|name| name.is_empty() || name.starts_with("Unnamed: 0"))
            .count();
        for column in (0..index_columns).filter(|&column| Some(column) != id) {
            layout.notices.push(format!(
                "skipped column {}, which has no name and is taken for an index",
                column + 1
            ));
            taken.push(column);
        }

        let expected = options.expected_columns.as_deref().filter(|_| !names.is_empty());
        let is_free = |column: &usize| {
            !taken.contains(column) && !expected.unwrap_or_default().contains(&names[*column])
        };
        let likely: Vec<usize> = (0..names.len())
            .filter(|&column| LABEL_NAMES.contains(&&*names[column].to_lowercase()))
            .filter(is_free)
            .collect();
        let remembered = options
            .expected_label
            .as_ref()
            .and_then(|name| find_column(names, name, 0).ok())
            .filter(is_free);
        let label = match (
            options.label_column.as_ref().map(find).transpose()?.or(remembered),
            &likely[..],
        ) {
            (Some(chosen), _) => Some(chosen),
            (None, []) => None,
            (None, &[only]) => {
                layout.notices.push(format!("took column {:?} as the label", names[only]));
                Some(only)
            }
            (None, several) => {
                return Err(Problem::WhichLabel(list(
                    &several.iter().map(|&column| &names[column]).collect::<Vec<_>>(),
                )));
            }
        };
        taken.extend(label);

        let mut features: Vec<usize> =
            (0..layout.width).filter(|column| !taken.contains(column)).collect();
        if let Some(expected) = expected {
            let exact: HashMap<String, usize> =
                (0..names.len()).map(|column| (feature_name(names, column), column)).collect();
            let find = |name: &String| {
                exact.get(name).map_or_else(|| find_column(names, name, 0), |&column| Ok(column))
            };
            let wanted = expected.iter().map(find).collect::<Result<Vec<usize>, _>>()?;
            let used: HashSet<&usize> = wanted.iter().collect();
            if let Some(&column) = ignored.iter().chain(&label).find(|column| used.contains(column))
            {
                return Err(Problem::ModelInput(names[column].clone()));
            }
            let extra: Vec<&String> = features
                .iter()
                .filter(|column| !used.contains(column))
                .map(|&column| &names[column])
                .collect();
            if !extra.is_empty() {
                layout
                    .notices
                    .push(format!("skipped columns that the model does not use: {}", list(&extra)));
            }
            features = wanted;
        }
        Ok(Self { features, label, id })
    }
}
