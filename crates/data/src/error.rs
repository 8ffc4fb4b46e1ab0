//! What can be wrong with data.

use std::{fmt, io};

/// A problem, and the file or data set that has it.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {problem}")]
#[non_exhaustive]
pub struct DataError {
    /// The path or name of the data.
    pub name: String,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The kinds of fault in data. Each message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("no such file or folder (the named data sets are digits, mnist and cifar-10)")]
    NotFound,
    #[error("it is not UTF-8 text, nor a known binary format; save a table as \"CSV UTF-8\"")]
    NotUtf8,
    #[error("it is an HTML page, not data; the download probably failed")]
    Html,
    #[error("it is not a valid {format} file: {cause}")]
    Malformed { format: &'static str, cause: String },
    #[error("it is truncated: its header promises {promised} bytes of data, and it has {found}")]
    Truncated { promised: u64, found: u64 },
    #[error("it claims or holds more than the limit of {} GiB of data", crate::MAX_DATA_BYTES >> 30)]
    TooLarge,
    #[error("it has no rows")]
    NoRows,
    #[error("it has no feature columns")]
    NoColumns,
    #[error("the folder has no IDX files, CIFAR-10 batches or images")]
    UnknownFolder,
    #[error(
        "it has no {0} split: choose another `split`, or give those rows as a file of their own"
    )]
    NoSplit(crate::Split),
    #[error(
        "it holds pickled Python objects; save it with a numeric dtype, as in astype('float32')"
    )]
    Pickled,
    #[error("its type is {0}, which is not bool, integer or float")]
    NotNumeric(String),
    #[error("its shape is {0:?}, which is not N, N×D, N×H×W or N×H×W×C")]
    Shape(Vec<u64>),
    #[error("it is {format}, which harmonium does not read: {way_out}")]
    Foreign { format: &'static str, way_out: &'static str },
    #[error("it holds no array of rows")]
    NoArrays,
    #[error("it is a zip file that holds {0}: unpack it, and give the file or folder to read")]
    Archive(String),
    #[error("it holds several sets of images, {0}: give one of those files, and its `label-file`")]
    WhichSet(String),
    #[error("line {0} opens a quote that is not closed: close it, or remove it")]
    OpenQuote(usize),
    #[error("it has none of the columns {wanted}; it has {present}")]
    NoSuchColumns { wanted: String, present: String },
    #[error("{columns} columns cannot be read:{}", lines(faults, *columns))]
    Columns { columns: usize, faults: Vec<Problem> },
    #[error("it holds the arrays {0}: choose one with `array`")]
    WhichArray(String),
    #[error("the image is {found}, but the first one is {expected}: resize them to one size")]
    ImageSize { expected: String, found: String },
    #[error("its rows have {width} values, which is not an image of {shape}")]
    NotThatImage { width: usize, shape: crate::ImageShape },
    #[error("the mask's shape is {mask:?}, and the data's is {data:?}")]
    MaskShape { mask: [usize; 2], data: [usize; 2] },
    #[error("line {line} has {found} cells, but the table has {expected} columns")]
    Ragged { line: usize, expected: usize, found: usize },
    #[error("the header has two columns called {0:?}: rename one")]
    DuplicateColumn(String),
    #[error("it has no column {wanted:?}; it has {present}")]
    NoSuchColumn { wanted: String, present: String },
    #[error(
        "columns {0} could each be the label: choose with `label-column`, and `ignore` the rest"
    )]
    WhichLabel(String),
    #[error(
        "column {0:?} is one of the model's inputs, so it cannot be the label or be ignored: \
         train again without it"
    )]
    ModelInput(String),
    #[error(
        "{place}: {text:?} is not a number; correct it, or name the column with `label-column`, \
         `id` or `ignore`. If it is a category, train `mixed`"
    )]
    Text { place: String, text: String },
    #[error(
        "{place}: {text:?} is not a number, in a column of numbers; correct it, or name the column \
         with `categorical` or `ignore`"
    )]
    StrayText { place: String, text: String },
    #[error(
        "column {0} holds categories, and this model takes numbers: train `mixed` or `potts`, or `ignore` it"
    )]
    TextColumn(String),
    #[error(
        "column {column} has the value {value}, which is not the position of one of its levels"
    )]
    NoSuchLevel { column: String, value: f64 },
    #[error(
        "column {column} has {values} different values, and is no category: train `mixed`, or \
         `ignore` it"
    )]
    NotCategorical { column: String, values: usize },
    #[error("column {0} is named by both `categorical` and `numeric`, or is not a feature")]
    Undeclarable(String),
    #[error("the model has another type for column {0}: train again to change it")]
    Retyped(String),
    #[error("the weight of row {0} is blank, negative or not a number")]
    Weight(usize),
    #[error("`reweight` is only for an alignment that has no other weights")]
    Reweight,
    #[error(
        "its sequences are not aligned: {first} columns, and {other}. Align them first, as with \
         `mafft --auto` or HMMER's `hmmalign`"
    )]
    Unaligned { first: String, other: String },
    #[error("it holds {found} sequences, and the model is of {expected}")]
    OtherAlphabet { found: crate::Alphabet, expected: crate::Alphabet },
    #[error("it is not an alignment of sequences, such as a FASTA file")]
    NotSequences,
    #[error(
        "the first sequence has an unknown letter in column {0}, so its mutants cannot be scored"
    )]
    UnknownResidue(usize),
    #[error("it has {width} columns, but there are {names} names")]
    NameCount { width: usize, names: usize },
    #[error("it has {now} columns, and the rows before it had {before}")]
    OtherWidth { before: usize, now: usize },
    #[error("every row has a weight of zero")]
    Weightless,
    #[error("it has {rows} rows, but there are {weights} weights")]
    WeightCount { rows: usize, weights: usize },
    #[error(
        "{place}: the comma in {text:?} may mark decimals or thousands: say which with \
         `decimal = comma` or `decimal = point`"
    )]
    AmbiguousComma { place: String, text: String },
    #[error(
        "{place}: the value is blank, NA or infinite; correct it, or give `missing = drop`, \
         `missing = mean` or, for an RBM, `missing = keep`"
    )]
    Missing { place: String },
    #[error("column {0} has no values: fill it in, or `ignore` it in training")]
    EmptyColumn(String),
    #[error("row {0} has no label; correct it, or give `missing = drop`")]
    MissingLabel(usize),
    #[error("it has {rows} rows, but there are {labels} labels")]
    LabelCount { rows: usize, labels: usize },
    #[error("it has {0} values in each row, but a label file has one, or one-hot rows")]
    LabelWidth(usize),
    #[error("the label is continuous, with values such as {0}: labels must be classes")]
    ContinuousLabel(String),
    #[error("it has no labels: give `label-column` or `label-file`")]
    NoLabels,
    #[error("class {0:?} is in no group of `group-labels`")]
    Ungrouped(String),
    #[error("its values are too large to scale: their squares overflow")]
    Overflow,
    #[error("it is the input of this job, and would be overwritten")]
    OutputIsInput,
    #[error("another job is writing it: wait for that one, or choose another name")]
    InUse,
    #[error("it cannot be written: {0}")]
    Unwritable(io::Error),
    #[error("its name must end in {0}")]
    Extension(&'static str),
    #[error(
        "it could not be downloaded ({cause}). Put {files} in {folder}; they are at {source_url}"
    )]
    Download { cause: String, files: String, folder: String, source_url: String },
}

impl Problem {
    /// The error that says which data has this problem.
    #[doc(hidden)]
    pub fn of(self, name: impl fmt::Display) -> DataError {
        DataError { name: name.to_string(), problem: self }
    }

    pub(crate) fn malformed(format: &'static str, cause: impl fmt::Display) -> Self {
        Self::Malformed { format, cause: cause.to_string() }
    }
}

/// A line for each fault, of so many in all.
fn lines(faults: &[Problem], all: usize) -> String {
    let more = (all > faults.len()).then(|| format!("and {} more", all - faults.len()));
    faults.iter().map(Problem::to_string).chain(more).map(|line| format!("\n  {line}")).collect()
}

/// The first few names, for a message.
pub(crate) fn list(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<String> =
        names.iter().take(8).map(|name| format!("{:?}", name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
