//! Why a command did not succeed.

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Job(#[from] harmonium::Error),
    #[error("cannot write the results: {0}")]
    Output(#[from] std::io::Error),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("{0} already exists: give --resume to go on with it, or --force to replace it")]
    Exists(String),
    #[error("{0} already exists, and is not this model: give --force to replace it")]
    OtherFile(String),
    #[error("interrupted; the run so far is in {0}, and --resume goes on from it")]
    Interrupted(String),
    #[error("every trial failed")]
    NoTrial,
    #[error("{0}")]
    Usage(String),
}

impl From<harmonium::DataError> for Failure {
    fn from(error: harmonium::DataError) -> Self {
        Self::Job(error.into())
    }
}
