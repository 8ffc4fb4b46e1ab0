//! The flags that say how data is read.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use clap::Args;
use harmonium::{
    Dataset, Decimal, Download, Grouping, ImageShape, Missing, Model, ModelKind, ReadOptions,
    Reweight, Split, choice,
};

use crate::cli::{console::Console, failure::Failure};

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Reading data")]
pub struct Reading {
    /// The part of data that has two. Default: train.
    #[arg(long, value_parser = choice::<Split>())]
    pub split: Option<Split>,
    /// Reads only this many rows.
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(u64).range(1..))]
    pub limit: Option<u64>,
    /// The column of labels, by name or by position from 1; -1 is the last. In an .npz, the array.
    #[arg(long, value_name = "NAME", conflicts_with = "label_file")]
    pub label_column: Option<String>,
    /// A file with one label for each row.
    #[arg(long, value_name = "FILE")]
    pub label_file: Option<PathBuf>,
    /// Merges classes: `parity`, or as in `small=0,1,2/large=3,4`.
    #[arg(long, value_name = "GROUPS")]
    pub group_labels: Option<Grouping>,
    /// Columns to leave out.
    #[arg(long, value_name = "NAME[,NAME…]", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// A column that names each row. It is copied to the output, and is not a feature.
    #[arg(long, value_name = "NAME")]
    pub id: Option<String>,
    /// A column that says how much each row counts. In an .npz, it may be an array.
    #[arg(long, value_name = "NAME", conflicts_with = "weight_file")]
    pub weight_column: Option<String>,
    /// A file with one weight for each row.
    #[arg(long, value_name = "FILE")]
    pub weight_file: Option<PathBuf>,
    /// The identity above which an alignment's sequences share one weight. Default: the model's, or
    /// 0.8.
    #[arg(long, value_name = "IDENTITY|none", conflicts_with = "weight_file")]
    pub reweight: Option<Reweight>,
    /// Columns to take as categories, whatever they hold.
    #[arg(long, value_name = "NAME[,NAME…]", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// Columns to take as quantities, however few values they have.
    #[arg(long, value_name = "NAME[,NAME…]", value_delimiter = ',')]
    pub numeric: Vec<String>,
    /// What to do with a blank, NA or infinite cell. An RBM infers those that are kept. Default:
    /// refuse, or keep for mixed and potts.
    #[arg(long, value_parser = choice::<Missing>())]
    pub missing: Option<Missing>,
    /// Whether a table's first row names its columns. Default: told from its cells.
    #[arg(long, value_name = "BOOL")]
    pub header: Option<bool>,
    /// A table's decimal mark, when its numbers are ambiguous.
    #[arg(long, value_parser = choice::<Decimal>())]
    pub decimal: Option<Decimal>,
    /// The array to take from an .npz or HDF5 file that has several, or a workbook's sheet.
    #[arg(long, value_name = "NAME")]
    pub array: Option<String>,
    /// Whether an HDF5 matrix is transposed. Default: no, but MATLAB's has its longer side as rows.
    #[arg(long, value_name = "BOOL")]
    pub transpose: Option<bool>,
    /// Takes each flat row as an image.
    #[arg(long, value_name = "HxW[xC]")]
    pub image_shape: Option<ImageShape>,
    #[arg(skip)]
    pub keep_unlabelled: bool,
    #[arg(skip)]
    pub keeps_blank_rows: bool,
    #[arg(skip)]
    pub labelled_only: bool,
    /// The kind of model whose way of reading is followed, if there is no model yet.
    #[arg(skip)]
    pub kind: Option<ModelKind>,
}

impl Reading {
    /// The same, for a job that does not need labels.
    pub fn labels_optional(self) -> Self {
        Self { keep_unlabelled: true, ..self }
    }

    /// The same, for a job that needs neither labels nor weights.
    pub fn rows_only(self) -> Self {
        Self { reweight: Some(Reweight::NONE), ..self.labels_optional() }
    }

    /// The same, for what a kind of model takes.
    pub fn like(self, kind: ModelKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Reads a second file as `first` was read. The flags that pick rows do not apply to it.
    pub fn open_beside(
        &self,
        source: &Path,
        label_file: Option<PathBuf>,
        first: &Dataset,
        console: &Console,
    ) -> Result<Dataset, Failure> {
        let Self { group_labels, missing, decimal, keep_unlabelled, kind, reweight, .. } =
            self.clone();
        // An archive's arrays have names, which the first file does not hand on.
        let names = source
            .extension()
            .is_some_and(|end| ["npz", "h5", "hdf5", "mat"].map(OsStr::new).contains(&end));
        let names = names.then(|| self.clone());
        let Self { array, label_column, .. } = names.unwrap_or_default();
        let own = Self {
            array,
            label_column,
            label_file,
            group_labels,
            missing,
            decimal,
            keep_unlabelled,
            kind,
            reweight,
            labelled_only: self.labelled_only,
            ..Self::default()
        };
        open(source, &harmonium::read_options_like(first, own.options()), console)
    }

    /// Refuses a second file that has no labels, if the first file's came from `--label-file`.
    /// `flag` is the one that would give it a file of its own.
    pub fn check_labels_beside(&self, second: &Dataset, flag: &str) -> Result<(), Failure> {
        if self.label_file.is_some() && !self.keep_unlabelled && second.labels().is_err() {
            return Err(Failure::Usage(format!("{} has no labels: give {flag}", second.name())));
        }
        Ok(())
    }

    /// Reads data, with its columns matched to the model's if there is one.
    pub fn open(
        &self,
        source: &Path,
        model: Option<&Model>,
        console: &Console,
    ) -> Result<Dataset, Failure> {
        let options = self.clone().options();
        let mut options = model.map_or(options.clone(), |model| model.read_options(options));
        options.missing = self.missing.unwrap_or(options.missing);
        open(source, &options, console)
    }

    fn options(self) -> ReadOptions {
        let plain = ReadOptions::default();
        let mut options = self.kind.map_or(plain.clone(), |kind| kind.read_options(plain));
        options.split = self.split;
        options.limit = self.limit.map(|rows| rows as usize);
        options.label_column = self.label_column;
        options.label_file = self.label_file;
        options.group_labels = self.group_labels;
        options.ignore = self.ignore;
        options.id = self.id;
        options.weight_column = self.weight_column;
        options.weight_file = self.weight_file;
        options.reweight = self.reweight;
        options.categorical = self.categorical;
        options.numeric = self.numeric;
        options.missing = self.missing.unwrap_or(options.missing);
        options.keep_unlabelled = self.keep_unlabelled;
        options.keeps_blank_rows = self.keeps_blank_rows;
        options.labelled_only = self.labelled_only;
        options.header = self.header;
        options.decimal = self.decimal;
        options.array = self.array;
        options.transpose = self.transpose;
        options.image_shape = self.image_shape;
        options
    }

    /// Refuses an output that cannot be written, or that is one of the files being read.
    pub fn check_output(&self, out: &Path, inputs: &[&Path]) -> Result<(), Failure> {
        Ok(harmonium::check_output(
            out,
            &Vec::from_iter(
                inputs
                    .iter()
                    .copied()
                    .chain(self.label_file.as_deref())
                    .chain(self.weight_file.as_deref()),
            ),
        )?)
    }
}

/// Reads data, and shows its notices.
pub fn open(source: &Path, options: &ReadOptions, console: &Console) -> Result<Dataset, Failure> {
    fetch_if_named(source, console)?;
    let data = Dataset::open(source, options)?;
    data.notices().iter().for_each(|notice| console.notice(&format!("{}: {notice}", data.name())));
    data.warnings()
        .iter()
        .for_each(|warning| console.warning(&format!("{}: {warning}", data.name())));
    Ok(data)
}

/// Downloads a named data set that is not yet cached, showing the progress that opening it would
/// not.
pub fn fetch_if_named(source: &Path, console: &Console) -> Result<(), Failure> {
    let download = Download::for_source(source)
        .filter(|download| !download.is_cached() && cfg!(feature = "fetch"));
    download.map_or(Ok(()), |download| fetch(&download, console))
}

#[cfg(feature = "fetch")]
pub fn fetch(download: &Download, console: &Console) -> Result<(), Failure> {
    console.progress(&format!("fetching into {}", download.folder().display()));
    let bar = console.bar("{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}");
    Ok(download.fetch(|transfer| {
        bar.set_message(transfer.file);
        bar.set_length(transfer.total.unwrap_or(transfer.received));
        bar.set_position(transfer.received);
    })?)
}

#[cfg(not(feature = "fetch"))]
pub fn fetch(_: &Download, _: &Console) -> Result<(), Failure> {
    Err(Failure::Usage("downloading is not compiled in: build with `--features fetch`".into()))
}
