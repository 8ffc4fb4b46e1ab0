//! What a layer's history shows.

use harmonium_render::{Block, Mark, Plot, Series};

use crate::model::{Epoch, History};

/// What happened to the units, in a sentence.
pub fn finding(history: &History, units: usize) -> Option<String> {
    let (kept, last) = (history.kept()?, history.epochs.last()?);
    let most = history.epochs.iter().max_by_key(|epoch| epoch.live_units)?;
    let lost = 1.0 - last.live_units as f64 / most.live_units.max(1) as f64;
    let opening = if most.live_units > 0 && lost >= 0.1 {
        format!("{:.0}% of the live units died after epoch {}; the", lost * 100.0, most.epoch)
    } else {
        "The".into()
    };
    Some(format!(
        "{opening} kept model is from epoch {} of {}, with {} of {units} units alive and an AMI \
         of {:.1} nats.",
        kept.epoch, last.epoch, kept.live_units, kept.ami_nats
    ))
}

pub fn blocks(history: &History) -> Vec<Block> {
    type Measure = fn(&Epoch) -> Option<f64>;
    let measures: [(&str, &str, Measure); 6] = [
        ("How likely the held-out rows are.", "log-likelihood (nats)", |epoch| {
            epoch.validation_log_likelihood_nats
        }),
        ("The units' information about the data, summed.", "AMI (nats)", |epoch| {
            Some(epoch.ami_nats)
        }),
        ("Units that say something about the data.", "live units (count)", |epoch| {
            Some(epoch.live_units as f64)
        }),
        ("The mean squared error of a reconstruction.", "error (scaled units²)", |epoch| {
            epoch.reconstruction_error
        }),
        ("Held-out less training free energy. It grows with overfitting.", "gap (nats)", |epoch| {
            epoch.free_energy_gap_nats
        }),
        ("Wrong classes among the held-out rows.", "validation error (%)", |epoch| {
            Some(epoch.validation_loss_nats.and(epoch.validation_error)? * 100.0)
        }),
    ];
    let plot = |(caption, label, measure): (&str, &str, Measure)| {
        let points = history
            .epochs
            .iter()
            .map(|epoch| Some((epoch.epoch as f64, measure(epoch)?)))
            .collect::<Option<Vec<_>>>()?;
        let plot = Plot::new("epoch", label)
            .with([Series::new("", Mark::Line, points)])
            .marker(history.kept()?.epoch as f64, "kept epoch");
        Some(Block::Plot(caption.into(), plot))
    };
    measures.into_iter().filter_map(plot).collect()
}
