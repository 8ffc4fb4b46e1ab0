//! Learns filters from patches of images, stops at the peak of AMI, and classifies whole images.
//!
//! `cargo run --release --example classify_images [DATA [UNITS]]`, where DATA has a test split and
//! is `cifar-10` by default.

use harmonium::{ClassifySettings, Dataset, ModelKind, ReadOptions, Settings, Split, Training};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = std::env::args().nth(1).unwrap_or("cifar-10".into());
    let units: usize = std::env::args().nth(2).map_or(Ok(1600), |text| text.parse())?;
    let train = Dataset::open(&source, &ReadOptions::default())?;
    let test = Dataset::open(&source, &ReadOptions::default().split(Split::Test))?;

    let settings =
        Settings::default().patch_size(6).patch_count(2 * train.rows()).hidden(vec![units]);
    let model = Training::new(ModelKind::Grbm, settings).run(&train)?;
    let history = &model.describe().layers[0].history;
    println!("kept epoch {} of {}", history.kept_epoch, history.epochs.len());

    let result = model.classify(&train, Some(&test), &ClassifySettings::default())?;
    println!("{} features: {}", result.features, result.evaluation);
    Ok(())
}
