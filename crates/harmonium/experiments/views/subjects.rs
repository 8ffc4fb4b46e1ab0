//! The representations that are compared.

use harmonium_models::{Objective, Representation};
use serde::Serialize;

use crate::{
    settings::{Propagation, Settings},
    training::ModelKind::{self, Drbm, Rbm, Ssbe},
};

/// The independent SSBE's λ, which was chosen on training rows that its model had not learned from.
const INDEPENDENCE: f64 = 0.5;

/// A representation, and the figure that shows it.
#[derive(Clone, Serialize)]
pub struct Subject {
    pub name: String,
    pub group: Group,
    /// The model and the layer, or none for the pixels.
    #[serde(skip)]
    pub model: Option<(ModelKind, Settings, usize)>,
    #[serde(skip)]
    pub propagation: Propagation,
    /// Takes one unit in so many, and repeats it that many times.
    #[serde(skip)]
    pub copies: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// Figure 1.
    Models,
    /// Figure 2.
    Sizes,
    /// Other readings of the paper.
    Variants,
    /// What the paper suggests for the future.
    Proposals,
}

/// Every representation, for layers of so many units.
pub fn subjects(units: usize, seed: u64) -> Vec<Subject> {
    use Group::{Models, Proposals, Sizes, Variants};
    const EPOCHS: usize = 10;
    let base = Settings::default().seed(seed).epochs(EPOCHS);
    let subject = |name: &str, group: Group, model: Option<(ModelKind, Settings, usize)>| Subject {
        name: name.into(),
        group,
        model,
        propagation: Propagation::Mean,
        copies: 1,
    };
    let stack = base.clone().hidden(vec![units; 3]);
    let layer = |number: usize| Some((Rbm, stack.clone(), number));
    let single = |kind: ModelKind, change: fn(Settings) -> Settings| {
        Some((kind, change(base.clone().hidden(vec![units])), 1))
    };

    let mut all = vec![
        subject("raw pixels", Models, None),
        subject("1 RBM", Models, layer(1)),
        subject("2 RBMs", Models, layer(2)),
        subject("3 RBMs", Models, layer(3)),
        Subject { copies: 7, ..subject(&format!("RBM {} × 7", units / 7), Models, layer(1)) },
        subject("DRBM", Models, single(Drbm, |plain| plain)),
        subject("SSBE", Models, single(Ssbe, |plain| plain)),
        subject("sparse SSBE", Models, single(Ssbe, |plain| plain.sparsity(0.1))),
    ];
    all.extend([units / 8, units / 4, units / 2, units, units * 2].map(|size| {
        let own = Some((Rbm, base.clone().hidden(vec![size; 2]), 2));
        subject(&format!("2 × {size} units"), Sizes, if size == units { layer(2) } else { own })
    }));
    all.extend((1..=3).map(|number| {
        let longer = Some((Rbm, stack.clone().epochs(4 * EPOCHS), number));
        subject(&format!("layer {number}, 4 × the epochs"), Variants, longer)
    }));
    all.extend((2..=3).map(|number| Subject {
        propagation: Propagation::Sample,
        ..subject(&format!("{number} RBMs, sampled"), Variants, layer(number))
    }));
    let marginal = single(Drbm, |plain| plain.representation(Representation::Marginal));
    let longer_sparse = single(Ssbe, |plain| plain.sparsity(0.1).epochs(3 * EPOCHS));
    let independent = single(Ssbe, |plain| plain.independence(INDEPENDENCE));
    all.extend([
        subject("DRBM, marginal", Variants, marginal),
        subject("SSBE, 3 × the epochs", Variants, single(Ssbe, |plain| plain.epochs(3 * EPOCHS))),
        subject("sparse SSBE, 3 × the epochs", Variants, longer_sparse),
        subject("independent SSBE", Proposals, independent),
        subject("hybrid DRBM", Proposals, single(Drbm, |plain| plain.objective(Objective::Hybrid))),
    ]);
    all
}
