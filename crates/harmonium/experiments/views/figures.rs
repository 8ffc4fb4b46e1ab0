//! The plots and the table that compare representations.

use harmonium_info::Profile;
use harmonium_render::{Block, Mark, Plot, Table};

use crate::{
    error::Result,
    experiments::study::Study,
    page::profile::{
        DEPENDENCE, ESTIMATE, GAIN, HELD_OUT, INFORMATION, INTERACTION, Measure, SHUFFLED, SIZE,
        VIEWS, against, by_size,
    },
};

/// The representations are compared where they reach this much information.
const LEVEL_BITS: f64 = 0.5;

impl Study<'_> {
    pub(super) fn plots(
        &self,
        split: &str,
        figures: [&str; 5],
        profiles: &[(&str, &Profile)],
    ) -> Result<Vec<Block>> {
        let sized = |label: &str, measure: Measure| {
            Plot::new(SIZE, label).with(
                profiles.iter().map(|(name, profile)| by_size(name, Mark::Line, profile, measure)),
            )
        };
        let informed = |label: &str, measure: Measure| {
            Plot::new(INFORMATION, label).with(
                profiles.iter().map(|(name, profile)| against(name, profile, ESTIMATE, measure)),
            )
        };
        let plots = [
            (
                figures[0].into(),
                "The information profile.",
                sized("gain f (bits)", GAIN).logarithmic(),
            ),
            (
                figures[1].into(),
                "Disjoint views of each quality.",
                informed("views, m/n (count)", VIEWS).logarithmic(),
            ),
            (
                figures[2].into(),
                "Redundancy is below zero.",
                informed("interaction C (bits)", INTERACTION),
            ),
            (
                figures[3].into(),
                "Dependence given the label.",
                informed("dependence D (bits)", DEPENDENCE),
            ),
            (
                format!("{}-held-out", figures[4]),
                "A control that the paper lacks: information about new rows.",
                sized("held-out bound (bits)", HELD_OUT),
            ),
            (
                format!("{}-shuffled", figures[4]),
                "Another: what the estimator finds in shuffled labels.",
                sized("memorised (bits)", SHUFFLED),
            ),
        ];
        plots
            .into_iter()
            .map(|(figure, caption, plot): (String, _, _)| {
                self.figure(&format!("figure-{figure}-{split}"), Block::Plot(caption.into(), plot))
            })
            .collect()
    }
}

pub(super) fn table(profiles: &[(&str, &Profile)]) -> Block {
    let rows = profiles.iter().map(|(name, profile)| {
        let reach = |measure: Measure| {
            profile.rows.iter().find(|row| measure(row).is_some_and(|(bits, _)| bits >= LEVEL_BITS))
        };
        let show = |found: Option<(f64, f64)>, digits: usize| {
            found
                .map_or("-".into(), |(value, error)| format!("{value:.digits$} ± {error:.digits$}"))
        };
        let at = |n: usize, measure: Measure| show(profile.rows.get(n - 1).and_then(measure), 2);
        let views =
            |measure: Measure| reach(measure).map_or("-".into(), |row| format!("{:.1}", row.views));
        let at_level = |measure: Measure| show(reach(ESTIMATE).and_then(measure), 3);
        vec![
            (*name).into(),
            at(10, ESTIMATE),
            at(40, ESTIMATE),
            at(40, HELD_OUT),
            at(40, SHUFFLED),
            views(ESTIMATE),
            views(HELD_OUT),
            at_level(INTERACTION),
            at_level(DEPENDENCE),
        ]
    });
    let header = [
        "representation",
        "F(10)",
        "F(40)",
        "held-out at 40",
        "shuffled at 40",
        "views",
        "held-out views",
        "C",
        "D",
    ];
    Block::Table(
        format!(
            "Bits, with standard errors. Views, C and D are taken where F, or the held-out bound, \
             first reaches {LEVEL_BITS} bit."
        ),
        Table::new(header, rows),
    )
}
