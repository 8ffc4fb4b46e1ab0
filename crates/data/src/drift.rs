//! Whether data is unlike the training rows.
//!
//! New rows from the same source must pass, however few they are and however heavy their tails. So
//! each sign needs both a large effect and odds that chance would not give.

use crate::{ColumnSummary, Dataset, Summary, columns::column_title};

/// The most rows that are looked at, evenly spaced, unless they hold over 2²² values.
const ROWS: usize = 5000;
/// The chance of a false alarm, shared among the columns.
const FALSE_ALARM: f64 = 1e-5;
/// The most columns that a warning describes.
const SHOWN: usize = 4;

impl Summary {
    /// A warning that names the columns of `data` that are unlike these, which are in its order.
    pub fn drift(&self, data: &Dataset) -> Option<String> {
        let step = data.rows().div_ceil(ROWS.min((1 << 22) / data.width() + 1)).max(1);
        let rows = data.select(&Vec::from_iter((0..data.rows()).step_by(step))).to_array();
        let ranges = data.ranges();
        let known = |column: usize| {
            Vec::from_iter(rows.column(column).iter().copied().filter(|x| x.is_finite()))
        };
        let unlike = if data.image_shape().is_some() {
            let whole = crate::scaling::overall(&ranges);
            Vec::from_iter(self.unlike_images(rows.view(), whole))
        } else {
            let level = FALSE_ALARM / data.width() as f64;
            let describe = |(column, trained): (usize, &ColumnSummary)| {
                let sign = trained.unlike(self.rows, &known(column), ranges[column], level);
                let sign = sign.filter(|_| data.levels(column).is_none())?;
                let (title, [now, then]) = (
                    column_title(data.columns(), column),
                    [ranges[column], trained.range()].map(span),
                );
                Some(format!("column {title} {sign} ({now}, and {then} in training)"))
            };
            self.columns.iter().enumerate().filter_map(describe).collect()
        };
        let more =
            (unlike.len() > SHOWN).then(|| format!("{} more columns differ", unlike.len() - SHOWN));
        let parts = Vec::from_iter(unlike.into_iter().take(SHOWN).chain(more));
        (!parts.is_empty()).then(|| {
            format!(
                "{} is unlike the model's training data, so check its units: {}",
                data.name(),
                parts.join("; ")
            )
        })
    }

    /// Pixels share their units, and one that is blank in training may well be inked later. So they
    /// are judged together.
    fn unlike_images(&self, rows: ndarray::ArrayView2<'_, f64>, now: [f64; 2]) -> Option<String> {
        let then = crate::scaling::overall(&Vec::from_iter(
            self.columns.iter().map(|column| column.range()),
        ));
        let reach = then[1] - then[0];
        let is_wider = now[0] < then[0] - reach / 2.0 || now[1] > then[1] + reach / 2.0;
        if is_wider || now[1] > now[0] && now[1] - now[0] < reach / 100.0 {
            return Some(format!("its pixels run {}, and {} in training", span(now), span(then)));
        }
        let is_far = |(&value, pixel): (&f64, &ColumnSummary)| {
            (value - pixel.mean).abs() > (3.0 * pixel.deviation).max(reach / 4.0)
        };
        let share =
            rows.iter().zip(self.columns.iter().cycle()).filter(|&pair| is_far(pair)).count()
                as f64
                / rows.len() as f64;
        (share > 0.4 && self.rows >= 10).then(|| {
            format!(
                "{:.0}% of its pixels are far from their usual value, as if inverted",
                share * 100.0
            )
        })
    }
}

impl ColumnSummary {
    fn range(&self) -> [f64; 2] {
        [self.least, self.greatest]
    }

    /// How `values` differ from the `trained` ones that this summarises, if they do. `now` is the
    /// range of all the new values, of which these may be a sample.
    fn unlike(
        &self,
        trained: usize,
        values: &[f64],
        now: [f64; 2],
        level: f64,
    ) -> Option<&'static str> {
        let Self { mean, deviation, least, greatest, has_middle } = *self;
        let (count, reach) = (values.len() as f64, greatest - least);
        let number = |is: &dyn Fn(f64) -> bool| values.iter().filter(|&&value| is(value)).count();
        // Rounding to single precision, or to six digits, makes no value new.
        let slack = 1e-5 * least.abs().max(greatest.abs());
        let is_seen = |x: f64| match has_middle {
            true => (least - slack..=greatest + slack).contains(&x),
            false => (x - least).abs().min((x - greatest).abs()) <= slack,
        };
        let novel = number(&|x| !is_seen(x));
        if novel as f64 >= 0.1 * count
            && novel > 0
            && chance_of_novel(novel, values.len(), trained) < level
        {
            return Some("has values that training did not");
        }
        if trained < 30 || values.is_empty() || reach == 0.0 {
            return None;
        }

        // An end that is near the mean is a real bound. A far one is only the largest so far.
        let margin = |end: f64| {
            reach
                * if (end - mean).abs() < 2.5 * deviation && (has_middle || trained >= 100) {
                    0.5
                } else {
                    30.0
                }
        };
        let outside = number(&|x| x < least - margin(least) || x > greatest + margin(greatest));
        if outside as f64 > count / 2.0
            || now[0] < least - 100.0 * reach
            || now[1] > greatest + 100.0 * reach
        {
            return Some("lies far outside its range");
        }
        let is_compact = reach < 10.0 * deviation;
        if is_compact && count >= 20.0 && now[1] > now[0] && now[1] - now[0] < deviation / 20.0 {
            return Some("hardly varies");
        }
        // Hoeffding's bound on the gap between two samples' means.
        let shift = (values.iter().sum::<f64>() / count - mean).abs();
        let weight = count * trained as f64 / (count + trained as f64);
        let chance = 2.0 * (-2.0 * weight * (shift / reach.max(now[1] - now[0])).powi(2)).exp();
        (shift > 2.0 * deviation && chance < level).then_some("has another mean")
    }
}

/// The chance that so many of `count` new values lie outside the range of `trained` old ones, if
/// all come from one source: that the outermost `novel + 1` of them all include at most one old
/// value.
fn chance_of_novel(novel: usize, count: usize, trained: usize) -> f64 {
    let all = (count + trained) as f64;
    let all_new: f64 =
        (0..novel).map(|drawn| (count - drawn) as f64 / (all - drawn as f64)).product();
    all_new * (1.0 + (novel * trained) as f64 / (all - novel as f64))
}

fn span([least, greatest]: [f64; 2]) -> String {
    let short = |value: f64| match value.abs() {
        0.0 | 1e-3..1e7 => ((value * 1e4).round() / 1e4).to_string(),
        _ => format!("{value:.3e}"),
    };
    format!("from {} to {}", short(least), short(greatest))
}

#[cfg(test)]
mod tests {
    use super::chance_of_novel;

    #[test]
    fn the_chance_of_new_extremes_is_that_of_counting_every_order() {
        // Each choice of 5 old values among 9 ranks is equally likely.
        let orders = Vec::from_iter((0u16..1 << 9).filter(|old| old.count_ones() == 5));
        for novel in 1..=4 {
            let outside = |old: &&u16| old.trailing_zeros() + old.leading_zeros() - 7 >= novel;
            let counted = orders.iter().filter(outside).count() as f64 / orders.len() as f64;
            assert!((chance_of_novel(novel as usize, 4, 5) - counted).abs() < 1e-12, "{novel}");
        }
    }
}
