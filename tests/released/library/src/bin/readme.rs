use harmonium::{ClassifySettings, Dataset, ModelKind, ReadOptions, Settings, Split, Training};

fn main() -> harmonium::Result<()> {
    let train = Dataset::open("digits", &ReadOptions::default())?;
    let test = Dataset::open("digits", &ReadOptions::default().split(Split::Test))?;
    let settings = Settings::default().hidden(vec![100]).epochs(10);
    let model = Training::new(ModelKind::Rbm, settings).run(&train)?;
    println!("{}", model.classify(&train, Some(&test), &ClassifySettings::default())?);
    Ok(())
}
