//! The page of the a-infomax experiment.

use harmonium_data::Dataset;
use harmonium_info::{Infomax, UnitInformation};
use harmonium_render::{Block, Mark, Page, Plot, Series, Table};

use super::results::{Accuracy, Controls, THETAS, Trajectory, Variant};
use crate::{
    error::Result,
    experiments::study::{Study, percentages},
    model::{History, Model},
    page::{training, units},
    statistics::mean_and_deviation,
};

const ACCURACY: &str = "test accuracy (%)";
/// The place of θ = 0 in `THETAS`.
const PEAK: usize = 2;

impl Variant {
    /// Each run's test accuracy at the epoch that `pick` names.
    fn accuracies(&self, pick: impl Fn(&Trajectory) -> usize) -> Vec<f64> {
        self.runs.iter().map(|run| run.accuracies[&pick(run)].test).collect()
    }

    fn at_peak(&self) -> Vec<f64> {
        self.accuracies(|run| run.chosen[PEAK])
    }

    fn at_end(&self) -> Vec<f64> {
        self.accuracies(|run| run.history.epochs.len())
    }

    fn label(&self) -> String {
        format!("({})", self.name)
    }
}

pub(super) fn page(
    study: &Study<'_>,
    variants: &[Variant],
    controls: &Controls,
    images: &Dataset,
) -> Result<Page> {
    let mut page = Page::new("A-infomax early stopping");
    page.findings.push(format!(
        "All figures are measured on {}, with {} training images.",
        images.name(),
        images.rows()
    ));
    for variant in variants {
        let (history, units) = (
            &variant.runs[0].history,
            variant.settings.hidden.as_ref().map_or(0, |hidden| hidden[0]),
        );
        let (peak, end) = (percentages(&variant.at_peak()), percentages(&variant.at_end()));
        page.findings.push(format!(
            "Variant {}: {peak}% at the peak of AMI, and {end}% at the last epoch.",
            variant.label()
        ));
        let history = History { kept_epoch: variant.runs[0].chosen[PEAK], ..history.clone() };
        page.findings.extend(
            training::finding(&history, units)
                .map(|finding| format!("In its first run: {finding}")),
        );
    }
    page.findings.push(format!(
        "Controls of the first variant's size: random patches {}%, OMP-1 {}%.",
        percentages(&controls.random_patches),
        percentages(&controls.omp1)
    ));

    page.section("Table 1", [table(variants, controls)]);
    page.section(
        format!("Figure 1: one run of variant {}", variants[0].label()),
        development(study, &variants[0].runs[0])?,
    );
    page.section(
        "Figure 3: the filters at the last epoch",
        final_filters(study, variants, images)?,
    );
    page.section(
        "Figures 4 and 5: accuracy against the loss of AMI",
        against_ami(study, variants)?,
    );
    Ok(page)
}

fn table(variants: &[Variant], controls: &Controls) -> Block {
    let measured = variants.iter().flat_map(|variant| {
        [("without early stopping", variant.at_end()), ("a-infomax, θ = 0", variant.at_peak())]
            .map(|(rule, accuracies)| (format!("GRBM {}, {rule}", variant.label()), accuracies))
    });
    let controls = [
        ("random patches".into(), controls.random_patches.clone()),
        ("OMP-1".into(), controls.omp1.clone()),
    ];
    let measured = measured
        .chain(controls)
        .map(|(name, accuracies)| vec![name, percentages(&accuracies), "measured".into()]);
    let quoted = [
        ("GRBM (g), without early stopping", "77.0 ± 0.2"),
        ("GRBM (g), a-infomax, θ = 0", "79.7 ± 0.2"),
        ("sparse coding", "78.9"),
        ("OMP-1", "79.4"),
        ("OMP-10", "80.1"),
    ];
    let quoted = quoted.map(|(name, accuracy)| vec![name.into(), accuracy.into(), "quoted".into()]);
    let caption = "Mean and standard deviation over seeds. Quoted rows are the paper's, on the \
                   original CIFAR-10, and are comparable only with that.";
    Block::Table(
        caption.into(),
        Table::new(["filters", ACCURACY, "source"], measured.chain(quoted)),
    )
}

fn development(study: &Study<'_>, run: &Trajectory) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    let strips = run.models.values().filter_map(|model| {
        model.filter_tiles(&Vec::from_iter(0..model.stack().stages()[0].layer.units().min(20)), 20)
    });
    if let Some(tiles) = strips.reduce(|mut all, strip| {
        all.images.extend(strip.images);
        all
    }) {
        let caption = format!(
            "The same 20 filters, a row for each of the epochs {:?}.",
            Vec::from_iter(run.models.keys())
        );
        blocks.push(study.figure("figure-1-filters", Block::Tiles(caption, tiles))?);
    }
    let curve = |name: &str, pick: fn(&Accuracy) -> f64| {
        Series::new(
            name,
            Mark::Both,
            run.accuracies.iter().map(|(&epoch, accuracy)| (epoch as f64, pick(accuracy) * 100.0)),
        )
    };
    let plot = Plot::new("epoch", "accuracy (%)").with([
        curve("test", |accuracy| accuracy.test),
        curve("training", |accuracy| accuracy.training),
    ]);
    let plot = plot.marker(run.chosen[PEAK] as f64, "kept epoch");
    blocks.push(study.figure(
        "figure-1-accuracy",
        Block::Plot("Overfitting would lower the test curve alone.".into(), plot),
    )?);

    let history = History { kept_epoch: run.chosen[PEAK], ..run.history.clone() };
    for (name, block) in
        ["ami", "live-units", "reconstruction", "fed"].into_iter().zip(training::blocks(&history))
    {
        blocks.push(study.figure(&format!("figure-1-{name}"), block)?);
    }
    Ok(blocks)
}

fn final_filters(study: &Study<'_>, variants: &[Variant], images: &Dataset) -> Result<Vec<Block>> {
    let (mut blocks, mut curves) = (Vec::new(), Vec::new());
    for variant in variants {
        let model: &Model = &variant.runs[0].models[&variant.runs[0].history.epochs.len()];
        let information: UnitInformation = model.unit_information(1, &model.bottom_rows(images)?);
        let ascending: Vec<usize> = information.ranking().into_iter().rev().collect();
        if let Some(tiles) = model.filter_tiles(&units::evenly_spaced(&ascending, 20), 20) {
            let caption = format!(
                "Variant {}: 20 filters, from the least mutual information to the greatest.",
                variant.label()
            );
            blocks.push(
                study
                    .figure(&format!("figure-3a-{}", variant.name), Block::Tiles(caption, tiles))?,
            );
        }
        let points = ascending.iter().zip(1..).map(|(&unit, rank)| {
            (f64::from(rank) / ascending.len() as f64, information.nats[unit])
        });
        curves.push(Series::new(variant.label(), Mark::Line, points));
    }
    curves.push(Series::new("0.02 nat", Mark::Dashed, [(0.0, 0.02), (1.0, 0.02)]).colour(7));
    let plot = Plot::new("rank of the unit (share)", "information (nats)").with(curves);
    blocks.push(study.figure(
        "figure-3b",
        Block::Plot("Each unit's mutual information with the data.".into(), plot),
    )?);
    Ok(blocks)
}

fn against_ami(study: &Study<'_>, variants: &[Variant]) -> Result<Vec<Block>> {
    let (mut paths, mut by_theta) = (Vec::new(), Vec::new());
    for (colour, variant) in variants.iter().enumerate() {
        for (number, run) in variant.runs.iter().enumerate() {
            let losses = Infomax::signed_losses(&run.history.ami_curve());
            let points = run
                .accuracies
                .iter()
                .map(|(epoch, accuracy)| (losses[epoch - 1], accuracy.test * 100.0));
            paths.push(
                Series::new(
                    if number == 0 { variant.label() } else { String::new() },
                    Mark::Both,
                    points,
                )
                .colour(colour),
            );
        }
        let stopped: Vec<(f64, f64)> = (0..THETAS.len())
            .map(|place| mean_and_deviation(&variant.accuracies(|run| run.chosen[place])))
            .collect();
        let points = THETAS.into_iter().zip(stopped.iter().map(|(mean, _)| mean * 100.0));
        by_theta.push(
            Series::new(variant.label(), Mark::Both, points)
                .errors(stopped.iter().map(|(_, deviation)| deviation * 100.0))
                .colour(colour),
        );
        let end = mean_and_deviation(&variant.at_end()).0 * 100.0;
        by_theta.push(
            Series::new(
                format!("{}, last epoch", variant.label()),
                Mark::Dashed,
                [(THETAS[0], end), (THETAS[4], end)],
            )
            .colour(colour),
        );
    }
    let figure_4 = Block::Plot(
        "Each run, in order of time. The loss is negative before the peak.".into(),
        Plot::new("signed loss of AMI (nats)", ACCURACY).with(paths),
    );
    let figure_5 = Block::Plot(
        "Early stopping against none. Bands are one standard deviation over seeds.".into(),
        Plot::new("θ (nats)", ACCURACY).with(by_theta),
    );
    Ok(vec![study.figure("figure-4", figure_4)?, study.figure("figure-5", figure_5)?])
}
