//! Results as text for people.

use harmonium::{Description, Epoch, LayerDescription, Profile, Score};
use harmonium_render::{Table, decimals};

pub fn measures(epoch: &Epoch) -> String {
    let mut parts =
        vec![format!("AMI {:.2} nats", epoch.ami_nats), format!("{} live units", epoch.live_units)];
    parts
        .extend(epoch.reconstruction_error.map(|error| format!("reconstruction error {error:.4}")));
    parts.extend(epoch.free_energy_gap_nats.map(|gap| format!("free-energy gap {gap:.2} nats")));
    parts.extend(
        epoch
            .validation_loss_nats
            .and(epoch.validation_error)
            .map(|error| format!("validation error {:.2}%", error * 100.0)),
    );
    parts.extend(
        epoch
            .validation_log_likelihood_nats
            .map(|nats| format!("held-out log-likelihood {nats:.2}")),
    );
    if !epoch.swap_rates.is_empty() {
        parts.push(format!("swap rates {:.2?}", epoch.swap_rates));
    }
    parts.join(", ")
}

pub fn layer(number: usize, layer: &LayerDescription) -> String {
    let shape = format!("layer {number}: {} {} × {}", layer.kind, layer.inputs, layer.units);
    match layer.history.kept() {
        Some(kept) => format!(
            "{shape}, kept epoch {} of {}: {}",
            kept.epoch,
            layer.history.epochs.len(),
            measures(kept)
        ),
        None => shape,
    }
}

/// TOML that `train --config` accepts, with everything but the settings in comments.
pub fn description(model: &Description) -> String {
    let mut lines = vec![format!("{} inputs; {}", model.inputs, model.scaling)];
    lines.extend(model.image_shape.map(|shape| format!("images of {shape}")));
    lines.extend(model.columns.as_ref().map(|columns| format!("columns: {columns:?}")));
    lines.extend(model.classes.as_ref().map(|classes| format!("classes: {classes:?}")));
    let is_cut = model.feature_layer < model.layers.len();
    lines.extend(is_cut.then(|| format!("features come from layer {}", model.feature_layer)));
    lines.extend(model.svm.map(|svm| format!("classifier: {svm} SVM")));
    lines.extend(
        (!model.held_out.is_empty())
            .then(|| format!("{} rows were held out", model.held_out.len())),
    );
    for (found, number) in model.layers.iter().zip(1..) {
        lines.push(layer(number, found));
        lines.extend(
            thinned(&found.history.epochs, 20)
                .map(|epoch| format!("  epoch {}: {}", epoch.epoch, measures(epoch))),
        );
    }
    let comments: String =
        lines.iter().flat_map(|line| line.lines()).map(|line| format!("# {line}\n")).collect();
    format!("{comments}\n{}", model.settings)
}

/// About `count` items, evenly spaced, with the first and the last.
fn thinned<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let step = items.len().div_ceil(count).max(1);
    items
        .iter()
        .zip(1..)
        .filter(move |&(_, number)| number == 1 || number % step == 0 || number == items.len())
        .map(|(item, _)| item)
}

pub fn profile(profile: &Profile) -> String {
    let show = |value: Option<f64>, error: Option<f64>, digits: usize| {
        let both = value.map(|value| decimals(value, digits)).zip(error);
        both.map_or("-".into(), |(value, error)| format!("{value} ±{error:.digits$}"))
    };
    let rows = thinned(&profile.rows, 20).map(|row| {
        vec![
            row.n.to_string(),
            format!("{:.1}", row.views),
            show(Some(row.information_bits), Some(row.information_bits_se), 3),
            show(Some(row.held_out_bits), Some(row.held_out_bits_se), 3),
            format!("{:.3}", row.shuffled_bits),
            show(row.gain_bits, row.gain_bits_se, 4),
            show(row.interaction_bits, row.interaction_bits_se, 3),
            show(row.dependence_bits, row.dependence_bits_se, 3),
        ]
    });
    let table = Table::new(
        [
            "n",
            "views",
            "information F",
            "held out",
            "shuffled",
            "gain f",
            "interaction C",
            "dependence D",
        ],
        rows,
    );
    format!(
        "In bits, with standard errors from {} random subsets:\n{table}\n{}{}",
        profile.draws,
        profile.separation.map_or(String::new(), |found| format!("{found}\n")),
        profile.summary()
    )
}

pub fn score(score: &Score) -> String {
    let pair = |name: &str, value: Option<f64>, error: Option<f64>| {
        value.zip(error).map(|(value, error)| format!("{name} {value:.2} ± {error:.2}"))
    };
    let interval = score.log_partition_interval.zip(score.effective_sample_size);
    let lines = [
        Some(format!("estimator: {}", score.estimator)),
        pair(
            "log-likelihood, nats per row:",
            score.log_likelihood_nats,
            score.log_likelihood_nats_se,
        ),
        pair(
            "pseudo-log-likelihood, nats per row:",
            score.pseudo_log_likelihood_nats,
            score.pseudo_log_likelihood_nats_se,
        ),
        score.reverse_log_likelihood_nats.map(|nats| format!("by annealing in reverse: {nats:.2}")),
        Some(format!(
            "independent units, for comparison: {:.2}",
            score.independent_log_likelihood_nats
        )),
        score
            .mixture_log_likelihood_nats
            .map(|nats| format!("a small mixture, for comparison: {nats:.2}")),
        pair("log Z:", score.log_partition, score.log_partition_se),
        interval.map(|([low, high], runs)| {
            format!(
                "its 95% interval: {low:.2} to {high:.2}, from an effective sample of {runs:.0} \
                 runs"
            )
        }),
        pair("log Z in reverse:", score.reverse_log_partition, score.reverse_log_partition_se),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
