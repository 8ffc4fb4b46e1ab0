//! Models and layers that come from outside the library.

use harmonium::{
    Backend, Dataset, Keep, LayerStart, Model, ReadOptions, Sampler, Settings, Training,
    models::{DrbmConfig, ModelError, Moments, SsbeConfig, Stream, SubsetLoss, Trainer},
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
