//! The plots of an information profile.

use std::path::Path;

use harmonium_data::{Problem, write_atomically};
use harmonium_info::{Profile, ProfileRow};
use harmonium_render::{Block, Mark, Page, Plot, Series};

use crate::error::Result;

pub const SIZE: &str = "units in a subset, n";
pub const INFORMATION: &str = "information F (bits)";

/// A measure's value and its standard error, if a row has it.
pub type Measure = fn(&ProfileRow) -> Option<(f64, f64)>;

pub const GAIN: Measure = |row| row.gain_bits.zip(row.gain_bits_se);
pub const ESTIMATE: Measure = |row| Some((row.information_bits, row.information_bits_se));
pub const HELD_OUT: Measure = |row| Some((row.held_out_bits, row.held_out_bits_se));
pub const SHUFFLED: Measure = |row| Some((row.shuffled_bits, row.shuffled_bits_se));
pub const VIEWS: Measure = |row| Some((row.views, 0.0));
pub const INTERACTION: Measure = |row| row.interaction_bits.zip(row.interaction_bits_se);
pub const DEPENDENCE: Measure = |row| row.dependence_bits.zip(row.dependence_bits_se);

/// A measure against the size of the subset, with a band of one standard error.
pub fn by_size(name: &str, mark: Mark, profile: &Profile, measure: Measure) -> Series {
    let points = || profile.rows.iter().filter_map(|row| Some((row.n as f64, measure(row)?)));
    Series::new(name, mark, points().map(|(n, (value, _))| (n, value)))
        .errors(points().map(|(_, (_, error))| error))
}

/// One measure against another.
pub fn against(name: &str, profile: &Profile, x: Measure, y: Measure) -> Series {
    Series::new(
        name,
        Mark::Line,
        profile.rows.iter().filter_map(|row| Some((x(row)?.0, y(row)?.0))),
    )
}

pub fn information_plot(profile: &Profile) -> Plot {
    let curves = [
        ("estimate", Mark::Line, ESTIMATE),
        ("held-out bound", Mark::Line, HELD_OUT),
        ("shuffled labels", Mark::Dashed, SHUFFLED),
    ];
    Plot::new(SIZE, INFORMATION)
        .with(curves.map(|(name, mark, measure)| by_size(name, mark, profile, measure)))
}

pub fn findings(profile: &Profile) -> Vec<String> {
    let separation = profile.separation.map(|found| found.to_string());
    profile.warning().into_iter().chain([profile.summary()]).chain(separation).collect()
}

pub fn blocks(profile: &Profile) -> Vec<Block> {
    let views = [
        against("estimate", profile, ESTIMATE, VIEWS),
        against("held-out bound", profile, HELD_OUT, VIEWS),
    ];
    let mut blocks = vec![
        Block::Plot(
            "What n random units tell about the label. Bands are one standard error.".into(),
            information_plot(profile),
        ),
        Block::Plot(
            "How many disjoint subsets tell that much.".into(),
            Plot::new(INFORMATION, "views, m/n (count)").logarithmic().with(views),
        ),
    ];
    let others = [
        ("What one more unit adds.", "gain f (bits)", GAIN),
        (
            "Below zero the units are redundant; above it they work together.",
            "interaction C (bits)",
            INTERACTION,
        ),
        ("Zero if the units are independent given the label.", "dependence D (bits)", DEPENDENCE),
    ];
    for (caption, label, measure) in others
        .into_iter()
        .filter(|(_, _, measure)| profile.rows.iter().any(|row| measure(row).is_some()))
    {
        blocks.push(Block::Plot(
            caption.into(),
            Plot::new(SIZE, label).with([by_size("", Mark::Line, profile, measure)]),
        ));
    }
    blocks
}

pub fn page(profile: &Profile) -> Page {
    let mut page = Page { findings: findings(profile), ..Page::new("Information profile") };
    page.section(
        format!("{} units, {} random subsets", profile.units, profile.draws),
        blocks(profile),
    );
    page
}

/// Draws a profile: all its plots as an `.html` page, or its information curve as an `.svg`.
pub fn save_profile_plots(profile: &Profile, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let text = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("html") => page(profile).html(),
        Some("svg") => information_plot(profile).svg(),
        _ => return Err(Problem::Extension(".html or .svg").of(path.display()).into()),
    };
    Ok(write_atomically(path, |file| file.write_all(text.as_bytes()))?)
}
