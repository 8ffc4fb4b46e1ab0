//! Which columns of a table are features, and which are the label, the id and the weight.

use std::collections::HashSet;

use super::layout::{LABEL_NAMES, Layout};
use crate::{
    Picks, Problem, ReadOptions,
    columns::{bare, find_column, find_columns},
    error::list,
};

pub struct Roles {
    /// In the order in which they are wanted.
    pub features: Vec<usize>,
    pub label: Option<usize>,
    pub id: Option<usize>,
    pub weight: Option<usize>,
    pub picks: Picks,
}

/// The name by which a model knows a column, even one whose header is blank.
pub fn feature_name(names: &[String], column: usize) -> String {
    if names[column].is_empty() { format!("column {}", column + 1) } else { names[column].clone() }
}

impl Roles {
    pub fn assign(layout: &mut Layout, options: &ReadOptions) -> Result<Self, Problem> {
        let (names, notices) = (layout.header.as_deref().unwrap_or_default(), &mut layout.notices);
        let mut seen = HashSet::new();
        if let Some(twice) = names.iter().find(|&name| !name.is_empty() && !seen.insert(name)) {
            return Err(Problem::DuplicateColumn(twice.clone()));
        }
        let find = |wanted: &String| find_column(names, wanted, layout.width);
        let id = options.id.as_ref().map(find).transpose()?;
        let chosen = options.label_column.as_ref().map(find).transpose()?;
        let mut weight = options.weight_column.as_ref().map(find).transpose()?;
        let declared = options.categorical.iter().chain(&options.numeric).map(find);
        let declared = declared.collect::<Result<Vec<usize>, _>>()?;
        let mut ignored = options.ignore.iter().map(find).collect::<Result<Vec<usize>, _>>()?;

        let inputs = options.expected_columns.as_deref().filter(|_| !names.is_empty());
        let known = Vec::from_iter((0..names.len()).map(|column| feature_name(names, column)));
        let inputs = inputs.map(|inputs| find_columns(&known, inputs)).transpose()?;
        let used: HashSet<usize> = inputs.iter().flatten().copied().collect();
        if let Some(&column) =
            ignored.iter().chain(&chosen).chain(&weight).find(|column| used.contains(column))
        {
            return Err(Problem::ModelInput(names[column].clone()));
        }
        let before = options.expected.iter().flat_map(|expected| &expected.picks.ignored);
        let before = before.filter_map(|name| find_column(names, name, 0).ok());
        ignored.extend(before.filter(|column| !used.contains(column) && Some(*column) != chosen));

        let weighed =
            options.expected.as_ref().and_then(|known| known.picks.weight_column.as_ref());
        weight = weight.or(weighed.and_then(|name| find_column(names, name, 0).ok()));
        let mut taken = Vec::from_iter(ignored.iter().copied().chain(id).chain(weight));
        let is_index = |name: &&String| name.is_empty() || name.starts_with("Unnamed: 0");
        for column in
            (0..names.iter().take_while(is_index).count()).filter(|&column| Some(column) != id)
        {
            notices.push(format!(
                "skipped column {}, which has no name and is taken for an index",
                column + 1
            ));
            taken.push(column);
        }
        let is_free = |column: &usize| {
            !taken.contains(column) && !used.contains(column) && !declared.contains(column)
        };
        let remembered =
            options.expected_label.as_ref().and_then(|name| find_column(names, name, 0).ok());
        let mut label = match chosen.or(remembered.filter(is_free)) {
            Some(label) => Some(label),
            None => label_by_name(names, is_free, notices)?,
        };
        taken.extend(label);

        let mut picks = Picks::default();
        if names.is_empty() {
            picks =
                Picks::by_place([label, weight], &taken, layout.width, options.expected.as_ref());
            (label, weight, taken) = (picks.label, picks.weight, picks.left_out.clone());
        }
        picks.weight_column = weight.and_then(|column| known.get(column).cloned());
        picks.ignored =
            Vec::from_iter(ignored.iter().filter_map(|&column| known.get(column).cloned()));
        let rest = (0..layout.width).filter(|column| !taken.contains(column));
        let Some(features) = inputs else {
            return Ok(Self { features: rest.collect(), label, id, weight, picks });
        };
        let extra = Vec::from_iter(
            rest.filter(|column| !used.contains(column)).map(|column| &names[column]),
        );
        if !extra.is_empty() {
            notices.push(format!("skipped columns that the model does not use: {}", list(&extra)));
        }
        Ok(Self { features, label, id, weight, picks })
    }

    /// Ignores a feature, in this file and in later ones.
    pub fn leave_out(&mut self, column: usize, header: Option<&[String]>) {
        self.features.retain(|&feature| feature != column);
        match header {
            Some(names) => self.picks.ignored.push(feature_name(names, column)),
            None => self.picks.left_out.push(column),
        }
    }
}

/// The free column that has one of a label's usual names.
fn label_by_name(
    names: &[String],
    is_free: impl Fn(&usize) -> bool,
    notices: &mut Vec<String>,
) -> Result<Option<usize>, Problem> {
    let likely = (0..names.len()).filter(|&column| LABEL_NAMES.contains(&&*bare(&names[column])));
    match Vec::from_iter(likely.filter(is_free))[..] {
        [] => Ok(None),
        [only] => {
            notices.push(format!("took column {:?} as the label", names[only]));
            Ok(Some(only))
        }
        ref several => Err(Problem::WhichLabel(list(&Vec::from_iter(
            several.iter().map(|&column| &names[column]),
        )))),
    }
}
