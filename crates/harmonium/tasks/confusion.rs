//! Where a classifier put each class's rows, as a table for a terminal or a page.

use harmonium_classify::Evaluation;
use harmonium_render::Table;

/// Each class's recall and, for up to 30 classes, where its rows went.
pub fn confusion_table(evaluation: &Evaluation) -> Table {
    let shown = if evaluation.per_class.len() <= 30 { evaluation.per_class.len() } else { 0 };
    let classes = || evaluation.per_class.iter().zip(&evaluation.confusion);
    let header = ["class", "rows", "recall"]
        .into_iter()
        .chain(evaluation.per_class[..shown].iter().map(|class| class.name.as_str()));
    let rows = classes().map(|(class, counts)| {
        let recall = class.recall.map_or("-".into(), |recall| format!("{:.1}%", recall * 100.0));
        [class.name.clone(), class.rows.to_string(), recall]
            .into_iter()
            .chain(counts.iter().take(shown).map(usize::to_string))
            .collect()
    });
    let shades = classes().enumerate().map(|(truth, (class, counts))| {
        let shade = |(predicted, &count): (usize, &usize)| {
            (count as f64 / class.rows.max(1) as f64).sqrt()
                * if predicted == truth { 1.0 } else { -1.0 }
        };
        [0.0, 0.0].into_iter().chain(counts.iter().enumerate().take(shown).map(shade)).collect()
    });
    Table { shades: shades.collect(), ..Table::new(header, rows) }
}
