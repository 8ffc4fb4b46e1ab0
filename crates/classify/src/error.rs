//! What can go wrong in classification.

/// A setting or data that a classifier or the image pipeline cannot work with.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum ClassifyError {
    #[error("{name} must be {rule}, not {value}")]
    Setting { name: &'static str, rule: &'static str, value: f64 },
    #[error("a classifier needs at least two classes, and the labels have one")]
    OneClass,
    #[error("there are {rows} rows, but {labels} labels")]
    LabelCount { rows: usize, labels: usize },
    #[error("some features are too large or are not numbers: scale the data")]
    NotFinite,
    #[error("{classes} classes are past the limit of {limit} for the {svm} loss")]
    TooManyClasses { classes: usize, limit: usize, svm: crate::Svm },
    #[error("linfa-svm's working set outgrew its limit of {0} rows: use `svm = squared-hinge`")]
    WorkingSet(usize),
    #[error("linfa-svm reached its limit of steps: lower `c`, or use `svm = squared-hinge`")]
    Unconverged,
    #[error("linfa-svm would take far longer than the squared hinge")]
    TooMuchWork,
    #[error("linfa-svm failed: {0}")]
    Svm(String),
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
    #[error(
        "a patch of {size} pixels with {regions} × {regions} pooling does not fit images of \
         {height} × {width}"
    )]
    PatchSize { size: usize, regions: usize, height: usize, width: usize },
    #[error(
        "the hinge takes weights only as counts of rows, up to a million in all: use `svm = squared-hinge`"
    )]
    Weights,
}
