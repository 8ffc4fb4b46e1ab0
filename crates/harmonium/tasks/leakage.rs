//! Whether the rows that test a model were also trained on.

use harmonium_data::{Dataset, Seen};

use crate::model::Model;

impl Model {
    /// A warning if rows of `data` are among those whose labels the model or its classifier
    /// learned, so that an accuracy on them is optimistic. Rows of a few coarse columns, which
    /// repeat by chance, are not counted.
    pub fn leakage_warning(&self, data: &Dataset) -> Option<String> {
        self.leakage(self.classifier().map(|classifier| &*classifier.seen), data)
    }

    /// The same, with `fitted` as the classifier's rows.
    pub(crate) fn leakage(&self, fitted: Option<&Seen>, data: &Dataset) -> Option<String> {
        let layers = self.provenance().map(|layers| &*layers.seen);
        warning(
            &Vec::from_iter(layers.into_iter().chain(fitted)),
            &*self.input().conform(data).ok()?,
        )
    }
}

pub fn warning(trained: &[&Seen], test: &Dataset) -> Option<String> {
    let (leaked, rows) = (Seen::leaked(trained, test)?, test.rows());
    Some(format!(
        "{leaked} of the {rows} test rows were also trained on, so the accuracy is optimistic"
    ))
}
