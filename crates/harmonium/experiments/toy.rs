//! Kiwaki's figure 2A: a GRBM with four filters, trained by its exact gradient on a mixture that
//! two filters nearly express, gains four and then gives two up.

use std::{f64::consts::TAU, ops::ControlFlow};

use burn::tensor::activation::softmax;
use harmonium_data::{Dataset, Scale};
use harmonium_kernels::{Stream, matrix, to_array, to_vec};
use harmonium_models::{Grbm, Sampler, Units};
use harmonium_render::{Block, Mark, Page, Plot, Series};
use ndarray::Array2;
use serde_json::json;

use super::study::{Outcome, Study};
use crate::{
    error::Result,
    model::Model,
    page,
    settings::{Keep, ScoreSettings, Settings},
    training::{Event, ModelKind, Training},
};

const ROWS: usize = 2000;
/// The dense component lies at the origin, and the three sparse ones this far from it.
const DISTANCE: f64 = 3.0;
const ANGLES: [f64; 3] = [45.0, 90.0, 135.0];
/// Each component's deviation, where the model's σ is 1. A spare filter can then only add variance
/// that the data lacks. The paper gives none of these numbers.
const DEVIATION: f64 = 0.6;
const DENSE_SHARE: f32 = 0.7;

/// Points of the mixture, and the component of each.
fn mixture(stream: Stream) -> (Array2<f64>, Vec<usize>) {
    let component = |row: usize| {
        if stream.named("dense").uniform(row as u32) < DENSE_SHARE {
            0
        } else {
            1 + stream.below(row, 3)
        }
    };
    let points = Array2::from_shape_fn([ROWS, 2], |(row, axis)| {
        let centre = component(row).checked_sub(1).map_or([0.0; 2], |sparse| {
            [f64::cos, f64::sin].map(|part| DISTANCE * part(ANGLES[sparse].to_radians()))
        });
        centre[axis] + DEVIATION * f64::from(stream.named("noise").normal((2 * row + axis) as u32))
    });
    (points, (0..ROWS).map(component).collect())
}

impl Study<'_> {
    /// Draws the model after 10, 140 and 2,000 epochs.
    pub fn toy(&mut self) -> Result<Outcome> {
        self.begin()?;
        let stages = if self.quick { [10, 50, 200] } else { [10, 140, 2000] };
        let [(points, components), (others, _)] =
            [0, 1].map(|part| mixture(Stream::new(self.seed).named("toy").at(part)));
        let [train, held_out] =
            [Dataset::from_array(points.view())?, Dataset::from_array(others.view())?];
        // σ is given as a share of the data's deviation, and is to be 1.
        let sigma = points.var_axis(ndarray::Axis(0), 0.0).mean().unwrap_or(1.0).sqrt().recip();
        let settings = Settings::default()
            .hidden(vec![4])
            .sampler(Sampler::Exact)
            .scale(Scale::None)
            .sigma(sigma)
            .centred(false);
        let settings = settings
            .rate(0.1)
            .batch(500)
            .weight_scale(0.3)
            .epochs(stages[2])
            .keep(Keep::Last)
            .seed(self.seed);

        let mut snapshots = Vec::new();
        let training =
            Training::new(ModelKind::Grbm, settings).backend(self.backend).observe(|event| {
                if let Event::Epoch { measures, layer } = event
                    && stages.contains(&measures.epoch)
                {
                    snapshots.extend((layer as &dyn std::any::Any).downcast_ref::<Grbm>().cloned());
                }
                (self.observer)(event);
                ControlFlow::Continue(())
            });
        let trained = training.run(&train)?;

        let (mut page, mut blocks, mut results) = (
            Page::new("A GRBM gives up the filters that it does not need"),
            Vec::new(),
            Vec::new(),
        );
        for (epoch, grbm) in stages.into_iter().zip(snapshots) {
            let lengths = to_vec(grbm.weight.val().square().sum_dim(0).sqrt());
            let caption = format!(
                "After {epoch} epochs. Circles are the model's components out to 2σ, where they \
                 hold over 2% of it."
            );
            blocks.push(self.figure(
                &format!("figure-2a-epoch-{epoch}"),
                Block::Plot(caption, draw(&grbm, &points, &components)),
            )?);
            let model = Model::from_layer(grbm, &train)?;
            let [seen, unseen] =
                [&train, &held_out].map(|data| model.score(data, &ScoreSettings::default()));
            let [seen, unseen] = [seen?, unseen?].map(|score| {
                score.log_likelihood_nats.zip(score.log_likelihood_nats_se).unwrap_or_default()
            });
            page.findings.push(format!(
                "After {epoch} epochs the filters have lengths {lengths:.2?}, and the \
                 log-likelihood is {:.3} ± {:.3} nats on the training rows and {:.3} ± {:.3} on \
                 new ones.",
                seen.0, seen.1, unseen.0, unseen.1
            ));
            results.push(json!({
                "epoch": epoch, "filter_lengths": lengths,
                "training_log_likelihood_nats": seen.0, "training_log_likelihood_nats_se": seen.1,
                "held_out_log_likelihood_nats": unseen.0, "held_out_log_likelihood_nats_se": unseen.1,
            }));
        }
        page.section("Figure 2A", blocks);
        page.section("Training", page::training::blocks(&trained.stack().stages()[0].history));
        self.finish(page, json!({"stages": results}))
    }
}

fn draw(grbm: &Grbm, points: &Array2<f64>, components: &[usize]) -> Plot {
    let (window_x, window_y) = (-6.0..6.0, -3.0..5.8);
    let mut series = Vec::new();
    for (component, colour) in [5, 6, 2, 4].into_iter().enumerate() {
        let own = points
            .rows()
            .into_iter()
            .zip(components)
            .take(600)
            .filter(|(_, own)| **own == component);
        series.push(
            Series::new("", Mark::Points, own.map(|(point, _)| (point[0], point[1])))
                .colour(colour),
        );
    }

    let states = matrix(
        (0..64).map(|cell| (((cell / 4) >> (cell % 4)) & 1) as f32).collect(),
        [16, 4],
        &grbm.weight.device(),
    );
    let shares = to_vec(softmax(-grbm.hidden_free_energy(states.clone()), 0));
    let centres = to_array(grbm.visible.mean(grbm.visible_input(states))).mapv(f64::from);
    let mut named = [false; 3];
    let mut name = |kind: usize| {
        if std::mem::replace(&mut named[kind], true) {
            ""
        } else {
            ["component", "filter", "p(h) = ½"][kind]
        }
    };
    for (centre, _) in centres.rows().into_iter().zip(shares).filter(|&(_, share)| share > 0.02) {
        let rim = (0..=40)
            .map(|step| (f64::from(step) * TAU / 40.0).sin_cos())
            .map(|(sin, cos)| (centre[0] + 2.0 * cos, centre[1] + 2.0 * sin));
        series.push(Series::new(name(0), Mark::Line, rim).colour(7));
    }
    let (weights, biases) =
        (to_array(grbm.weight.val()).mapv(f64::from), to_vec(grbm.hidden.bias.val()));
    let origin = (centres[[0, 0]], centres[[0, 1]]);
    for (filter, bias) in weights.columns().into_iter().zip(biases) {
        let (x, y, length) = (filter[0], filter[1], filter.dot(&filter).sqrt());
        series.push(
            Series::new(name(1), Mark::Both, [origin, (origin.0 + x, origin.1 + y)]).colour(1),
        );
        let foot = -f64::from(bias) / length;
        let line = (-300..=300)
            .map(|step| f64::from(step) / 20.0)
            .map(|along| ((foot * x - along * y) / length, (foot * y + along * x) / length));
        let inside: Vec<(f64, f64)> =
            line.filter(|(x, y)| window_x.contains(x) && window_y.contains(y)).collect();
        if let (Some(&first), Some(&last)) = (inside.first(), inside.last()) {
            series.push(Series::new(name(2), Mark::Dashed, [first, last]).colour(3));
        }
    }
    Plot::new("x (σ)", "y (σ)").window(window_x, window_y).with(series)
}
