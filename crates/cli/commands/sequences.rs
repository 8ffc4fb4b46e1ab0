//! `couplings` and `mutations`.

use harmonium_render::Table;
use serde_json::json;

use super::context::{Context, require_extension};
use crate::cli::{args::Ranked, failure::Failure};

impl Context<'_> {
    pub(super) fn couplings(self, args: Ranked) -> Result<(), Failure> {
        require_extension(&args.out, &["csv"])?;
        args.reading.check_output(&args.out, &[&args.data, &args.model])?;
        let (model, data) = self.open_unlabelled(&args.model, &args.data, args.reading)?;
        let found = self.console.during("ranking", || model.couplings(&data))?;
        found.save(&args.out)?;

        let (names, strongest) =
            (model.describe().columns, &found.pairs[..found.pairs.len().min(10)]);
        let name = |column: usize| {
            names.as_ref().map_or(column.to_string(), |all| all[column - 1].clone())
        };
        let rows = strongest
            .iter()
            .map(|pair| vec![name(pair.i), name(pair.j), format!("{:.3}", pair.score)]);
        let (out, pairs) = (args.out.display().to_string(), found.pairs.len());
        self.console.result(
            json!({"out": out, "pairs": pairs, "strongest": strongest}),
            format!("{}wrote {pairs} pairs to {out}", Table::new(["i", "j", "score"], rows)),
        )
    }

    pub(super) fn mutations(self, args: Ranked) -> Result<(), Failure> {
        require_extension(&args.out, &["csv"])?;
        args.reading.check_output(&args.out, &[&args.data, &args.model])?;
        let (model, data) =
            self.open_unlabelled(&args.model, &args.data, args.reading.rows_only())?;
        let found = self.console.during("scoring", || model.mutations(&data))?;
        found.save(&args.out)?;
        let (out, mutants) = (args.out.display().to_string(), found.mutants.len());
        self.console.result(
            json!({"out": out, "sequence": found.name, "mutants": mutants}),
            format!("wrote {mutants} mutants of {} to {out}", found.name),
        )
    }
}
