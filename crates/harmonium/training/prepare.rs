//! Everything before the first epoch: the hold-out, the scaling, the patches and each layer's plan.

use std::path::Path;

use harmonium_classify::Whitening;
use harmonium_data::{Dataset, Labels, Scale, Scaling};
use harmonium_kernels::Stream;
use harmonium_models::{Examples, Objective};

use super::{
    MONITORED_ROWS, Training,
    plan::{DataPlan, LayerPlan},
    resume,
};
use crate::{
    Error, Model, ModelKind, Result, holdout,
    model::Provenance,
    patches::{PatchConfig, Patches},
    store::fingerprint,
};

impl Training<'_> {
    /// A model without layers, each layer's plan, and the first layer's training and held-out rows.
    pub(super) fn prepare(
        &mut self,
        data: &Dataset,
    ) -> Result<(Model, Vec<LayerPlan>, [Examples; 2])> {
        data.check_rows()?;
        let plan = DataPlan::new(self.kind, &self.settings, [data.rows(), data.width()])?;
        let device = self
            .resumed
            .as_ref()
            .map_or_else(|| self.backend.device(), |saved| Ok(saved.device.clone()))?;
        data.check_complete()?;
        let labels = self
            .kind
            .is_supervised()
            .then(|| holdout::checked_labels(data, plan.holdout > 0.0))
            .transpose()?;
        let held_out = holdout::choose(data, plan.holdout, plan.contiguous, plan.seed)?;
        let parts = holdout::split(data, &held_out);

        let image = || data.image_shape().ok_or_else(|| Error::NotImages(data.name().into()));
        let patches = plan
            .patches
            .map(|(size, count)| image().map(|image| (PatchConfig::new(image, size), count)))
            .transpose()?;
        let shape = match patches {
            Some((config, count)) => [count, config.source()?.width()],
            None => [parts[0].rows(), data.width()],
        };
        let plans = plan.layers(self.kind, &self.settings, shape, &device)?;
        let provenance = Provenance {
            settings: self.settings.clone(),
            data: Path::new(data.name()).file_name().unwrap_or_default().to_string_lossy().into(),
            rows: data.rows(),
            fingerprint: data.fingerprint(),
            held_out,
            classes: labels.map(|labels| labels.classes().to_vec()),
            label_fingerprint: labels
                .map(|labels| fingerprint(&Vec::from_iter(labels.names()).join("\n"))),
            is_finished: false,
        };
        if let Some((saved, before)) =
            self.resumed.as_ref().and_then(|saved| Some((saved, saved.provenance.as_ref()?)))
        {
            resume::check(saved, before, &provenance, &plans, self.custom.is_some())?;
        }

        let scaling = Scaling::fit(&parts[0], plan.scale)?;
        self.announce(&parts, &scaling, &plans)?;
        let mut model = Model { provenance: Some(provenance), ..Model::new(data, scaling, device) };
        let examples = match patches {
            Some((config, count)) => {
                let stream = Stream::new(plan.seed).named("patches");
                patch_examples(&mut model, config, count, &parts, stream)?
            }
            None => row_examples(&model, &parts, labels)?,
        };
        Ok((model, plans, examples))
    }

    /// Says what was decided about the data, and refuses values that Bernoulli units cannot model.
    fn announce(
        &mut self,
        [training, held_out]: &[Dataset; 2],
        scaling: &Scaling,
        plans: &[LayerPlan],
    ) -> Result<()> {
        let is_bernoulli = plans[0].kind == ModelKind::Rbm && self.custom.is_none();
        let generates =
            matches!(plans[0].settings.objective, Some(Objective::Generative | Objective::Hybrid));
        if (is_bernoulli || generates)
            && matches!(self.settings.scale, Some(Scale::None | Scale::Standard))
        {
            let [least, greatest] = scaling.range(training);
            if least < 0.0 || greatest > 1.0 {
                return Err(Error::Range { data: training.name().into(), least, greatest });
            }
        }
        self.notice(&scaling.to_string());
        if is_bernoulli
            && scaling.rule == Scale::Unit
            && training.image_shape().is_none()
            && !training.is_8_bit()
        {
            self.notice(
                "these columns look like measurements, which `grbm` usually models better than \
                 `rbm`",
            );
        }
        if held_out.rows() > 0 {
            self.notice(&format!(
                "{} of {} rows are held out",
                held_out.rows(),
                training.rows() + held_out.rows()
            ));
        }
        for plan in plans {
            let (size, batch) = (plan.settings.subset_size.unwrap_or(0), plan.pace.batch);
            if size as f64 > (batch as f64).log2() {
                self.warn(&format!(
                    "{size} units can tell the {batch} rows of a batch apart by memorising them; \
                     lower --subset-size or raise --batch"
                ));
            }
        }
        Ok(())
    }
}

/// Gives the model its whitening, and returns whitened patches of the training and held-out images.
fn patch_examples(
    model: &mut Model,
    config: PatchConfig,
    count: usize,
    [training, held_out]: &[Dataset; 2],
    stream: Stream,
) -> Result<[Examples; 2]> {
    let sample = |images: &Dataset, count: usize, part: usize| {
        config.sample(images, &model.scaling, count, stream.at(part), &model.device)
    };
    let patches = sample(training, count, 0)?;
    let whitening = Whitening::fit(patches.clone())?;
    let training = Examples::new(whitening.apply(patches));
    let held_out = match held_out.rows() {
        0 => training.select(Vec::new()),
        _ => Examples::new(whitening.apply(sample(held_out, MONITORED_ROWS, 1)?)),
    };
    model.patches = Some(Patches { config, whitening });
    Ok([training, held_out])
}

/// The scaled training and held-out rows, with their classes if the whole has `labels`.
fn row_examples(
    model: &Model,
    [training, held_out]: &[Dataset; 2],
    labels: Option<&Labels>,
) -> Result<[Examples; 2]> {
    let examples = |part: &Dataset| -> Result<Examples> {
        let rows = model.inputs(part)?;
        let Some(classes) = labels.map(Labels::classes) else { return Ok(rows) };
        Ok(rows.with_labels(&holdout::classes_among(part.labels()?, classes)?, classes.len()))
    };
    let training = examples(training)?;
    let held_out = match held_out.rows() {
        0 => training.select(Vec::new()),
        _ => examples(held_out)?,
    };
    Ok([training, held_out])
}
