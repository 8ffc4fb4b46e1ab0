//! The commands that train several models and fill a folder.

use std::path::Path;

use harmonium::{ClassifySettings, Grid, Settings, Sweep, experiments::Study};

use super::context::{Context, with_out};
use crate::cli::{
    args::{self, Experiment},
    data,
    failure::Failure,
};

impl<'a> Context<'a> {
    pub(super) fn demo(self, args: args::Demo) -> Result<(), Failure> {
        let settings = Settings::default().hidden(vec![args.hidden]).epochs(args.epochs);
        let demo = Study::new(&args.out)
            .backend(self.backend)
            .seed(args.seed)
            .observe(self.console.observer())
            .demo(&settings)?;
        self.console.relay(&demo.classification.notices, &demo.classification.warnings);
        let files = ["filters.png", "report.html", "model.safetensors", "generator.safetensors"]
            .map(|name| args.out.join(name).display().to_string());
        let raw = format!("the same SVM on raw pixels: {:.2}%", demo.raw_accuracy * 100.0);
        self.console.result(
            with_out(&demo, Some(&args.out)),
            format!(
                "RBM features: {}\n{raw}\nwrote {}",
                demo.classification.evaluation,
                files.join(", ")
            ),
        )
    }

    pub(super) fn reproduce(self, experiment: Experiment) -> Result<(), Failure> {
        let (outcome, out) = match &experiment {
            Experiment::Toy(study) => (self.study(study, None, None)?.toy(), &study.out),
            Experiment::Views { data, runs, study } => {
                (self.study(study, Some(data), *runs)?.views(data), &study.out)
            }
            Experiment::Drbm { data, runs, study } => {
                (self.study(study, Some(data), *runs)?.drbm(data), &study.out)
            }
            Experiment::Infomax { data, variants, config, classify_config, limit, runs, study } => {
                let train = config.as_ref().map(Settings::load).transpose()?.unwrap_or_default();
                let classify = classify_config
                    .as_ref()
                    .map(ClassifySettings::load)
                    .transpose()?
                    .unwrap_or_default();
                let names: Vec<&str> = variants.iter().map(String::as_str).collect();
                let job = self.study(study, Some(data), *runs)?;
                let mut job = limit.iter().fold(job, |job, &rows| job.limit(rows));
                (job.infomax(data, &names, &train, &classify), &study.out)
            }
        };
        let outcome = outcome?;
        let findings = outcome.report.findings().join("\n");
        self.console.result(
            with_out(&outcome.results, Some(out)),
            format!("{findings}\nwrote {}", out.join("report.html").display()),
        )
    }

    fn study(
        self,
        args: &args::Study,
        source: Option<&Path>,
        runs: Option<usize>,
    ) -> Result<Study<'a>, Failure> {
        source.map(|source| data::fetch_if_named(source, self.console)).transpose()?;
        let study = Study::new(&args.out)
            .backend(self.backend)
            .quick(args.quick)
            .seed(args.seed)
            .observe(self.console.observer());
        Ok(match runs {
            Some(runs) => study.runs(runs),
            None => study,
        })
    }

    pub(super) fn sweep(self, args: args::Sweep) -> Result<(), Failure> {
        let grid = Grid::load(&args.grid)?;
        let data = data::open(grid.data(), grid.read_options(), self.console)?;
        let ranking = Sweep::new(grid, data, &args.out)?
            .backend(self.backend)
            .shard(args.shard.unwrap_or_default())
            .observe(self.console.observer())
            .run()?;
        self.console.result(with_out(&ranking, Some(&args.out)), &ranking)?;
        match ranking.pending {
            0 if ranking.ranking.iter().all(|standing| standing.merit().is_none()) => {
                return Err(Failure::NoTrial);
            }
            0 => self.console.progress(&format!(
                "wrote ranking.csv, best.toml and best-classify.toml in {}",
                args.out.display()
            )),
            pending => self.console.progress(&format!(
                "{pending} of {} trials belong to shards that have not finished",
                ranking.trials
            )),
        }
        Ok(())
    }
}
