//! SciPy's sparse matrices, as `save_npz` writes them.

use super::contents::Contents;
use crate::{Problem, values::Values};

/// The most rows, and the most columns. Each takes memory, even if it is all zeros.
pub const LONGEST: usize = 1 << 26;

/// Whether an archive's arrays are the parts of one matrix.
pub fn is_matrix(names: &[String]) -> bool {
    ["format", "shape", "data"].iter().all(|part| names.iter().any(|name| name == part))
}

pub fn read(
    array: &mut impl FnMut(&str) -> Result<Contents, Problem>,
) -> Result<Contents, Problem> {
    let malformed = || Problem::malformed("sparse matrix", "its parts do not fit one another");
    let (format, data) =
        (array("format")?.labels.unwrap_or_default().concat(), array("data")?.values);
    let mut places = |name: &str| {
        let values = array(name)?.values;
        let place = |cell: usize| usize::try_from(values.get(cell) as i64).map_err(|_| malformed());
        (0..values.len()).map(place).collect::<Result<Vec<usize>, Problem>>()
    };
    let [rows, width] = places("shape")?.try_into().map_err(|_| malformed())?;
    if rows.max(width) > LONGEST {
        return Err(Problem::TooLarge);
    }
    // Where each line's entries start, turned into the line of each entry.
    let lines = |starts: Vec<usize>| {
        let line = |entry: usize| starts.partition_point(|&start| start <= entry).wrapping_sub(1);
        Vec::from_iter((0..data.len()).map(line))
    };
    let (down, across) = match format.as_str() {
        "csr" => (lines(places("indptr")?), places("indices")?),
        "csc" => (places("indices")?, lines(places("indptr")?)),
        "coo" => (places("row")?, places("col")?),
        _ => {
            let (format, way_out) =
                ("a sparse matrix of a rare layout", "save it again after tocsr()");
            return Err(Problem::Foreign { format, way_out });
        }
    };
    let fits = |places: &[usize], length: usize| {
        places.len() == data.len() && places.iter().all(|&place| place < length)
    };
    if !fits(&down, rows) || !fits(&across, width) {
        return Err(malformed());
    }

    let entry = |entry: usize| (down[entry] * width + across[entry], data.get(entry));
    Ok(Contents::new(Values::sparse(rows * width, (0..data.len()).map(entry).collect()), width))
}
