//! The columns that are held fixed while the others are drawn.

use harmonium_data::{ColumnKind, kind_at};
use harmonium_models::States;

use crate::{
    error::{Error, Result},
    model::Model,
    settings::SampleSettings,
};

pub struct Given {
    pub column: usize,
    pub value: f64,
    /// Each value of the bottom layer that it sets, with its place.
    pub states: Vec<(usize, f32)>,
}

impl Model {
    pub(super) fn given(&self, settings: &SampleSettings) -> Result<Vec<Given>> {
        if settings.given.is_empty() {
            return Ok(Vec::new());
        }
        let (input, layer) = (self.input(), self.stack().bottom());
        let states = layer.and_then(|layer| layer.generative()).map(|rbm| rbm.visible_states());
        let spans_columns = matches!(states, Some(States::Mixed { .. } | States::OneHot { .. }));
        let cannot = |reason| Err(Error::Cannot { task: "draw samples", reason });
        if self.stack().depth() > 1 || input.patches().is_some() {
            return cannot(
                "`given` needs a single layer of whole rows; for a stack, choose `layer = 1`",
            );
        } else if spans_columns && input.typed().is_none() {
            return cannot("`given` needs a unit for each column");
        }

        let is_real = states.is_some_and(|states| states.has_density());
        let (names, mut all) = (input.names(), Vec::<Given>::new());
        for (name, text) in &settings.given {
            let refuse =
                |rule| Error::Setting { name: "given", rule, value: format!("{name}={text}") };
            let by_position =
                || name.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len());
            let column = names.iter().position(|known| known == name).or_else(by_position);
            let column = column.ok_or_else(|| refuse("one of the model's columns"))?;
            let kind = kind_at(&input.layout().kinds, column);
            let value = kind.parse(text).unwrap_or(f64::NAN);
            if let ColumnKind::Text(levels) = kind
                && value.is_nan()
            {
                let some = &levels[..levels.len().min(20)];
                let value = format!("{name}={text}; they include {some:?}");
                return Err(Error::Setting {
                    name: "given",
                    rule: "one of its column's levels",
                    value,
                });
            }
            let states = self.states_of(column, value);
            let is_within = |range: std::ops::RangeInclusive<f32>| {
                states.iter().all(|(_, x)| range.contains(x))
            };
            match () {
                () if all.iter().any(|other| other.column == column) => {
                    Err(refuse("a single value for each column"))
                }
                () if states.iter().any(|(_, state)| state.is_nan()) => {
                    Err(refuse("a number, or for a category one of its levels"))
                }
                () if is_real && !is_within(-1e6..=1e6) => {
                    Err(refuse("a number of about its column's size"))
                }
                () if !is_real && !is_within(-1e-4..=1.0001) => {
                    Err(refuse("within its column's range"))
                }
                () if all.len() + 1 == names.len() => {
                    Err(refuse("for fewer than all of the columns"))
                }
                () => Ok(()),
            }?;
            all.push(Given { column, value, states });
        }
        Ok(all)
    }

    fn states_of(&self, column: usize, value: f64) -> Vec<(usize, f32)> {
        let scaling = self.input().scaling();
        let Some(coding) = self.input().coding() else {
            return vec![(column, scaling.apply_to_value(column, value))];
        };
        let mut row = vec![0.0; coding.width()];
        coding.encode(column, value, scaling, &mut row);
        coding.places()[column].all().map(|place| (place, row[place])).collect()
    }
}
