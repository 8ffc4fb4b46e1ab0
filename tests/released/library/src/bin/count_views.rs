//! Counts the separate views of a digit's parity that three representations hold.
//!
//! `cargo run --release --example count_views [EPOCHS]`

use harmonium::{
    Backend, Dataset, Grouping, Model, ModelKind, ProfileSettings, ReadOptions, Settings, Training,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let epochs: usize = std::env::args().nth(1).map_or(Ok(50), |text| text.parse())?;
    let digits = Dataset::open("digits", &ReadOptions::default().group_labels(Grouping::Parity))?;

    let settings = Settings::default().hidden(vec![400]).epochs(epochs);
    let train = |kind: ModelKind| Training::new(kind, settings.clone()).run(&digits);
    let models = [
        ("pixels", Model::raw(&digits, Backend::Auto)?),
        ("RBM", train(ModelKind::Rbm)?),
        ("SSBE", train(ModelKind::Ssbe)?),
    ];
    for (name, model) in models {
        let profile = model.profile(&digits, &ProfileSettings::default().max_size(40))?;
        println!("{name}: {}", profile.summary());
    }
    Ok(())
}
