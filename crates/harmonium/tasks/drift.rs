//! Whether data is like the data that a model was trained on.

use harmonium_data::{Dataset, Scale};
use harmonium_models::States;

use crate::model::Model;

const BYTE_FACTOR: f64 = 1.0 / 255.0;

impl Model {
    /// A warning if the data is unlike the training rows, as when its units differ. It names the
    /// columns. A model that records nothing of those rows, as in a file of version 1, can tell
    /// only gross differences.
    pub fn range_warning(&self, data: &Dataset) -> Option<String> {
        let data = self.input().conform(data).ok()?;
        match self.input().summary() {
            Some(summary) => summary.drift(&data),
            None => self.gross_difference(&data),
        }
    }

    /// A notice if the data has levels of a category that the training rows had not. Such a cell
    /// counts as unknown: an RBM takes it for a blank, and any other model for the mean of the
    /// known levels.
    pub fn unknown_levels(&self, data: &Dataset) -> Option<String> {
        self.input().coding()?.unknown_levels(&*self.input().conform(data).ok()?)
    }

    /// A difference that shows in the scaled values alone.
    fn gross_difference(&self, data: &Dataset) -> Option<String> {
        let some =
            data.select(&Vec::from_iter((0..data.rows()).step_by(data.rows().div_ceil(1000))));
        let (name, [least, greatest]) = (data.name(), self.input().scaling_for(data).range(&some));
        let takes_bytes =
            self.input().scaling().factors.iter().all(|&factor| factor == BYTE_FACTOR);
        if takes_bytes && least >= 0.0 && greatest > 0.0 && greatest <= BYTE_FACTOR {
            return Some(format!(
                "{name} has values up to 1, but the model was trained on values up to 255; check \
                 its units"
            ));
        }
        let bottom = self.stack().bottom().and_then(|layer| layer.generative());
        let takes_bits =
            bottom.is_some_and(|rbm| matches!(rbm.visible_states(), States::Binary { .. }));
        let expected = match self.input().scaling().rule {
            Scale::Standard => -1000.0..=1000.0,
            rule if rule == Scale::Unit || takes_bits => -10.0..=10.0,
            _ => return None,
        };
        let far =
            [least, greatest].into_iter().find(|end| end.is_finite() && !expected.contains(end))?;
        Some(format!(
            "once scaled, {name} has values such as {far:.0}, far outside what the model was \
             trained on; check its units"
        ))
    }
}
