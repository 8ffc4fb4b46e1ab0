//! Models and layers that come from outside the library.

use std::sync::Arc;

use harmonium::{
    Backend, Dataset, Keep, LayerStart, Model, ModelKind, ReadOptions, Representation,
    SampleSettings, Sampler, Settings, Training,
    models::{
        Bernoulli, DrbmConfig, Encoder, Examples, Gaussian, Layer, ModelError, Moments, Rbm,
        SsbeConfig, Stream, SubsetLoss, Tensors, Trainer, Units,
    },
    ndarray::Array2,
};

use crate::sandbox::measurements;

fn data() -> Dataset {
    let table = measurements(60, 5, ["a", "b", "c"]);
    Dataset::from_reader(table.as_bytes(), &ReadOptions::default()).unwrap()
}

fn encoder(start: &LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> {
    let config = SsbeConfig::new(start.examples.width(), start.units);
    let ssbe = config.init(start.weight_scale, start.weight_stream(), start.device);
    Ok(Box::new(ssbe.trainer(start.pace, SubsetLoss::default().subset_size(2))?))
}

#[test]
fn a_custom_model_takes_only_the_common_settings_and_resumes() {
    let settings = Settings::default().hidden(vec![6, 4]);
    let train = |settings: Settings| Training::custom_supervised(settings, encoder);
    let whole = train(settings.clone().epochs(6)).run(&data()).unwrap();
    let half = train(settings.clone().epochs(3)).run(&data()).unwrap();
    let resumed = train(Settings::default().epochs(6)).resume(half).run(&data()).unwrap();
    assert_eq!(resumed.encode(&data()).unwrap(), whole.encode(&data()).unwrap());
    assert!(whole.describe().settings.sampler.is_none() && whole.describe().held_out.len() == 12);

    for (job, message) in [
        (train(settings.clone().sampler(Sampler::Pcd)), "sampler has no effect on a custom model"),
        (train(settings.clone().keep(Keep::Validation)), "keep must be last or infomax"),
        (Training::custom(settings.clone(), encoder), "learns from labels"),
    ] {
        let error = job.run(&data()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_layer_becomes_a_model_that_predicts_and_survives_its_file() {
    let drbm = |inputs: usize, classes: usize| {
        let moments = Moments::constant(inputs, 0.5, &Backend::Auto.device().unwrap());
        DrbmConfig::new(inputs, 4, classes).init(&moments, 0.01, Stream::new(0))
    };
    let model = Model::from_layer(drbm(5, 3), &data()).unwrap();
    let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.classes().unwrap(), ["a", "b", "c"]);
    assert_eq!(loaded.predict(&data()).unwrap().scores, model.predict(&data()).unwrap().scores);
    for (layer, message) in [(drbm(4, 3), "5 values"), (drbm(5, 2), "3 classes")] {
        assert!(Model::from_layer(layer, &data()).unwrap_err().to_string().contains(message));
    }
}

#[test]
fn a_marginal_drbm_has_filters_but_is_not_affine() {
    let moments = Moments::constant(5, 0.5, &Backend::Auto.device().unwrap());
    let config = DrbmConfig::new(5, 4, 3).representation(Representation::Marginal);
    let drbm = config.init(&moments, 0.01, Stream::new(0));
    assert!(drbm.affine().is_none() && drbm.filters().unwrap().dims() == [5, 4]);
}

/// Whatever an upper layer's states are, the one below must be given states of its own.
#[test]
fn a_stack_passes_only_bits_down() {
    let bits = Array2::from_shape_fn([50, 1], |(row, _)| (row % 2) as f32);
    let settings = Settings::default().hidden(vec![1, 1]).epochs(1).rate(1e-9).weight_scale(0.0);
    let training = Training::new(ModelKind::Rbm, settings).trainer(|start| {
        let wide = Gaussian::from_moments(&Moments::constant(1, 0.5, start.device))
            .with_sigma_times(100.0);
        if start.number == 2 {
            return start.rbm::<_, Bernoulli>(wide);
        }
        // The row is 0 or 1 as the hidden unit is, to within 0.001.
        let mut rbm = Rbm::new(
            wide.with_sigma_times(1e-5),
            Bernoulli::from_moments(&start.moments),
            0.0,
            Stream::new(0),
        );
        rbm.weight = rbm.weight.map(|weight| weight + 1000.0);
        rbm.visible.bias = rbm.visible.bias.map(|bias| bias * 0.0);
        Ok(Box::new(Fixed(Arc::new(rbm))))
    });
    let model = training.run(&Dataset::from_array(bits.view()).unwrap()).unwrap();
    let rows = model.sample(&SampleSettings::default().steps(2)).unwrap().rows;
    assert!(rows.iter().all(|value| value.abs().min((value - 1.0).abs()) < 0.01), "{rows}");
}

struct Fixed(Arc<dyn Layer>);

impl Trainer for Fixed {
    fn epoch(&mut self, _: usize, _: &Examples) -> Result<(), ModelError> {
        Ok(())
    }

    fn layer(&self) -> Arc<dyn Layer> {
        Arc::clone(&self.0)
    }

    fn state(&self) -> Tensors {
        self.0.tensors()
    }

    fn restore(&mut self, _: &Tensors) -> Result<(), ModelError> {
        Ok(())
    }
}
