//! Linear classifiers, and the features of whole images that they are trained on.

mod classifier;
mod dictionary;
mod eigen;
mod error;
mod evaluation;
mod features;
mod fitting;
mod hinge;
mod images;
mod squared_hinge;

pub use classifier::{LinearClassifier, Svm};
pub use dictionary::{omp1, random_patches};
pub use error::ClassifyError;
pub use evaluation::{ClassResult, Evaluation};
pub use fitting::{CrossValidation, Fitted, SvmConfig, stratified_folds};
pub use images::{ImageEncoder, PatchEncoding, PatchSource, Whitening};
