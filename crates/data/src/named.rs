//! The data sets that go by name: one built in, and two that are downloaded once.

use std::path::{Path, PathBuf};

use crate::{
    DataError, Problem, ReadOptions, Split,
    formats::{self, Contents},
};

/// 5,000 of MNIST's training digits. `digits/README.md` has the credit.
pub fn digits(split: Split) -> Result<Contents, Problem> {
    let [images, labels]: [&[u8]; 2] = match split {
        Split::Train => [
            include_bytes!("../digits/train-images-idx3-ubyte.gz"),
            include_bytes!("../digits/train-labels-idx1-ubyte.gz"),
        ],
        Split::Test => [
            include_bytes!("../digits/t10k-images-idx3-ubyte.gz"),
            include_bytes!("../digits/t10k-labels-idx1-ubyte.gz"),
        ],
    };
    let read = |file: &[u8]| formats::read(file, Path::new(""), &ReadOptions::default());
    Ok(Contents { labels: Some(read(labels)?.into_labels()?), is_split: true, ..read(images)? })
}

/// A public data set, kept in the user's cache once it has been downloaded.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "fetch"), allow(dead_code))]
pub struct Download {
    pub(crate) name: &'static str,
    pub(crate) mirrors: Vec<String>,
    /// Each file's name and SHA-256.
    pub(crate) files: Vec<(&'static str, &'static str)>,
    /// Whether the digests are of the files' uncompressed content.
    pub(crate) digests_content: bool,
    pub(crate) folder: PathBuf,
}

impl Download {
    /// The names of the data sets that can be downloaded.
    pub const NAMES: &[&str] = &["mnist", "cifar-10"];

    /// The data set of this name.
    ///
    /// The cache is `harmonium` in the platform's cache folder, or `HARMONIUM_CACHE` if that is
    /// set. `HARMONIUM_MIRROR`, if set, takes the place of the usual sources.
    pub fn named(name: &str) -> Option<Self> {
        let cache = std::env::var_os("HARMONIUM_CACHE")
            .map(PathBuf::from)
            .unwrap_or_else(|| dirs::cache_dir().unwrap_or_default().join("harmonium"));
        let download = match name {
            "mnist" => Self {
                name: "mnist",
                mirrors: vec![
                    "https://storage.googleapis.com/cvdf-datasets/mnist".into(),
                    "https://ossci-datasets.s3.amazonaws.com/mnist".into(),
                ],
                files: vec![
                    (
                        "train-images-idx3-ubyte.gz",
                        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
                    ),
                    (
                        "train-labels-idx1-ubyte.gz",
                        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
                    ),
                    (
                        "t10k-images-idx3-ubyte.gz",
                        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
                    ),
                    (
                        "t10k-labels-idx1-ubyte.gz",
                        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
                    ),
                ],
                digests_content: true,
                folder: cache.join(name),
            },
            "cifar-10" => Self {
                name: "cifar-10",
                mirrors: vec!["https://www.cs.toronto.edu/~kriz".into()],
                files: vec![(
                    "cifar-10-binary.tar.gz",
                    "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
                )],
                digests_content: false,
                folder: cache.join(name),
            },
            _ => return None,
        };
        Some(match std::env::var("HARMONIUM_MIRROR") {
            Ok(mirror) => download.mirror(mirror),
            Err(_) => download,
        })
    }

    /// The data set that a source stands for, unless a file or folder has that name.
    #[doc(hidden)]
    pub fn for_source(source: &Path) -> Option<Self> {
        source.to_str().filter(|_| !source.exists()).and_then(Self::named)
    }

    /// Takes the files from the folder at this URL, in place of the usual sources.
    pub fn mirror(mut self, url: impl Into<String>) -> Self {
        self.mirrors = vec![url.into()];
        self
    }

    /// The folder in which the files are kept.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether every file is in the cache.
    pub fn is_cached(&self) -> bool {
        self.files.iter().all(|(file, _)| self.folder.join(file).is_file())
    }

    /// The path to read, after downloading anything that is absent.
    pub(crate) fn path(&self) -> Result<PathBuf, DataError> {
        if !self.is_cached() {
            #[cfg(feature = "fetch")]
            self.fetch(|_| {})?;
            #[cfg(not(feature = "fetch"))]
            return Err(self.failure("this build lacks the `fetch` feature".into()));
        }
        Ok(match self.files[..] {
            [(archive, _)] => self.folder.join(archive),
            _ => self.folder.clone(),
        })
    }

    pub(crate) fn failure(&self, cause: String) -> DataError {
        let files = self.files.iter().map(|&(file, _)| file).collect::<Vec<_>>().join(", ");
        let (folder, source_url) = (self.folder.display().to_string(), self.mirrors[0].clone());
        Problem::Download { cause, files, folder, source_url }.of(self.name)
    }
}
