//! Taking each setting or its default, and keeping a record of those that were taken.

use crate::settings::Settings;

/// Picks one setting out of the struct, as `|s| &mut s.rate` does.
type Field<T> = fn(&mut Settings) -> &mut Option<T>;

pub struct Choices {
    offered: Settings,
    in_force: Settings,
}

impl Choices {
    /// Choices among the `offered` settings, after those that are already `in_force`.
    pub fn new(offered: Settings, in_force: Settings) -> Self {
        Self { offered, in_force }
    }

    /// The setting, or else its default.
    pub fn take<T: Clone>(&mut self, field: Field<T>, default: T) -> T {
        let value = field(&mut self.offered).clone().unwrap_or(default);
        field(&mut self.in_force).insert(value).clone()
    }

    /// A setting that has no default.
    pub fn take_if_set<T: Clone>(&mut self, field: Field<T>) -> Option<T> {
        field(&mut self.offered).clone().map(|value| self.take(field, value))
    }

    /// The settings on offer. Looking at one does not put it in force.
    pub fn offered(&self) -> &Settings {
        &self.offered
    }

    /// Every setting that was taken, defaults included.
    pub fn in_force(self) -> Settings {
        self.in_force
    }
}
