//! Names each public item of release 0.1.0. It is compiled, and never run.

#![allow(unused)]

use std::{io::Read, ops::ControlFlow, path::Path, sync::Arc};

use harmonium::{
    Backend, Binarize, ClassResult, Classification, ClassifySettings, CrossValidation, DataError,
    Dataset, Decimal, Description, DeviceError, Download, Epoch, Error, Estimator, Evaluation,
    Event, FORMAT_VERSION, Grid, Grouping, History, Ids, ImageShape, ImputeSettings, Keep, Labels,
    LayerDescription, LayerStart, Loader, Missing, Model, ModelKind, Objective, PatchEncoding,
    Patience, Predictions, Problem, Profile, ProfileRow, ProfileSettings, Propagation, Ranking,
    ReadOptions, Report, Representation, Result, SampleSettings, Sampler, Samples, Scale, Schedule,
    Score, ScoreSettings, Settings, Shard, Split, Standing, Svm, Sweep, Training, Transfer,
    burn::prelude::*,
    experiments::{Demo, Outcome, Study},
    info::{Hyperplanes, Infomax, ProfileConfig, ProfileError, UnitInformation, profile},
    linfa,
    models::{
        Annealing, Batch, Bernoulli, BinaryUnits, Categorical, ClassifyError, Contrastive,
        ContrastiveConfig, Descent, Drbm, DrbmConfig, Encoder, Estimate, Examples, Fitted,
        Gaussian, Generative, Grbm, Kind, Layer, LinearClassifier, ModelError, Moments, Pace, Rbm,
        RbmConfig, Sampling, Sparsity, Ssbe, SsbeConfig, States, Stream, SubsetLoss, SvmConfig,
        Tensors, Trainer, Units, bernoulli, normal, product, sigmoid, softplus_sum, uniform,
    },
    ndarray::Array2,
    save_profile_plots, serde_json,
};

fn model(path: &'static Path) {
    let _: fn(&Dataset, Backend) -> Result<Model> = Model::raw;
    let _: fn(&'static Path) -> Result<Model> = Model::load;
    let _: fn(&[u8]) -> Result<Model> = Model::from_bytes;
    let _: fn(&Model, &'static Path) -> Result<()> = Model::save;
    let _: fn(&Model) -> Result<Vec<u8>> = Model::to_bytes;
    let _: fn(Model) -> Model = Model::without_checkpoint;
    let _: fn(&Model, usize) -> Result<Model> = Model::at_layer;
    let _: fn(&Model, usize) -> Option<&Rbm> = Model::layer;
    let _: fn(&Model) -> bool = Model::is_finished;
    let _: fn(&Model) -> Description = Model::describe;
    let _: fn(&Model) -> Option<&[String]> = Model::classes;
    let _: fn(&Model, ReadOptions) -> ReadOptions = Model::read_options;
    let _: fn(&Model, &Dataset) -> Option<String> = Model::range_warning;
    let _: fn(&Model, &Dataset) -> Result<Array2<f32>> = Model::encode;
    let _: fn(&Model, &Dataset, &'static Path) -> Result<[usize; 2]> = Model::encode_to;
    let _: fn(&Model, &Dataset, Option<&Dataset>, &ClassifySettings) -> Result<Classification> =
        Model::classify;
    let _: fn(&Model, &Dataset, &ClassifySettings) -> Result<Vec<CrossValidation>> =
        Model::cross_validate;
    let _: fn(&Model, &Dataset) -> Result<Predictions> = Model::predict;
    let _: fn(&Model, &Dataset, &ProfileSettings) -> Result<Profile> = Model::profile;
    let _: fn(&Model, &Dataset, &ScoreSettings) -> Result<Score> = Model::score;
    let _: fn(&Model, &SampleSettings) -> Result<Samples> = Model::sample;
    let _: fn(&Model, &Dataset, &ImputeSettings) -> Result<Samples> = Model::impute;
    let _: fn(&Model, Option<&Dataset>) -> Result<Report> = Model::report;
    let _: Result<Model> = Loader::default().backend(Backend::Flex).kind::<Grbm>().load(path);
    let _: Result<Model> = Loader::default().load_bytes(&[]);
}

fn shared_between_threads<T: Clone + Send + Sync>() {
    shared_between_threads::<(Model, Dataset, Settings, Loader, Score, Classification)>();
}

fn copied<T: Copy>() {
    copied::<(Pace, RbmConfig, ContrastiveConfig, Sampling, Annealing, SubsetLoss, Stream)>();
    copied::<(ModelKind, Keep, Backend, ImageShape, DrbmConfig, SsbeConfig, ProfileConfig)>();
}

fn data(data: Dataset, rows: Array2<f32>) -> Result<(), DataError> {
    let shape = ImageShape { height: 1, width: 1, channels: 1 };
    let options = ReadOptions::default().split(Split::Train).limit(1).missing(Missing::Mean);
    let options = options.label_column("y").label_file("y").group_labels(Grouping::Parity);
    let options = options.ignore(vec![String::new()]).id("id").keep_unlabelled(true).header(true);
    let options = options.decimal(Decimal::Comma).array("x").image_shape(shape);
    Dataset::from_reader(&b""[..], &options)?.select(&[0]).select_columns(&[])?.masked(&data)?;
    Dataset::from_array(rows.view())?
        .with_labels([1])?
        .with_image_shape(shape)?
        .check_complete()?;
    let _: (&str, usize, usize, String) =
        (data.name(), data.rows(), data.width(), data.fingerprint());
    let _: (Option<&[String]>, Option<&str>) = (data.columns(), data.label_column());
    let _: (Option<ImageShape>, Option<&Ids>) = (data.image_shape(), data.ids());
    let _: (&[String], Array2<f64>) = (data.notices(), data.to_array());
    let labels: &Labels = data.labels()?;
    let _: (&[String], &[usize], Vec<usize>) =
        (labels.classes(), labels.indices(), labels.counts());
    let _: bool = Dataset::has_test_split("digits");
    Download::named("mnist")
        .unwrap()
        .mirror("url")
        .fetch(|Transfer { file, received, total, .. }| {})
}

fn settings() -> Result<()> {
    let train = Settings::load("")?.hidden(vec![1]).epochs(1).batch(1).rate(0.1).momentum(0.1);
    let train = train.schedule(Schedule::Cosine).weight_decay(0.1).weight_scale(0.1);
    let train = train.sampler(Sampler::Pt).gibbs_steps(1).chains(1).temperatures(2).centred(true);
    let train = train.mean_field(true).sample_inputs(true).sparsity(0.1).sparsity_strength(0.1);
    let train = train.sigma(0.1).learn_sigma(true).objective(Objective::Hybrid).alpha(0.1);
    let train = train.representation(Representation::Marginal).subset_size(1).holdout(0.1);
    let train = train.contiguous(true).keep(Keep::Infomax).theta(0.1).patience(Patience(None));
    train.scale(Scale::Unit).patch_size(2).patch_count(1).seed(1).or(&Settings::default())?;

    let classify = ClassifySettings::load("")?.svm(Svm::Hinge).c(vec![1.0]).folds(2).balanced(true);
    let classify = classify.holdout(0.1).contiguous(true).encoding(PatchEncoding::Probability);
    classify.threshold(0.1).regions(1).seed(1).or(&ClassifySettings::default())?;
    let profile = ProfileSettings::default().max_size(1).min_gain(0.1).draws(1).probes(1).seed(1);
    profile.binarize(Binarize::Median).propagate(Propagation::Sample);
    ScoreSettings::default().estimator(Estimator::Ais).reverse(true).runs(2).steps(1).seed(1);
    SampleSettings::default().count(1).steps(1).temperatures(1).class("a").seed(1);
    ImputeSettings::default().steps(1).seed(1);
    Ok(())
}

fn jobs(model: Model, data: Dataset) -> Result<()> {
    let observer = |event: Event<'_>| {
        match event {
            Event::Notice(text) | Event::Warning(text) | Event::Progress(text) => {}
            Event::Layer { number, epochs, done, .. } => {}
            Event::Epoch { measures, layer, .. } => {}
            _ => {}
        }
        ControlFlow::Continue(())
    };
    let training = Training::new(ModelKind::Drbm, Settings::default()).trainer(|start| {
        let LayerStart { number, settings, examples, moments, units, .. } = start;
        let LayerStart { weight_scale, pace, contrastive, device, .. } = start;
        Ok(Box::new(Outside))
    });
    training.backend(Backend::NdArray).checkpoint("").resume(model).observe(observer).run(&data)?;
    let _: bool = ModelKind::Ssbe.is_supervised();

    let sweep = Sweep::new(Grid::load("")?, data, "")?.backend(Backend::Wgpu).observe(|_| {});
    let Ranking { trials, pending, ranking, .. } = sweep.shard(Shard::new(1, 2).unwrap()).run()?;
    let Standing { train, classify, accuracy, accuracy_sd, error, .. } = &ranking[0];
    let mut study =
        Study::new("").backend(Backend::Auto).quick(true).runs(1).seed(1).observe(|_| {});
    let Demo { classification, raw_accuracy, .. } = study.demo(train)?;
    let Outcome { report, results, .. } = study.infomax("", &["c"], train, classify)?;
    let _: [Outcome; 3] = [study.toy()?, study.views("")?, study.drbm("")?];
    let _: (&[String], String) = (report.findings(), report.html());
    report.save("")
}

fn results(found: Classification, score: Score, rows: Samples, classes: Predictions) -> Result<()> {
    let Classification { model, evaluation, svm, c, cross_validation, features, .. } = &found;
    let Classification { training_rows, training_accuracy, fit_seconds, svm_objective, .. } =
        &found;
    let Classification { own_accuracy, notices, warnings, .. } = &found;
    let Evaluation { test_rows, accuracy, accuracy_se, accuracy_interval, .. } = evaluation;
    let Evaluation { majority_accuracy, per_class, confusion, .. } = evaluation;
    let Description { inputs, columns, image_shape, scaling, settings, layers, .. } =
        model.describe();
    let Description { feature_layer, svm, held_out, .. } = model.describe();
    let LayerDescription { kind, inputs, units, history, .. } = &layers[0];
    let Epoch { epoch, train_seconds, ami_nats, live_units, swap_rates, .. } =
        history.kept().unwrap();
    let Epoch { reconstruction_error, free_energy_gap_nats, .. } =
        &history.epochs[history.kept_epoch];
    let Epoch { validation_error, validation_loss_nats, .. } = &history.epochs[0];

    let Score { estimator, log_partition, log_partition_se, log_partition_interval, .. } = &score;
    let Score { effective_sample_size, log_likelihood_nats, log_likelihood_nats_se, .. } = &score;
    let Score { reverse_log_partition, reverse_log_partition_se, notices, warnings, .. } = &score;
    let Score { reverse_log_likelihood_nats, pseudo_log_likelihood_nats, .. } = &score;
    let _: (f64, &[f64]) = (score.independent_log_likelihood_nats, &score.row_scores);
    score.save_rows("")?;
    let _: (&Array2<f64>, &[String], &[f32]) = (&rows.rows, &rows.columns, &rows.swap_rates);
    rows.save("")?;
    let _: (&Array2<f32>, &[String], &Option<Ids>) =
        (&classes.scores, &classes.classes, &classes.ids);
    let _: std::io::Result<()> = classes.write_csv(Vec::new(), true);
    classes.save("", true)
}

/// These have only public fields, so a user may build them, and they cannot gain one.
fn literals(matrix: harmonium::burn::module::Param<Tensor<2>>, hidden: Bernoulli) {
    let bias = || hidden.bias.clone();
    let visible = Gaussian { bias: bias(), log_sigma: bias(), learns_sigma: true };
    let _: Grbm = Rbm { weight: matrix.clone(), visible, hidden: Bernoulli { bias: bias() } };
    let _ = (Categorical { bias: bias() }, Ssbe { weight: matrix, hidden_bias: bias() });
    let _ = (Sparsity { target: 0.1, strength: 0.1 }, Tensors(Default::default()));
}

/// The traits that users implement grow only by methods that have defaults. This is only ever
/// type-checked, so its methods need no bodies.
struct Outside;

impl Trainer for Outside {
    fn epoch(&mut self, _: usize, _: &Examples) -> Result<(), ModelError> {
        unimplemented!()
    }

    fn layer(&self) -> Arc<dyn Layer> {
        unimplemented!()
    }

    fn state(&self) -> Tensors {
        unimplemented!()
    }

    fn restore(&mut self, _: &Tensors) -> Result<(), ModelError> {
        unimplemented!()
    }
}
