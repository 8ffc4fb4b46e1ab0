//! What a layer's units look like.

use harmonium_info::UnitInformation;
use harmonium_kernels::{product, select_rows, to_array};
use harmonium_models::Layer;
use harmonium_render::{Block, Mark, Plot, Series, Table, Tiles, decimals};
use ndarray::Array2;

use crate::{model::Model, tasks::picture::tiles};

/// Filters with a cosine above this are near-duplicates.
const ALIKE: f32 = 0.95;
/// The most units among which those are sought, since each is compared with every other.
const COMPARED: usize = 5000;
/// The most values in a picture of filters, which keeps a page small.
const PICTURE_VALUES: usize = 200_000;

/// `count` of the units, evenly spaced along `order`.
pub fn evenly_spaced(order: &[usize], count: usize) -> Vec<usize> {
    let count = count.min(order.len());
    (0..count).map(|place| order[(2 * place + 1) * order.len() / (2 * count)]).collect()
}

impl Model {
    /// The bottom layer's filters, `[units, inputs]`.
    fn filters(&self) -> Option<Array2<f32>> {
        Some(to_array(self.stack().bottom()?.filters()?.t()))
    }

    /// The given filters of the bottom layer, if they can be drawn.
    pub(crate) fn filter_tiles(&self, units: &[usize], across: usize) -> Option<Tiles> {
        let filters = self.filters()?;
        Some(tiles(
            units.iter().map(|&unit| filters.row(unit).to_vec()).collect(),
            self.input().picture_shape().filter(|_| self.input().coding().is_none())?,
            across,
        ))
    }

    /// The bottom layer's filters: as pictures, or by column name. `ranking` is from the most
    /// informative unit to the least.
    pub(super) fn filter_block(&self, ranking: Option<Vec<usize>>) -> Option<Block> {
        let filters = self.filters()?;
        let basis = if ranking.is_some() { "mutual information" } else { "length" };
        let order = ranking.unwrap_or_else(|| {
            largest_first(filters.rows().into_iter().map(|filter| filter.dot(&filter)))
        });
        let across = if filters.ncols() > 200 { 14 } else { 25 };
        let shown =
            evenly_spaced(&order, (across * 10).min(PICTURE_VALUES / filters.ncols()).max(1));
        if let Some(tiles) = self.filter_tiles(&shown, across) {
            let caption = format!(
                "{} of the {} filters, evenly spaced from the greatest {basis} to the least. Grey \
                 is zero.",
                shown.len(),
                order.len()
            );
            return Some(Block::Tiles(caption, tiles));
        }

        let (units, names) = (&order[..order.len().min(12)], self.input().bottom_names());
        let weight = |column: usize, unit: usize| f64::from(filters[[unit, column]]);
        let mut columns = largest_first(
            (0..names.len())
                .map(|column| units.iter().map(|&unit| weight(column, unit).abs() as f32).sum()),
        );
        columns.truncate(60);
        columns.sort_unstable();
        let largest = units
            .iter()
            .flat_map(|&unit| filters.row(unit))
            .fold(1e-9f32, |largest, weight| largest.max(weight.abs()));
        let text = |weight: f64| decimals(weight, 2);
        let rows = columns.iter().map(|&column| {
            [names[column].clone()]
                .into_iter()
                .chain(units.iter().map(|&unit| text(weight(column, unit))))
                .collect()
        });
        let table = Table {
            shades: columns
                .iter()
                .map(|&column| {
                    units.iter().map(|&unit| weight(column, unit) / f64::from(largest)).collect()
                })
                .collect(),
            ..Table::new(
                ["column".into()]
                    .into_iter()
                    .chain(units.iter().map(|unit| format!("unit {}", unit + 1))),
                rows,
            )
        };
        let caption = format!(
            "Weights of the {} units of greatest {basis}, on {} of the {} inputs. Blue \
             turns a unit on, and orange off.",
            units.len(),
            columns.len(),
            names.len()
        );
        Some(Block::Table(caption, table))
    }
}

pub(super) fn largest_first(values: impl Iterator<Item = f32>) -> Vec<usize> {
    let mut order: Vec<(usize, f32)> = values.enumerate().collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1));
    order.into_iter().map(|(index, _)| index).collect()
}

/// A finding about dead and near-duplicate units, and the figures behind it.
pub fn health(layer: &dyn Layer, information: &UnitInformation) -> (String, Vec<Block>) {
    let ranking = information.ranking();
    let live: Vec<usize> =
        ranking.iter().copied().filter(|&unit| information.is_live(unit)).collect();
    let curve = Series::new(
        "",
        Mark::Line,
        ranking.iter().zip(1..).map(|(&unit, rank)| (f64::from(rank), information.nats[unit])),
    );
    let plot = Plot::new("unit, by rank", "information (nats)").with([curve]);
    let mut blocks = vec![Block::Plot(
        "Each unit's mutual information with the data. Above 0.02 nat, a unit is alive.".into(),
        plot,
    )];

    let pairs = near_duplicates(layer, &live[..live.len().min(COMPARED)]);
    if !pairs.is_empty() {
        let rows = pairs.iter().take(8).map(|(unit, twin, cosine)| {
            vec![(unit + 1).to_string(), (twin + 1).to_string(), format!("{cosine:.3}")]
        });
        blocks.push(Block::Table(
            "The most alike filters.".into(),
            Table::new(["unit", "resembles", "cosine"], rows),
        ));
    }
    let (dead, units) = (ranking.len() - live.len(), ranking.len());
    (
        format!(
            "On this data {dead} of {units} units are dead, and {}{} of {units} nearly duplicate \
             another live one (cosine above {ALIKE}).",
            if live.len() > COMPARED { "at least " } else { "" },
            pairs.len()
        ),
        blocks,
    )
}

/// Each unit whose filter is like that of a more informative one, with that one and their cosine.
fn near_duplicates(layer: &dyn Layer, live: &[usize]) -> Vec<(usize, usize, f32)> {
    let Some(weight) = layer.filters().filter(|_| !live.is_empty()) else { return Vec::new() };
    let filters = select_rows(weight.t(), live);
    let filters = filters.clone() / filters.square().sum_dim(1).sqrt().clamp_min(1e-12);
    let mut pairs = Vec::new();
    for (number, block) in filters.clone().split(256, 0).into_iter().enumerate() {
        for (row, cosines) in
            to_array(product(block, filters.clone().t())).rows().into_iter().enumerate()
        {
            let place = number * 256 + row;
            let nearest = (0..place)
                .max_by(|&a, &b| cosines[a].total_cmp(&cosines[b]))
                .filter(|&other| cosines[other] > ALIKE);
            pairs.extend(nearest.map(|other| (live[place], live[other], cosines[other])));
        }
    }
    pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
    pairs
}
