//! Trains an RBM on digits, fits linfa-svm on its features, and saves and reloads the result.
//!
//! `cargo run --release --example classify_digits [EPOCHS]`

use harmonium::{
    Backend, ClassifySettings, Dataset, Model, ModelKind, ReadOptions, Settings, Split, Training,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let epochs: usize = std::env::args().nth(1).map_or(Ok(30), |text| text.parse())?;
    let train = Dataset::open("digits", &ReadOptions::default())?;
    let test = Dataset::open("digits", &ReadOptions::default().split(Split::Test))?;

    let settings = Settings::default().hidden(vec![500]).epochs(epochs);
    let rbm = Training::new(ModelKind::Rbm, settings).run(&train)?;
    for epoch in &rbm.describe().layers[0].history.epochs {
        println!("epoch {}: AMI {:.1} nats", epoch.epoch, epoch.ami_nats);
    }

    let svm = ClassifySettings::default();
    let raw = Model::raw(&train, Backend::Auto)?.classify(&train, Some(&test), &svm)?;
    let learned = rbm.classify(&train, Some(&test), &svm)?;
    println!("pixels:   {}\nfeatures: {}", raw.evaluation, learned.evaluation);

    let path = std::env::temp_dir().join("digits.safetensors");
    learned.model.save(&path)?;
    let predictions = Model::load(&path)?.predict(&test)?;
    println!("the first ten: {:?}", Vec::from_iter(predictions.names().take(10)));
    Ok(())
}
