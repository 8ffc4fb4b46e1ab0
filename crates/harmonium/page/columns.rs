//! Each column of a table, in the data and in samples.

use harmonium_data::{Category, Code, ColumnKind, Dataset, Quantity, kind_at};
use harmonium_render::{Bars, Block};
use ndarray::Array2;

use crate::model::Input;

const SHOWN_COLUMNS: usize = 40;
/// The levels of a column that get a bar of their own.
const SHOWN_LEVELS: usize = 12;
/// The scores at which a quantity is cut into ranges.
const CUTS: [f64; 6] = [-1.75, -1.05, -0.35, 0.35, 1.05, 1.75];

/// The names of a column's bars, and the bar that a value belongs to.
type Division<'a> = (Vec<String>, Box<dyn Fn(f64) -> usize + 'a>);

pub fn blocks(input: &Input, data: Option<&Dataset>, samples: &Array2<f64>) -> Vec<Block> {
    let (data, names) = (data.and_then(|data| input.conform(data).ok()), input.names());
    let weights = data.as_ref().map(|data| data.multiplicities()).unwrap_or_default();
    let block = |(column, code): (usize, &Code)| {
        let (bars, bar_of) = match code {
            Code::Category(category) => levels(category, kind_at(&input.layout().kinds, column)),
            Code::Quantity(quantity) => ranges(quantity),
            Code::Scaled => return None,
        };
        let shares = |values: &mut dyn Iterator<Item = (f64, f64)>| {
            let mut sums = vec![0.0; bars.len()];
            values.filter(|(x, _)| x.is_finite()).for_each(|(x, weight)| sums[bar_of(x)] += weight);
            let total = sums.iter().sum::<f64>().max(1e-12);
            Vec::from_iter(sums.into_iter().map(|sum| sum / total))
        };
        let real = data.as_ref().map(|data| {
            (
                "data",
                shares(&mut weights.iter().zip(0..).map(|(&w, row)| (data.value(row, column), w))),
            )
        });
        let drawn =
            ("samples", shares(&mut samples.column(column).iter().map(|&value| (value, 1.0))));
        let (series, shares): (Vec<&str>, Vec<Vec<f64>>) = real.into_iter().chain([drawn]).unzip();
        let rows = bars.iter().zip(0..).map(|(name, bar)| {
            (name.clone(), Vec::from_iter(shares.iter().map(|side: &Vec<f64>| side[bar])))
        });
        let rows =
            rows.filter(|(_, shares): &(String, Vec<f64>)| shares.iter().any(|&share| share > 0.0));
        let bars =
            Bars { series: series.into_iter().map(String::from).collect(), rows: rows.collect() };
        Some(Block::Bars(format!("{} ({})", names[column], code.name()), bars))
    };
    let codes = input.coding().map(|coding| coding.codes()).unwrap_or_default();
    let mut opening =
        format!("Shares of the cells that are not blank, with {} samples.", samples.nrows());
    if codes.len() > SHOWN_COLUMNS {
        opening += &format!(" These are the first {} of {} columns.", SHOWN_COLUMNS, codes.len());
    }
    let columns = codes.iter().enumerate().take(SHOWN_COLUMNS).filter_map(block);
    [Block::Text(opening)].into_iter().chain(columns).collect()
}

/// The commonest levels, and one bar for all others. Numbers keep their order.
fn levels<'a>(category: &'a Category, kind: &ColumnKind) -> Division<'a> {
    let mut shown = Vec::from_iter(0..category.values.len());
    shown.sort_by(|&a, &b| category.shares[b].total_cmp(&category.shares[a]));
    shown.truncate(SHOWN_LEVELS);
    if !matches!(kind, ColumnKind::Text(_)) {
        shown.sort_unstable();
    }
    let names = shown.iter().map(|&level| kind.spell(category.values[level]));
    let names = names.chain(["all others".into()]).collect();
    let bar_of = move |value: f64| {
        shown.iter().position(|&level| category.values[level] == value).unwrap_or(shown.len())
    };
    (names, Box::new(bar_of))
}

/// Each spike, and then ranges of the other values.
fn ranges(quantity: &Quantity) -> Division<'_> {
    // A cut needs no more digits than tell it from the next.
    let step = (quantity.value(CUTS[3]) - quantity.value(CUTS[2])).log10().floor() - 1.0;
    let short = |value: f64| match step < 0.0 {
        true => (value * 10f64.powf(-step)).round() / 10f64.powf(-step),
        false => (value / 10f64.powf(step)).round() * 10f64.powf(step),
    };
    let mut cuts = CUTS.map(|score| quantity.rounded(short(quantity.value(score)))).to_vec();
    cuts.dedup();
    let spikes = quantity.spikes.iter().map(|[value, _]| format!("exactly {value}"));
    let between = cuts.windows(2).map(|pair| format!("{} to under {}", pair[0], pair[1]));
    let ends = [format!("under {}", cuts[0]), format!("{} or more", cuts[cuts.len() - 1])];
    let names = spikes.chain([ends[0].clone()]).chain(between).chain([ends[1].clone()]).collect();
    let bar_of = move |value: f64| {
        let range = || quantity.spikes.len() + cuts.partition_point(|&cut| cut <= value);
        quantity.spike(value).unwrap_or_else(range)
    };
    (names, Box::new(bar_of))
}
