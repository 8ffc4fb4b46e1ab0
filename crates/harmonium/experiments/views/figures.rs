//! The plots and the table that compare representations.

use harmonium_info::{Profile, ProfileRow};
use harmonium_render::{Block, Mark, Page, Plot, Table};

use super::{Group, Measured, uses::CASES};
use crate::{
    error::Result,
    experiments::study::Study,
    page::profile::{
        DEPENDENCE, ESTIMATE, GAIN, HELD_OUT, INFORMATION, INTERACTION, Measure, SHUFFLED, SIZE,
        VIEWS, against, by_size,
    },
    statistics::mean_and_deviation,
};

/// One of the two profiles of a representation.
type Side = fn(&Measured) -> &Profile;

impl Study<'_> {
    /// The plots show the first seed, and the tables all of them.
    pub(super) fn views_page(&self, measured: &[Measured], independent: Block) -> Result<Page> {
        let first = |groups: &'static [Group]| {
            measured
                .iter()
                .filter(|found| found.seed == self.seed && groups.contains(&found.subject.group))
        };
        let seeds_of = |groups| {
            let seeds = |one: &Measured| {
                Vec::from_iter(measured.iter().filter(|any| any.subject.name == one.subject.name))
            };
            Vec::from_iter(first(groups).map(seeds))
        };
        const MAIN: &[Group] = &[Group::Models, Group::Proposals];

        let mut page = Page::new("Views of a digit's parity");
        let finding =
            |found: &Measured| format!("{}: {}", found.subject.name, found.train.summary());
        page.findings.extend(first(MAIN).map(finding));
        page.section("Figure 1(a): the estimator against exact values", [independent]);
        page.section("Few labels, and few units", [uses_table(&seeds_of(MAIN))]);
        let sides: [(&str, Side); 2] = [("train", |of| &of.train), ("test", |of| &of.test)];
        for (split, side) in sides {
            let profiles = |groups| {
                Vec::from_iter(
                    first(groups).map(|found| (found.subject.name.as_str(), side(found))),
                )
            };
            // Small layers never reach the higher level.
            let tables = [(MAIN, 0.7), (&[Group::Sizes], 0.45), (&[Group::Variants], 0.7)];
            page.section(
                format!("The {split} split in numbers"),
                tables.map(|(groups, level)| table(&seeds_of(groups), side, level)),
            );
            page.section(
                format!("Figure 1, {split} split: models"),
                self.plots(split, ["1b", "1c", "1d", "1e", "1"], &profiles(MAIN))?,
            );
            page.section(
                format!("Figure 2, {split} split: sizes"),
                self.plots(split, ["2-gain", "2a", "2b", "2c", "2"], &profiles(&[Group::Sizes]))?,
            );
        }
        Ok(page)
    }

    fn plots(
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

/// The mean over seeds and, if there are several, their standard deviation.
fn spread(seeds: &[&Measured], digits: usize, value: impl Fn(&Measured) -> Option<f64>) -> String {
    let values: Option<Vec<f64>> = seeds.iter().map(|found| value(found)).collect();
    match values.map(|values| mean_and_deviation(&values)) {
        Some((mean, deviation)) if seeds.len() > 1 => {
            format!("{mean:.digits$} ± {deviation:.digits$}")
        }
        Some((mean, _)) => format!("{mean:.digits$}"),
        None => "-".into(),
    }
}

fn table(subjects: &[Vec<&Measured>], side: Side, level_bits: f64) -> Block {
    let rows = subjects.iter().map(|seeds| {
        let at = |n: usize, measure: Measure| {
            spread(seeds, 2, |found| Some(measure(side(found).rows.get(n - 1)?)?.0))
        };
        let at_level = |measure: Measure, digits: usize| {
            let reaches = |row: &&ProfileRow| row.information_bits >= level_bits;
            spread(seeds, digits, |found| Some(measure(side(found).rows.iter().find(reaches)?)?.0))
        };
        vec![
            seeds[0].subject.name.clone(),
            at(10, ESTIMATE),
            at(40, ESTIMATE),
            at(40, HELD_OUT),
            at(40, SHUFFLED),
            at_level(VIEWS, 1),
            at_level(INTERACTION, 2),
            at_level(DEPENDENCE, 3),
            spread(seeds, 1, |found| Some(100.0 * side(found).separation?.separated)),
        ]
    });
    let header = ["", "F(10)", "F(40)", "held-out at 40", "shuffled at 40", "views", "C", "D"];
    Block::Table(
        format!(
            "Bits, with the standard deviation over any seeds. Views, C and D are taken where F first \
             reaches {level_bits} bit. The last column is theorem 3.1's hyperplanes."
        ),
        Table::new(header.into_iter().chain(["separated (%)"]), rows),
    )
}

fn uses_table(subjects: &[Vec<&Measured>]) -> Block {
    let cases = subjects.iter().take(1).flat_map(|seeds| &seeds[0].trials);
    let header = cases.map(|trial| format!("{} labels, {} units", trial.labels, trial.units));
    let rows = subjects.iter().map(|seeds| {
        let accuracy = |case| {
            spread(seeds, 1, |found| Some(100.0 * found.trials.get::<usize>(case)?.test_accuracy))
        };
        [seeds[0].subject.name.clone()].into_iter().chain((0..CASES.len()).map(accuracy)).collect()
    });
    Block::Table(
        "Test accuracy (%) of a linear SVM. The DRBMs and SSBEs had already learned from every \
         training label, so their rows show how easily that is read out, and not learning from few."
            .into(),
        Table::new([String::new()].into_iter().chain(header), rows),
    )
}
