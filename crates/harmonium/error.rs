//! What can go wrong.

use std::path::{Path, PathBuf};

use harmonium_classify::ClassifyError;
use harmonium_data::{DataError, Problem};
use harmonium_info::ProfileError;
use harmonium_kernels::DeviceError;
use harmonium_models::ModelError;

pub const GIB: f64 = (1u64 << 30) as f64;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. Each message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum Error {
    #[error(transparent)]
    Data(Box<DataError>),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Classify(#[from] ClassifyError),
    #[error(transparent)]
    Profile(#[from] ProfileError),

    #[error("{name} must be {rule}, not {value}")]
    Setting { name: &'static str, rule: &'static str, value: String },
    #[error("{name} has no effect on {kind} with these settings")]
    UnusedSetting { name: String, kind: String },
    #[error("{}: {cause}", path.display())]
    Config { path: PathBuf, cause: String },
    #[error("{what} would need {:.1} GiB, and the limit is {:.1} GiB", bytes / GIB, limit / GIB)]
    TooLarge { what: &'static str, bytes: f64, limit: f64 },

    #[error("{data} has {found} in a row, but the model takes {expected}")]
    Shape { data: String, expected: String, found: String },
    #[error(
        "{data} has values from {least} to {greatest}, but Bernoulli units take 0 to 1: use \
         `scale = unit`, or train a grbm"
    )]
    Range { data: String, least: f64, greatest: f64 },
    #[error(
        "{data}: row {row} has values too large to compute with; correct it, or check its units"
    )]
    HugeRow { data: String, row: usize },
    #[error("{0} is not images: give `image-shape`, or leave out `patch-size`")]
    NotImages(String),
    #[error("{data} has only the class {class:?}, and at least two are needed")]
    OneClass { data: String, class: String },
    #[error(
        "{data} has a single row of class {class:?}, which cannot be both learned and tested: add \
         rows, or drop or merge the class"
    )]
    ClassOfOne { data: String, class: String },
    #[error("the class {class:?} is not among those that the model learned, which are {known:?}")]
    UnknownClass { class: String, known: Vec<String> },
    #[error("{data} has too few rows ({rows}) to hold some out")]
    TooFewRows { data: String, rows: usize },
    #[error(
        "{0} has too few sequences that are not near copies to hold some out: raise `reweight`, or give \
         `holdout = 0`"
    )]
    OneFamily(String),
    #[error("{data} has {rows} rows, and a comparison needs at least {least}")]
    TooFewToCompare { data: String, rows: usize, least: usize },
    #[error("this model cannot {task}: {reason}")]
    Cannot { task: &'static str, reason: &'static str },

    #[error("{name} is not a valid model file: {cause}")]
    Damaged { name: String, cause: String },
    #[error(
        "{name} has format version {found}, which is newer than this release: upgrade harmonium"
    )]
    Version { name: String, found: u64 },
    #[error("{name} holds a model of kind {kind:?}, which this program does not know")]
    UnknownKind { name: String, kind: String },
    #[error("cannot resume: {what} was {before}, and is now {now}")]
    Resume { what: String, before: String, now: String },
}

impl Error {
    /// Whether the fault lies in a setting, and not in the data or in the run.
    pub fn is_setting(&self) -> bool {
        matches!(
            self,
            Self::Setting { .. }
                | Self::UnusedSetting { .. }
                | Self::Config { .. }
                | Self::Model(ModelError::Setting { .. })
                | Self::Classify(ClassifyError::Setting { .. })
                | Self::Profile(ProfileError::Setting { .. } | ProfileError::MinGain(_))
        )
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Problem::Io(error).of(path.display()).into()
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Self::Data(Box::new(error))
    }
}

/// Refuses a setting unless `holds`.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    rule: &'static str,
    value: impl ToString,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Setting { name, rule, value: value.to_string() }) }
}
