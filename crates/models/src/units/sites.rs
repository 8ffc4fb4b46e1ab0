//! How the columns of a [`Mixed`](super::Mixed) layer make up its units.

use std::{ops::Range, sync::Arc};

use harmonium_kernels::Groups;

/// One unit of a [`Mixed`](super::Mixed) layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// One of so many levels.
    Levels(usize),
    /// A real number or, in its place, one of so many *spikes*, which are states of their own.
    Real {
        /// With none, this is a Gaussian unit.
        spikes: usize,
    },
}

/// The layout of a state: first a one-hot group of columns for each site that has levels or spikes,
/// and then a column for each real site.
///
/// The last column of a group of spikes is its site's *gate*. It is on when no spike is, and the
/// real column is zero otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sites {
    pub(crate) groups: Groups,
    /// For each real column, its gate if it has one.
    pub(crate) gates: Arc<[Option<usize>]>,
}

/// What a column is, as model files record it.
const FIRST: u8 = 0;
const FURTHER: u8 = 1;
const GATE: u8 = 2;
const REAL: u8 = 3;
const GATED: u8 = 4;

impl Sites {
    /// The layout of these sites, in their order.
    pub fn new(sites: impl IntoIterator<Item = Site>) -> Self {
        let (mut sizes, mut gates, mut columns) = (Vec::new(), Vec::new(), 0);
        for site in sites {
            let size = match site {
                Site::Levels(levels) => levels,
                Site::Real { spikes } => spikes + usize::from(spikes > 0),
            };
            columns += size;
            sizes.push(size);
            gates
                .extend(matches!(site, Site::Real { .. }).then(|| (size > 0).then(|| columns - 1)));
        }
        Self { groups: Groups::new(sizes), gates: gates.into() }
    }

    /// The number of columns in a state.
    pub fn columns(&self) -> usize {
        self.levels() + self.gates.len()
    }

    /// The number of one-hot columns.
    pub(crate) fn levels(&self) -> usize {
        self.groups.columns()
    }

    /// Each real column, with its gate.
    pub(crate) fn reals(&self) -> impl Iterator<Item = (usize, Option<usize>)> {
        (self.levels()..).zip(self.gates.iter().copied())
    }

    /// Each site's one-hot columns, and its real one.
    pub(crate) fn each(&self) -> Vec<(Range<usize>, Option<usize>)> {
        let mut gated = self.reals().filter_map(|(real, gate)| Some((real, gate?))).peekable();
        let groups = self.groups.ranges().iter().map(|group| {
            (group.clone(), gated.next_if(|&(_, gate)| gate + 1 == group.end).map(|(real, _)| real))
        });
        let plain = self.reals().filter(|(_, gate)| gate.is_none());
        groups.chain(plain.map(|(real, _)| (0..0, Some(real)))).collect()
    }

    /// A number for each column, from which [`from_roles`](Self::from_roles) finds the layout of
    /// any choice of whole sites.
    pub(super) fn roles(&self) -> Vec<f32> {
        let mut roles = vec![FURTHER; self.columns()];
        self.groups.ranges().iter().for_each(|group| roles[group.start] = FIRST);
        for (real, gate) in self.reals() {
            roles[real] = if gate.is_some() { GATED } else { REAL };
            gate.into_iter().for_each(|gate| roles[gate] = GATE);
        }
        roles.into_iter().map(f32::from).collect()
    }

    pub(super) fn from_roles(roles: &[f32]) -> Option<Self> {
        let roles = Vec::from_iter(roles.iter().map(|role| role.round() as u8));
        let (levels, reals) = roles.split_at(roles.partition_point(|&role| role < REAL));
        let groups = Groups::new(levels.chunk_by(|_, &next| next != FIRST).map(<[u8]>::len));
        let lasts = groups.ranges().iter().map(|group| group.end - 1);
        let mut gates = lasts.filter(|&last| levels[last] == GATE);
        let gates = reals.iter().map(|&role| if role == GATED { gates.next() } else { None });
        let sites = Self { gates: gates.collect(), groups };
        sites.roles().into_iter().eq(roles.into_iter().map(f32::from)).then_some(sites)
    }
}
