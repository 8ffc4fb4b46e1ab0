//! HDF5 files, of which MATLAB's since version 7.3 are one kind.

use hdf5_reader::{ByteOrder, Dataset, Datatype, Hdf5File, group::Group};

use super::{
    arrays,
    binary::{self, Element, Kind},
    contents::Contents,
};
use crate::{Problem, ReadOptions};

/// The search for arrays is bounded, since the links between groups may form a loop.
const MOST_GROUPS: usize = 1000;
const MOST_DEPTH: usize = 4;

fn malformed(cause: impl std::fmt::Display) -> Problem {
    Problem::malformed("HDF5", cause)
}

pub fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<Contents, Problem> {
    let file = Hdf5File::from_vec(bytes).map_err(malformed)?;
    let names = array_names(&file)?;
    let mut read = |name: &str, holds_rows: bool| {
        let array = file.dataset(name).map_err(malformed)?;
        let contents = read_array(&array)?;
        Ok(if holds_rows { oriented(contents, &array, options) } else { flat(contents, &array) })
    };
    arrays::choose(&names, &mut read, options)
}

pub fn has_test_split(path: &std::path::Path) -> bool {
    let names = Hdf5File::open(path).ok().and_then(|file| array_names(&file).ok());
    names.is_some_and(|names| arrays::has_test_split(&names))
}

/// The path of every array, but for MATLAB's own.
fn array_names(file: &Hdf5File) -> Result<Vec<String>, Problem> {
    let mut groups: Vec<(String, Group)> =
        vec![(String::new(), file.root_group().map_err(malformed)?)];
    let mut names = Vec::new();
    for _ in 0..MOST_GROUPS {
        let Some((path, group)) = groups.pop() else { break };
        let (inner, arrays) = group.member_names().map_err(malformed)?;
        names.extend(arrays.iter().map(|name| format!("{path}{name}")));
        let is_searched =
            |name: &&String| !name.starts_with('#') && path.matches('/').count() < MOST_DEPTH;
        for name in inner.iter().filter(is_searched) {
            let inner = group.group(name).map_err(malformed)?;
            if inner.attribute("MATLAB_sparse").is_ok() {
                let (format, way_out) = ("a sparse MATLAB matrix", "save it again after full()");
                return Err(Problem::Foreign { format, way_out });
            }
            groups.push((format!("{path}{name}/"), inner));
        }
    }
    names.sort();
    Ok(names)
}

fn read_array(array: &Dataset) -> Result<Contents, Problem> {
    // NumPy's booleans are stored as an enumeration.
    let stored = if let Datatype::Enum { base, .. } = array.dtype() { base } else { array.dtype() };
    let (kind, size, order) = match *stored {
        Datatype::FixedPoint { size: size @ (1 | 2 | 4 | 8), signed, byte_order } => {
            (if signed { Kind::Signed } else { Kind::Unsigned }, size, byte_order)
        }
        Datatype::FloatingPoint { size: size @ (2 | 4 | 8), byte_order } => {
            (Kind::Float, size, byte_order)
        }
        Datatype::String { .. } | Datatype::VarLen { .. } if array.ndim() == 1 => {
            binary::checked_size(array.shape().iter().copied(), size_of::<String>())?;
            let labels = array.read_strings().map_err(malformed)?;
            return Ok(Contents { labels: Some(labels), ..Contents::default() });
        }
        _ => return Err(Problem::NotNumeric("a record, a reference or text".into())),
    };
    binary::checked_size(array.shape().iter().copied(), size.into())?;
    let element = Element { kind, bytes: size.into(), big_endian: order == ByteOrder::BigEndian };
    binary::read(&array.read_raw_bytes().map_err(malformed)?[..], array.shape(), element)
}

/// MATLAB has no vectors, so its labels are a matrix of one row.
fn flat(contents: Contents, array: &Dataset) -> Contents {
    if matches!(array.shape(), [1, _]) { Contents { width: 1, ..contents } } else { contents }
}

/// A matrix with an example in each row. MATLAB's users keep them in rows or in columns.
fn oriented(contents: Contents, array: &Dataset, options: &ReadOptions) -> Contents {
    let (rows, width) = (contents.rows(), contents.width);
    let is_matlab = array.attribute("MATLAB_class").is_ok();
    let usual =
        match options.expected.as_ref().map(|known| known.width + known.picks.left_out.len()) {
            Some(expected) if rows != width && [rows, width].contains(&expected) => {
                rows == expected
            }
            _ => is_matlab && width >= rows,
        };
    let turns = options.transpose.unwrap_or(usual);
    let mut contents = match array.ndim() {
        2 if turns => {
            Contents { width: rows, ..contents.rearranged(|at| at % rows * width + at / rows) }
        }
        2 => contents,
        _ => return contents,
    };
    if options.transpose.is_none() && (is_matlab || turns) {
        let (rows, width, other) = (contents.rows(), contents.width, !turns);
        contents.notices.push(format!(
            "took the matrix as {rows} rows of {width}; `transpose = {other}` takes it the other way"
        ));
    }
    contents
}
