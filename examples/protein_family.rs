//! From an alignment to contacts, mutations and new sequences.
//!
//! ```sh
//! cargo run --release --example protein_family -- FAMILY.fasta [EPOCHS]
//! ```

use harmonium::{Dataset, ModelKind, ReadOptions, SampleSettings, Settings, Training};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("give an alignment, such as a Pfam family's FASTA file")?;
    let mut settings = Settings::default();
    settings.epochs = arguments.next().map(|epochs| epochs.parse()).transpose()?;

    // Reading detects the alphabet, and weights each sequence by its number of near copies.
    let family = Dataset::open(path, &ModelKind::Potts.read_options(ReadOptions::default()))?;
    let model = Training::new(ModelKind::Potts, settings).run(&family)?;

    println!("Likely contacts:");
    let couplings = model.couplings(&family)?;
    for pair in couplings.pairs.iter().filter(|pair| pair.j - pair.i >= 5).take(5) {
        println!("  columns {} and {}: {:.2}", pair.i, pair.j, pair.score);
    }

    let mut scan = model.mutations(&family)?;
    scan.mutants.sort_by(|a, b| a.score.total_cmp(&b.score));
    println!("The most harmful mutations of {}:", scan.name);
    for mutant in scan.mutants.iter().take(5) {
        println!("  {mutant}: {:.1} nats", mutant.score);
    }

    println!("New sequences:");
    let letters = scan.alphabet.letters().as_bytes();
    for row in model.sample(&SampleSettings::default().count(5))?.rows.rows() {
        println!("  {}", String::from_iter(row.iter().map(|&at| char::from(letters[at as usize]))));
    }
    Ok(())
}
