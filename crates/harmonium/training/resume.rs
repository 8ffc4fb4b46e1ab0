//! Whether a saved run is the run that is being asked for.

use super::plan::LayerPlan;
use crate::{
    Error, Model, Result,
    config::entries,
    model::{Provenance, Stage},
    store::fingerprint,
};

/// Refuses other data or other settings, and names the first difference.
pub fn check(
    saved: &Model,
    before: &Provenance,
    now: &Provenance,
    plans: &[LayerPlan],
    is_custom: bool,
) -> Result<()> {
    let differs = |what: &str, before: String, now: String| {
        Err(Error::Resume { what: what.into(), before, now })
    };
    if before.fingerprint != now.fingerprint {
        let describe = |data: &Provenance| {
            format!("{} ({} rows, fingerprint {})", data.data, data.rows, data.fingerprint)
        };
        return differs("the data", describe(before), describe(now));
    }
    for (Stage { layer, settings, history, .. }, plan) in saved.stages.iter().zip(plans) {
        if !is_custom && layer.kind() != plan.kind.to_string() {
            return differs("the kind", layer.kind(), plan.kind.to_string());
        }
        let (before, now) = (entries(settings), entries(&plan.settings));
        // The default patience follows the epochs, and neither changes what has been run.
        let mut keys = before
            .keys()
            .chain(now.keys())
            .filter(|key| !["epochs", "patience"].contains(&key.as_str()));
        if let Some(key) = keys.find(|&key| before.get(key) != now.get(key)) {
            let show = |value: Option<&serde_json::Value>| {
                value.map_or("unset".into(), ToString::to_string)
            };
            return differs(key, show(before.get(key)), show(now.get(key)));
        }
        if plan.pace.epochs < history.epochs.len() {
            return differs(
                "epochs",
                format!("{} already", history.epochs.len()),
                plan.pace.epochs.to_string(),
            );
        }
    }
    if before.label_fingerprint != now.label_fingerprint {
        let digest = |data: &Provenance| data.label_fingerprint.clone().unwrap_or("unset".into());
        return differs("the labels' fingerprint", digest(before), digest(now));
    }
    if before.held_out != now.held_out {
        let digest = |data: &Provenance| fingerprint(&format!("{:?}", data.held_out));
        return differs(
            "the fingerprint of the hold-out, which follows the labels,",
            digest(before),
            digest(now),
        );
    }
    Ok(())
}
