//! Every format as people really save it, and as it arrives when something went wrong.

mod alignments;
mod arrays;
mod builders;
mod containers;
mod damage;
mod folders;
mod others;
mod tables;
mod types;

use harmonium_data::{DataError, Dataset, ReadOptions};

fn read(bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Dataset, DataError> {
    Dataset::from_reader(bytes.as_ref(), &options)
}

fn plain() -> ReadOptions {
    ReadOptions::default()
}

#[track_caller]
fn refused(outcome: Result<Dataset, DataError>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn names(data: &Dataset) -> Vec<&str> {
    data.labels().unwrap().names().collect()
}
